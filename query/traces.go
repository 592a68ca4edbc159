package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"spanledger/schema"
)

// The sizes of a page of traces.
const (
	DefaultPageSize = 50
	MaxPageSize     = 1000
)

const newestFirst = "-start"

// traceOrders gives, for each way to sort traces, an integer to sort by. The cost is a bare column, so that its index
// can skip the rows that cannot make the page.
func traceOrders() map[string]string {
	return map[string]string{
		"start":        micros("t.start"),
		"duration_ms":  micros("t.last_end") + " - " + micros("t.start"),
		"cost_usd":     "t.cost_nanos",
		"steps":        "t.steps",
		"total_tokens": "t.input_tokens + t.output_tokens",
	}
}

// TracesRequest asks for a page of the traces that started within a range.
type TracesRequest struct {
	Scope
	Filter string
	// Text is looked for in prompts, completions and tool payloads, in any letter case.
	Text string
	// Order is start, duration_ms, cost_usd, steps or total_tokens, after a minus to descend. By default "-start".
	Order string
	// Limit is DefaultPageSize if zero.
	Limit int
	// Cursor continues an earlier page, within that page's range.
	Cursor string
	// IncludeEvals takes in the traces of evaluation runs, as a filter on one of their fields or on trace_id does.
	IncludeEvals bool
}

// TracePage answers a TracesRequest.
type TracePage struct {
	Traces     []Summary    `json:"traces"`
	NextCursor OptionalText `json:"next_cursor" doc:"Pass it as cursor for the next page. It is null on the last."`
}

// traceSearch is a checked request.
type traceSearch struct {
	TracesRequest
	rankSQL    string
	descending bool
	// owned says that the filter names a user or a session, whose few traces an index finds.
	owned bool
	after *cursor
	// found is what later parts of the range gave. A trace that has moved since is not listed again.
	found []storedRow
}

// Traces lists traces. It finds them by narrow columns, and reads the summaries of only those.
func (r *Reader) Traces(ctx context.Context, req TracesRequest) (*TracePage, error) {
	search, err := req.check()
	if err != nil {
		return nil, err
	}
	find := r.searchSummaries
	if search.readsDetail() {
		find = r.searchDays
	}
	found, err := find(ctx, search)
	if err != nil {
		return nil, err
	}
	page := &TracePage{Traces: []Summary{}}
	found, more := firstOf(found, search.Limit)
	if more {
		page.NextCursor = OptionalText(search.cursorAt(found[len(found)-1].traceKey))
	}
	for _, row := range found {
		page.Traces = append(page.Traces, row.summary)
	}
	return page, nil
}

func (r *Reader) searchSummaries(ctx context.Context, s traceSearch) ([]storedRow, error) {
	for _, slice := range s.slices(time.Now()) {
		found, err := r.findTraces(ctx, s, slice, s.Limit+1-len(s.found))
		if err != nil {
			return nil, err
		}
		if s.found = append(s.found, found...); len(s.found) > s.Limit {
			break
		}
	}
	return s.found, nil
}

func (req TracesRequest) check() (search traceSearch, err error) {
	req.Text = strings.TrimSpace(req.Text)
	req.Order, req.Limit = cmp.Or(strings.TrimSpace(req.Order), newestFirst), cmp.Or(req.Limit, DefaultPageSize)
	search.TracesRequest = req
	if req.Limit < 0 || req.Limit > MaxPageSize {
		return search, badParam("limit", "a page holds from 1 to %d traces", MaxPageSize)
	}
	name, descending := strings.CutPrefix(req.Order, "-")
	orders := traceOrders()
	if orders[name] == "" {
		names := slices.Sorted(maps.Keys(orders))
		problem := unknownName("order", "order", name, names)
		problem.Message += ": use one of " + strings.Join(names, ", ") + ", after a minus to descend"
		return search, problem
	}
	search.rankSQL, search.descending = orders[name], descending
	if err := search.resume(); err != nil {
		return search, err
	}
	parsed, err := parseSearchFilter(req.Filter)
	search.IncludeEvals, search.owned = req.IncludeEvals || parsed.asksForEvals(), parsed.owner() != nil
	return search, cmp.Or(checkRange(search.From, search.To), err, checkSearchText(req.Text))
}

// slices cuts the range into the parts to search in turn. The newest traces are nearly always in the last minutes
// or hours, so the search starts there and widens. Any other order needs the whole range at once.
func (s traceSearch) slices(now time.Time) (parts []Scope) {
	rest := s.Scope
	if s.Order != newestFirst {
		return []Scope{rest}
	}
	if s.after != nil {
		rest.To = slices.MinFunc([]time.Time{rest.To, time.UnixMicro(s.after.Rank + 1)}, time.Time.Compare)
	}
	edge := slices.MinFunc([]time.Time{rest.To, now}, time.Time.Compare)
	const slot, day = schema.SlotSeconds * time.Second, 24 * time.Hour
	reaches := []time.Duration{slot, 2 * time.Hour, day, 7 * day, 60 * day}
	if s.owned {
		reaches = []time.Duration{2 * time.Hour, 60 * day}
	}
	for _, reach := range reaches {
		from := edge.Add(-reach).Truncate(slot)
		if !from.After(rest.From) {
			break
		}
		parts, rest.To = append(parts, Scope{rest.Project, from, rest.To}), from
	}
	return append(parts, rest)
}
