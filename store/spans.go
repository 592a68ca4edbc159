package store

import (
	"github.com/ClickHouse/ch-go/proto"

	"spanledger/schema"
)

// Attrs is a list of attributes in stored form, which is built one attribute at a time.
type Attrs struct {
	shape, values, scratch []byte
}

// Add appends a value that is stored in place.
func (a *Attrs) Add(key string, value schema.Value) {
	a.shape = schema.AppendShape(a.shape, key, value.Type, false)
	if !value.HasText() {
		a.scratch = value.AppendText(a.scratch[:0])
		value.Text = borrow(a.scratch)
	}
	a.values = schema.AppendField(a.values, value.Text)
}

// AddContent appends a value as references to the contents table.
func (a *Attrs) AddContent(key string, typ schema.ValueType, refs []byte) {
	a.shape = schema.AppendShape(a.shape, key, typ, true)
	a.values = schema.AppendField(a.values, borrow(refs))
}

// Values is the stored form of the values, for hashing.
func (a *Attrs) Values() []byte { return a.values }

// Reset empties the list.
func (a *Attrs) Reset() { a.shape, a.values = a.shape[:0], a.values[:0] }

// Place is the project, partition and trace that a row of detail belongs to.
type Place struct {
	Project string
	Day     proto.Date
	TraceID schema.TraceID
}

type placeColumns struct {
	project dictionary
	day     proto.ColDate
	traceID proto.ColFixedStr16
}

func (c *placeColumns) addTo(b *block) {
	b.add("project", &c.project)
	b.add("day", &c.day)
	b.add("trace_id", &c.traceID)
}

func (c *placeColumns) append(place Place) {
	c.project.Append(place.Project)
	c.day = append(c.day, place.Day)
	c.traceID.Append(place.TraceID)
}

// SpanRows is a block for the spans table.
type SpanRows struct {
	block
	place                     placeColumns
	spanID, parentID          proto.ColFixedStr8
	copy                      proto.ColUInt16
	start                     proto.ColInt64
	duration                  proto.ColUInt64
	kind, spanKind, status    proto.ColUInt8
	flags                     proto.ColUInt32
	name, origin, shape       dictionary
	statusMessage, traceState text
	values, notes             text

	// noted is the events and links of the span that will be appended next.
	noted []byte
}

// NewSpanRows makes an empty block.
func NewSpanRows() *SpanRows {
	r := &SpanRows{block: block{table: "spans"}}
	r.place.addTo(&r.block)
	r.add("span_id", &r.spanID)
	r.add("parent_id", &r.parentID)
	r.add("copy", &r.copy)
	r.add("start", nanos(&r.start))
	r.add("duration_ns", &r.duration)
	r.add("kind", &r.kind)
	r.add("span_kind", &r.spanKind)
	r.add("status", &r.status)
	r.add("flags", &r.flags)
	r.add("name", &r.name)
	r.add("status_message", &r.statusMessage)
	r.add("trace_state", &r.traceState)
	r.add("origin", &r.origin)
	r.add("attr_shape", &r.shape)
	r.add("attr_values", &r.values)
	r.add("notes", &r.notes)
	return r
}

// AddEvent adds an event to the span that will be appended next.
func (r *SpanRows) AddEvent(event *schema.Event, attrs *Attrs) {
	r.addNote(schema.Note{Time: event.Time, Name: event.Name}, attrs)
}

// AddLink adds a link to the span that will be appended next.
func (r *SpanRows) AddLink(link *schema.Link, attrs *Attrs) {
	r.addNote(schema.Note{Link: string(link.TraceID[:]) + string(link.SpanID[:])}, attrs)
}

func (r *SpanRows) addNote(note schema.Note, attrs *Attrs) {
	note.Shape, note.Values = borrow(attrs.shape), borrow(attrs.values)
	r.noted = note.Append(r.noted)
}

// Append adds a span, whose origin is given as JSON. copyHash tells apart different spans with one id.
func (r *SpanRows) Append(place Place, span *schema.Span, kind schema.Kind, copyHash uint16, origin string, attrs *Attrs) {
	r.place.append(place)
	r.spanID.Append(span.SpanID)
	r.parentID.Append(span.ParentID)
	r.copy.Append(copyHash)
	r.start.Append(span.Start)
	r.duration.Append(uint64(span.End - span.Start))
	r.kind.Append(uint8(kind))
	r.spanKind.Append(span.SpanKind)
	r.status.Append(uint8(span.Status))
	r.flags.Append(span.Flags)
	r.name.Append(span.Name)
	r.statusMessage.Append(span.StatusMessage)
	r.traceState.Append(span.TraceState)
	r.origin.Append(origin)
	r.shape.AppendBytes(attrs.shape)
	r.values.AppendBytes(attrs.values)
	r.notes.AppendBytes(r.noted)
	r.noted = r.noted[:0]
}

// LogRows is a block for the span_logs table.
type LogRows struct {
	block
	place               placeColumns
	spanID              proto.ColFixedStr8
	time                proto.ColInt64
	hash                proto.ColUInt64
	name, origin, shape dictionary
	values              text
}

// NewLogRows makes an empty block.
func NewLogRows() *LogRows {
	r := &LogRows{block: block{table: "span_logs"}}
	r.place.addTo(&r.block)
	r.add("span_id", &r.spanID)
	r.add("time", nanos(&r.time))
	r.add("hash", &r.hash)
	r.add("name", &r.name)
	r.add("origin", &r.origin)
	r.add("attr_shape", &r.shape)
	r.add("attr_values", &r.values)
	return r
}

// Append adds a log record, whose body is among the attributes.
func (r *LogRows) Append(place Place, record *schema.LogRecord, hash uint64, origin string, attrs *Attrs) {
	r.place.append(place)
	r.spanID.Append(record.SpanID)
	r.time.Append(record.Time)
	r.hash.Append(hash)
	r.name.Append(record.EventName)
	r.origin.Append(origin)
	r.shape.AppendBytes(attrs.shape)
	r.values.AppendBytes(attrs.values)
}

// ContentRows is a block for the contents table.
type ContentRows struct {
	block
	place placeColumns
	hash  proto.ColUInt64
	text  text
}

// NewContentRows makes an empty block.
func NewContentRows() *ContentRows {
	r := &ContentRows{block: block{table: "contents"}}
	r.place.addTo(&r.block)
	r.add("hash", &r.hash)
	r.add("text", &r.text)
	return r
}

// Append adds one piece of redacted text.
func (r *ContentRows) Append(place Place, hash uint64, piece string) {
	r.place.append(place)
	r.hash.Append(hash)
	r.text.Append(piece)
}
