// Package conversation reads what was said and done in a span into one form, whatever the dialect. It is pure.
package conversation

import (
	"cmp"
	"slices"

	"spanledger/schema"
)

// The roles that every dialect's are mapped to. A role that is none of them is kept as it was sent.
const (
	RoleSystem    = "system"
	RoleUser      = "user"
	RoleAssistant = "assistant"
	RoleTool      = "tool"
)

// The types of part.
const (
	PartText       = "text"
	PartReasoning  = "reasoning"
	PartToolCall   = "tool_call"
	PartToolResult = "tool_result"
	PartMedia      = "media"
)

// Content is what went into a span and what came out. JSON in its texts is compact, with sorted keys.
type Content struct {
	Input    []Message     `json:"input,omitempty" doc:"System instructions come first, with the role system."`
	Output   []Message     `json:"output,omitempty"`
	Omitted  int           `json:"omitted,omitempty" doc:"How many messages are left out because other spans show them. The span's own route has them all."`
	Previous schema.SpanID `json:"previous_span_id,omitzero" doc:"The model call before this one in the same conversation."`

	CallID    string `json:"call_id,omitempty" doc:"The id of the tool_call part that this execution answers."`
	Arguments string `json:"arguments,omitempty" doc:"What a tool or a guardrail was given."`
	Result    string `json:"result,omitempty" doc:"What a tool, a guardrail, a retrieval or a memory returned."`

	Query     string     `json:"query,omitempty" doc:"What a retrieval or a memory was asked."`
	Documents []Document `json:"documents,omitempty"`

	Exception string `json:"exception,omitempty" doc:"The message of a recorded exception."`
	Withheld  bool   `json:"withheld,omitempty" doc:"The answer was too large for this span's content. Ask for the span alone."`
}

// Message is one turn of a conversation. Its parts may be shared with other messages, and must not be changed.
type Message struct {
	Role     string `json:"role" doc:"Usually system, user, assistant or tool."`
	Parts    []Part `json:"parts"`
	Repeated bool   `json:"repeated,omitempty" doc:"The previous call was sent this message, or wrote it."`

	// loose marks parts that came with no message around them.
	loose bool
}

// Part is a piece of a message.
type Part struct {
	Type      string `json:"type" enum:"text,reasoning,tool_call,tool_result,media"`
	Text      string `json:"text,omitempty" doc:"The words, a tool call's arguments, or a tool's result."`
	CallID    string `json:"call_id,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Failed    bool   `json:"failed,omitempty" doc:"The model was told that the tool failed."`
	MediaType string `json:"media_type,omitempty" doc:"Such as image or image/png. The data itself is left out."`

	// key is equal for parts that say the same.
	key uint64
}

// Document is one thing that a retrieval or a memory returned.
type Document struct {
	ID    string   `json:"id,omitempty"`
	Text  string   `json:"text,omitempty"`
	Score *float64 `json:"score,omitempty"`
}

// IsEmpty reports whether nothing was recorded.
func (c *Content) IsEmpty() bool { return c.Omitted == 0 && c.Size() == 0 }

// Size is about how many bytes of text the content holds.
func (c *Content) Size() int {
	size := len(c.Arguments) + len(c.Result) + len(c.Query) + len(c.Exception)
	for _, message := range slices.Concat(c.Input, c.Output) {
		for _, part := range message.Parts {
			size += len(part.Type) + len(part.Text)
		}
	}
	for _, document := range c.Documents {
		size += len(document.ID) + len(document.Text)
	}
	return size
}

// Complete takes what is missing from another description of the same call, and reports whether both what went in and
// what came out are now known.
func (c *Content) Complete(other Content) bool {
	if len(c.Input) == 0 {
		c.Input = other.Input
	}
	if len(c.Output) == 0 {
		c.Output = other.Output
	}
	if len(c.Documents) == 0 {
		c.Documents = other.Documents
	}
	c.CallID, c.Arguments, c.Result = cmp.Or(c.CallID, other.CallID), cmp.Or(c.Arguments, other.Arguments), cmp.Or(c.Result, other.Result)
	c.Query, c.Exception = cmp.Or(c.Query, other.Query), cmp.Or(c.Exception, other.Exception)
	return len(c.Input) > 0 && len(c.Output) > 0 || c.Arguments != "" && c.Result != ""
}

// Text joins the message's parts of one type.
func (m Message) Text(partType string) string { return textOf(m.Parts, partType) }
