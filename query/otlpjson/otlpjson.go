// Package otlpjson writes spans and log records as OTLP/JSON, one request to a line, as the Collector's file exporter does.
package otlpjson

import (
	"io"
	"strconv"

	"github.com/go-faster/jx"

	"spanledger/schema"
)

// maxLine is the size from which a request is closed. It is well within what OTLP receivers take.
const maxLine = 3 << 20

// signal is the names of the lists in a request of one kind.
type signal struct{ resources, scopes, items string }

// Writer gathers items into requests. An origin is given in its stored form, which is JSON.
type Writer struct {
	out    io.Writer
	json   jx.Encoder
	signal signal
	origin string
}

// NewWriter makes a Writer, which must be flushed at the end.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Span adds a span.
func (w *Writer) Span(origin string, span *schema.Span) error {
	return w.item(signal{"resourceSpans", "scopeSpans", "spans"}, origin, func(e *jx.Encoder) {
		ids(e, span.TraceID, span.SpanID)
		if !span.ParentID.IsZero() {
			text(e, "parentSpanId", span.ParentID.String())
		}
		text(e, "traceState", span.TraceState)
		number(e, "flags", span.Flags)
		text(e, "name", span.Name)
		number(e, "kind", uint32(span.SpanKind))
		nanos(e, "startTimeUnixNano", span.Start)
		nanos(e, "endTimeUnixNano", span.End)
		attributes(e, span.Attrs)
		objects(e, "events", span.Events, func(event schema.Event) {
			nanos(e, "timeUnixNano", event.Time)
			text(e, "name", event.Name)
			attributes(e, event.Attrs)
		})
		objects(e, "links", span.Links, func(link schema.Link) {
			ids(e, link.TraceID, link.SpanID)
			attributes(e, link.Attrs)
		})
		object(e, "status", func() {
			number(e, "code", uint32(span.Status))
			text(e, "message", span.StatusMessage)
		})
	})
}

// Log adds a log record.
func (w *Writer) Log(origin string, record *schema.LogRecord) error {
	return w.item(signal{"resourceLogs", "scopeLogs", "logRecords"}, origin, func(e *jx.Encoder) {
		ids(e, record.TraceID, record.SpanID)
		nanos(e, "timeUnixNano", record.Time)
		text(e, "eventName", record.EventName)
		object(e, "body", func() { value(e, record.Body) })
		attributes(e, record.Attrs)
	})
}

func (w *Writer) item(signal signal, origin string, fields func(*jx.Encoder)) error {
	if signal != w.signal || len(w.json.Bytes()) >= maxLine {
		if err := w.Flush(); err != nil {
			return err
		}
		w.json.ObjStart()
		w.json.FieldStart(signal.resources)
		w.json.ArrStart()
		w.signal = signal
		w.openOrigin(origin)
	} else if origin != w.origin {
		w.close(2)
		w.openOrigin(origin)
	}
	w.json.Obj(fields)
	return nil
}

// close ends some lists, each with the object that holds it.
func (w *Writer) close(levels int) {
	for range levels {
		w.json.ArrEnd()
		w.json.ObjEnd()
	}
}

// Flush writes the request that is open, if any.
func (w *Writer) Flush() error {
	if w.signal == (signal{}) {
		return nil
	}
	w.close(3)
	_, err := w.out.Write(append(w.json.Bytes(), '\n'))
	w.json.Reset()
	w.signal = signal{}
	return err
}

func ids(e *jx.Encoder, trace schema.TraceID, span schema.SpanID) {
	text(e, "traceId", trace.String())
	if !span.IsZero() {
		text(e, "spanId", span.String())
	}
}

func text(e *jx.Encoder, name, text string) {
	if text != "" {
		e.FieldStart(name)
		e.Str(text)
	}
}

func number(e *jx.Encoder, name string, n uint32) {
	if n != 0 {
		e.FieldStart(name)
		e.UInt32(n)
	}
}

func nanos(e *jx.Encoder, name string, time int64) {
	text(e, name, strconv.FormatUint(uint64(time), 10))
}

func object(e *jx.Encoder, name string, fields func()) {
	e.FieldStart(name)
	e.Obj(func(*jx.Encoder) { fields() })
}

func objects[T any](e *jx.Encoder, name string, items []T, fields func(T)) {
	if len(items) == 0 {
		return
	}
	e.FieldStart(name)
	e.ArrStart()
	for _, item := range items {
		e.Obj(func(*jx.Encoder) { fields(item) })
	}
	e.ArrEnd()
}
