package kafka

import (
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// Scrubber removes what must not reach Kafka, in place. It is used by one goroutine at a time.
type Scrubber interface {
	Span(*schema.Span)
	// Log reports whether the record is kept.
	Log(*schema.LogRecord) bool
}

// parts is what a payload comes to.
type parts struct {
	records    [][]byte
	accepted   int
	rejections []schema.Rejection
}

// splitter decodes a payload, scrubs it and encodes it again as records.
type splitter struct {
	scrubber Scrubber
	decoder  otlp.Decoder
	request  otlp.Request
	position schema.Position
	parts    parts
}

func (s *splitter) split(payload intake.Payload, recordBytes int) (parts, error) {
	s.position, s.request.Limit = payload.Position, recordBytes
	var err error
	if payload.Signal == intake.Logs {
		err = s.decoder.Logs(payload.Data, s)
	} else {
		err = s.decoder.Traces(payload.Data, s)
	}
	done := s.parts
	done.records, s.parts = s.request.Take(), parts{}
	return done, err
}

func (s *splitter) Span(span *schema.Span) {
	s.scrubber.Span(span)
	s.request.AddSpan(span)
	s.parts.accepted++
}

func (s *splitter) Log(record *schema.LogRecord) {
	if s.scrubber.Log(record) {
		s.request.AddLog(record)
	}
	s.parts.accepted++
}

func (s *splitter) Reject(rejection schema.Rejection) {
	rejection.Position = s.position
	s.parts.rejections = append(s.parts.rejections, rejection)
}
