package schema

import "strings"

// LabelSeparator joins a call's low-cardinality labels into the one string that is stored. A run has few
// distinct combinations, so ClickHouse keeps one dictionary in place of thirteen, and rolls up by one key.
const LabelSeparator = "\x1f"

// CallLabelNames names the packed labels, in order.
var CallLabelNames = []string{
	"service", "environment", "version", "agent", "workflow", "instrumentation", "provider", "model",
	"finish_reason", "tool", "error_type", "guardrail", "guardrail_phase",
}

func (c *Call) labels() [13]*string {
	return [...]*string{
		&c.Service, &c.Environment, &c.Version, &c.Agent, &c.Workflow, &c.Instrumentation, &c.Provider, &c.Model,
		&c.FinishReason, &c.Tool, &c.ErrorType, &c.Guardrail, &c.GuardrailPhase,
	}
}

// AppendLabels appends the call's packed labels, none of which may hold the separator.
func (c *Call) AppendLabels(dst []byte) []byte {
	for i, label := range c.labels() {
		if i > 0 {
			dst = append(dst, LabelSeparator...)
		}
		dst = append(dst, *label...)
	}
	return dst
}

// SetLabels reads what AppendLabels wrote.
func (c *Call) SetLabels(packed string) {
	for _, label := range c.labels() {
		*label, packed, _ = strings.Cut(packed, LabelSeparator)
	}
}
