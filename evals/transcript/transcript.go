// Package transcript tells a stored run as one list of what was said and done, for evaluators to read. It is pure.
package transcript

import (
	"slices"
	"time"

	"spanledger/query"
	"spanledger/query/conversation"
	"spanledger/schema"
)

// Kind says what an entry is. Judges are shown these names.
type Kind string

// The kinds of entry.
const (
	Instructions Kind = "system_prompt"
	// User, Earlier and EarlierResult are the conversation as the run found it.
	User          Kind = "user_message"
	Earlier       Kind = "earlier_answer"
	EarlierResult Kind = "earlier_tool_result"
	// Prompt is what a later model call was told, such as a subagent's task.
	Prompt      Kind = "inner_prompt"
	Remark      Kind = "agent_remark"
	Plan        Kind = "plan"
	Tool        Kind = "tool_call"
	Retrieval   Kind = "retrieval"
	MemoryRead  Kind = "memory_read"
	MemoryWrite Kind = "memory_write"
	Answer      Kind = "final_answer"
)

// Entry is one thing that was said or done.
type Entry struct {
	Kind Kind   `json:"type"`
	Name string `json:"name,omitempty"`
	// Input is the arguments or the query of an action, and Text is its result, or what was said.
	Input  string `json:"input,omitempty"`
	Text   string `json:"text,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Details is a memory span's own attributes, such as whose memory it is and when it was written.
	Details string `json:"details,omitempty"`
}

// Transcript is a run, in order.
type Transcript struct {
	Entries []Entry
	User    string
	Start   time.Time
	// Missing says why there are no entries, if the run's content is gone.
	Missing string
	// Gaps is true if some action returned something that was not recorded.
	Gaps bool
}

// Of reads a trace that has its conversation. Memory spans are told apart best if it has its attributes too.
func Of(trace *query.Trace) *Transcript {
	t := &Transcript{User: string(trace.UserID), Start: trace.Start}
	switch {
	case trace.Removed != nil:
		t.Missing = "the content is gone: " + trace.Removed.Reason
	case trace.Withholds() || trace.Truncated:
		t.Missing = "the run is too large to read whole"
	case int64(len(trace.Tree)) < trace.Spans:
		t.Missing = "some of the run's spans are not stored"
	default:
		spans := ownSpans(trace.Tree)
		newTeller(t, spans).tell(spans, finalAnswer(spans))
	}
	return t
}

// Has reports whether there is an entry of any of the kinds.
func (t *Transcript) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(t.Entries, func(e Entry) bool { return slices.Contains(kinds, e.Kind) })
}

// NoAnswer is why a run without a final answer is not judged on it.
const NoAnswer = "no final answer is recorded"

// Answer is the run's final answer, or "".
func (t *Transcript) Answer() string {
	if !t.Has(Answer) {
		return ""
	}
	return t.Entries[len(t.Entries)-1].Text
}

// ownSpans lists the run's own spans by their start.
func ownSpans(tree []*query.TreeSpan) []*query.TreeSpan {
	spans := slices.DeleteFunc(slices.Clone(tree), (*query.TreeSpan).Judges)
	slices.SortStableFunc(spans, func(a, b *query.TreeSpan) int { return a.Start.Compare(b.Start) })
	return spans
}

// finalAnswer is the output of whichever agent, root or model call ended last. An agent or a root that recorded none
// gives way to the next. A model call does not: what came before it was not the answer.
func finalAnswer(spans []*query.TreeSpan) string {
	byEnd := slices.Clone(spans)
	slices.SortStableFunc(byEnd, func(a, b *query.TreeSpan) int { return b.End.Compare(a.End) })
	for _, span := range byEnd {
		_, modelCall := callOf(span, "llm")
		if !modelCall && !frames(span) {
			continue
		}
		if output := span.Said().Output; len(output) > 0 {
			last := output[len(output)-1]
			text := last.Text(conversation.PartText)
			if text != "" && last.Role == conversation.RoleAssistant && !slices.ContainsFunc(last.Parts, isToolCall) {
				return text
			}
		}
		if modelCall {
			break
		}
	}
	return ""
}

// frames reports whether a span's input and output are a task and its answer.
func frames(span *query.TreeSpan) bool {
	return span.Kind == schema.KindAgent || span.Depth == 0 && (span.Kind == schema.KindWorkflow || span.Kind == schema.KindOther)
}

func isToolCall(part conversation.Part) bool { return part.Type == conversation.PartToolCall }

func callOf(span *query.TreeSpan, kind string) (query.SpanCall, bool) {
	if i := slices.IndexFunc(span.Calls, func(call query.SpanCall) bool { return call.Kind == kind }); i >= 0 {
		return span.Calls[i], true
	}
	return query.SpanCall{}, false
}
