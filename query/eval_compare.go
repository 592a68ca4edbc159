package query

import (
	"context"
	"slices"

	"spanledger/evals/runs"
	"spanledger/schema"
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
	wanted := map[schema.TraceID]bool{}
	for _, pair := range regressions {
		wanted[pair.Diff.Baseline], wanted[pair.Diff.Run] = true, true
	}
	var traces []Summary
	for _, t := range slices.Concat(before.traces, after.traces) {
		if wanted[t.ID] {
			traces = append(traces, Summary{TraceID: t.ID, Start: t.Start, End: t.Start.Add(t.Duration), Spans: t.Spans})
		}
	}
	sides := map[schema.TraceID]*diffSide{}
	err = r.EachConversation(ctx, project, traces, func(_ int, trace *Trace) {
		if trace != nil {
			sides[trace.TraceID] = new(sideOf(trace))
		}
	})
	for _, pair := range regressions {
		// One may have just passed its age limit.
		if a, b := sides[pair.Diff.Baseline], sides[pair.Diff.Run]; a != nil && b != nil {
			pair.Diff.FirstChange = a.against(*b).FirstChange()
		}
	}
	return &comparison, err
}

// FirstChange finds the step at which the traces part. It is nil if they never do, or if either has lost its spans or
// its content, since every step would then seem to have changed.
func (d *TraceDiff) FirstChange() *runs.StepChange {
	if d.Thinned {
		return nil
	}
	return runs.FirstChange(d.Alignment)
}
