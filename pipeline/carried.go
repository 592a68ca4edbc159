package pipeline

import (
	"crypto/hmac"
	"crypto/sha256"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// Where no content may be stored, a span loses it before it reaches Kafka or held_spans. But verdicts, tool errors
// and findings are read from content. So the span carries its facts in a last attribute, signed with the
// installation's key so that no sender can make any up.
const (
	carriedKey    = "spanledger.facts"
	signatureSize = 16
)

func carriesFacts(attrs []schema.Attr) bool {
	return len(attrs) > 0 && attrs[len(attrs)-1].Key == carriedKey && attrs[len(attrs)-1].Value.Type == schema.TypeBytes
}

func (s *Scrubber) sign(encoded []byte) []byte {
	mac := hmac.New(sha256.New, s.key)
	mac.Write(encoded)
	return mac.Sum(nil)[:signatureSize]
}

// carry makes the attribute that holds s.set.
func (s *Scrubber) carry() schema.Attr {
	encoded := s.codec.Append(nil, &s.set)
	return schema.Attr{Key: carriedKey, Value: schema.Value{Type: schema.TypeBytes, Text: string(s.sign(encoded)) + string(encoded)}}
}

// takeFacts removes the attribute, and reads it into s.set if it is one of ours.
func (s *Scrubber) takeFacts(attrs *[]schema.Attr) bool {
	if !carriesFacts(*attrs) {
		return false
	}
	last := len(*attrs) - 1
	signed := []byte((*attrs)[last].Value.Text)
	*attrs = (*attrs)[:last]
	s.set.Reset()
	return len(signed) > signatureSize && hmac.Equal(signed[:signatureSize], s.sign(signed[signatureSize:])) &&
		s.codec.Decode(signed[signatureSize:], &s.set) == nil
}

func (s *Scrubber) takeSpanFacts(span *schema.Span, into *facts.Span) bool {
	if !s.takeFacts(&span.Attrs) || len(s.set.Spans) != 1 || s.set.Spans[0].ID != span.SpanID {
		return false
	}
	*into, s.set.Spans[0] = s.set.Spans[0], facts.Span{}
	return true
}

func (s *Scrubber) takeEventFacts(record *schema.LogRecord, into *facts.Event) bool {
	if !s.takeFacts(&record.Attrs) || len(s.set.Events) != 1 {
		return false
	}
	*into, s.set.Events[0] = s.set.Events[0], facts.Event{}
	return true
}
