package runs

import (
	"cmp"
	"maps"
	"slices"

	"spanledger/schema"
)

// Status is how a scenario stands against the baseline.
type Status string

// The statuses.
const (
	Regressed Status = "regressed"
	// Missing is a scenario that only the baseline has, and New one that only the run has.
	Missing Status = "missing"
	// Pending is a scenario that has not got worse so far, and still lacks a trial's end or a score.
	Pending  Status = "pending"
	Improved Status = "improved"
	New      Status = "new"
	Same     Status = "same"
)

// Comparison is how a run differs from its baseline.
type Comparison struct {
	Baseline  RunTotals      `json:"baseline"`
	Run       RunTotals      `json:"run"`
	Changes   []Change       `json:"changes"`
	Scenarios []ScenarioPair `json:"scenarios" doc:"Regressions come first, the largest fall in pass rate leading."`
}

// ScenarioPair is one scenario in both runs.
type ScenarioPair struct {
	Name     string   `json:"name"`
	Status   Status   `json:"status" enum:"regressed,missing,pending,improved,new,same"`
	Baseline *Result  `json:"baseline,omitempty"`
	Run      *Result  `json:"run,omitempty"`
	Awaited  []string `json:"awaited_scores,omitempty" doc:"Scores that each trial of the baseline has, and some trial of the run lacks."`
	Reasons  []string `json:"reasons,omitempty" doc:"Why the run's worst trial failed."`
	Diff     *Diff    `json:"diff,omitempty"`
}

// Diff sets the baseline's best trial of a scenario beside the run's worst.
type Diff struct {
	Baseline    schema.TraceID `json:"baseline_trace_id"`
	Run         schema.TraceID `json:"run_trace_id"`
	Path        string         `json:"path" doc:"The trace diff: a page, and under /api/v1 a route."`
	FirstChange *StepChange    `json:"first_change,omitempty" doc:"Given for the first 20 regressions, if their traces differ."`
}

// Values gives a measure of the baseline and of the run. Either may be nil.
func (p ScenarioPair) Values(m Measure) (baseline, run *float64) {
	return m.Of(cmp.Or(p.Baseline, &Result{}).Figures), m.Of(cmp.Or(p.Run, &Result{}).Figures)
}

// Delta is the run's measure less the baseline's, or zero unless both have it.
func (p ScenarioPair) Delta(m Measure) float64 {
	if a, b := p.Values(m); a != nil && b != nil {
		return difference(*a, *b)
	}
	return 0
}

// Compare pairs scenarios by name. Against an empty baseline, all are new.
func Compare(baseline, run Run) Comparison {
	sides := map[string][2]*Scenario{}
	for side, scenarios := range [][]Scenario{baseline.Scenarios, run.Scenarios} {
		for i := range scenarios {
			both := sides[scenarios[i].Name]
			both[side] = &scenarios[i]
			sides[scenarios[i].Name] = both
		}
	}
	c := Comparison{Baseline: baseline.Totals, Run: run.Totals, Changes: []Change{}, Scenarios: []ScenarioPair{}}
	for _, name := range slices.Sorted(maps.Keys(sides)) {
		c.Scenarios = append(c.Scenarios, pairOf(name, sides[name][0], sides[name][1]))
	}
	for _, m := range Measures(run.Totals.Figures) {
		if change, found := changeOf(m, c.Scenarios); found {
			c.Changes = append(c.Changes, change)
		}
	}
	order, passRate := []Status{Regressed, Missing, Pending, Improved, New, Same}, Measure{Kind: PassRate}
	slices.SortStableFunc(c.Scenarios, func(a, b ScenarioPair) int {
		return cmp.Or(slices.Index(order, a.Status)-slices.Index(order, b.Status), cmp.Compare(a.Delta(passRate), b.Delta(passRate)))
	})
	return c
}

// With lists the scenarios of one status.
func (c Comparison) With(status Status) []ScenarioPair {
	return c.where(func(p ScenarioPair) bool { return p.Status == status })
}

func (c Comparison) where(holds func(ScenarioPair) bool) []ScenarioPair {
	return slices.DeleteFunc(slices.Clone(c.Scenarios), func(p ScenarioPair) bool { return !holds(p) })
}

func pairOf(name string, baseline, run *Scenario) ScenarioPair {
	if run == nil {
		return ScenarioPair{Name: name, Status: Missing, Baseline: &baseline.Result}
	}
	worst := slices.MinFunc(run.Traces, compareTrials(1))
	pair := ScenarioPair{Name: name, Status: New, Run: &run.Result, Reasons: worst.Reasons}
	if baseline == nil {
		return pair
	}
	best := slices.MaxFunc(baseline.Traces, compareTrials(-1))
	pair.Baseline, pair.Awaited = &baseline.Result, awaitedScores(baseline, run)
	pair.Diff = &Diff{Baseline: best.TraceID, Run: worst.TraceID, Path: "/traces/" + best.TraceID.String() + "/diff/" + worst.TraceID.String()}
	pair.Status = pair.status()
	return pair
}

// compareTrials puts worse trials first: by verdict, then by scores, then the costlier. A running one goes last if
// running is 1, and first if it is -1.
func compareTrials(running float64) func(a, b Trial) int {
	rank := func(t Trial) []float64 {
		if t.Outcome == Running {
			return []float64{2 * running}
		}
		sum := 0.0
		for _, name := range slices.Sorted(maps.Keys(t.Scores)) {
			sum += *cmp.Or(t.Scores[name].Value, t.Scores[name].PassRate, new(0.0))
		}
		return []float64{*cmp.Or(t.PassRate, new(0.5)), sum, -*t.CostUSD}
	}
	return func(a, b Trial) int { return slices.Compare(rank(a), rank(b)) }
}

// status goes by verdicts. Values count only where there are none, since they move a little in any two runs.
func (p ScenarioPair) status() Status {
	before, after := p.Values(Measure{Kind: PassRate})
	var fell, rose bool
	for _, m := range Measures(p.Run.Figures) {
		if m.IsRate() || m.Kind == ScoreValue && (before == nil || after == nil) {
			fell, rose = fell || p.Delta(m) < 0, rose || p.Delta(m) > 0
		}
	}
	switch {
	case fell || before == nil && p.Run.Failed > 0:
		return Regressed
	case p.Run.Pending() > 0 || len(p.Awaited) > 0:
		return Pending
	case rose:
		return Improved
	default:
		return Same
	}
}

// awaitedScores finds what a slow or broken scorer has not yet given. Without it a trial would pass on its other scores.
func awaitedScores(baseline, run *Scenario) (names []string) {
	for _, m := range Measures(baseline.Figures) {
		lacks := func(t Trial) bool {
			return !t.Crashed && t.Outcome != Running && t.Outcome != Unscored && m.Of(t.Figures) == nil
		}
		if m.Score != "" && !slices.ContainsFunc(baseline.Traces, lacks) && slices.ContainsFunc(run.Traces, lacks) {
			names = append(names, m.Score)
		}
	}
	return slices.Compact(names)
}
