package schema

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The sources that the service itself gives to scores.
const (
	SourceTelemetry = "otlp"
	SourceAPI       = "api"
	SourceEvaluator = "evaluator"
)

// OwnSources lists the service's sources. Any other is a sender's text.
func OwnSources() []string { return []string{SourceTelemetry, SourceAPI, SourceEvaluator} }

// ScoreSourceAttr is the attribute in which telemetry gives a score another source, as an export does.
const ScoreSourceAttr = "spanledger.score.source"

// Blank reports whether the score says nothing. A stored one withdraws the earlier scores that it replaces.
func (s Score) Blank() bool {
	return s.Value == nil && s.Passed == nil && strings.TrimSpace(s.Label) == ""
}

// Failed reports whether the score has a verdict, and it is bad.
func (s Score) Failed() bool { return s.Passed != nil && !*s.Passed }

// Reading words the score's value, and its label or else its verdict: "0.4, fail".
func (s Score) Reading() string {
	var words []string
	if s.Value != nil {
		words = append(words, strconv.FormatFloat(*s.Value, 'f', -1, 64))
	}
	switch {
	case s.Label != "":
		words = append(words, s.Label)
	case s.Failed():
		words = append(words, "fail")
	case s.Passed != nil:
		words = append(words, "pass")
	}
	return strings.Join(words, ", ")
}

// TraceScore is a score and the trace that it judges.
type TraceScore struct {
	TraceID TraceID
	Score
}

// MaxScoreValue bounds a score's value on both sides, so that sums of values stay exact.
const MaxScoreValue = 1_000_000

// ScenarioAttr is the business attribute that names the scenario which a trace of an eval run plays.
const ScenarioAttr = "eval.scenario"

// Validate says why the score cannot be stored, if it cannot.
func (s TraceScore) Validate() error {
	switch {
	case s.TraceID.IsZero():
		return errors.New("a score needs a trace id that is not all zeros")
	case strings.TrimSpace(s.Name) == "":
		return errors.New("a score needs a name")
	case s.Blank():
		return errors.New("a score needs a value, a label or passed")
	case s.Value != nil && !(math.Abs(*s.Value) <= MaxScoreValue):
		return fmt.Errorf("a score's value must lie between -%d and %[1]d", MaxScoreValue)
	}
	return nil
}
