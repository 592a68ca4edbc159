package schema

import "slices"

// Kind is the part that a span plays in a run. The numbers are stored.
type Kind uint8

// The kinds of span. A trace with only KindOther spans is not an agent run.
const (
	KindOther Kind = iota
	KindAgent
	KindWorkflow
	KindLLM
	KindEmbedding
	KindTool
	KindRetrieval
	KindMemory
	KindReasoning
	KindGuardrail
	KindEvaluation
)

// KindNames holds each kind's name at its number.
var KindNames = []string{
	"other", "agent", "workflow", "llm", "embedding", "tool", "retrieval", "memory", "reasoning", "guardrail",
	"evaluation",
}

func (k Kind) String() string { return KindNames[k] }

// MarshalText writes the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name. One that this version does not know is KindOther.
func (k *Kind) UnmarshalText(text []byte) error {
	*k = Kind(max(slices.Index(KindNames, string(text)), 0))
	return nil
}
