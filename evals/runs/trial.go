package runs

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"spanledger/query/diff"
	"spanledger/schema"
)

const (
	// maxText is the most bytes of an explanation or a payload that a comparison repeats.
	maxText    = 200
	maxReasons = 5
)

// Trace is what a run needs of one of its traces.
type Trace struct {
	ID               schema.TraceID
	Scenario         string
	Start, UpdatedAt time.Time
	Duration         time.Duration
	Running, Failed  bool
	ErrorType        string
	Spans, Steps     int64
	Cost             schema.Money
	// UncostedCalls had no price or no usage.
	UncostedCalls int64
	Scores        []schema.Score
}

// Outcome is how one trial went.
type Outcome string

// The outcomes.
const (
	// Passed is a finished trial that has a verdict, and no bad one.
	Passed Outcome = "passed"
	// Failed is a trial with a bad verdict, or one whose trace failed as a whole, whatever its scores say.
	Failed Outcome = "failed"
	// NoVerdict is a trial whose scores are only numbers or labels.
	NoVerdict Outcome = "no_verdict"
	Unscored  Outcome = "unscored"
	// Running is a trial whose root span has not arrived. It has no figures yet.
	Running Outcome = "running"
)

// Trial is one attempt at a scenario.
type Trial struct {
	TraceID schema.TraceID `json:"trace_id"`
	Outcome Outcome        `json:"outcome" enum:"passed,failed,no_verdict,unscored,running"`
	Crashed bool           `json:"crashed,omitempty" doc:"The trace failed as a whole, so it needs no score."`
	Reasons []string       `json:"reasons,omitempty" doc:"Why it failed."`
	Figures
}

func trialOf(trace Trace, only []string) Trial {
	if trace.Running {
		return Trial{TraceID: trace.ID, Outcome: Running}
	}
	trial := Trial{TraceID: trace.ID, Outcome: Unscored, Crashed: trace.Failed, Figures: Figures{
		Steps: new(float64(trace.Steps)), CostUSD: new(trace.Cost.USD()), UncostedCalls: trace.UncostedCalls,
		DurationMS: new(float64(trace.Duration) / float64(time.Millisecond)),
	}}
	scores := slices.DeleteFunc(slices.Clone(trace.Scores), func(s schema.Score) bool { return len(only) > 0 && !slices.Contains(only, s.Name) })
	trial.Scores, trial.Reasons = readScores(scores), reasonsOf(trace, scores)
	switch {
	case len(trial.Reasons) > 0:
		trial.Outcome, trial.PassRate = Failed, new(0.0)
	case slices.ContainsFunc(scores, func(s schema.Score) bool { return s.Passed != nil }):
		trial.Outcome, trial.PassRate = Passed, new(1.0)
	case len(scores) > 0:
		trial.Outcome = NoVerdict
	}
	return trial
}

// readScores joins the scores of one name, from several spans or sources: values are averaged, and one bad verdict fails.
func readScores(scores []schema.Score) map[string]MeanScore {
	read, values := map[string]MeanScore{}, map[string][]float64{}
	for _, score := range scores {
		joined := read[score.Name]
		if score.Failed() {
			joined.PassRate = new(0.0)
		} else if score.Passed != nil {
			joined.PassRate = cmp.Or(joined.PassRate, new(1.0))
		}
		read[score.Name], values[score.Name] = joined, appendKnown(values[score.Name], score.Value)
	}
	for name, joined := range read {
		read[name] = MeanScore{mean(values[name]), joined.PassRate}
	}
	return read
}

func reasonsOf(trace Trace, scores []schema.Score) (reasons []string) {
	add := func(what, why string) {
		if len(reasons) < maxReasons {
			why, _ = diff.Excerpts(why, why, maxText)
			reasons = append(reasons, strings.TrimSuffix(what+": "+why, ": "))
		}
	}
	if trace.Failed {
		add("the trace failed", trace.ErrorType)
	}
	for _, score := range scores {
		if score.Failed() {
			add(score.Name+" failed", score.Explanation)
		}
	}
	return reasons
}
