// Package dialect reads spans and log records of many instrumentations into facts.
package dialect

import (
	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// Interpreter turns spans into facts. Use one per goroutine.
type Interpreter struct{}

// New builds an interpreter.
func New(cfg Config) (*Interpreter, error) { return &Interpreter{}, cfg.Validate() }

// Span overwrites out with what s says.
func (in *Interpreter) Span(s *schema.Span, out *facts.Span) {
	*out = facts.Span{ID: s.SpanID, Parent: s.ParentID, Start: s.Start, End: s.End}
	if !in.IsOrdinary(s) {
		out.Kind = schema.KindAgent
	}
}

// Log overwrites out with what l says, and reports whether l is a GenAI event.
func (in *Interpreter) Log(l *schema.LogRecord, out *facts.Event) bool {
	*out = facts.Event{SpanID: l.SpanID, Time: l.Time}
	return l.EventName != ""
}

// IsContent reports whether an attribute holds content.
func (in *Interpreter) IsContent(key string) bool { return key == "gen_ai.input.messages" }

// IsOrdinary reports whether s is plain service traffic.
func (in *Interpreter) IsOrdinary(s *schema.Span) bool {
	for i := range s.Attrs {
		if s.Attrs[i].Key == "gen_ai.operation.name" {
			return false
		}
	}
	return true
}
