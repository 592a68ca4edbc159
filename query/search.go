package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"spanledger/schema"
)

// readsDetail reports whether the search needs spans or contents, and not only summaries.
func (s traceSearch) readsDetail() bool {
	filter, _ := parseSearchFilter(s.Filter) // it has been checked
	return s.Text != "" || filter.spanTest() != nil
}

// searchDays finds traces one day at a time, the latest day first. Detail is stored by day, so no day's is scanned
// twice, a search for the newest stops early, and the memory of one statement does not grow with the range.
func (r *Reader) searchDays(ctx context.Context, s traceSearch) ([]storedRow, error) {
	began := time.Now()
	days, err := r.daysWithTraces(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, day := range days {
		if time.Since(began) > r.config.Timeout {
			return nil, &LimitError{"timeout", fmt.Sprintf("the search took more than %s", r.config.Timeout)}
		}
		found, err := r.rankCurrent(ctx, s, day, s.Limit+1)
		if err != nil {
			return nil, err
		}
		s.found = append(s.found, found...)
		slices.SortFunc(s.found, s.compare)
		if s.found, _ = firstOf(s.found, s.Limit+1); len(s.found) > s.Limit && s.Order == newestFirst {
			break
		}
	}
	return s.found, nil
}

// daysWithTraces cuts the range at each midnight in UTC, and keeps the parts in which some trace may have started.
func (r *Reader) daysWithTraces(ctx context.Context, s traceSearch) ([]Scope, error) {
	whole := s.Scope
	if s.after != nil && s.Order == newestFirst {
		whole.To = time.UnixMicro(s.after.Rank + 1)
	}
	var args params
	from := "FROM traces AS t WHERE " + whole.window(&args).traces(schema.GrainTrace) + " GROUP BY midnight ORDER BY midnight DESC"
	midnights, err := selectAll(ctx, r, func(midnight *time.Time) selection {
		return selection{{"toStartOfDay(t.hour) AS midnight", midnight}}
	}, from, &args)
	days := make([]Scope, len(midnights))
	for i, midnight := range midnights {
		days[i] = Scope{
			whole.Project,
			slices.MaxFunc([]time.Time{whole.From, midnight}, time.Time.Compare),
			slices.MinFunc([]time.Time{whole.To, midnight.Add(24 * time.Hour)}, time.Time.Compare),
		}
	}
	return days, err
}

// searchFilter compiles a search's filter and text to a condition on the traces that started within the slice.
func (r *Reader) searchFilter(s traceSearch, slice Scope, args *params) (string, error) {
	filter, err := parseSearchFilter(s.Filter)
	if err != nil {
		return "", err
	}
	summaries := compiler{traceRows, args, r.redact}
	if !s.readsDetail() {
		return summaries.condition(filter), nil
	}
	detail := detailCompiler{summaries, args.text(slice.Project), detailPlaces(summaries, slice, filter)}
	detail.resolve(filter)
	conditions := []string{summaries.condition(filter)}
	if text := strings.TrimSpace(r.redact(s.Text)); text != "" {
		conditions = append(conditions, detail.anyRow("contents", holdsText(text, args)))
	}
	return cmp.Or(allOf(conditions), "1"), nil
}

// detailPlaces is a subquery for the days on which each trace of the slice can have detail: all that it ran on, and for
// an old trace the first of their months. What the filter asks of summaries alone leaves out traces here already.
// Without FINAL it also sees replaced rows, which can only add places.
func detailPlaces(summaries compiler, slice Scope, filter *condition) string {
	w := slice.window(summaries.args)
	conditions, parts := []string{w.traces(schema.GrainTrace)}, []*condition{filter}
	if filter != nil && filter.operator == "and" {
		parts = filter.operands
	}
	for _, part := range parts {
		if part.spanTest() == nil {
			conditions = append(conditions, summaries.condition(part))
		}
	}
	days := "arrayMap(n -> toDate(t.start) + n, range(toUInt32(greatest(toDate(t.last_end) - toDate(t.start), 0)) + 1))"
	if schema.MayBeInMonthPartition(slice.From, time.Now()) {
		days = fmt.Sprintf("arrayConcat(%[1]s, arrayMap(d -> toStartOfMonth(d), %[1]s))", days)
	}
	return fmt.Sprintf("(SELECT arrayJoin(%s), t.trace_id FROM traces AS t WHERE %s)", days, allOf(conditions))
}
