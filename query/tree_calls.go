package query

import (
	"encoding/json"
	"iter"
	"time"

	"spanledger/schema"
)

// SpanCall is one counted event of a run.
type SpanCall struct {
	Kind       string  `json:"kind" enum:"llm,embedding,usage,thought,tool,guardrail" doc:"The kind usage is tokens on an agent or wrapper span with none beneath it."`
	Step       uint32  `json:"step"`
	DurationMS float64 `json:"duration_ms"`

	Agent           string `json:"agent,omitempty"`
	Instrumentation string `json:"instrumentation,omitempty"`
	Provider        string `json:"provider,omitempty"`
	Model           string `json:"model,omitempty"`
	FinishReason    string `json:"finish_reason,omitempty"`
	Tool            string `json:"tool,omitempty"`
	ErrorType       string `json:"error_type,omitempty"`
	Guardrail       string `json:"guardrail,omitempty"`
	GuardrailPhase  string `json:"guardrail_phase,omitempty"`

	Failed    bool `json:"failed,omitempty"`
	Empty     bool `json:"empty,omitempty" doc:"The tool's recorded result is empty."`
	Triggered bool `json:"triggered,omitempty" doc:"The guardrail blocked, changed or flagged something."`
	NoVerdict bool `json:"no_verdict,omitempty" doc:"The guardrail crashed, or its verdict cannot be read."`
	Twinned   bool `json:"twinned,omitempty" doc:"More than one span described the call."`

	Spend
	Price *schema.AppliedPrice `json:"price,omitempty" doc:"The price that was applied."`
}

// callArrays is the calls of one row of traces.
type callArrays struct {
	kind, flags                                           []uint8
	spanID, labels, price                                 []string
	duration, cost                                        []uint64
	step, input, output, cacheRead, cacheWrite, reasoning []uint32
}

func (a *callArrays) fields() selection {
	return selection{
		{"t.calls.kind", &a.kind}, {"t.calls.flags", &a.flags}, {"t.calls.span_id", &a.spanID},
		{"t.calls.labels", &a.labels}, {"t.calls.price", &a.price}, {"t.calls.duration_us", &a.duration},
		{"t.calls.cost_nanos", &a.cost}, {"t.calls.step", &a.step},
		{"t.calls.input_tokens", &a.input}, {"t.calls.output_tokens", &a.output},
		{"t.calls.cache_read_tokens", &a.cacheRead}, {"t.calls.cache_write_tokens", &a.cacheWrite},
		{"t.calls.reasoning_tokens", &a.reasoning},
	}
}

// all yields each call with the span that it is shown on.
func (a *callArrays) all() iter.Seq2[schema.SpanID, SpanCall] {
	return func(yield func(schema.SpanID, SpanCall) bool) {
		prices := map[string]*schema.AppliedPrice{}
		for i, encoded := range a.price {
			price, known := prices[encoded]
			if !known && json.Unmarshal([]byte(encoded), &price) == nil { // a call with no price has no JSON
				prices[encoded] = price
			}
			call := a.at(i)
			call.Price = price
			if !yield(spanIDOf(a.spanID[i]), call) {
				return
			}
		}
	}
}

func (a *callArrays) at(i int) SpanCall {
	c := schema.Call{Kind: schema.CallKind(a.kind[i]), Flags: schema.CallFlags(a.flags[i])}
	c.SetLabels(a.labels[i])
	var counts schema.Totals
	counts.Add(&c)
	has := func(flag schema.CallFlags) bool { return c.Flags&flag != 0 }
	call := SpanCall{
		Kind: nameAt(int(c.Kind-schema.CallLLM), "llm", "embedding", "usage", "thought", "tool", "guardrail"),
		Step: a.step[i], DurationMS: milliseconds(time.Duration(a.duration[i]) * time.Microsecond),
		Agent: c.Agent, Instrumentation: c.Instrumentation, Provider: c.Provider, Model: c.Model, FinishReason: c.FinishReason,
		Tool: c.Tool, ErrorType: c.ErrorType, Guardrail: c.Guardrail, GuardrailPhase: c.GuardrailPhase,
		Failed: has(schema.CallFailed), Empty: has(schema.CallEmpty), Triggered: has(schema.CallTriggered),
		NoVerdict: has(schema.CallNoVerdict), Twinned: has(schema.CallTwinned),
	}
	call.add(Spend{
		InputTokens: int64(a.input[i]), OutputTokens: int64(a.output[i]), CacheReadTokens: int64(a.cacheRead[i]),
		CacheWriteTokens: int64(a.cacheWrite[i]), ReasoningTokens: int64(a.reasoning[i]), cost: schema.Money(a.cost[i]),
		UnpricedCalls: counts.UnpricedCalls, CallsWithoutUsage: counts.CallsWithoutUsage,
	})
	return call
}

// nameAt names a stored number. One that has no name gets the first.
func nameAt(number int, names ...string) string {
	if number >= len(names) {
		return names[0]
	}
	return names[number]
}
