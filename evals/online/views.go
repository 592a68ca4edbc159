package online

import (
	"context"
	"time"

	"spanledger/query"
	"spanledger/schema"
)

// The statuses of an evaluator.
const (
	StatusRunning    = "running"
	StatusWaiting    = "waiting"
	StatusOverBudget = "over_budget"
	StatusFailing    = "failing"
	StatusStopped    = "stopped"
)

// staleIntervals is how many reports may be missed before an evaluator counts as stopped.
const staleIntervals = 3

// Evaluator is a rule or a judge, with its state now and its work in a range.
type Evaluator struct {
	Definition
	Status  string    `json:"status" enum:"running,waiting,over_budget,failing,stopped" doc:"It is waiting for its model's server, failing on the database, or stopped if no replica runs it."`
	Message string    `json:"message,omitempty" doc:"Why it is not running."`
	Reached time.Time `json:"reached,omitzero" doc:"Every trace that was finished before this has been dealt with."`

	Counts Outcomes             `json:"counts" doc:"Traces, by the outcome of their latest judgement, if that was made in the range."`
	Skips  []query.OutcomeCount `json:"skips" doc:"Why traces were skipped, the commonest first."`
	Errors []query.OutcomeCount `json:"errors" doc:"Why judgements failed, the commonest first."`
	Spend  *query.JudgeSpend    `json:"spend,omitempty" doc:"A judge's own usage, which is in no measure of the agents."`
}

// Views describes a project's evaluators, from the database, so that every replica gives the same answer.
func (m *Manager) Views(ctx context.Context, scope query.Scope) ([]Evaluator, error) {
	reader := m.options.Reader
	states, err := reader.EvaluatorStates(ctx, scope.Project)
	if err != nil {
		return nil, err
	}
	counts, err := reader.OutcomeCounts(ctx, scope)
	if err != nil {
		return nil, err
	}
	spend, err := reader.EvaluatorSpend(ctx, scope)
	if err != nil {
		return nil, err
	}
	views := []Evaluator{}
	for _, e := range m.evaluators {
		if e.Project == scope.Project {
			view := m.view(e, states[e.Name], counts)
			if e.judge != nil {
				view.Spend = new(spend[e.Name])
			}
			views = append(views, view)
		}
	}
	return views, nil
}

func (m *Manager) view(e *evaluator, state schema.EvaluatorState, counts []query.OutcomeCount) Evaluator {
	view := Evaluator{
		Definition: e.Definition, Status: state.Status, Message: state.Message, Reached: state.Cursor,
		Skips: []query.OutcomeCount{}, Errors: []query.OutcomeCount{},
	}
	if time.Since(state.Seen) > staleIntervals*m.options.Config.Interval+m.lease.TTL() {
		view.Status, view.Message = StatusStopped, "no replica has reported on it of late"
	}
	for _, count := range counts {
		if count.Evaluator != e.Name {
			continue
		}
		switch view.Counts.add(count.Outcome, count.Traces); count.Outcome {
		case schema.OutcomeSkipped:
			view.Skips = append(view.Skips, count)
		case schema.OutcomeError:
			view.Errors = append(view.Errors, count)
		}
	}
	return view
}
