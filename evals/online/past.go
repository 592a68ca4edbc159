package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"spanledger/internal/suggest"
	"spanledger/query"
	"spanledger/schema"
)

// patience is how many batches in a row may finish no trace before a run over the past gives up.
const patience = 6

// Past asks for evaluators to be run over the traces that started in a range. What has been judged is left alone, so
// asking again resumes.
type Past struct {
	From, To time.Time
	// Project and Names narrow the evaluators, if they are set.
	Project     string
	Names       []string
	RetryErrors bool
	DryRun      bool
	// Progress, if set, hears how many traces of all are done.
	Progress func(done, total int64)
}

// PastResult is what one evaluator did over a past range.
type PastResult struct {
	Definition
	// Due is the traces that it had to look at.
	Due int64
	Outcomes
	LastError string
	// Spend is all that the evaluator used while the run lasted.
	Spend query.JudgeSpend
	// Stopped says why its model could be asked no more, if that ended its work early.
	Stopped string
}

// RunPast runs evaluators over a past range. After an error the results say what was done.
func (m *Manager) RunPast(ctx context.Context, past Past) (results []PastResult, err error) {
	chosen, err := m.choose(past)
	if err != nil {
		return nil, err
	}
	var done, total int64
	for _, e := range chosen {
		due, err := m.options.Reader.CountDue(ctx, m.pastRequest(e, past))
		if err != nil {
			return nil, err
		}
		results, total = append(results, PastResult{Definition: e.Definition, Due: due}), total+due
	}
	for i, e := range chosen {
		if past.DryRun || results[i].Due == 0 {
			continue
		}
		err := m.runPast(ctx, e, m.pastRequest(e, past), &results[i], func(traces int) {
			if done += int64(traces); past.Progress != nil {
				past.Progress(done, max(done, total))
			}
		})
		if err != nil {
			return results, err
		}
	}
	return results, nil
}

func (m *Manager) choose(past Past) (chosen []*evaluator, err error) {
	var names []string
	for _, e := range m.evaluators {
		if past.Project != "" && e.Project != past.Project {
			continue
		}
		if names = append(names, e.Name); len(past.Names) == 0 || slices.Contains(past.Names, e.Name) {
			chosen = append(chosen, e)
		}
	}
	for _, name := range past.Names {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no evaluator %.80q%s", name, suggest.Hint(name, names))
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("the settings have no evaluators for " + cmp.Or(past.Project, "any project"))
	}
	return chosen, nil
}

func (m *Manager) pastRequest(e *evaluator, past Past) query.DueRequest {
	request := m.request(e)
	request.Past, request.From, request.To = true, past.From, past.To
	if past.RetryErrors {
		request.RetryBefore = time.Now()
	}
	return request
}

func (m *Manager) runPast(ctx context.Context, e *evaluator, request query.DueRequest, result *PastResult, progress func(int)) error {
	began := time.Now()
	err := m.walk(ctx, e, request, func(finished []schema.Judgement) {
		for _, j := range finished {
			if result.add(j.Outcome, 1); j.Outcome == schema.OutcomeError {
				result.LastError = j.Reason
			}
		}
		progress(len(finished))
	})
	if held, ok := errors.AsType[*hold](err); ok {
		result.Stopped, err = held.why, nil
	}
	// An interrupted run still says what it spent.
	spend, spendErr := m.options.Reader.EvaluatorSpend(context.WithoutCancel(ctx), query.Scope{Project: e.Project, From: began, To: time.Now()})
	result.Spend = spend[e.Name]
	return cmp.Or(err, spendErr)
}

// walk goes through a range in windows, which widen while they are empty.
func (m *Manager) walk(ctx context.Context, e *evaluator, request query.DueRequest, report func([]schema.Judgement)) error {
	end, width, idle := request.To, window, 0
	for request.From.Before(end) {
		request.To = earlier(end, request.From.Add(width))
		result, err := m.runBatch(ctx, e, request)
		if report(result.finished); err != nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		request.From = result.reached
		if width = min(2*width, 3650*day); len(result.finished)+result.left > 0 {
			width = window
		}
		if idle++; result.progressed() {
			idle = 0
		}
		switch held := result.held; {
		case held != nil && (held.hopeless || idle >= patience):
			return held
		case held != nil:
			sleep(ctx, held.wait)
		case idle > 0:
			sleep(ctx, handOver)
		}
	}
	return nil
}
