package demo

import (
	"encoding/binary"
	"slices"
	"time"

	"spanledger/schema"
)

// How often things go wrong, outside the incidents and within them.
const (
	toolFailure, outageFailure   = 0.003, 0.9
	emptyResult                  = 0.004
	suspectTrigger, driftTrigger = 0.35, 0.4
	modelFailure, truncatedReply = 0.004, 0.003
	secondModelFailure           = 0.3
)

const apology = "I'm sorry, I can't reach that system right now. Please try again in a little while."

// run is one agent at work in a session.
type run struct {
	*session
	agent *agent
	model string
	// runaway has no chance faults, so that it always gets to its end.
	runaway bool
	// faultless has none either, so that two evaluation runs differ only by what was planted.
	faultless bool
	history
	answer string
}

func (s *session) newRun(a *agent) *run {
	return &run{session: s, agent: a, model: pick(s.random, a.Models...), history: history{tokens: a.PromptTokens}}
}

func (r *run) mishap(p float64) bool { return r.chance(p) && !r.runaway && !r.faultless }

// The OTLP span kinds in use.
const spanInternal, spanClient = 1, 3

func (r *run) begin(parent *schema.Span, operation, subject string, attrs ...schema.Attr) *schema.Span {
	r.wait(3 * time.Millisecond)
	what := []schema.Attr{text("gen_ai.operation.name", operation), text("gen_ai.agent.name", r.agent.Name)}
	span := &schema.Span{
		Origin: r.from, TraceID: r.trace, Name: operation + " " + subject, SpanKind: spanInternal, Start: r.now.UnixNano(),
		Attrs: slices.Concat(what, r.identity, attrs),
	}
	binary.BigEndian.PutUint64(span.SpanID[:], r.random.Uint64()|1)
	if parent != nil {
		span.ParentID = parent.SpanID
	}
	return span
}

// invoke plays a turn under an agent span, and reports whether it got to the script's answer.
func (r *run) invoke(parent *schema.Span, t turn) (span *schema.Span, answered bool) {
	span = r.begin(parent, "invoke_agent", r.agent.Name)
	answered = r.work(span, t)
	r.finish(span, 4*time.Millisecond)
	return span, answered
}

func (r *run) work(span *schema.Span, t turn) bool {
	r.answer = apology
	if !r.guard(span, r.agent.InputGuardrail, "input") {
		return false
	}
	ask := r.words.Replace(t.Ask)
	r.add("user", textPart(ask), 0)
	if r.agent.Retrieves != "" {
		r.retrieve(span, ask)
	}
	for _, call := range t.Calls {
		// The model tries a failed tool once more, and then gives up.
		worked := false
		for attempt := 0; attempt < 2 && !worked; attempt++ {
			id := r.id("call_")
			if !r.chat(span, toolCallPart(id, call.Tool, r.words.Replace(call.Args)), "tool_calls") {
				return false
			}
			worked = r.execute(span, id, call)
		}
		if !worked {
			r.chat(span, textPart(apology), "stop")
			return false
		}
	}
	if r.runaway {
		fail(span, "MaxTurnsExceeded", "the run reached its limit of turns")
		return false
	}
	return r.reply(span, r.words.Replace(t.Answer)) && r.guard(span, r.agent.OutputGuardrail, "output")
}

func (r *run) reply(parent *schema.Span, answer string) bool {
	finish := "stop"
	if r.mishap(truncatedReply) {
		answer, finish = answer[:len(answer)/2], "length"
	}
	r.answer = answer
	return r.chat(parent, textPart(answer), finish)
}

// guard reports whether the check, if there is one, lets the run go on.
func (r *run) guard(parent *schema.Span, name, phase string) bool {
	if name == "" {
		return true
	}
	span := r.begin(parent, "run_guardrail", name,
		text("gen_ai.guardrail.component.name", name), text("gen_ai.guardrail.target.type", phase))
	verdict := "allow"
	if r.suspect && r.mishap(suspectTrigger) || r.drift.affects(r.agent.Name, name, r.now) && r.mishap(driftTrigger) {
		verdict = "deny"
	}
	r.finish(span, 45*time.Millisecond, text("gen_ai.guardrail.verdict.type", verdict))
	return verdict == "allow"
}

func (r *run) retrieve(parent *schema.Span, query string) {
	const model = "text-embedding-3-small"
	span := r.begin(parent, "retrieval", r.agent.Retrieves,
		text("gen_ai.data_source.id", r.agent.Retrieves), text("gen_ai.retrieval.query.text", query))
	embedding := r.begin(span, "embeddings", model, text("gen_ai.provider.name", "openai"), text("gen_ai.request.model", model))
	embedding.SpanKind = spanClient
	r.finish(embedding, 90*time.Millisecond, number("gen_ai.usage.input_tokens", tokensIn(query)))
	r.finish(span, 30*time.Millisecond)
}

// execute runs a tool, and reports whether it worked.
func (r *run) execute(parent *schema.Span, id string, call toolCall) bool {
	span := r.begin(parent, "execute_tool", call.Tool, text("gen_ai.tool.name", call.Tool), text("gen_ai.tool.type", "function"),
		text("gen_ai.tool.call.id", id), text("gen_ai.tool.call.arguments", r.words.Replace(call.Args)))
	rate := toolFailure
	if r.outage.affects(r.agent.Name, call.Tool, r.now) {
		rate = outageFailure
	}
	if r.mishap(rate) {
		const message = "the upstream service did not answer in time"
		fail(span, "timeout", message)
		r.finish(span, 4*time.Second)
		r.add("tool", toolResultPart(id, `{"error":`+quote(message)+`}`), 0)
		return false
	}
	result := r.words.Replace(call.Result)
	switch {
	case call.Agent != "":
		helper := r.newRun(r.world.agent(call.Agent))
		helper.invoke(span, helper.agent.Conversations[0][0])
		result = `{"answer":` + quote(helper.answer) + `}`
	case result[0] == '[' && r.mishap(emptyResult):
		result = "[]"
	}
	// A longer name stands in for a slower tool, so that each has a latency of its own.
	r.finish(span, time.Duration(len(call.Tool)*len(call.Tool))*2*time.Millisecond, text("gen_ai.tool.call.result", result))
	r.add("tool", toolResultPart(id, result), r.about(call.Tokens))
	return true
}
