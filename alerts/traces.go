package alerts

import (
	"context"
	"fmt"
	"slices"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/internal/follow"
	"spanledger/query"
)

const (
	// maxMatches is the most runs that one query returns.
	maxMatches = 50_000
	// lingerIntervals is for how many evaluations a run that had already ended stays firing.
	lingerIntervals = 6
)

// stepTraces tests rules that have read up to the same cursor on the traces written since.
func (e *evaluation) stepTraces(ctx context.Context, tasks []*task) error {
	cursor, clock := tasks[0].Cursor, tasks[0].clock
	if cursor.IsZero() {
		cursor = clock.Now.Add(-follow.FirstLook)
	}
	request := query.MatchRequest{Project: tasks[0].Project, ChangedSince: cursor.Add(-follow.ClockSkew), MaxAge: e.rules.MaxLateness, Limit: maxMatches}
	for _, t := range tasks {
		t.Cursor = cursor
		addFilter(&request, t.Rule)
		request.Watched = append(request.Watched, t.book.FiringRuns()...)
	}
	matches, err := e.options.Reader.MatchTraces(ctx, request)
	if err != nil {
		return err
	}
	if len(matches) == maxMatches && len(tasks) > 1 {
		return errCrowded
	}
	cursor = follow.Horizon(clock.Now, clock.Data)
	for i, t := range tasks {
		dropped := t.book.StepTraces(t.Rule, state.TraceStep{
			Clock: clock, Runs: runsOf(t.Rule, i, request.Fields, matches), Silences: e.silences,
			Linger: lingerIntervals * e.rules.Interval, Horizon: cursor.Add(-follow.ClockSkew - e.rules.MaxLateness),
		})
		if t.Cursor = cursor; dropped > 0 || len(matches) == maxMatches {
			t.Warning = fmt.Sprintf("the rule matches too many runs to follow them all: the limits are %d at once and %d in memory", maxMatches, state.MaxRuns)
		}
	}
	return nil
}

func addFilter(request *query.MatchRequest, r *rule.Rule) {
	request.Filters = append(request.Filters, r.Trace)
	for _, limit := range r.Limits {
		if !slices.Contains(request.Fields, limit.Field) {
			request.Fields = append(request.Fields, limit.Field)
		}
	}
}

// runsOf is the matches as seen by the rule whose filter was at the given position.
func runsOf(r *rule.Rule, position int, fields []string, matches []query.TraceMatch) []state.Run {
	runs := make([]state.Run, len(matches))
	for i, m := range matches {
		runs[i] = state.Run{
			TraceRef: traceRef(m.TraceBrief), Service: m.Service, Environment: m.Environment, LoopingTool: m.LoopingTool, Spans: m.Spans,
			LastEnd: m.LastEnd, UpdatedAt: m.UpdatedAt, Matches: m.Matches[position],
		}
		for _, limit := range r.Limits {
			runs[i].Values = append(runs[i].Values, m.Values[slices.Index(fields, limit.Field)])
		}
	}
	return runs
}
