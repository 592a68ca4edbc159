package web

import (
	"cmp"
	"slices"

	"spanledger/query"
	"spanledger/query/conversation"
	"spanledger/schema"
)

const (
	maxTurns = 60
	// maxActions is the most actions in a turn. Any more go on in the next.
	maxActions = 20
	// minRepeats is the fewest repeats of a turn that are folded into it.
	minRepeats = 2
)

// story is a run told as a conversation.
type story struct {
	Turns []*turn
	window
	// Silent says that no span recorded any words or payloads.
	Silent bool
}

// turn is a model call and the actions that it asked for, an agent's start, or actions that no model asked for.
type turn struct {
	// Span is nil for actions alone, and Call unless a model or a thought is counted.
	Span    *query.TreeSpan
	Call    *query.SpanCall
	Heard   []conversation.Message
	Said    []conversation.Message
	Actions []*action
	// Repeats are the turns right after this one that did the same and got the same.
	Repeats []*turn
}

// action is a tool call, a check or a lookup: what went in, beside what came back.
type action struct {
	Kind, Name, Given, Returned string
	Documents                   []conversation.Document
	// Span is nil if a model asked for a tool, and no span recorded its execution.
	Span              *query.TreeSpan
	Tone, Note, Error string
	callID            string
}

type narration struct {
	turns []*turn
	flags flags
	// asked holds the tool calls of the latest turns, until a model is told their results.
	asked []*action
}

func storyOf(spans []*query.TreeSpan, flags flags, offset int) *story {
	n := narration{flags: flags}
	modelsSpeak := slices.ContainsFunc(spans, func(span *query.TreeSpan) bool { return callOf(span, "llm") != nil && span.Content != nil })
	for _, span := range spans {
		n.add(span, modelsSpeak)
	}
	s := &story{Silent: !slices.ContainsFunc(spans, func(span *query.TreeSpan) bool { return span.Content != nil })}
	s.Turns, s.window = windowOf(foldRepeats(n.turns), offset, maxTurns)
	return s
}

func callOf(span *query.TreeSpan, kinds ...string) *query.SpanCall {
	if i := slices.IndexFunc(span.Calls, func(call query.SpanCall) bool { return slices.Contains(kinds, call.Kind) }); i >= 0 {
		return &span.Calls[i]
	}
	return nil
}

func (n *narration) add(span *query.TreeSpan, modelsSpeak bool) {
	content := span.Said()
	if call := callOf(span, "llm", "thought"); call != nil {
		n.addModelCall(span, call, content)
	} else if span.Kind == schema.KindAgent && (len(n.turns) > 0 || !modelsSpeak) {
		t := &turn{Span: span}
		if !modelsSpeak {
			t.Heard, t.Said = content.Input, content.Output
		}
		n.turns = append(n.turns, t)
	}
	done := action{Kind: span.Kind.String(), Name: span.Name, Span: span, callID: content.CallID, Documents: content.Documents}
	done.Given, done.Returned = cmp.Or(content.Arguments, content.Query), content.Result
	done.Tone, done.Note = attention(span, n.flags)
	if span.Failed {
		done.Error = cmp.Or(span.StatusMessage, content.Exception)
	}
	if call := callOf(span, "tool"); call != nil {
		done.Kind, done.Name = call.Kind, cmp.Or(call.Tool, span.Name)
		n.addExecution(done)
	} else if call := callOf(span, "guardrail"); call != nil {
		done.Kind, done.Name, done.Note = call.Kind, cmp.Or(call.Guardrail, span.Name), call.Verdict()
		n.addAction(&done)
	} else if span.Kind == schema.KindRetrieval || span.Kind == schema.KindMemory {
		n.addAction(&done)
	}
}

