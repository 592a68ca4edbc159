package online

import (
	"context"
	"sync"
	"time"

	"spanledger/internal/follow"
	"spanledger/schema"
)

// window is the most time that one query covers, so that catching up costs the same for each batch.
const window = time.Hour

// term is one unbroken spell in the lead. It keeps only cursors in memory, and losing one costs a query: what has
// been judged is known from the judgements.
type term struct {
	*Manager
	// mutex guards the states, each of which only its evaluator's lane changes.
	mutex  sync.Mutex
	states map[*evaluator]schema.EvaluatorState
}

func (m *Manager) newTerm(ctx context.Context) (*term, error) {
	t := &term{Manager: m, states: map[*evaluator]schema.EvaluatorState{}}
	stored := map[string]map[string]schema.EvaluatorState{}
	for _, e := range m.evaluators {
		var err error
		if stored[e.Project] == nil {
			if stored[e.Project], err = m.options.Reader.EvaluatorStates(ctx, e.Project); err != nil {
				return nil, err
			}
		}
		state, known := stored[e.Project][e.Name]
		if !known {
			state = schema.EvaluatorState{Project: e.Project, Evaluator: e.Name, Cursor: time.Now().Add(-follow.FirstLook)}
			if state.HistoryEnd, err = m.options.Reader.LastEnd(ctx, e.Project); err != nil {
				return nil, err
			}
			state.HistoryEnd = earlier(state.HistoryEnd, state.Cursor)
		}
		state.Status, state.Message = StatusRunning, ""
		t.states[e] = state
	}
	return t, t.save(ctx)
}

// run gives each model a lane and the rules another, so that a slow server holds up only its own judges.
func (t *term) run(ctx context.Context) {
	lanes := map[*model][]*evaluator{}
	for _, e := range t.evaluators {
		lanes[e.model] = append(lanes[e.model], e)
	}
	var running sync.WaitGroup
	for _, evaluators := range lanes {
		running.Go(func() { t.runLane(ctx, evaluators) })
	}
	follow.Every(ctx, t.options.Config.Interval, func() {
		if err := t.save(ctx); err != nil && ctx.Err() == nil {
			t.warn("cannot store how far they have got", "error", err)
		}
	})
	running.Wait()
	t.metrics.behind.Reset()
}

func (t *term) save(ctx context.Context) error {
	var states []schema.EvaluatorState
	t.mutex.Lock()
	for _, state := range t.states {
		state.Seen = time.Now()
		states = append(states, state)
		t.metrics.behind.WithLabelValues(state.Project, state.Evaluator).Set(state.Seen.Sub(state.Cursor).Seconds())
	}
	t.mutex.Unlock()
	return t.options.Store.WriteEvaluatorStates(ctx, states)
}

// runLane gives its evaluators a batch each in turn, so that one with a backlog starves no other.
func (t *term) runLane(ctx context.Context, evaluators []*evaluator) {
	for ctx.Err() == nil {
		behind := false
		for _, e := range evaluators {
			more, held := t.step(ctx, e)
			if behind = behind || more; held != nil {
				for _, other := range evaluators {
					t.update(other, func(s *schema.EvaluatorState) { s.Status, s.Message = held.status, held.Error() })
				}
				sleep(ctx, held.wait)
			}
		}
		if !behind {
			sleep(ctx, t.options.Config.Interval)
		}
	}
}

func (t *term) update(e *evaluator, change func(*schema.EvaluatorState)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	state := t.states[e]
	change(&state)
	t.states[e] = state
}

func (t *term) step(ctx context.Context, e *evaluator) (more bool, _ *hold) {
	t.mutex.Lock()
	state := t.states[e]
	t.mutex.Unlock()
	result, more, err := t.advance(ctx, e, state)
	if ctx.Err() != nil {
		return false, nil
	}
	t.update(e, func(s *schema.EvaluatorState) {
		if err != nil {
			s.Status, s.Message = StatusFailing, "the database failed: the service's log says how"
			return
		}
		if s.Status, s.Message = StatusRunning, ""; result.reached.After(s.Cursor) {
			s.Cursor = result.reached
		}
		if result.held != nil {
			s.Status, s.Message = result.held.status, result.held.Error()
		}
	})
	if err != nil {
		t.metrics.failures.Inc()
		t.warn("a batch failed, and will be tried again", "evaluator", e.Name, "error", err)
	}
	return more && err == nil, result.held
}

// advance runs one batch from the cursor. A trace counts as quiet only up to where ingestion has got, so that spans
// which wait in Kafka are not taken for the end of a run.
func (t *term) advance(ctx context.Context, e *evaluator, state schema.EvaluatorState) (_ batchResult, more bool, _ error) {
	now := time.Now()
	progress, err := t.options.Reader.Progress(ctx, e.Project)
	if err != nil {
		return batchResult{}, false, err
	}
	horizon := follow.Horizon(now, follow.DataTime(now, state.Cursor, progress))
	request := t.request(e)
	request.HistoryEnd, request.From, request.To = state.HistoryEnd, state.Cursor.Add(-follow.ClockSkew), earlier(horizon, state.Cursor.Add(window))
	result, err := t.runBatch(ctx, e, request)
	return result, result.progressed() && result.reached.Before(horizon), err
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
