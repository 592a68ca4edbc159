package alerts_test

import (
	"testing"

	"spanledger/schema"
)

func TestRulesForDifferentAgentsShareAQueryAndKeepTheirOwnNumbers(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: a-support, metric: tool_errors, filter: 'agent == "support" // ours', group_by: [tool], above: 0}
    - {name: b-billing, metric: tool_errors, filter: 'agent == "billing"', group_by: [tool], above: 0}
    - {name: c-unnamed, metric: tool_calls, filter: 'agent == ""', group_by: [tool], above: 0}
    - {name: d-absent, metric: tool_errors, filter: 'agent == "absent"', group_by: [tool], above: 0}
    - {name: e-support, metric: tool_calls, filter: 'agent == "support" and tool == "t"', window: month, above: 0}
    - {name: f-billing, metric: tool_calls, filter: 'agent == "billing" and tool == "t"', window: month, above: 0}`)
	of := func(agent string, run *schema.Trace) *schema.Trace {
		run.Agent = agent
		for i := range run.Calls {
			run.Calls[i].Agent = agent
		}
		return run
	}
	l.write(of("support", trace(1, l.now, toolCalls("t", 1, 4)...)), of("billing", trace(2, l.now, toolCalls("t", 2, 5)...)),
		of("", trace(3, l.now, toolCalls("t", 3, 6)...)))
	want := map[string]float64{"a-support": 1, "b-billing": 2, "c-unnamed": 6, "e-support": 4, "f-billing": 5}
	for _, e := range l.step(tick, "a-support firing breached", "b-billing firing breached", "c-unnamed firing breached",
		"e-support firing breached", "f-billing firing breached") {
		if *e.Value != want[e.Rule] || e.Labels["agent"] != "" || len(e.Traces) != 1 {
			t.Errorf("got %+v, want the value %v", e, want[e.Rule])
		}
	}
}
