package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"spanledger/query"
	"spanledger/schema"
)

// maxScoreLead is how far a sender's clock may be ahead. A score from further on could never be replaced.
const maxScoreLead = time.Hour

// SentScore is a score as it is posted.
type SentScore struct {
	TraceID     string `json:"trace_id" doc:"The trace, as 32 hex digits. It need not have arrived."`
	SpanID      string `json:"span_id,omitempty" doc:"The span, as 16 hex digits. Without it, the score is of the whole trace."`
	Name        string `json:"name"`
	Value       any    `json:"value,omitempty" doc:"A number within a million of zero. True and false are 1 and 0, and a verdict. Other text is a label."`
	Passed      *bool  `json:"passed,omitempty"`
	Label       string `json:"label,omitempty" doc:"The labels pass, fail, correct and incorrect are also a verdict."`
	Explanation string `json:"explanation,omitempty"`
	Source      string `json:"source,omitempty" doc:"Who gave the score. By default api."`
	Time        any    `json:"time,omitempty" doc:"When it was given: RFC 3339 or Unix seconds. By default now."`
}

func readScore(item []byte, now time.Time) (score schema.TraceScore, err error) {
	var sent SentScore
	decoder := json.NewDecoder(bytes.NewReader(item))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(&sent); err != nil {
		return score, explainJSON(err)
	}
	score.Score = schema.Score{Name: sent.Name, Source: sent.Source, Label: sent.Label, Passed: sent.Passed, Explanation: sent.Explanation}
	if score.TraceID, err = schema.ParseTraceID(strings.TrimSpace(sent.TraceID)); err != nil {
		return score, fmt.Errorf("trace_id: %w", err)
	}
	if span := strings.TrimSpace(sent.SpanID); span != "" {
		if err := score.SpanID.UnmarshalText([]byte(span)); err != nil {
			return score, fmt.Errorf("span_id: %w", err)
		}
	}
	if score.Time, err = readScoreTime(sent.Time, now); err != nil {
		return score, err
	}
	return score, setScoreValue(&score.Score, sent.Value)
}

func explainJSON(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return fmt.Errorf("%s (a score has trace_id, span_id, name, value, passed, label, explanation, source and time)",
			strings.TrimPrefix(err.Error(), "json: "))
	case mismatch.Field == "":
		return errors.New("a score is a JSON object")
	case mismatch.Field == "passed":
		return errors.New("passed: it must be true or false")
	default:
		return fmt.Errorf("%s: it must be text", mismatch.Field)
	}
}

// setScoreValue reads a value in quotes as it would without them, since forms send everything as text.
func setScoreValue(score *schema.Score, value any) error {
	switch value.(type) {
	case nil:
		return nil
	case []any, map[string]any:
		return errors.New("value: it must be a number, true, false or text")
	}
	text := strings.TrimSpace(fmt.Sprint(value))
	number, err := strconv.ParseFloat(text, 64)
	switch truth := strings.EqualFold(text, "true"); {
	case err == nil || errors.Is(err, strconv.ErrRange):
		score.Value = &number
	case truth || strings.EqualFold(text, "false"):
		score.Value, score.Passed = new(map[bool]float64{true: 1}[truth]), cmp.Or(score.Passed, &truth)
	case score.Label != "" && text != "" && score.Label != text:
		return errors.New("value: text is taken as the label, and this score has another")
	default:
		score.Label = cmp.Or(score.Label, text)
	}
	return nil
}

// readScoreTime gives Unix nanoseconds, or zero for no time.
func readScoreTime(sent any, now time.Time) (int64, error) {
	if sent == nil || sent == "" {
		return 0, nil
	}
	at, err := query.ParseTime("time", fmt.Sprint(sent), now, time.UTC)
	switch {
	case err != nil:
		return 0, err
	case at.Unix() <= 0:
		return 0, errors.New("time: it must be after 1970")
	case at.After(now.Add(maxScoreLead)):
		return 0, errors.New("time: it is more than an hour in the future")
	}
	return at.UnixNano(), nil
}
