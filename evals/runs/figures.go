package runs

import (
	"maps"
	"slices"
)

// Figures is what is measured of a trial, or the mean of that over several. What none of them has is nil.
type Figures struct {
	PassRate      *float64             `json:"pass_rate" doc:"From 0 to 1, among the trials that passed or failed."`
	Steps         *float64             `json:"steps"`
	CostUSD       *float64             `json:"cost_usd" doc:"Of one trial."`
	DurationMS    *float64             `json:"duration_ms"`
	UncostedCalls int64                `json:"uncosted_calls" doc:"How many calls the cost leaves out, for want of a price or of usage. It is a sum."`
	Scores        map[string]MeanScore `json:"scores,omitempty"`
}

// MeanScore is the mean of the scores of one name.
type MeanScore struct {
	Value    *float64 `json:"value"`
	PassRate *float64 `json:"pass_rate"`
}

// The kinds of Measure.
const (
	PassRate      = "pass_rate"
	ScoreValue    = "score"
	ScorePassRate = "score_pass_rate"
	Steps         = "steps"
	Cost          = "cost_usd"
	Duration      = "duration_ms"
)

// Measure picks one number from Figures.
type Measure struct {
	Kind  string `json:"measure" enum:"pass_rate,score,score_pass_rate,steps,cost_usd,duration_ms"`
	Score string `json:"score,omitempty" doc:"The score's name."`
}

// Of is the measure's number, or nil.
func (m Measure) Of(f Figures) *float64 {
	switch m.Kind {
	case PassRate:
		return f.PassRate
	case ScoreValue:
		return f.Scores[m.Score].Value
	case ScorePassRate:
		return f.Scores[m.Score].PassRate
	case Steps:
		return f.Steps
	case Cost:
		return f.CostUSD
	default:
		return f.DurationMS
	}
}

// IsRate reports whether the measure is a share of trials.
func (m Measure) IsRate() bool { return m.Kind == PassRate || m.Kind == ScorePassRate }

// Title names the measure for people.
func (m Measure) Title() string {
	return map[string]string{
		PassRate: "pass rate", ScoreValue: "score " + m.Score, ScorePassRate: "pass rate of " + m.Score,
		Steps: "steps", Cost: "cost", Duration: "latency",
	}[m.Kind]
}

// Measures lists what any of the figures has: the pass rate, the scores by name, and then steps, cost and latency.
func Measures(all ...Figures) []Measure {
	names := map[string]MeanScore{}
	for _, f := range all {
		maps.Copy(names, f.Scores)
	}
	measures := []Measure{{Kind: PassRate}}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		measures = append(measures, Measure{ScoreValue, name}, Measure{ScorePassRate, name})
	}
	measures = append(measures, Measure{Kind: Steps}, Measure{Kind: Cost}, Measure{Kind: Duration})
	return slices.DeleteFunc(measures, func(m Measure) bool {
		return !slices.ContainsFunc(all, func(f Figures) bool { return m.Of(f) != nil })
	})
}

func average(all []Figures) Figures {
	values, result := map[Measure][]float64{}, Figures{Scores: map[string]MeanScore{}}
	for _, f := range all {
		for _, m := range Measures(f) {
			values[m] = append(values[m], *m.Of(f))
		}
		maps.Copy(result.Scores, f.Scores)
		result.UncostedCalls += f.UncostedCalls
	}
	of := func(kind, score string) *float64 { return mean(values[Measure{kind, score}]) }
	result.PassRate, result.Steps, result.CostUSD, result.DurationMS = of(PassRate, ""), of(Steps, ""), of(Cost, ""), of(Duration, "")
	for name := range result.Scores {
		result.Scores[name] = MeanScore{of(ScoreValue, name), of(ScorePassRate, name)}
	}
	return result
}

func appendKnown(values []float64, value *float64) []float64 {
	if value == nil {
		return values
	}
	return append(values, *value)
}

// mean stays within the values, so it is exact for equal ones, and finite even if their sum is not.
func mean(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return new(min(max(sum/float64(len(values)), slices.Min(values)), slices.Max(values)))
}
