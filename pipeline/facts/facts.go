// Package facts holds what assembly needs to know about spans and log events, and its stored form.
package facts

import "spanledger/schema"

// Span is what one span says.
type Span struct {
	ID, Parent schema.SpanID
	Start, End int64
	Kind       schema.Kind
	Copy       uint16
}

// Event is what one GenAI log record says.
type Event struct {
	SpanID schema.SpanID
	Time   int64
	Copy   uint16
}

// Set is facts of one trace, in any order and with any repeats.
type Set struct {
	Spans  []Span
	Events []Event
	Scores []schema.Score
}

// Reset empties the set and keeps its capacity.
func (s *Set) Reset() { s.Spans, s.Events, s.Scores = s.Spans[:0], s.Events[:0], s.Scores[:0] }
