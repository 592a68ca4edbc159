package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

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
	keys, err := find(ctx, search)
	if err != nil {
		return nil, err
	}
	page := &TracePage{}
	keys, more := firstOf(keys, search.Limit)
	if more {
		page.NextCursor = OptionalText(search.cursorAt(keys[len(keys)-1]))
	}
	page.Traces, err = r.summaries(ctx, search.Project, keys)
	return page, err
}

func (r *Reader) searchSummaries(ctx context.Context, search traceSearch) (keys []traceKey, err error) {
	for _, slice := range search.slices(time.Now()) {
		found, err := r.findTraces(ctx, search, slice, search.Limit+1-len(keys))
		if err != nil {
			return nil, err
		}
		if keys = append(keys, found...); len(keys) > search.Limit {
			break
		}
	}
	return keys, nil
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

// summaries gives those of the keys in their order, except any whose start has just moved to another slot.
func (r *Reader) summaries(ctx context.Context, project string, keys []traceKey) ([]Summary, error) {
	byID := map[string]*Summary{}
	var read []traceKey
	if unread := keep(keys, func(key traceKey) bool { return key.summary == nil }); len(unread) > 0 {
		var args params
		var err error
		if read, err = r.readKeyed(ctx, "0", fromRows(project, unread, &args), &args); err != nil {
			return nil, err
		}
	}
	for _, key := range slices.Concat(keys, read) {
		byID[key.hexID] = cmp.Or(key.summary, byID[key.hexID])
	}
	summaries := []Summary{}
	for _, key := range keys {
		if summary := byID[key.hexID]; summary != nil {
			summaries = append(summaries, *summary)
			delete(byID, key.hexID)
		}
	}
	return summaries, nil
}

// readKeyed reads summaries by their keys, in a statement that is given from its FROM clause on.
func (r *Reader) readKeyed(ctx context.Context, rankSQL, from string, args *params) (keys []traceKey, err error) {
	var key traceKey
	others := selection{intField(rankSQL, &key.rank), intField("t.slot", &key.slot)}
	err = r.forPointReads().each(ctx, append(new(summaryRow).fields(), others...).sql()+from, args, func(rows driver.Rows) error {
		var row summaryRow
		err := row.scan(rows, others...)
		key.hexID, key.summary = row.TraceID.String(), &row.Summary
		keys = append(keys, key)
		return err
	})
	return keys, err
}
