package dialect

import (
	"cmp"
	"strings"

	"spanledger/schema"
)

// appendScore adds the score in a reading, if it has a value, a label or a pass mark.
func (in *Interpreter) appendScore(scores []schema.Score, r *reading, span schema.SpanID, time int64) []schema.Score {
	score := schema.Score{
		SpanID: span, Time: time, Name: cmp.Or(in.label(r, scoreName), unnamedScore), Label: in.label(r, scoreLabel),
		Source: cmp.Or(in.label(r, scoreSource), schema.SourceTelemetry),
	}
	if value, ok := r.number(scoreValue); ok {
		score.Value = &value
	}
	if passed, ok := r.truth(scorePassed); ok {
		score.Passed = &passed
	}
	if score.Blank() || len(scores) >= maxScores {
		return scores
	}
	score.Explanation = r.raw(scoreExplanation)
	in.completeScore(&score)
	return append(scores, score)
}

// TidyScore gives a score that was sent on its own the form of one that was read from a span.
func (in *Interpreter) TidyScore(score *schema.Score) {
	score.Name, score.Label, score.Source = clean(score.Name), clean(score.Label), clean(score.Source)
	in.completeScore(score)
}

// completeScore reads a verdict from the label, and keeps as much of the explanation as may be stored.
func (in *Interpreter) completeScore(score *schema.Score) {
	if passed, ok := passMark(score.Label); ok && score.Passed == nil {
		score.Passed = &passed
	}
	if !in.cfg.KeepExplanations {
		score.Explanation = ""
	}
	score.Explanation = strings.Clone(strings.ToValidUTF8(head(score.Explanation, maxExplanationBytes), "?"))
}

func passMark(label string) (passed, ok bool) {
	switch strings.ToLower(label) {
	case "pass", "passed", "correct":
		return true, true
	case "fail", "failed", "incorrect":
		return false, true
	default:
		return false, false
	}
}
