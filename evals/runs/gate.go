package runs

import (
	"fmt"
	"slices"
	"strings"
)

// maxNamed is how many scenarios one sentence lists.
const maxNamed = 10

// Verdict is the answer of a gate, or of one of its checks.
type Verdict string

// The verdicts.
const (
	Pass       Verdict = "pass"
	Fail       Verdict = "fail"
	CannotTell Verdict = "cannot tell"
)

// Gate is what a run must meet. Rates are shares of 1, and a nil limit is not checked. With no limit at all, the pass
// rate may not drop.
type Gate struct {
	// MaxPassRateDrop is in points: 0.02 lets 0.9 become 0.88.
	MaxPassRateDrop *float64
	MinPassRate     *float64
	// MaxCostRise is a share of the baseline's cost.
	MaxCostRise  *float64
	MaxScoreDrop map[string]float64
	// Expect is how many scenarios the run must have. If it is zero, those of the baseline.
	Expect int
	// Trials is how many trials each scenario must have. If it is zero, the baseline's number is worth waiting for.
	Trials int
}

// Decision is a gate's answer on what has arrived so far.
type Decision struct {
	Checks []Check
	// Gaps is what the run lacks. While there is any, the gate cannot tell.
	Gaps []string
	// Awaited is worth waiting for, though the gate can decide without it.
	Awaited []string
	// Notes says what the checks leave out.
	Notes []string
	// Regressions is the scenarios that got worse, or that made a check fail.
	Regressions []ScenarioPair
}

// Verdict passes only a complete run whose every check passes.
func (d Decision) Verdict() Verdict {
	some := func(verdict Verdict) bool {
		return slices.ContainsFunc(d.Checks, func(c Check) bool { return c.Verdict == verdict })
	}
	switch {
	case len(d.Gaps) > 0 || len(d.Checks) == 0:
		return CannotTell
	case some(Fail):
		return Fail
	case some(CannotTell):
		return CannotTell
	default:
		return Pass
	}
}

// Decide checks a comparison, whose baseline may be empty.
func (g Gate) Decide(c Comparison) Decision {
	d := Decision{Checks: g.checks(c), Gaps: g.gaps(c), Awaited: g.awaited(c), Notes: g.notes(c)}
	d.Regressions = c.where(func(p ScenarioPair) bool {
		return p.Status == Regressed || slices.ContainsFunc(d.Checks, func(check Check) bool { return check.Verdict == Fail && check.blames(p) })
	})
	return d
}

// sentences gathers what there is to say of a comparison's scenarios.
type sentences struct {
	Comparison
	said []string
}

func (s *sentences) when(holds bool, format string, args ...any) {
	if holds {
		s.said = append(s.said, fmt.Sprintf(format, args...))
	}
}

func (s *sentences) about(what string, holds func(ScenarioPair) bool) {
	pairs := s.where(holds)
	s.when(len(pairs) > 0, "%s: %s", what, listed(pairs))
}

func listed(pairs []ScenarioPair) string {
	var names []string
	for _, pair := range pairs[:min(len(pairs), maxNamed)] {
		names = append(names, quoted(pair.Name))
	}
	if len(pairs) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(pairs)-maxNamed)
	}
	return strings.Join(names, ", ")
}

// mayLack is how many of the baseline's scenarios the run need not have: some, only if fewer are expected of it.
func (g Gate) mayLack(c Comparison) int {
	if g.Expect == 0 {
		return 0
	}
	return max(c.Baseline.ScenarioCount-g.Expect, 0)
}

func (g Gate) gaps(c Comparison) []string {
	s, unnamed := sentences{Comparison: c}, c.Run.WithoutScenario
	s.when(c.Run.ScenarioCount == 0, "no trace of the run has eval.scenario")
	s.when(c.Baseline.ID != "" && c.Baseline.ScenarioCount == 0, "no trace of the baseline has eval.scenario")
	s.when(c.Run.ScenarioCount < g.Expect, "the run has %d of %d expected scenarios", c.Run.ScenarioCount, g.Expect)
	if len(c.With(Missing)) > g.mayLack(c) {
		s.about("missing from the run", func(p ScenarioPair) bool { return p.Status == Missing })
	}
	s.about("still running, with no root span", func(p ScenarioPair) bool { return p.Run != nil && p.Run.Running > 0 })
	s.about("not scored", func(p ScenarioPair) bool { return p.Run != nil && p.Run.Unscored > 0 })
	s.about(fmt.Sprintf("fewer than %d trials", g.Trials), func(p ScenarioPair) bool { return p.Run != nil && p.Run.Trials < g.Trials })
	var scores []string
	for _, pair := range c.Scenarios {
		scores = append(scores, pair.Awaited...)
	}
	slices.Sort(scores)
	scores = slices.Compact(scores)
	for _, score := range scores[:min(len(scores), maxNamed)] {
		s.about("without the baseline's score "+quoted(score)+", or its verdict or value", func(p ScenarioPair) bool { return slices.Contains(p.Awaited, score) })
	}
	s.when(unnamed.Running > 0, "traces with no scenario that are still running: %d", unnamed.Running)
	s.when(unnamed.Failed > 0, "traces with no scenario that failed: %d", unnamed.Failed)
	return s.said
}

func (g Gate) awaited(c Comparison) []string {
	s := sentences{Comparison: c}
	s.about("fewer trials than in the baseline", func(p ScenarioPair) bool {
		return g.Trials == 0 && p.Diff != nil && p.Run.Trials < p.Baseline.Trials
	})
	s.about("running or not scored in the baseline", func(p ScenarioPair) bool { return p.Diff != nil && p.Baseline.Pending() > 0 })
	if g.MinPassRate != nil {
		open := undecided(c, *g.MinPassRate)
		s.when(len(open) > 0, "no verdict yet: %s", listed(open))
	}
	return s.said
}

func (g Gate) notes(c Comparison) []string {
	s := sentences{Comparison: c}
	if len(c.With(Missing)) <= g.mayLack(c) {
		s.about(fmt.Sprintf("not run, since only %d are expected", g.Expect), func(p ScenarioPair) bool { return p.Status == Missing })
	}
	s.when(c.Baseline.ID == "" && g.Expect == 0, "with no baseline and no expected number, a missing scenario goes unnoticed")
	if change, found := changeOf(Measure{Kind: PassRate}, c.Scenarios); found && g.limited() && g.MaxPassRateDrop == nil && g.MinPassRate == nil {
		s.when(change.Delta < 0, "the pass rate fell from %s to %s, and no limit is set on it", Percent(change.Baseline), Percent(change.Run))
	}
	s.about("not in the baseline, so not compared", func(p ScenarioPair) bool { return c.Baseline.ID != "" && p.Status == New })
	s.about("scored with no verdict, so left out of pass rates", func(p ScenarioPair) bool { return p.Run != nil && p.Run.NoVerdict > 0 })
	s.when(c.Run.WithoutScenario.Trials > 0, "traces left out because they name no scenario: %d", c.Run.WithoutScenario.Trials)
	return s.said
}
