package query

import (
	"context"
	"fmt"
	"time"

	"spanledger/schema"
)

// EvaluatorStates reads how far each evaluator of a project has got.
func (r *Reader) EvaluatorStates(ctx context.Context, project string) (map[string]schema.EvaluatorState, error) {
	var args params
	list, err := selectAll(ctx, r, func(s *schema.EvaluatorState) selection {
		return selection{
			{"project", &s.Project}, {"evaluator", &s.Evaluator}, {"history_end", &s.HistoryEnd}, {"cursor", &s.Cursor},
			{"status", &s.Status}, {"message", &s.Message}, {"seen", &s.Seen},
		}
	}, "FROM evaluator_states FINAL WHERE project = "+args.text(project), &args)
	states := map[string]schema.EvaluatorState{}
	for _, state := range list {
		states[state.Evaluator] = state
	}
	return states, err
}

// LastEnd is when the latest of a project's stored traces ended, or the start of 1970.
func (r *Reader) LastEnd(ctx context.Context, project string) (end time.Time, err error) {
	var args params
	fields := selection{{"max(last_end)", &end}}
	return end, r.each(ctx, fields.sql()+"FROM traces WHERE project = "+args.text(project), &args, fields.scan)
}

// OutcomeCount counts an evaluator's judgements with one outcome and, for skips and errors, one reason.
type OutcomeCount struct {
	Evaluator string         `json:"-"`
	Outcome   schema.Outcome `json:"-"`
	Reason    string         `json:"reason"`
	Traces    int64          `json:"traces"`
	Last      time.Time      `json:"last_at"`
	TraceID   string         `json:"last_trace_id"`
}

// OutcomeCounts counts the finished judgements that were made in a range, the largest count first.
func (r *Reader) OutcomeCounts(ctx context.Context, scope Scope) ([]OutcomeCount, error) {
	var args params
	w := scope.window(&args)
	return selectAll(ctx, r, func(c *OutcomeCount) selection {
		return selection{
			{"evaluator", &c.Evaluator}, {"outcome", (*string)(&c.Outcome)}, {"reason", &c.Reason}, intField("count()", &c.Traces),
			{"max(judged_at)", &c.Last}, {"lower(hex(argMax(trace_id, judged_at)))", &c.TraceID},
		}
	}, fmt.Sprintf(`FROM judgements FINAL WHERE project = %s AND done AND %s
GROUP BY evaluator, outcome, reason ORDER BY count() DESC, reason`, w.project, w.holds(micros("judged_at"))), &args)
}

// JudgeSpend is what judges' own requests used. It is in no measure of the agents.
type JudgeSpend struct {
	Calls          int64   `json:"calls" doc:"Requests, those that were refused included."`
	InputTokens    int64   `json:"input_tokens"`
	OutputTokens   int64   `json:"output_tokens"`
	CostUSD        float64 `json:"cost_usd"`
	UnpricedCalls  int64   `json:"unpriced_calls" doc:"Requests whose tokens have no price, and are not in the cost."`
	EstimatedCalls int64   `json:"estimated_calls" doc:"Requests whose usage is not known, which count at the most that they can have used."`

	Cost schema.Money `json:"-"`
	key  string
}

// EvaluatorSpend sums the requests that were sent in a range, by evaluator.
func (r *Reader) EvaluatorSpend(ctx context.Context, scope Scope) (map[string]JudgeSpend, error) {
	var args params
	w := scope.window(&args)
	return r.judgeSpend(ctx, "evaluator", "project = "+w.project+" AND sent_at >= "+w.from+" AND sent_at < "+w.to, &args)
}

// ModelSpend sums the requests of all projects to one model since a time.
func (r *Reader) ModelSpend(ctx context.Context, model string, since time.Time) (JudgeSpend, error) {
	var args params
	spend, err := r.judgeSpend(ctx, "model", "model = "+args.text(model)+" AND sent_at >= "+args.time(since), &args)
	return spend[model], err
}

func (r *Reader) judgeSpend(ctx context.Context, by, where string, args *params) (map[string]JudgeSpend, error) {
	list, err := selectAll(ctx, r, func(s *JudgeSpend) selection {
		return selection{
			{by, &s.key}, intField("count()", &s.Calls), intField("sum(input_tokens)", &s.InputTokens),
			intField("sum(output_tokens)", &s.OutputTokens), intField("sum(cost_nanos)", (*int64)(&s.Cost)),
			intField("countIf(NOT priced AND input_tokens + output_tokens > 0)", &s.UnpricedCalls), intField("countIf(settled = 0)", &s.EstimatedCalls),
		}
	}, "FROM judge_calls FINAL WHERE "+where+" GROUP BY "+by, args)
	spend := map[string]JudgeSpend{}
	for _, s := range list {
		s.CostUSD = s.Cost.USD()
		spend[s.key] = s
	}
	return spend, err
}
