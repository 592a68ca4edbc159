package schema

// StatusCode is a span's OTLP status.
type StatusCode uint8

// The OTLP status codes.
const (
	StatusUnset StatusCode = iota
	StatusOK
	StatusError
)

// Origin is the resource and the instrumentation scope that a run of spans or log records share.
type Origin struct {
	// Hash is equal for origins that were sent as equal bytes, so that work on one can be cached. It is
	// zero when unknown, and never stored.
	Hash         uint64
	Resource     []Attr
	ScopeName    string
	ScopeVersion string
	ScopeAttrs   []Attr
}

// Span is an OTLP span. Times are Unix nanoseconds. On the write path its strings and slices are borrowed
// from the decoder, and are valid only until the visitor returns.
type Span struct {
	Origin        *Origin
	TraceID       TraceID
	SpanID        SpanID
	ParentID      SpanID
	TraceState    string
	Flags         uint32
	Name          string
	SpanKind      uint8 // OTLP's: 1 internal, 2 server, 3 client, 4 producer, 5 consumer
	Start, End    int64
	Status        StatusCode
	StatusMessage string
	Attrs         []Attr
	Events        []Event
	Links         []Link
}

// Event is something that happened during a span.
type Event struct {
	Time  int64
	Name  string
	Attrs []Attr
}

// Link points from a span to another.
type Link struct {
	TraceID TraceID
	SpanID  SpanID
	Attrs   []Attr
}

// LogRecord is an OTLP log record, borrowed like a Span.
type LogRecord struct {
	Origin  *Origin
	TraceID TraceID
	SpanID  SpanID
	// Time is the record's own time, or else the time at which it was observed.
	Time int64
	// EventName is the event_name field, or else the event.name attribute.
	EventName string
	Body      Value
	Attrs     []Attr
}
