package schema

import "time"

// Outcome is what came of an evaluator's look at a trace. The names are stored.
type Outcome string

// The outcomes. Only the first two make a score.
const (
	OutcomePassed  Outcome = "passed"
	OutcomeFailed  Outcome = "failed"
	OutcomeSkipped Outcome = "skipped"
	OutcomeError   Outcome = "error"
)

// Verdict is an outcome and its grounds.
type Verdict struct {
	Outcome Outcome
	// Value is the score, from 0 to 1.
	Value float64
	// Reason explains a score, and may quote the trace. That of a skip or an error never does.
	Reason string
}

// Skipped is the verdict where there is nothing to judge.
func Skipped(reason string) Verdict { return Verdict{Outcome: OutcomeSkipped, Reason: reason} }

// Scored reports whether the verdict makes a score.
func (v Verdict) Scored() bool { return v.Outcome == OutcomePassed || v.Outcome == OutcomeFailed }

// Judgement is an evaluator's latest look at a trace.
type Judgement struct {
	TraceID TraceID
	// Version rises with each write.
	Version uint64
	// Revision stands for the evaluator's definition, and Stamp for the trace's spans and cost. A score changes neither.
	Revision, Stamp uint64
	// RowVersion is the summary's. It also changes with a log record, which may bring what a skipped trace lacked.
	RowVersion uint64
	// Digest stands for what the verdict rests on. While it stays the same, the verdict does.
	Digest uint64
	Verdict
	// Attempts counts the errors in a row.
	Attempts uint8
	// Done is false while a score is still to be written, or an error to be tried again.
	Done bool
	Time time.Time
}

// JudgeCall is one request to a judge's model.
type JudgeCall struct {
	Project, Evaluator, Model string
	ID                        uint64
	Sent                      time.Time
	// Settled is false while the figures are the most that the request can have used.
	Settled       bool
	Input, Output int64
	Cost          Money
	Priced        bool
}

// EvaluatorState is how far an evaluator has got.
type EvaluatorState struct {
	Project, Evaluator string
	// HistoryEnd keeps out what was stored before the evaluator existed, even when a score or a price rewrites it.
	HistoryEnd time.Time
	// Cursor is a time such that every trace that was finished before it has been dealt with.
	Cursor          time.Time
	Status, Message string
	Seen            time.Time
}
