package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"cost_per_trace", "cost_usd", "agent", "model", "tool", "tool_calls", "llm_calls", "tz"}
	for word, want := range map[string]string{
		"cost_usd": "cost_usd", "cost": "cost_usd", "COST_USD": "cost_usd", "costUsd": "cost_usd",
		"agnet": "agent", "moedl": "model", "tools": "tool", "tool_call": "tool_calls", "agent_name": "agent",
		"banana": "", "x": "", "": "", strings.Repeat("agent", 1000): "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%.20q) = %q, want %q", word, got, want)
		}
	}
	if got := Hint("moedl", names) + Hint("banana", names); got != ` (did you mean "model"?)` {
		t.Errorf("hints are %q", got)
	}
}
