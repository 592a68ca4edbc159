package state

import (
	"cmp"
	"slices"
	"time"

	"spanledger/alerts/rule"
)

// MaxRuns is how many runs one rule remembers.
const MaxRuns = 200_000

// truthMetric is the metric of a filter with no numeric comparison, which has only its truth to show.
const truthMetric = "matches"

// LabelLoopingTool names the tools that had looped when a run's alert was announced.
const LabelLoopingTool = "looping_tool"

// Run is a trace as a rule sees it.
type Run struct {
	TraceRef
	Service, Environment, LoopingTool string
	Spans                             int64
	// LastEnd is when its latest span ended, and UpdatedAt when its summary was written.
	LastEnd, UpdatedAt time.Time
	Matches            bool
	// Values holds the field of each of the rule's limits.
	Values []float64
}

// RunMemory is what a trace rule remembers of a run.
type RunMemory struct {
	Spans   int64     `json:"spans"`
	LastEnd time.Time `json:"last_end"`
	// Mark is the cost that must double for the alert to fire again.
	Mark    float64 `json:"mark"`
	InStorm bool    `json:"in_storm,omitempty"`
	// Over is set once the run has ended or stopped matching, and the alert resolves for that reason at Until.
	Over  Reason    `json:"over,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// TraceStep is what an evaluation brings to a trace rule.
type TraceStep struct {
	Clock
	// Runs holds the changed traces that match, and those that have a firing alert.
	Runs     []Run
	Silences Silences
	// Linger is how long the alert of a run that had already ended stays firing, so that people get to see it.
	Linger time.Duration
	// Horizon is the last end before which no run will be shown again, and so none need be remembered.
	Horizon time.Time
}

// StepTraces advances a trace rule. Showing it a run that has not grown announces nothing, so evaluations may
// overlap, and replays and repricing page nobody. It returns how many runs it had no room to remember.
func (b *Book) StepTraces(r *rule.Rule, step TraceStep) (dropped int) {
	var started []*Entry
	known := map[string]*Entry{}
	for _, e := range b.entries {
		if e.Run != nil && len(step.Runs) > 0 {
			known[e.Traces[0].TraceID] = e
		}
	}
	for _, run := range step.Runs {
		e := known[run.TraceID]
		switch {
		case e == nil && !run.Matches:
		case e == nil && len(b.entries) >= MaxRuns:
			dropped++
		case e == nil:
			e = b.entry(r, run.TraceID)
			e.Run, e.Reason = &RunMemory{}, Breached
			b.observe(r, e, run, step)
			started = append(started, startRun(r, e, run, step))
		case b.update(r, e, run, step):
			started = append(started, startRun(r, e, run, step))
		}
	}
	b.admit(r, started, step)
	for _, e := range b.entries {
		if e.Run != nil {
			b.age(r, e, step)
		}
	}
	b.stepStorm(r, step.Clock)
	return dropped
}

// observe copies the run's numbers into its entry.
func (b *Book) observe(r *rule.Rule, e *Entry, run Run, step TraceStep) {
	if run.Spans > e.Run.Spans {
		e.Seen = slices.MaxFunc([]time.Time{run.UpdatedAt, step.Data}, time.Time.Compare)
	}
	e.Run.Spans, e.Run.LastEnd = run.Spans, run.LastEnd
	e.Traces, e.Count = []TraceRef{run.TraceRef}, 1
	if run.Matches {
		e.Metric, e.Value, e.Op, e.Threshold = truthMetric, new(1.0), ">=", 1
	}
	for i, limit := range slices.Backward(r.Limits) {
		if run.Matches && limit.Holds(run.Values[i]) || !run.Matches && limit.Field == e.Metric {
			e.Metric, e.Value, e.Op, e.Threshold = limit.Field, &run.Values[i], limit.Op, limit.Threshold
		}
	}
	b.touch(e)
}

// update follows a known run, and reports whether its resolved alert must start again.
func (b *Book) update(r *rule.Rule, e *Entry, run Run, step TraceStep) (restart bool) {
	grew, before := run.Spans > e.Run.Spans, e.Traces[0]
	before.URL = run.URL
	if !grew && run.TraceRef == before && (run.Matches || e.State != Firing || e.Run.Over != "") {
		return false
	}
	if !grew {
		// New prices moved the cost, and the mark moves with it.
		e.Run.Mark = max(e.Run.Mark+run.CostUSD-before.CostUSD, run.CostUSD/2)
	}
	b.observe(r, e, run, step)
	// A silence of one tool must not hide the next one's loop. Receivers know an alert by the labels that they were told.
	if e.State == Firing && len(e.Told) == 0 {
		e.noteLoops(run)
	}
	if e.Run.Mark <= 0 {
		e.Run.Mark = run.CostUSD
	}
	dearer := grew && run.Matches && doubled(run.CostUSD, e.Run.Mark)
	switch {
	case e.State != Firing && dearer:
		e.Reason = CostDoubled
		return true
	case e.State != Firing && grew && run.Matches && run.Running:
		e.Reason = Resumed
		return true
	case e.State != Firing:
		return false
	case dearer:
		e.Run.Mark = run.CostUSD
		b.fire(e, CostDoubled, step.Clock)
	}
	switch {
	case !run.Running:
		e.Run.Over = Ended
	case !run.Matches:
		e.Run.Over = Recovered
	default:
		e.Run.Over = ""
	}
	return false
}

func startRun(r *rule.Rule, e *Entry, run Run, step TraceStep) *Entry {
	e.label(r, map[string]string{
		"trace_id": run.TraceID, "agent": run.Agent, "service": run.Service, "environment": run.Environment,
	})
	e.noteLoops(run)
	*e.Run = RunMemory{Spans: run.Spans, LastEnd: run.LastEnd, Mark: run.CostUSD}
	if !run.Running {
		e.Run.Over, e.Run.Until = Ended, step.Now.Add(step.Linger)
	}
	return e
}

func (e *Entry) noteLoops(run Run) {
	if run.LoopingTool != "" {
		e.Labels[LabelLoopingTool] = run.LoopingTool
	}
}

// age resolves a run that is over or idle, and forgets one that cannot come back.
func (b *Book) age(r *rule.Rule, e *Entry, step TraceStep) {
	switch {
	case b.news[e.AlertID]:
		// An alert says one thing in an evaluation.
	case e.State != Firing:
		if e.Run.LastEnd.Before(step.Horizon) {
			b.leaveStorm(r, e)
			b.forget(e)
		}
	case e.Run.Over != "":
		if !step.Now.Before(e.Run.Until) {
			b.resolve(e, e.Run.Over, step.Clock)
		}
	case step.Data.Sub(e.Seen) >= r.IdleAfter:
		b.resolve(e, Idle, step.Clock)
	}
}

// FiringRuns lists the traces whose end the rule is waiting for.
func (b *Book) FiringRuns() (traceIDs []string) {
	for _, e := range b.entries {
		if e.Run != nil && e.State == Firing {
			traceIDs = append(traceIDs, e.Traces[0].TraceID)
		}
	}
	return traceIDs
}

func worstFirst(a, b *Entry) int {
	x, y := a.Traces[0], b.Traces[0]
	return cmp.Or(cmp.Compare(y.CostUSD, x.CostUSD), cmp.Compare(y.Steps, x.Steps), cmp.Compare(x.TraceID, y.TraceID))
}
