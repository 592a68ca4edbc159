package runs_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"spanledger/evals/runs"
	"spanledger/query/diff"
	"spanledger/schema"
)

func verdict(name string, passed bool) schema.Score { return schema.Score{Name: name, Passed: &passed} }
func value(name string, v float64) schema.Score     { return schema.Score{Name: name, Value: &v} }

func trace(scenario string, scores ...schema.Score) runs.Trace {
	return runs.Trace{Scenario: scenario, Scores: scores, Steps: 2, Cost: 1000}
}

func pass(scenario string) runs.Trace { return trace(scenario, verdict("ok", true)) }
func fail(scenario string) runs.Trace { return trace(scenario, verdict("ok", false)) }

func running(t runs.Trace) runs.Trace { t.Running = true; return t }
func crashed(t runs.Trace) runs.Trace { t.Failed = true; return t }

func costing(cost schema.Money, uncosted int64) []runs.Trace {
	t := pass("a")
	t.Cost, t.UncostedCalls = cost, uncosted
	return []runs.Trace{t}
}

func of(traces ...runs.Trace) []runs.Trace { return traces }

// suite has scenarios of which the first ones fail.
func suite(size, failing int) (traces []runs.Trace) {
	for i := range size {
		traces = append(traces, trace(fmt.Sprint(i), verdict("ok", i >= failing)))
	}
	return traces
}

func summarize(id string, traces []runs.Trace) runs.Run {
	if traces == nil {
		return runs.Run{}
	}
	for i := range traces {
		traces[i].ID = schema.TraceID{id[0], byte(i)}
	}
	return runs.Summarize(id, traces, nil)
}

func compare(baseline, run []runs.Trace) runs.Comparison {
	return runs.Compare(summarize("main", baseline), summarize("pr", run))
}

