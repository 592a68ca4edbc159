package pipeline

import (
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts"
	"spanledger/schema"
	"spanledger/store"
)

// recorder turns a span or a log record into rows and facts. It redacts first, so no fact can hold a secret, and
// the facts are the same whether or not a receiver redacted the span on its way to Kafka.
type recorder struct {
	*Scrubber
	memory memory
	// swept is the latest act of retention that memory allows for.
	swept int64
	now   time.Time

	// The span being recorded.
	into  *buffers
	place store.Place
	seed  uint64
	list  store.Attrs
	refs  []byte
	event facts.Event
}

func newRecorder(rules Rules, memorySize int) (*recorder, error) {
	scrubber, err := NewScrubber(rules)
	return &recorder{Scrubber: scrubber, memory: make(memory, memorySize)}, err
}

func (r *recorder) begin(into *buffers, t *trace, start int64) {
	day := proto.Date(schema.PartitionDay(time.Unix(0, start), r.now).Unix() / schema.SecondsPerDay)
	r.into, r.place = into, store.Place{Project: t.project, Day: day, TraceID: t.id}
	r.seed = t.seed + uint64(day)
}

func (r *recorder) span(into *buffers, t *trace, span *schema.Span) {
	r.begin(into, t, span.Start)
	known := into.spanFacts.add(&t.spans)
	carried := r.takeSpanFacts(span, known)
	origin := r.origin(&span.Origin)
	r.redactHeader(span)

	hash := xxh3.HashString(span.Name) + uint64(span.Status)
	for i := range span.Events {
		hash = r.attrs(&span.Events[i].Attrs, hash)
		into.spans.AddEvent(&span.Events[i], &r.list)
	}
	for i := range span.Links {
		hash = r.attrs(&span.Links[i].Attrs, hash)
		into.spans.AddLink(&span.Links[i], &r.list)
	}
	hash = r.attrs(&span.Attrs, hash)

	if !carried {
		r.interpreter.Span(span, known)
	}
	known.Copy = uint16(hash)
	if !r.storeContent {
		span.StatusMessage = ""
	}
	into.spans.Append(r.place, span, known.Kind, known.Copy, origin.json, &r.list)
}

// isEvent tells GenAI events from the rest of a log stream, before any work is spent on storing them.
func (r *recorder) isEvent(record *schema.LogRecord) bool {
	return carriesFacts(record.Attrs) || r.interpreter.Log(record, &r.event)
}

func (r *recorder) log(into *buffers, t *trace, record *schema.LogRecord) {
	r.begin(into, t, record.Time)
	known := into.eventFacts.add(&t.events)
	carried := r.takeEventFacts(record, known)
	origin := r.origin(&record.Origin)
	record.EventName = r.text(record.EventName)

	r.list.Reset()
	body := schema.Attr{Value: record.Body}
	r.attr(&body, keyRule{content: true})
	record.Body = body.Value
	record.Attrs = r.moreAttrs(record.Attrs)
	hash := xxh3.HashSeed(r.list.Values(), xxh3.HashString(record.EventName))

	if !carried {
		r.interpreter.Log(record, known)
	}
	known.Copy = uint16(hash)
	into.logs.Append(r.place, record, hash, origin.json, &r.list)
}

// attrs redacts a list in place, leaves its stored form in r.list, and adds that to the hash.
func (r *recorder) attrs(attrs *[]schema.Attr, hash uint64) uint64 {
	r.list.Reset()
	*attrs = r.moreAttrs(*attrs)
	return xxh3.HashSeed(r.list.Values(), hash)
}

func (r *recorder) moreAttrs(attrs []schema.Attr) []schema.Attr {
	kept := 0
	for i := range attrs {
		attr := &attrs[i]
		if rule := r.ruleFor(attr); !rule.drop {
			r.attr(attr, rule)
			if kept != i {
				attrs[kept] = *attr
			}
			kept++
		}
	}
	return attrs[:kept]
}

func (r *recorder) attr(attr *schema.Attr, rule keyRule) {
	content := rule.isContent(attr.Value)
	if content && r.storeContent && !rule.secret && attr.Value.Type != schema.TypeBytes {
		attr.Value.Text = r.storeText(attr.Value.Text)
		r.list.AddContent(attr.Key, attr.Value.Type, r.refs)
		return
	}
	r.redactValue(attr, rule)
	switch {
	case !content:
		r.list.Add(attr.Key, attr.Value)
	case r.storeContent:
		r.refs = r.refs[:0]
		r.storePiece(attr.Value.Text, xxh3.HashString(attr.Value.Text))
		r.list.AddContent(attr.Key, attr.Value.Type, r.refs)
	}
}
