package query

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"spanledger/evals/runs"
)

// CompareEvalRuns says how a run differs from a baseline, and at which step its first regressions part from it. Its
// error wraps ErrNoEvalRun if either has no trace.
func (r *Reader) CompareEvalRuns(ctx context.Context, project, run, baseline string, scores []string) (*runs.Comparison, error) {
	after, err := r.EvalRun(ctx, project, run, scores)
	if err != nil {
		return nil, err
	}
	before, err := r.EvalRun(ctx, project, baseline, scores)
	if err != nil {
		return nil, err
	}
	comparison := runs.Compare(before.Run, after.Run)
	regressions, _ := firstOf(comparison.With(runs.Regressed), runs.MaxExplained)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(r.config.MaxConcurrent)
	for _, pair := range regressions {
		reads.Go(func() error {
			found, err := r.Diff(ctx, project, pair.Diff.Baseline, pair.Diff.Run)
			if errors.Is(err, ErrNoTrace) {
				return nil // it has just passed its age limit
			}
			if err == nil {
				pair.Diff.FirstChange = found.FirstChange()
			}
			return err
		})
	}
	return &comparison, reads.Wait()
}

// FirstChange finds the step at which the traces part. It is nil if they never do, or if either has lost its spans or
// its content, since every step would then seem to have changed.
func (d *TraceDiff) FirstChange() *runs.StepChange {
	if d.Thinned {
		return nil
	}
	return runs.FirstChange(d.Alignment)
}