func (n *narration) addModelCall(span *query.TreeSpan, call *query.SpanCall, content *conversation.Content) {
	t := &turn{Span: span, Call: call, Heard: without(content.Input, n.takeResult)}
	n.turns = append(n.turns, t)
	t.Said = without(content.Output, func(part conversation.Part) bool {
		if part.Type != conversation.PartToolCall {
			return false
		}
		asked := &action{Kind: "tool", Name: part.Tool, Given: part.Text, callID: part.CallID}
		t.Actions, n.asked = append(t.Actions, asked), append(n.asked, asked)
		return true
	})
	n.asked = n.asked[max(len(n.asked)-maxTurns*maxActions, 0):]
}

// without drops the parts that are taken, and the messages that are then empty.
func without(messages []conversation.Message, take func(conversation.Part) bool) (left []conversation.Message) {
	for _, message := range messages {
		if message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), take); len(message.Parts) > 0 {
			left = append(left, message)
		}
	}
	return left
}

// answers reports whether something with a call id and a tool's name belongs to the action.
func (a *action) answers(callID, tool string) bool {
	if callID != "" && a.callID != "" {
		return callID == a.callID
	}
	return tool == a.Name
}

// takeResult puts a result that a model was told beside its arguments. One that differs from what the tool returned
// stays in the conversation, since the model acts on it.
func (n *narration) takeResult(part conversation.Part) bool {
	if part.Type != conversation.PartToolResult {
		return false
	}
	i := slices.IndexFunc(n.asked, func(a *action) bool { return a.answers(part.CallID, part.Tool) })
	if i < 0 {
		return false
	}
	asked := n.asked[i]
	n.asked = slices.Delete(n.asked, i, i+1)
	asked.Returned = cmp.Or(asked.Returned, part.Text)
	if part.Failed {
		asked.Tone, asked.Note = "bad", "failed"
	}
	return asked.Returned == part.Text
}

// addExecution completes the request that a tool's span answers, or else stands alone.
func (n *narration) addExecution(done action) {
	for _, asked := range n.asked {
		if asked.Span == nil && asked.answers(done.callID, done.Name) {
			done.Given, done.callID = cmp.Or(done.Given, asked.Given), asked.callID
			*asked = done
			return
		}
	}
	n.addAction(&done)
}

func (n *narration) addAction(a *action) {
	if last := len(n.turns) - 1; last < 0 || len(n.turns[last].Actions) == 0 || len(n.turns[last].Actions) >= maxActions {
		n.turns = append(n.turns, &turn{})
	}
	last := n.turns[len(n.turns)-1]
	last.Actions = append(last.Actions, a)
}

func foldRepeats(turns []*turn) (folded []*turn) {
	for len(turns) > 0 {
		first, rest := turns[0], turns[1:]
		repeats := 0
		for repeats < len(rest) && rest[repeats].repeats(first) {
			repeats++
		}
		if repeats >= minRepeats {
			first.Repeats, rest = rest[:repeats], rest[repeats:]
		}
		folded, turns = append(folded, first), rest
	}
	return folded
}

// repeats lets a model's wording vary, but nothing that it heard, did or got.
func (t *turn) repeats(first *turn) bool {
	if t.Call == nil || first.Call == nil || t.Span.Failed || len(t.Heard) > 0 || len(t.Actions) == 0 {
		return false
	}
	return slices.EqualFunc(t.Actions, first.Actions, func(a, b *action) bool {
		return a.Given != "" && a.Name == b.Name && a.Given == b.Given && a.Returned == b.Returned && a.Error == b.Error &&
			(a.Tone == "bad") == (b.Tone == "bad") && len(a.Documents)+len(b.Documents) == 0
	})
}

// repetition sums up the repeats of a turn.
type repetition struct {
	Times       int64
	First, Last *turn
	query.Spend
}

// Repetition is nil for a turn that was not repeated.
func (t *turn) Repetition() *repetition {
	if len(t.Repeats) == 0 {
		return nil
	}
	sum := &repetition{Times: int64(len(t.Repeats)), First: t.Repeats[0], Last: t.Repeats[len(t.Repeats)-1]}
	for _, repeat := range t.Repeats {
		addSpend(&sum.Spend, repeat.Call.Spend)
	}
	return sum
}
