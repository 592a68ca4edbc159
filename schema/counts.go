package schema

import "time"

// SpanCounts is what became of the spans that an ingester read. A repeated span counts each time.
type SpanCounts struct {
	Received int64 `json:"received"`
	Stored   int64 `json:"stored" doc:"Spans of agent runs."`
	Held     int64 `json:"held" doc:"Ordinary spans, kept in case an AI span joins them."`
	Rejected int64 `json:"rejected"`
}

// Add adds other to c.
func (c *SpanCounts) Add(other SpanCounts) {
	c.Received += other.Received
	c.Stored += other.Stored
	c.Held += other.Held
	c.Rejected += other.Rejected
}

// IngesterCounts is one ingester's counts for one project, since the process started.
type IngesterCounts struct {
	Project  string    `json:"-"`
	Instance string    `json:"instance"`
	Started  time.Time `json:"started"`
	Updated  time.Time `json:"updated"`
	SpanCounts
}