func TestGate(t *testing.T) {
	drop, least, rise := runs.Gate{MaxPassRateDrop: new(0.02)}, runs.Gate{MinPassRate: new(0.9)}, runs.Gate{MaxCostRise: new(0.2)}
	score := runs.Gate{MaxScoreDrop: map[string]float64{"f1": 0.1}}
	judged := trace("a", verdict("ok", true), verdict("judge", true))
	for name, c := range map[string]struct {
		gate          runs.Gate
		baseline, run []runs.Trace
		want          runs.Verdict
		says          string
	}{
		"a drop at the limit":            {drop, suite(50, 3), suite(50, 4), runs.Pass, "94% → 92%"},
		"a drop past the limit":          {drop, suite(49, 0), suite(49, 1), runs.Fail, ""},
		"no limit allows no drop":        {runs.Gate{}, suite(200, 0), suite(200, 1), runs.Fail, ""},
		"trials are averaged":            {drop, of(pass("a"), pass("b")), of(pass("a"), pass("a"), pass("a"), fail("b")), runs.Fail, "100% → 50%"},
		"one bad verdict fails":          {drop, of(judged), of(trace("a", verdict("ok", true), verdict("judge", true), verdict("judge", false))), runs.Fail, ""},
		"a crash needs no score":         {drop, of(judged), of(crashed(trace("a"))), runs.Fail, ""},
		"a crash outweighs a verdict":    {drop, of(pass("a")), of(crashed(pass("a"))), runs.Fail, ""},
		"a new scenario hides no drop":   {drop, of(pass("a"), fail("b")), of(fail("a"), fail("b"), pass("c"), pass("d")), runs.Fail, "not in the baseline"},
		"an empty run":                   {least, nil, nil, runs.CannotTell, "no trace of the run"},
		"a missing scenario":             {drop, suite(3, 0), suite(2, 0), runs.CannotTell, "missing from the run: “2”"},
		"a subset that is expected":      {runs.Gate{Expect: 2}, suite(3, 0), suite(2, 0), runs.Pass, "not run"},
		"a scenario swapped for another": {runs.Gate{Expect: 2}, of(pass("a"), pass("b")), of(pass("a"), pass("c")), runs.CannotTell, "missing"},
		"fewer than expected":            {runs.Gate{Expect: 3}, suite(2, 0), suite(2, 0), runs.CannotTell, "2 of 3"},
		"too few trials":                 {runs.Gate{Trials: 2}, suite(1, 0), suite(1, 0), runs.CannotTell, "fewer than 2 trials"},
		"fewer trials than the baseline": {drop, of(pass("a"), pass("a")), of(pass("a")), runs.Pass, "fewer trials than in the baseline"},
		"a running trial":                {drop, of(pass("a")), of(pass("a"), running(pass("a"))), runs.CannotTell, "still running"},
		"an unscored trial":              {drop, of(pass("a")), of(pass("a"), trace("a")), runs.CannotTell, "not scored"},
		"a late scorer":                  {drop, of(judged), of(pass("a")), runs.CannotTell, "score “judge”"},
		"a score that lost its verdict":  {drop, of(judged), of(trace("a", verdict("ok", true), value("judge", 0))), runs.CannotTell, "score “judge”"},
		"a scorer that samples":          {drop, of(judged, pass("a")), of(pass("a"), pass("a")), runs.Pass, ""},
		"a set-up trace":                 {drop, of(pass("a")), of(pass("a"), trace("")), runs.Pass, "name no scenario: 1"},
		"a failure with no scenario":     {drop, of(pass("a")), of(pass("a"), fail("")), runs.CannotTell, "no scenario that failed"},
		"a baseline with no scenario":    {least, of(pass("")), of(pass("a")), runs.CannotTell, "no trace of the baseline"},
		"a failure with no baseline":     {drop, of(pass("a"), trace("b")), of(pass("a"), fail("b")), runs.CannotTell, "no verdict in the baseline"},
		"numbers are no verdicts":        {drop, of(trace("a", value("f1", 1))), of(trace("a", value("f1", 0))), runs.CannotTell, "no scenario has a verdict"},
		"numbers make no pass rate":      {least, nil, of(trace("a", value("f1", 1))), runs.CannotTell, ""},
		"verdicts that may yet fail":     {least, nil, append(suite(8, 0), trace("a", value("f1", 1))), runs.CannotTell, "no verdict yet"},
		"verdicts that cannot matter":    {least, nil, append(suite(9, 0), trace("a", value("f1", 1))), runs.Pass, "left out of pass rates"},
		"verdicts that never come":       {least, of(pass("a"), trace("b", value("f1", 1))), of(pass("a"), trace("b", value("f1", 1))), runs.Pass, ""},
		"a pass rate at the limit":       {least, nil, suite(10, 1), runs.Pass, ""},
		"a pass rate below the limit":    {least, nil, suite(9, 1), runs.Fail, ""},
		"a score at the limit":           {score, of(trace("a", value("f1", 0.8))), of(trace("a", value("f1", 0.7))), runs.Pass, ""},
		"a score past the limit":         {score, of(trace("a", value("f1", 0.8))), of(trace("a", value("f1", 0.6))), runs.Fail, "0.8 → 0.6"},
		"a score that nothing has":       {score, suite(1, 0), suite(1, 0), runs.CannotTell, ""},
		"a crash hides a score": {score, of(trace("a", value("f1", 1)), trace("b", value("f1", 1))),
			of(trace("a", value("f1", 1)), crashed(trace("b"))), runs.CannotTell, "without a value"},
		"cheaper, for want of spans":   {rise, of(pass("a")), of(runs.Trace{Scenario: "a", Scores: pass("a").Scores}), runs.CannotTell, "no model calls"},
		"a drop that nothing limits":   {rise, suite(2, 0), suite(2, 1), runs.Pass, "fell from 100% to 50%"},
		"a cost at the limit":          {rise, costing(1000, 0), costing(1200, 0), runs.Pass, "+20%"},
		"a cost past the limit":        {rise, costing(1000, 0), costing(1201, 0), runs.Fail, ""},
		"free and still free":          {rise, costing(0, 0), costing(0, 0), runs.Pass, ""},
		"free and now not":             {rise, costing(0, 0), costing(1, 0), runs.Fail, "up from nothing"},
		"cheaper, for want of a price": {rise, costing(1000, 0), costing(0, 1), runs.CannotTell, "the run has calls with no price"},
		"dearer even so":               {rise, costing(1000, 0), costing(2000, 1), runs.Fail, ""},
		"dearer than a lower bound":    {rise, costing(1000, 1), costing(2000, 0), runs.CannotTell, "the baseline has calls"},
		"no dearer than a lower bound": {rise, costing(1000, 1), costing(1000, 0), runs.Pass, ""},
	} {
		d := c.gate.Decide(compare(c.baseline, c.run))
		said := fmt.Sprint(d.Checks, d.Gaps, d.Awaited, d.Notes)
		if d.Verdict() != c.want || !strings.Contains(said, c.says) {
			t.Errorf("%s: got %s, want %s and %q: %s", name, d.Verdict(), c.want, c.says, said)
		}
		if c.want == runs.Fail && len(d.Regressions) == 0 {
			t.Errorf("%s: no scenario is named", name)
		}
	}
}

