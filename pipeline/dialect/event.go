package dialect

import (
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// The names of events, on spans and as log records.
const (
	exceptionEvent    = "exception"
	evaluationEvent   = "gen_ai.evaluation.result"
	detailsEvent      = "gen_ai.client.inference.operation.details"
	choiceEvent       = "gen_ai.choice"
	toolMessageEvent  = "gen_ai.tool.message"
	guardResultEvent  = "gen_ai.guardrail.result"
	findingEvent      = "gen_ai.security.finding"
	openLITGuardEvent = "guard.evaluation"
)

const (
	// unnamedScore is the name of a score whose sender gave it none.
	unnamedScore        = "eval"
	maxScores           = 256
	maxExplanationBytes = 2048
)

func isGenAIEvent(name string) bool {
	return strings.HasPrefix(name, "gen_ai.") || name == openLITGuardEvent
}

func isGuardEvent(name string) bool {
	return name == openLITGuardEvent || name == guardResultEvent || name == findingEvent
}

// readMessageEvents adds the content that older conventions put in span events to the span's reading.
func (in *Interpreter) readMessageEvents(s *schema.Span) {
	r := &in.main
	for i := range s.Events {
		switch event := &s.Events[i]; event.Name {
		case detailsEvent, "gen_ai.content.prompt", "gen_ai.content.completion":
			r.read(event.Attrs)
		case choiceEvent:
			r.offer(output, attrText(event.Attrs, "message"))
			r.offer(finishReason, attrText(event.Attrs, "finish_reason"))
		case toolMessageEvent:
			r.offer(input, attrText(event.Attrs, "content"))
			fallthrough
		case "gen_ai.system.message", "gen_ai.user.message", "gen_ai.assistant.message":
			r.listed = append(r.listed, listedValue{field: messagePart, text: attrText(event.Attrs, "content")})
		}
	}
}

func attrText(attrs []schema.Attr, key string) string {
	for i := range attrs {
		if attrs[i].Key == key {
			return attrs[i].Value.Text
		}
	}
	return ""
}

// Log overwrites out with what l says, and reports whether l is a GenAI event.
func (in *Interpreter) Log(l *schema.LogRecord, out *facts.Event) bool {
	if !isGenAIEvent(l.EventName) {
		return false
	}
	*out = facts.Event{SpanID: l.SpanID, Time: l.Time}
	from := in.origin(l.Origin)
	r := &in.main
	r.reset()
	r.scope, r.marks = from.Scope, from.marks
	r.read(l.Attrs)
	switch l.EventName {
	case evaluationEvent:
		out.ResponseID = facts.HashID(r.text(responseID))
		out.Scores = in.appendScore(nil, r, l.SpanID, l.Time)
	case choiceEvent, detailsEvent:
		r.offer(response, l.Body.Text)
		r.span = &in.noSpan
		in.classify(r)
		r.flags, out.Flags = facts.Request, facts.Request
		in.answer.reset()
		in.readRequest(r, from, &out.Details)
	case "gen_ai.system.message":
		r.offer(messages, l.Body.Text)
		out.Prompt = in.prompt(r)
	case guardResultEvent, openLITGuardEvent:
		in.checks = in.checks[:0]
		in.addCheck(r, statedVerdict(r))
		out.Checks = in.checked.Clone(in.checks)
	}
	return true
}
