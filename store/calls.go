package store

import (
	"slices"

	"github.com/ClickHouse/ch-go/proto"

	"spanledger/schema"
)

// maxCachedPrices bounds the cache of encoded prices, which would otherwise keep every old revision's.
const maxCachedPrices = 4096

// callColumns is the traces table's Nested column of calls.
type callColumns struct {
	offsets                          proto.ColUInt64
	kind, flags                      proto.ColUInt8
	spanID                           proto.ColFixedStr8
	endOffset, duration, cost        proto.ColUInt64
	step, input, output              proto.ColUInt32
	cacheRead, cacheWrite, reasoning proto.ColUInt32
	labels, price                    dictionary
	context                          text

	scratch []byte
	prices  map[*schema.AppliedPrice]string
}

func (c *callColumns) addTo(b *block) {
	add := func(name string, elements column) { b.add("calls."+name, array{&c.offsets, elements}) }
	add("kind", &c.kind)
	add("flags", &c.flags)
	add("span_id", &c.spanID)
	add("end_offset_us", &c.endOffset)
	add("duration_us", &c.duration)
	add("step", &c.step)
	add("labels", &c.labels)
	add("context", &c.context)
	add("input_tokens", &c.input)
	add("output_tokens", &c.output)
	add("cache_read_tokens", &c.cacheRead)
	add("cache_write_tokens", &c.cacheWrite)
	add("reasoning_tokens", &c.reasoning)
	add("cost_nanos", &c.cost)
	add("price", &c.price)
}

// append adds a trace's calls, and reports whether any has a context of its own.
func (c *callColumns) append(trace *schema.Trace) (mixedContext bool) {
	for i := range trace.Calls {
		call := &trace.Calls[i]
		c.kind.Append(uint8(call.Kind))
		c.flags.Append(uint8(call.Flags))
		c.spanID.Append(call.SpanID)
		c.endOffset.Append(uint64(microsOf(call.End) - microsOf(trace.Start)))
		c.duration.Append(uint64(microsOf(call.End - call.Start)))
		c.step.Append(call.Step)
		c.scratch = call.AppendLabels(c.scratch[:0])
		c.labels.AppendBytes(c.scratch)
		c.input.Append(uint32(call.Usage.Input))
		c.output.Append(uint32(call.Usage.Output))
		c.cacheRead.Append(uint32(call.Usage.CacheRead))
		c.cacheWrite.Append(uint32(call.Usage.CacheWrite))
		c.reasoning.Append(uint32(call.Usage.Reasoning))
		c.cost.Append(uint64(call.Cost))
		c.price.Append(c.encodePrice(call.Price))
		if call.UserID == trace.UserID && call.SessionID == trace.SessionID && slices.Equal(call.Attrs, trace.Attrs) {
			c.context.Append("")
		} else {
			c.context.AppendBytes(encodeContext(&call.Context))
			mixedContext = true
		}
	}
	c.offsets.Append(uint64(len(c.kind)))
	return mixedContext
}

func (c *callColumns) encodePrice(price *schema.AppliedPrice) string {
	if price == nil {
		return ""
	}
	encoded, found := c.prices[price]
	if !found {
		if c.prices == nil || len(c.prices) >= maxCachedPrices {
			c.prices = map[*schema.AppliedPrice]string{}
		}
		encoded = string(mustJSON(price))
		c.prices[price] = encoded
	}
	return encoded
}

func encodeContext(c *schema.Context) []byte {
	stored := schema.CallContext{UserID: c.UserID, SessionID: c.SessionID, Attrs: make(map[string]string, len(c.Attrs))}
	for _, attr := range c.Attrs {
		stored.Attrs[attr.Key] = attr.Value
	}
	return mustJSON(stored)
}

// totalsColumns is the sums of a trace's calls, for lists and per-trace measures.
type totalsColumns struct {
	modelCalls                                            proto.ColUInt32
	llmCalls, llmErrors, steps, unpriced, withoutUsage    proto.ColUInt32
	input, output, cacheRead, cacheWrite, reasoning, cost proto.ColUInt64
	toolCalls, toolErrors, toolEmpty                      proto.ColUInt32
	checks, triggers, unknown                             proto.ColUInt32
}

func (c *totalsColumns) addTo(b *block) {
	b.add("model_calls", &c.modelCalls)
	b.add("llm_calls", &c.llmCalls)
	b.add("llm_errors", &c.llmErrors)
	b.add("steps", &c.steps)
	b.add("input_tokens", &c.input)
	b.add("output_tokens", &c.output)
	b.add("cache_read_tokens", &c.cacheRead)
	b.add("cache_write_tokens", &c.cacheWrite)
	b.add("reasoning_tokens", &c.reasoning)
	b.add("cost_nanos", &c.cost)
	b.add("unpriced_calls", &c.unpriced)
	b.add("calls_without_usage", &c.withoutUsage)
	b.add("tool_calls", &c.toolCalls)
	b.add("tool_errors", &c.toolErrors)
	b.add("tool_empty", &c.toolEmpty)
	b.add("guardrail_checks", &c.checks)
	b.add("guardrail_triggers", &c.triggers)
	b.add("guardrail_unknown", &c.unknown)
}

func (c *totalsColumns) append(t schema.Totals) {
	c.modelCalls.Append(uint32(t.ModelCalls))
	c.llmCalls.Append(uint32(t.LLMCalls))
	c.llmErrors.Append(uint32(t.LLMErrors))
	c.steps.Append(uint32(t.Steps))
	c.input.Append(uint64(t.Usage.Input))
	c.output.Append(uint64(t.Usage.Output))
	c.cacheRead.Append(uint64(t.Usage.CacheRead))
	c.cacheWrite.Append(uint64(t.Usage.CacheWrite))
	c.reasoning.Append(uint64(t.Usage.Reasoning))
	c.cost.Append(uint64(t.Cost))
	c.unpriced.Append(uint32(t.UnpricedCalls))
	c.withoutUsage.Append(uint32(t.CallsWithoutUsage))
	c.toolCalls.Append(uint32(t.ToolCalls))
	c.toolErrors.Append(uint32(t.ToolErrors))
	c.toolEmpty.Append(uint32(t.ToolEmpty))
	c.checks.Append(uint32(t.GuardrailChecks))
	c.triggers.Append(uint32(t.GuardrailTriggers))
	c.unknown.Append(uint32(t.GuardrailUnknown))
}
