package demo

import (
	"encoding/json"
	"strings"
	"time"

	"spanledger/schema"
)

// history is the messages so far, which each model call sends again.
type history struct {
	messages []string
	// tokens is the size of the next prompt, and cached how much of it the provider has seen.
	tokens, cached int64
}

func (h *history) add(role, part string, unseenTokens int64) {
	h.messages = append(h.messages, `{"role":"`+role+`","parts":[`+part+`]}`)
	h.tokens += tokensIn(part) + unseenTokens
}

// modelTraits says who serves a model, how fast it writes, and how much it reasons first.
func modelTraits(model string) (provider string, perToken time.Duration, reasoning int64) {
	switch {
	case strings.HasPrefix(model, "claude"):
		return "anthropic", 18 * time.Millisecond, 0
	case strings.HasPrefix(model, "gemini"):
		return "gcp.gemini", 5 * time.Millisecond, 90
	case strings.HasPrefix(model, "gpt-5"):
		return "openai", 11 * time.Millisecond, 160
	}
	return "openai", 12 * time.Millisecond, 0
}

// chat has the model answer with one part. A refused request is tried once more; if that fails, so does the agent.
func (r *run) chat(parent *schema.Span, part, finish string) bool {
	for _, rate := range []float64{modelFailure, secondModelFailure} {
		provider, _, _ := modelTraits(r.model)
		span := r.begin(parent, "chat", r.model, text("gen_ai.provider.name", provider), text("gen_ai.request.model", r.model),
			text("gen_ai.system_instructions", r.agent.instructions), text("gen_ai.tool.definitions", r.agent.definitions),
			text("gen_ai.input.messages", "["+strings.Join(r.messages, ",")+"]"))
		span.SpanKind = spanClient
		if !r.mishap(rate) {
			r.respond(span, part, finish)
			return true
		}
		fail(span, "rate_limit_exceeded", "429 Too Many Requests")
		r.finish(span, 120*time.Millisecond)
		r.wait(time.Second)
	}
	fail(parent, "rate_limit_exceeded", "the model refused two requests in a row")
	return false
}

func (r *run) respond(span *schema.Span, part, finish string) {
	provider, perToken, reasoning := modelTraits(r.model)
	reasoning = r.about(reasoning)
	output := tokensIn(part) + r.about(20) + reasoning
	span.Attrs = append(span.Attrs,
		text("gen_ai.response.id", r.id("resp_")), text("gen_ai.response.model", r.model),
		schema.Attr{Key: "gen_ai.response.finish_reasons", Value: schema.Value{Type: schema.TypeArray, Text: `["` + finish + `"]`}},
		text("gen_ai.output.messages", `[{"role":"assistant","parts":[`+part+`],"finish_reason":"`+finish+`"}]`),
		number("gen_ai.usage.input_tokens", r.tokens), number("gen_ai.usage.output_tokens", output))
	if reasoning > 0 {
		span.Attrs = append(span.Attrs, number("gen_ai.usage.reasoning.output_tokens", reasoning))
	}
	r.useCache(span, provider)
	r.finish(span, 400*time.Millisecond+time.Duration(r.tokens)*time.Millisecond/8+time.Duration(output)*perToken)
	r.add("assistant", part, 0)
}

func (r *run) useCache(span *schema.Span, provider string) {
	const block = 128
	var read int64
	if r.agent.Cached {
		// Other sessions usually keep the instructions in the cache.
		if read = r.cached; read == 0 && r.chance(0.8) {
			read = r.agent.PromptTokens
		}
		if r.cached = r.tokens; provider == "anthropic" {
			span.Attrs = append(span.Attrs, number("gen_ai.usage.cache_write.input_tokens", r.tokens-read-3))
			r.cached -= 3 // the start of the reply comes after the last cache mark
		} else {
			read -= read % block
		}
	}
	span.Attrs = append(span.Attrs, number("gen_ai.usage.cache_read.input_tokens", read))
}

func tokensIn(s string) int64 { return int64(len(s)+3) / 4 }

func textPart(content string) string { return `{"type":"text","content":` + quote(content) + `}` }

func toolCallPart(id, tool, args string) string {
	return `{"type":"tool_call","id":"` + id + `","name":"` + tool + `","arguments":` + args + `}`
}

func toolResultPart(id, result string) string {
	return `{"type":"tool_call_response","id":"` + id + `","response":` + result + `}`
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string always encodes
	return string(quoted)
}
