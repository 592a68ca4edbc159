package runs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

const confidence = 0.95

// tolerance is the rounding error of a mean, as a share of it. A figure that is exactly at its limit is within it.
const tolerance = 1e-9

// Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Change is how one measure moved, over the scenarios that have it in both runs.
type Change struct {
	Measure
	Scenarios int       `json:"scenarios" doc:"How many scenarios have the measure in both runs."`
	Baseline  float64   `json:"baseline"`
	Run       float64   `json:"run"`
	Delta     float64   `json:"delta" doc:"The run's mean, less the baseline's."`
	Interval  *Interval `json:"interval,omitempty" doc:"The paired 95% confidence interval of delta. One scenario gives none."`
	Uncosted  bool      `json:"uncosted,omitempty" doc:"One of the two costs leaves out calls."`
}

// Clear reports whether the interval rules out that nothing changed.
func (c Change) Clear() bool { return c.Interval != nil && (c.Interval.Low > 0 || c.Interval.High < 0) }

// changeOf takes the scenario as the unit: repeated trials of one are not independent evidence about the others.
func changeOf(m Measure, pairs []ScenarioPair) (change Change, found bool) {
	var before, after, deltas []float64
	for _, pair := range pairs {
		if a, b := pair.Values(m); a != nil && b != nil {
			before, after, deltas = append(before, *a), append(after, *b), append(deltas, difference(*a, *b))
			change.Uncosted = change.Uncosted || m.Kind == Cost && pair.Baseline.UncostedCalls+pair.Run.UncostedCalls > 0
		}
	}
	if len(deltas) == 0 {
		return change, false
	}
	change.Measure, change.Scenarios, change.Baseline, change.Run = m, len(deltas), *mean(before), *mean(after)
	change.Delta = difference(change.Baseline, change.Run)
	zeroOrOne := !slices.ContainsFunc(slices.Concat(before, after), func(value float64) bool { return value != 0 && value != 1 })
	switch {
	case len(deltas) == 1:
	case m.IsRate() || m.Kind == ScoreValue && zeroOrOne:
		change.Interval = rateInterval(deltas)
	default:
		change.Interval = tInterval(deltas)
	}
	return change, true
}

// difference is b less a. It is zero if only rounding parts them, and always finite.
func difference(a, b float64) float64 {
	if math.Abs(b-a) <= tolerance*math.Abs(a) {
		return 0
	}
	return min(max(b-a, -math.MaxFloat64), math.MaxFloat64)
}

// tInterval is Student's interval for the mean of two or more values, or nil if they are too large to have one.
func tInterval(values []float64) *Interval {
	n, center, squares := float64(len(values)), *mean(values), 0.0
	for _, value := range values {
		squares += (value - center) * (value - center)
	}
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile((1+confidence)/2) * math.Sqrt(squares/(n-1)/n)
	if math.IsInf(margin, 0) {
		return nil
	}
	return &Interval{center - margin, center + margin}
}

// rateInterval adds one scenario that went from pass to fail and one that went the other way. Most changes of a rate are
// exactly zero, and from a few such scenarios the plain interval would claim to be certain.
func rateInterval(deltas []float64) *Interval {
	interval := tInterval(slices.Concat(deltas, []float64{-1, 1}))
	return &Interval{max(interval.Low, -1), min(interval.High, 1)}
}