func TestARegressionSetsTheBestTrialBesideTheWorst(t *testing.T) {
	c := compare(of(fail("b"), running(pass("b")), pass("b"), pass("a")), of(running(fail("b")), pass("b"), fail("b"), fail("b"), pass("a")))
	if first := c.Scenarios[0]; first.Name != "b" || first.Status != runs.Regressed || first.Diff.Baseline[1] != 2 || first.Diff.Run[1] != 2 {
		t.Errorf("got %+v, %+v", first, first.Diff)
	}
}

func TestTheFirstChangeNamesWhatTheRunDidInstead(t *testing.T) {
	calls := func(tools string) (steps []diff.Step) {
		for call := range strings.FieldsSeq(tools) {
			name, failure, _ := strings.Cut(call, "!")
			steps = append(steps, diff.Step{Kind: "tool", Name: name, Error: failure, Number: 1})
		}
		return steps
	}
	for tools, want := range map[string]string{
		"lookup fetch":                "search: tool changed from “search” to “lookup”",
		"lookup browse":               "search: tool changed from “search” to “lookup”",
		"fetch search":                "search: tool changed from “search” to “fetch”",
		"fetch":                       "search: only the baseline has it",
		"search!timeout search fetch": "search: only the run has it, and it failed with “timeout”",
	} {
		if got := runs.FirstChange(diff.Align(calls("search fetch"), calls(tools))).String(); got != "step 1, tool "+want {
			t.Errorf("%s gives %q", tools, got)
		}
	}
}

func TestOnlyTheChosenScoresCount(t *testing.T) {
	run := runs.Summarize("pr", of(trace("a", verdict("ok", true), verdict("thumbs", false))), []string{"ok"})
	if run.Totals.Passed != 1 || len(run.Totals.Scores) != 1 {
		t.Errorf("got %+v", run.Totals)
	}
}

// The data are Student's, on two sleeping drugs. The paired 95% interval of their difference is 0.7001 to 2.4599.
func TestTheIntervalIsStudents(t *testing.T) {
	scored := func(values ...float64) (traces []runs.Trace) {
		for i, v := range values {
			traces = append(traces, trace(fmt.Sprint(i), value("sleep", v)))
		}
		return traces
	}
	change := compare(scored(0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2), scored(1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4)).Changes[0]
	if math.Abs(change.Interval.Low-0.7001) > 1e-4 || math.Abs(change.Interval.High-2.4599) > 1e-4 || !change.Clear() {
		t.Errorf("got %+v, %+v", change, change.Interval)
	}
	if alone := compare(scored(1), scored(2)).Changes[0]; alone.Interval != nil || alone.Delta != 1 {
		t.Errorf("one scenario gives %+v", alone)
	}
	if _, err := json.Marshal(compare(scored(-1e308, 1e308), scored(1e308, -1e308))); err != nil {
		t.Errorf("huge scores: %v", err)
	}
}

func TestThePassRatesIntervalHoldsTheTruthWithFewScenarios(t *testing.T) {
	const rounds = 400
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{2, 5, 20} {
		for _, breaks := range []float64{0.05, 0.3, 0.9} {
			held := 0
			for range rounds {
				broken := 0
				for range size {
					if random.Float64() < breaks {
						broken++
					}
				}
				if interval := compare(suite(size, 0), suite(size, broken)).Changes[0].Interval; interval.Low <= -breaks && -breaks <= interval.High {
					held++
				}
			}
			if held < rounds*93/100 {
				t.Errorf("%d scenarios that break at %v: the interval held the truth in %d of %d", size, breaks, held, rounds)
			}
		}
	}
}

func TestASummaryIgnoresOrderAndARunEqualsItself(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		var traces []runs.Trace
		for range 1 + random.IntN(30) {
			one := trace(fmt.Sprint(random.IntN(5)), verdict("ok", random.IntN(3) > 0), value("f1", random.Float64()))
			one.Cost, one.Failed = schema.Money(random.IntN(1e6)), random.IntN(9) == 0
			traces = append(traces, one)
		}
		first := summarize("pr", traces)
		slices.Reverse(traces)
		second := runs.Summarize("pr", traces, nil)
		c := runs.Compare(first, second)
		gate := runs.Gate{MaxPassRateDrop: new(0.0), MaxCostRise: new(0.0), MaxScoreDrop: map[string]float64{"f1": 0}}
		if !reflect.DeepEqual(first, second) || gate.Decide(c).Verdict() != runs.Pass || len(c.With(runs.Same)) != len(first.Scenarios) {
			t.Fatalf("got %+v", gate.Decide(c))
		}
	}
}

func TestAChangeBeforeTheFirstStepHasNoNumber(t *testing.T) {
	got := runs.StepChange{Kind: "guardrail", Name: "pii", Change: diff.Added}.String()
	if want := "before step 1, guardrail pii: only the run has it"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
