package schema

// CallKind says which measures a call feeds. The numbers are stored.
type CallKind uint8

// The kinds of call.
const (
	// CallLLM is one chat or completion request.
	CallLLM CallKind = iota + 1
	// CallEmbedding is one embedding request: tokens and cost, but no step.
	CallEmbedding
	// CallUsage is usage on an agent or wrapper span with none beneath it: tokens and cost, but no request.
	CallUsage
	// CallThought is a thought, plan or reflection with no model call in or under it: a step and no more.
	CallThought
	// CallTool is one tool execution.
	CallTool
	// CallGuardrail is one guardrail check.
	CallGuardrail
)

// CallFlags is a set of outcomes. The bits are stored.
type CallFlags uint8

// The outcomes of a call.
const (
	// CallFailed marks a model call or a tool execution that failed.
	CallFailed CallFlags = 1 << iota
	// CallEmpty marks a tool execution that did not fail, and whose recorded result is empty.
	CallEmpty
	// CallUnpriced marks usage with no price.
	CallUnpriced
	// CallNoUsage marks a successful model or embedding call that reported no usage.
	CallNoUsage
	// CallTriggered marks a check that blocked, changed or flagged something.
	CallTriggered
	// CallNoVerdict marks a check that crashed or has no readable verdict.
	CallNoVerdict
	// CallTwinned marks a call that more than one span described.
	CallTwinned
)

// Label is a business attribute: a short value under a key that belongs to no convention.
type Label struct {
	Key, Value string
}

// Context says on whose behalf a call or a trace ran. An empty string is a missing value.
type Context struct {
	Service     string
	Environment string
	Version     string
	Agent       string
	Workflow    string
	UserID      string
	SessionID   string
	// Attrs is sorted by key, and may be shared between calls.
	Attrs []Label
}

// Call is one counted event of a run, however many spans described it.
type Call struct {
	Kind  CallKind
	Flags CallFlags
	// SpanID is the span that the call is shown on.
	SpanID     SpanID
	Start, End int64
	// Step is the position in the run, from 1. What is no step itself has the number of the step before it.
	Step uint32

	Context
	// Instrumentation is the name of the span's instrumentation scope.
	Instrumentation string
	Provider        string
	Model           string
	FinishReason    string
	Tool            string
	ErrorType       string
	Guardrail       string
	GuardrailPhase  string

	Usage Usage
	Cost  Money
	Price *AppliedPrice
}
