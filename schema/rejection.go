package schema

// Position says where a payload came from.
type Position struct {
	// Source is "kafka", "otlp_http", "otlp_grpc", "import" or "demo".
	Source string
	// Topic is the Kafka topic, or an imported file's name.
	Topic     string
	Partition int32
	// Offset is the Kafka offset, or the request's number in an imported file.
	Offset int64
}

// Rejection accounts for a record or a span that was not stored. It never holds the input's own bytes.
type Rejection struct {
	Position
	// Index is the span's or the log record's place in its payload, or -1 for the payload as a whole.
	Index int32
	// Reason is one of a small fixed set of codes, and Detail a sentence that names the cause.
	Reason, Detail string
	TraceID        TraceID
	SpanID         SpanID
}
