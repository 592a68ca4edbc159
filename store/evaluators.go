package store

import (
	"context"
	"fmt"

	"spanledger/schema"
)

// WriteJudgements stores an evaluator's judgements. Of those of one trace, the highest version counts.
func (s *Store) WriteJudgements(ctx context.Context, project, evaluator string, judgements ...schema.Judgement) error {
	return insertEach(ctx, s, "judgements", judgements, func(j schema.Judgement) []any {
		return []any{
			project, evaluator, string(j.TraceID[:]), j.Version, j.Revision, j.Stamp, j.RowVersion, j.Digest,
			string(j.Outcome), j.Value, j.Reason, j.Attempts, j.Done, j.Time,
		}
	})
}

// ForgetErasedJudgements deletes the judgements of those of the traces that have been erased.
func (s *Store) ForgetErasedJudgements(ctx context.Context, project string, ids []schema.TraceID) error {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return err
	}
	erased, err := s.readIDs(known, "SELECT DISTINCT trace_id FROM erased_traces WHERE "+ofProject(project)+" AND "+amongKnown)
	if err != nil || len(erased) == 0 {
		return err
	}
	return s.mutate(ctx, "judgements", deleteTraces("", ofProject(project), erased)...)
}

// WriteJudgeCall stores a request's usage. Once it has been written as settled, it stays so.
func (s *Store) WriteJudgeCall(ctx context.Context, call schema.JudgeCall) error {
	return insertEach(ctx, s, "judge_calls", []schema.JudgeCall{call}, func(c schema.JudgeCall) []any {
		return []any{c.Project, c.Sent, c.ID, c.Evaluator, c.Model, c.Settled, uint64(c.Input), uint64(c.Output), uint64(c.Cost), c.Priced}
	})
}

// WriteEvaluatorStates stores how far evaluators have got.
func (s *Store) WriteEvaluatorStates(ctx context.Context, states []schema.EvaluatorState) error {
	return insertEach(ctx, s, "evaluator_states", states, func(e schema.EvaluatorState) []any {
		return []any{e.Project, e.Evaluator, e.HistoryEnd, e.Cursor, e.Status, e.Message, e.Seen}
	})
}

func insertEach[T any](ctx context.Context, s *Store, table string, items []T, row func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	rows := make([][]any, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	if err := s.insertValues(ctx, table, rows...); err != nil {
		return fmt.Errorf("insert into %s: %w", table, err)
	}
	return nil
}
