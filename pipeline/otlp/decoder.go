package otlp

import (
	"errors"
	"time"

	"spanledger/schema"
)

// SpanVisitor receives each span of a request, or its rejection. A span and its strings are borrowed until
// the call returns. The visitor may change the span and its origin: every visit gets the origin as it was sent.
type SpanVisitor interface {
	Span(*schema.Span)
	Reject(schema.Rejection)
}

// LogVisitor is to log records what SpanVisitor is to spans.
type LogVisitor interface {
	Log(*schema.LogRecord)
	Reject(schema.Rejection)
}

// Decoder reads protobuf export requests. The zero value is ready; use one per goroutine.
type Decoder struct {
	// Now is the clock that times are checked against. Nil means time.Now.
	Now func() time.Time

	origin origin
	span   schema.Span
	log    schema.LogRecord

	values values
	attrs  []schema.Attr
	// nested holds the attributes of events and links.
	nested []schema.Attr
	events []schema.Event
	links  []schema.Link
}

// Traces visits the spans of an ExportTraceServiceRequest. After an error nothing has been visited.
func (d *Decoder) Traces(data []byte, v SpanVisitor) error {
	latest := d.latestTime()
	return d.walk(data, func(index int32, message string) {
		found := d.readSpan(message).or(checkSpanTimes(&d.span, latest))
		if found.or(d.origin.fault()) != sound {
			v.Reject(d.rejection(index, found, d.span.TraceID, d.span.SpanID))
			return
		}
		d.span.Origin = d.origin.lend()
		v.Span(&d.span)
	})
}

// Logs visits the records of an ExportLogsServiceRequest. After an error nothing has been visited.
func (d *Decoder) Logs(data []byte, v LogVisitor) error {
	latest := d.latestTime()
	return d.walk(data, func(index int32, message string) {
		found := d.readLog(message, latest)
		if found.or(d.origin.fault()) != sound {
			v.Reject(d.rejection(index, found, d.log.TraceID, d.log.SpanID))
			return
		}
		d.log.Origin = d.origin.lend()
		v.Log(&d.log)
	})
}

// Span reads back what AppendOrigin and AppendSpan wrote, whatever its times. The result is borrowed until
// the decoder's next call.
func (d *Decoder) Span(origin, span []byte) (*schema.Span, error) {
	d.origin.readEncoded(origin)
	if found := d.readSpan(stringOf(span)).or(d.origin.fault()); found != sound {
		_, detail := found.explain()
		return nil, errors.New("unreadable span: " + detail)
	}
	d.span.Origin = d.origin.lend()
	return &d.span, nil
}

func (d *Decoder) latestTime() int64 {
	now := d.Now
	if now == nil {
		now = time.Now
	}
	return now().Add(MaxClockLead).UnixNano()
}

func (d *Decoder) rejection(index int32, found fault, trace schema.TraceID, span schema.SpanID) schema.Rejection {
	reason, detail := found.or(d.origin.fault()).explain()
	if found == sound {
		detail = "in the resource or scope: " + detail
	}
	return schema.Rejection{Index: index, Reason: reason, Detail: detail, TraceID: trace, SpanID: span}
}

// walk calls visit with each span or log record, once d.origin holds its resource and scope.
func (d *Decoder) walk(data []byte, visit func(index int32, message string)) error {
	if err := checkFraming(stringOf(data)); err != nil {
		return err
	}
	var index int32
	eachField(stringOf(data), requestGroup, func(group string) {
		d.origin.readResource(group, groupOrigin)
		eachField(group, groupMember, func(scoped string) {
			d.origin.readScope(scoped, groupOrigin)
			eachField(scoped, groupMember, func(message string) {
				visit(index, message)
				index++
			})
		})
	})
	return nil
}

// checkFraming makes sure that every span or log record can be found.
func checkFraming(request string) error {
	if len(request) > MaxRequestBytes {
		return ErrTooLarge
	}
	groups, items, whole := 0, 0, true
	whole = eachField(request, requestGroup, func(group string) {
		groups++
		whole = eachField(group, groupMember, func(scoped string) {
			whole = eachField(scoped, groupMember, func(string) { items++ }) && whole
		}) && whole
	}) && whole
	switch {
	// Much text reads as a run of unknown fields, and must not pass for an empty request.
	case !whole || groups == 0 && request != "":
		return errFraming
	case items > MaxRequestItems:
		return errTooManyItems
	default:
		return nil
	}
}

// eachField visits the sized fields with one tag, and reports whether the message is whole.
func eachField(message string, tag uint64, visit func(string)) bool {
	f := fields{message: message}
	for f.next() {
		if f.tag == tag {
			visit(f.text())
		}
	}
	return f.fault == sound
}
