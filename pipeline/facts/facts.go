// Package facts holds what assembly needs to know about spans and log events, and its stored form. Facts
// own their strings, never change once made, and hold no content: only labels, counts, hashes and shapes.
package facts

import "spanledger/schema"

// Span is what one span says.
type Span struct {
	ID, Parent schema.SpanID
	Start, End int64
	Kind       schema.Kind
	// Copy tells different copies of a span apart. The later End wins, then the larger Copy.
	Copy uint16
	// Origin may be nil, and is shared between spans.
	Origin *Origin
	Details
}

// Event is what one GenAI log record says about the span, or else the response, that it names.
type Event struct {
	SpanID schema.SpanID
	Time   int64
	Copy   uint16
	Details
}

// Origin is what a resource and an instrumentation scope say about all their spans.
type Origin struct {
	schema.Context
	EvalRunID string
	Scope     string
}

// Details is the part that spans and events share. Every field is optional.
type Details struct {
	Flags Flags
	Name  string

	Agent, Workflow, UserID, SessionID, EvalRunID string
	// Attrs holds the business attributes, sorted by key.
	Attrs []schema.Label

	// Model is the model that answered, if known. RequestModel is set where another was asked for.
	Provider, Model, RequestModel string
	FinishReason                  string
	// Usage is in the form of schema.Usage, whatever the sender's own arithmetic.
	Usage schema.Usage
	// Cost is what the sender reported, if the flag HasCost is set.
	Cost   schema.Money
	Prompt Prompt
	// Tools is the encoded toolspec.Catalog of what the model was offered.
	Tools string
	// ToolRequests lists the tool calls that the model asked for.
	ToolRequests []ToolRequest

	// ResponseID is the provider's name for a response, and CallID a framework's for a model or tool call.
	ResponseID, CallID ID
	Tool               string
	Arguments          Arguments

	ErrorType string
	Checks    []Check
	Scores    []schema.Score
}

// Flags is a set of things true of a span. The bits are stored, the commonest lowest.
type Flags uint16

// The flags of a span.
const (
	// Request marks a description of a model or embedding request.
	Request Flags = 1 << iota
	// CacheReported marks usage that states its cache reads, even if as zero.
	CacheReported
	// CacheUnreported marks an instrumentation that is known to leave cache reads out.
	CacheUnreported
	// HasCost marks a reported cost, zero included.
	HasCost
	// Failed marks an error that is neither control flow nor the span's own guardrail verdict.
	Failed
	// Empty marks a tool whose recorded result is empty.
	Empty
	// Inferred marks a Request known only by its model or usage, which may be a wrapper's.
	Inferred
	// Vague marks a failure that names no cause, or names a block: a guardrail or a pause beneath explains it.
	Vague
	// Paused marks control flow that was raised as an error.
	Paused
	// Overwritten marks a span on which each request beneath it replaced the attributes of the one before.
	Overwritten
	// MayGuard marks a step that is a guardrail if it fails beneath a tripwire.
	MayGuard
	// CacheAssumed marks input to which the cache was added only because its dialect is known to leave it out.
	CacheAssumed
)

// Has reports whether any of the flags is set.
func (f Flags) Has(flags Flags) bool { return f&flags != 0 }

// The finish reasons to which providers' own words are mapped.
const (
	FinishStop          = "stop"
	FinishLength        = "length"
	FinishToolCalls     = "tool_calls"
	FinishContentFilter = "content_filter"
)

// Arguments stands for a tool call's arguments. The zero value means that they were not recorded.
type Arguments struct {
	// Hash is equal for equal arguments, whatever their spacing and key order.
	Hash uint32
	// Shape is toolspec's outline of them, or empty where they cannot be held against a schema.
	Shape string
}

// ToolRequest is a model's request to run a tool.
type ToolRequest struct {
	CallID    ID
	Tool      string
	Arguments Arguments
	// Fault says which limit on a value the arguments broke, since a shape cannot.
	Fault string
}

// Verdict is the outcome of a guardrail check. The numbers are stored.
type Verdict uint8

// The verdicts, weakest first.
const (
	Unknown Verdict = iota
	Passed
	Triggered
	// Tripwire is a trigger reported by the run that it stopped, perhaps in addition to the check's own span.
	Tripwire
)

// Check is one guardrail check. On a guardrail span, the first is the span itself.
type Check struct {
	Name, Phase string
	Verdict     Verdict
}

// Set is facts of one trace, in any order and with any repeats.
type Set struct {
	Spans  []Span
	Events []Event
	Scores []schema.Score
}

// Reset empties the set and keeps its capacity.
func (s *Set) Reset() { s.Spans, s.Events, s.Scores = s.Spans[:0], s.Events[:0], s.Scores[:0] }

// HasUsage reports whether any tokens were counted.
func (d *Details) HasUsage() bool { return d.Usage.Input != 0 || d.Usage.Output != 0 }

// The order of these lists is stored: the commonest come first, to keep presence masks short.

func (d *Details) texts() [15]*string {
	return [...]*string{
		&d.Name, &d.Tool, &d.Arguments.Shape, &d.Model, &d.Provider, &d.FinishReason, &d.RequestModel,
		(*string)(&d.Prompt), &d.Tools, &d.SessionID, &d.UserID, &d.Agent, &d.Workflow, &d.ErrorType, &d.EvalRunID,
	}
}

func (d *Details) counts() [9]*int64 {
	u := &d.Usage
	return [...]*int64{
		&u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Reasoning, (*int64)(&d.Cost),
		&u.CacheWrite1h, &u.InputAudio, &u.OutputAudio,
	}
}

func (o *Origin) texts() [9]*string {
	return [...]*string{
		&o.Scope, &o.Service, &o.Environment, &o.Version, &o.Agent, &o.Workflow, &o.UserID, &o.SessionID, &o.EvalRunID,
	}
}
