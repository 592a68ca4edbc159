package runs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// Check is one limit of a gate, and how the run stands against it.
type Check struct {
	Name    string
	Verdict Verdict
	Detail  string
	// blames picks the scenarios that are past the limit themselves.
	blames func(ScenarioPair) bool
}

func (g Gate) limited() bool {
	return g.MaxPassRateDrop != nil || g.MinPassRate != nil || g.MaxCostRise != nil || len(g.MaxScoreDrop) > 0
}

func (g Gate) checks(c Comparison) (checks []Check) {
	if !g.limited() {
		g.MaxPassRateDrop = new(0.0)
	}
	if g.MaxPassRateDrop != nil {
		checks = append(checks, checkPassRateDrop(c, *g.MaxPassRateDrop))
	}
	if g.MinPassRate != nil {
		checks = append(checks, checkPassRate(c, *g.MinPassRate))
	}
	for _, name := range slices.Sorted(maps.Keys(g.MaxScoreDrop)) {
		checks = append(checks, checkScoreDrop(c, name, g.MaxScoreDrop[name]))
	}
	if g.MaxCostRise != nil {
		checks = append(checks, checkCostRise(c, *g.MaxCostRise))
	}
	return checks
}

func (c Check) unknown(format string, args ...any) Check {
	c.Verdict, c.Detail = CannotTell, fmt.Sprintf(format, args...)
	return c
}

func (c Check) decided(fails bool, format string, args ...any) Check {
	c.Verdict, c.Detail = Pass, fmt.Sprintf(format, args...)
	if fails {
		c.Verdict = Fail
	}
	return c
}

// unless withdraws a pass that some scenarios, which it could not count, put in doubt.
func (c Check) unless(why string, doubtful []ScenarioPair) Check {
	if c.Verdict == Pass && len(doubtful) > 0 {
		return c.unknown("%s: %s", why, listed(doubtful))
	}
	return c
}

func exceeds(value, limit float64) bool { return difference(limit, value) > 0 }

func checkPassRateDrop(c Comparison, limit float64) Check {
	m := Measure{Kind: PassRate}
	check := Check{Name: "pass rate drop", blames: func(p ScenarioPair) bool { return p.Delta(m) < 0 }}
	change, found := changeOf(m, c.Scenarios)
	if !found {
		return check.unknown("no scenario has a verdict in both runs")
	}
	return check.decided(exceeds(-change.Delta, limit), "%s → %s, and it may drop by %s points", Percent(change.Baseline), Percent(change.Run), Number(100*limit)).
		unless("failed, with no verdict in the baseline", c.where(func(p ScenarioPair) bool { return p.Diff != nil && p.Baseline.PassRate == nil && p.Run.Failed > 0 }))
}

func checkPassRate(c Comparison, least float64) Check {
	check := Check{Name: "pass rate", blames: func(p ScenarioPair) bool { return p.Run != nil && p.Run.Failed > 0 }}
	if c.Run.PassRate == nil {
		return check.unknown("no score of the run has a verdict")
	}
	return check.decided(exceeds(least, *c.Run.PassRate), "%s, and it must be at least %s", Percent(*c.Run.PassRate), Percent(least)).
		unless("it depends on trials with no verdict", undecided(c, least))
}

// undecided lists the scenarios whose trials with no verdict could still take the pass rate below its limit. One that
// has no verdict in the baseline either is taken never to get one.
func undecided(c Comparison, least float64) []ScenarioPair {
	judged := func(p ScenarioPair) bool {
		return p.Run != nil && (p.Baseline == nil || cmp.Or(p.Baseline.PassRate, p.Run.PassRate) != nil)
	}
	var worst []float64
	for _, pair := range c.where(judged) {
		worst = append(worst, float64(pair.Run.Passed)/float64(pair.Run.Trials))
	}
	if len(worst) == 0 || !exceeds(least, *mean(worst)) {
		return nil
	}
	return c.where(func(p ScenarioPair) bool { return judged(p) && p.Run.NoVerdict > 0 })
}

func checkScoreDrop(c Comparison, name string, limit float64) Check {
	m := Measure{ScoreValue, name}
	check := Check{Name: "drop of " + m.Title(), blames: func(p ScenarioPair) bool { return exceeds(-p.Delta(m), limit) }}
	change, found := changeOf(m, c.Scenarios)
	if !found {
		return check.unknown("no scenario has a value for it in both runs")
	}
	return check.decided(exceeds(-change.Delta, limit), "%s → %s, and it may drop by %s", Number(change.Baseline), Number(change.Run), Number(limit)).
		unless("without a value in the run", c.where(func(p ScenarioPair) bool {
			before, after := p.Values(m)
			return p.Run != nil && before != nil && after == nil
		}))
}

// checkCostRise knows that a cost with uncosted calls is only a lower bound, and decides only what follows from that.
func checkCostRise(c Comparison, limit float64) Check {
	m := Measure{Kind: Cost}
	rises := func(before, after *float64) bool {
		return before != nil && after != nil && exceeds(*after, *before*(1+limit))
	}
	check := Check{Name: "cost rise", blames: func(p ScenarioPair) bool { return rises(p.Values(m)) }}
	change, found := changeOf(m, c.Scenarios)
	if !found {
		return check.unknown("no scenario has finished in both runs")
	}
	fails, movement := rises(&change.Baseline, &change.Run), "+0%"
	if change.Baseline > 0 {
		movement = Signed(change.Delta/change.Baseline, Percent)
	} else if fails {
		movement = "up from nothing"
	}
	bound, side := func(p ScenarioPair) *Result { return p.Run }, "run"
	if fails {
		bound, side = func(p ScenarioPair) *Result { return p.Baseline }, "baseline"
	}
	if doubtful := c.where(func(p ScenarioPair) bool { return p.Diff != nil && bound(p).UncostedCalls > 0 }); len(doubtful) > 0 {
		return check.unknown("the %s has calls with no price or no usage: %s", side, listed(doubtful))
	}
	if steps, _ := changeOf(Measure{Kind: Steps}, c.Scenarios); change.Run == 0 && steps.Run == 0 && steps.Baseline > 0 {
		return check.unknown("the run has no model calls, and the baseline has: their spans may be missing")
	}
	return check.decided(fails, "$%s → $%s a trial (%s), and it may rise by %s", Number(change.Baseline), Number(change.Run), movement, Percent(limit))
}

// Number keeps four significant digits, and all before the point.
func Number(value float64) string {
	if math.Abs(value) >= 1000 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64) // it reads what it wrote
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Percent words a share of 1.
func Percent(share float64) string { return Number(100*share) + "%" }

// Signed words a change with its sign, given how to word its size.
func Signed(change float64, format func(float64) string) string {
	if change < 0 {
		return "-" + format(-change)
	}
	return "+" + format(change)
}
