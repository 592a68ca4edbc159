package schema

// SweepAction is one of the things that retention does. The names are stored.
type SweepAction string

// The actions.
const (
	// SweepSample removes the spans and content of the traces that a policy does not keep.
	SweepSample SweepAction = "sample"
	// SweepContent, SweepSpans and SweepSummaries remove what has passed its age limit.
	SweepContent   SweepAction = "content"
	SweepSpans     SweepAction = "spans"
	SweepSummaries SweepAction = "summaries"
)
