package schema

// MaxSpansPerTrace is how many spans a summary covers before it is flagged as truncated.
const MaxSpansPerTrace = 100_000

// Trace is a run's summary: a pure function of its distinct spans, log events and scores, and the prices.
type Trace struct {
	ID TraceID
	// Name is that of the outermost AI span.
	Name string
	// Start and End are the earliest start and the latest end of any span, in Unix nanoseconds.
	Start, End int64

	Context
	EvalRunID string
	// Model is the model with most of the trace's tokens, and Provider is its provider.
	Provider, Model string

	Spans uint32
	// Running is true until a span without a parent has arrived.
	Running bool
	// Error says that some span really failed, and Failed that the run as a whole did.
	Error, Failed bool
	// ErrorType is that of the outermost failure.
	ErrorType string
	Truncated bool

	// Calls is ordered by start, then by span id.
	Calls []Call
	Details
}

// Details is the part of a summary that is shown with it, and never aggregated.
type Details struct {
	Findings  []Finding   `json:"findings,omitempty"`
	Uncounted []Uncounted `json:"uncounted,omitempty"`
	Scores    []Score     `json:"scores,omitempty"`
	// Failures lists the spans that really failed.
	Failures []SpanID `json:"failures,omitempty"`
}

// Finding is a fault in a run's behaviour.
type Finding struct {
	Type   string   `json:"type"`
	Reason string   `json:"reason"`
	Spans  []SpanID `json:"span_ids"`
	// Tool is the one that loops, in a tool_loop.
	Tool string `json:"tool,omitempty"`
	// Savings is what fixing it would have saved, in US dollars.
	Savings float64 `json:"savings_usd,omitempty"`
}

// The types of finding.
const (
	FindingToolLoop              = "tool_loop"
	FindingSilentRetry           = "silent_retry"
	FindingSilentSubagentFailure = "silent_subagent_failure"
	FindingInvalidToolArguments  = "invalid_tool_arguments"
	FindingEmptyToolResult       = "empty_tool_result"
	FindingTruncatedOutput       = "truncated_output"
	FindingContextGrowth         = "context_growth"
	FindingUncachedPrompt        = "uncached_prompt"
)

// FindingTypes lists every type of finding.
var FindingTypes = []string{
	FindingToolLoop, FindingSilentRetry, FindingSilentSubagentFailure, FindingInvalidToolArguments,
	FindingEmptyToolResult, FindingTruncatedOutput, FindingContextGrowth, FindingUncachedPrompt,
}

// Uncounted says why a span that describes a call, or carries usage, adds nothing to the totals.
type Uncounted struct {
	SpanID SpanID `json:"span_id"`
	Reason string `json:"reason"`
	// CountedOn is the span that the call is counted on, for a twin.
	CountedOn SpanID `json:"counted_on,omitzero"`
}

// The reasons for which a span is not counted.
const (
	// UncountedTwin marks a second description of a call.
	UncountedTwin = "twin"
	// UncountedWrapper marks usage that repeats what spans beneath it report.
	UncountedWrapper = "wrapper"
)

// Score is a judgement of a span or, with no SpanID, of a trace.
type Score struct {
	SpanID      SpanID   `json:"span_id,omitzero"`
	Name        string   `json:"name"`
	Source      string   `json:"source,omitempty"`
	Value       *float64 `json:"value,omitempty"`
	Label       string   `json:"label,omitempty"`
	Passed      *bool    `json:"passed,omitempty"`
	Explanation string   `json:"explanation,omitempty"`
	// Time is in Unix nanoseconds.
	Time int64 `json:"time_unix_nano,string"`
}
