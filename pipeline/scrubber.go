package pipeline

import (
	"slices"

	"spanledger/internal/memo"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/facts"
	"spanledger/pipeline/redact"
	"spanledger/schema"
)

// longValue is the size from which any value is taken for content, whatever its key.
const longValue = 256

// Scrubber takes out of a span what must not be written anywhere. Use one per goroutine.
type Scrubber struct {
	redactor     *redact.Redactor
	interpreter  *dialect.Interpreter
	storeContent bool
	key          []byte

	rules   memo.Cache[keyRule]
	origins map[uint64]*origin
	codec   facts.Codec
	set     facts.Set
}

// keyRule is what an attribute's key decides.
type keyRule struct {
	drop, secret, content bool
	// renamed is the redacted key, if the key itself held a secret.
	renamed string
}

func (k keyRule) isContent(value schema.Value) bool {
	return value.Text != "" && (k.content || len(value.Text) >= longValue)
}

// NewScrubber makes a scrubber.
func NewScrubber(rules Rules) (*Scrubber, error) {
	redactor, err := redact.New(rules.Redaction, rules.Key)
	if err != nil {
		return nil, err
	}
	rules.Dialects.KeepExplanations = rules.Redaction.StoreContent
	interpreter, err := dialect.New(rules.Dialects)
	if err != nil {
		return nil, err
	}
	s := &Scrubber{
		redactor: redactor, interpreter: interpreter, storeContent: rules.Redaction.StoreContent, key: rules.Key,
		origins: map[uint64]*origin{},
	}
	s.rules = memo.New(s.deriveRule)
	return s, nil
}

// Span redacts a span in place. Where no content may be stored, it takes that out, and leaves the facts that were
// read from it.
func (s *Scrubber) Span(span *schema.Span) { s.scrubSpan(span) }

func (s *Scrubber) scrubSpan(span *schema.Span) *origin {
	origin := s.origin(&span.Origin)
	s.redactHeader(span)
	eachAttrList(span, s.redactAttrs)
	if !s.storeContent && !carriesFacts(span.Attrs) {
		s.set.Reset()
		s.set.Spans = append(s.set.Spans, facts.Span{})
		s.interpreter.Span(span, &s.set.Spans[0])
		eachAttrList(span, s.dropContent)
		span.StatusMessage = ""
		span.Attrs = append(slices.Clip(span.Attrs), s.carry())
	}
	return origin
}

// Log is Span for a log record. It reports whether the record is a GenAI event, and so worth keeping.
func (s *Scrubber) Log(record *schema.LogRecord) bool {
	s.origin(&record.Origin)
	record.EventName = s.text(record.EventName)
	body := schema.Attr{Value: record.Body}
	s.redactValue(&body, keyRule{})
	record.Body, record.Attrs = body.Value, s.redactAttrs(record.Attrs)

	s.set.Reset()
	s.set.Events = append(s.set.Events, facts.Event{})
	if record.TraceID.IsZero() || !s.interpreter.Log(record, &s.set.Events[0]) {
		return false
	}
	if !s.storeContent {
		record.Body = schema.Value{Type: schema.TypeEmpty}
		record.Attrs = append(slices.Clip(s.dropContent(record.Attrs)), s.carry())
	}
	return true
}

func eachAttrList(span *schema.Span, change func([]schema.Attr) []schema.Attr) {
	span.Attrs = change(span.Attrs)
	for i := range span.Events {
		span.Events[i].Attrs = change(span.Events[i].Attrs)
	}
	for i := range span.Links {
		span.Links[i].Attrs = change(span.Links[i].Attrs)
	}
}

func (s *Scrubber) redactHeader(span *schema.Span) {
	span.Name = s.text(span.Name)
	span.StatusMessage = s.text(span.StatusMessage)
	span.TraceState = s.text(span.TraceState)
	for i := range span.Events {
		span.Events[i].Name = s.text(span.Events[i].Name)
	}
}

func (s *Scrubber) text(text string) string {
	if text == "" {
		return ""
	}
	clean, _ := s.redactor.Text(text)
	return clean
}

func (s *Scrubber) redactAttrs(attrs []schema.Attr) []schema.Attr {
	kept := attrs[:0]
	for i := range attrs {
		attr := &attrs[i]
		if attr.Key == carriedKey {
			kept = append(kept, *attr)
		} else if rule := s.ruleFor(attr); !rule.drop {
			s.redactValue(attr, rule)
			kept = append(kept, *attr)
		}
	}
	return kept
}

func (s *Scrubber) redactValue(attr *schema.Attr, rule keyRule) {
	if rule.secret {
		s.redactor.Attr(attr)
	} else {
		attr.Value.Text = s.text(attr.Value.Text)
	}
}

func (s *Scrubber) dropContent(attrs []schema.Attr) []schema.Attr {
	return slices.DeleteFunc(attrs, func(attr schema.Attr) bool { return s.ruleFor(&attr).isContent(attr.Value) })
}

// ruleFor looks up the attribute's key, and redacts the key itself if need be.
func (s *Scrubber) ruleFor(attr *schema.Attr) keyRule {
	rule := s.rules.Get(attr.Key)
	if rule.renamed != "" {
		attr.Key = rule.renamed
	}
	return rule
}

func (s *Scrubber) deriveRule(key string) keyRule {
	rule := keyRule{drop: s.redactor.Drops(key), secret: s.redactor.SecretKey(key), content: s.interpreter.IsContent(key)}
	if clean, changed := s.redactor.Text(key); changed {
		rule.renamed = clean
	}
	return rule
}
