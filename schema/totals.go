package schema

// Totals is the sum of a trace's calls.
type Totals struct {
	ModelCalls, LLMCalls, LLMErrors, Steps               int64
	Usage                                                Usage
	Cost                                                 Money
	UnpricedCalls, CallsWithoutUsage                     int64
	ToolCalls, ToolErrors, ToolEmpty                     int64
	GuardrailChecks, GuardrailTriggers, GuardrailUnknown int64
}

// Totals sums the trace's calls.
func (t *Trace) Totals() Totals {
	var sum Totals
	for i := range t.Calls {
		sum.Add(&t.Calls[i])
	}
	return sum
}

// IsStep reports whether the call lengthens the run's decision path.
func (c *Call) IsStep() bool {
	return c.Kind == CallThought || c.Kind == CallLLM && c.Flags&CallFailed == 0
}

// Add counts one call.
func (t *Totals) Add(c *Call) {
	switch c.Kind {
	case CallEmbedding, CallUsage:
		t.ModelCalls++
	case CallLLM:
		t.ModelCalls++
		t.LLMCalls++
		t.LLMErrors += c.count(CallFailed)
	case CallTool:
		t.ToolCalls++
		t.ToolErrors += c.count(CallFailed)
		t.ToolEmpty += c.count(CallEmpty)
	case CallGuardrail:
		t.GuardrailChecks++
		t.GuardrailTriggers += c.count(CallTriggered)
		t.GuardrailUnknown += c.count(CallNoVerdict)
	}
	if c.IsStep() {
		t.Steps++
	}
	t.Usage.Input += c.Usage.Input
	t.Usage.Output += c.Usage.Output
	t.Usage.CacheRead += c.Usage.CacheRead
	t.Usage.CacheWrite += c.Usage.CacheWrite
	t.Usage.Reasoning += c.Usage.Reasoning
	t.Cost += c.Cost
	t.UnpricedCalls += c.count(CallUnpriced)
	t.CallsWithoutUsage += c.count(CallNoUsage)
}

func (c *Call) count(flag CallFlags) int64 {
	if c.Flags&flag != 0 {
		return 1
	}
	return 0
}
