package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"spanledger/evals/runs"
	"spanledger/internal/apiclient"
	"spanledger/query"
)

const (
	pollEvery = 500 * time.Millisecond
	// remindEvery is the least time between two lines that say what the gate waits for.
	remindEvery = 10 * time.Second
	// answerWithin is how long past the timeout the API may take over its last answer, and again over the diffs.
	answerWithin = 30 * time.Second
)

// watch follows a run and its baseline through the API.
type watch struct {
	*GateCmd
	client *apiclient.Client
	// began is the server's time at its first answer about the run.
	began    time.Time
	answered bool
}

func (c *GateCmd) decide(ctx context.Context, log io.Writer) (gateReport, error) {
	if err := c.check(); err != nil {
		return gateReport{}, err
	}
	client, err := apiclient.New(c.Flags)
	if err != nil {
		return gateReport{}, err
	}
	w := watch{GateCmd: c, client: client}
	report, err := w.await(ctx, log)
	if err == nil {
		report.client = client
		w.explain(ctx, &report)
	}
	return report, err
}

// await looks until nothing is left to wait for, or the time is up.
func (w *watch) await(ctx context.Context, log io.Writer) (gateReport, error) {
	deadline, reminded := time.Now().Add(w.Timeout), time.Time{}
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(answerWithin))
	defer cancel()
	for {
		asked := time.Now()
		report, err := w.look(ctx)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return report, errors.New("the API did not answer in time")
		}
		if err != nil && !w.mayMend(err) {
			return report, err
		}
		if err != nil {
			report.Gaps = []string{err.Error()}
		}
		waits := slices.Concat(report.Gaps, report.Awaited)
		if len(waits) == 0 || !asked.Before(deadline) {
			return report, nil
		}
		if time.Since(reminded) > remindEvery {
			reminded = time.Now()
			fmt.Fprintln(log, "waiting:", apiclient.Printable(waits[0]))
		}
		select {
		case <-ctx.Done():
			return report, ctx.Err()
		case <-time.After(min(max(pollEvery, time.Since(asked)), time.Until(deadline))):
		}
	}
}

// mayMend reports whether an error is worth waiting out: a run that has not arrived, or an API that has answered before
// or says that it is unwell. An address at which nothing ever answered is more likely wrong.
func (w *watch) mayMend(err error) bool {
	refusal, refused := errors.AsType[*apiclient.Error](err)
	if !refused {
		return w.answered
	}
	w.answered = true
	return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusTooManyRequests ||
		strings.HasPrefix(refusal.Detail, query.ErrNoEvalRun.Error())
}

func (w *watch) look(ctx context.Context) (report gateReport, err error) {
	var run, baseline query.EvalRun
	if err := w.read(ctx, w.RunID, &run); err != nil {
		return report, err
	}
	if w.answered = true; w.began.IsZero() {
		w.began = run.ReadAt
	}
	if w.Baseline != nil {
		if err := w.read(ctx, *w.Baseline, &baseline); err != nil {
			return report, err
		}
	}
	report.Comparison = runs.Compare(baseline.Run, run.Run)
	report.Decision = w.gate().Decide(report.Comparison)
	w.awaitQuiet(&report.Decision, run, slices.MaxFunc([]time.Time{run.Totals.UpdatedAt, baseline.Totals.UpdatedAt}, time.Time.Compare))
	return report, nil
}

func (w *watch) read(ctx context.Context, id string, into *query.EvalRun) error {
	// An id of dots would otherwise be a step in the path.
	route := "/eval-runs/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
	return w.client.Get(ctx, route, url.Values{"scores": {strings.Join(w.Scores, ",")}}, into)
}

// awaitQuiet holds a decision back until the runs have been unchanged for a while, and ingestion has stored all that
// arrived by then, or before the gate began. All times are the server's, so the runner's clock does not matter.
func (w *watch) awaitQuiet(d *runs.Decision, run query.EvalRun, changed time.Time) {
	settle := min(w.Settle, w.Timeout/2)
	quiet := changed.Add(settle)
	switch behind := !run.Watermark.IsZero() && (run.Watermark.Before(quiet) || run.Watermark.Before(w.began)); {
	case settle > 0 && run.ReadAt.Before(quiet):
		d.Gaps = append(d.Gaps, fmt.Sprintf("spans or scores have arrived within the last %s", settle))
	case behind && run.Lag > 0:
		d.Gaps = append(d.Gaps, "ingestion is behind by "+counted(run.Lag, "record"))
	case behind && settle > 0:
		d.Awaited = append(d.Awaited, "ingestion was last known to be complete at "+run.Watermark.UTC().Format(time.RFC3339))
	}
}

// explain finds the step that changed in the first regressions. The verdict stands without it.
func (w *watch) explain(ctx context.Context, report *gateReport) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	for _, pair := range report.Regressions[:min(len(report.Regressions), runs.MaxExplained)] {
		if pair.Diff == nil {
			continue
		}
		var found query.TraceDiff
		if err := w.client.Get(ctx, pair.Diff.Path, nil, &found); err != nil {
			report.Notes = append(report.Notes, "not every trace diff could be read: "+err.Error())
			return
		}
		pair.Diff.FirstChange = found.FirstChange()
	}
}
