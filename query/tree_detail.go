package query

import (
	"encoding/json"
	"fmt"
	"time"

	"spanledger/schema"
)

// maxTreeText bounds the text in one answer. Every step of a run repeats the earlier ones, so a trace that is small
// in storage can be gigabytes when its messages are put back.
const maxTreeText = 128 << 20

// SpanDetail is the part of a span that an outline leaves out.
type SpanDetail struct {
	Attributes map[string]schema.Value `json:"attributes,omitzero"`
	Events     []SpanEvent             `json:"events,omitempty"`
	Links      []SpanLink              `json:"links,omitempty"`
	Logs       []SpanLog               `json:"logs,omitempty"`
	SpanOrigin
	TraceState      string `json:"trace_state,omitempty"`
	Flags           uint32 `json:"flags,omitempty"`
	ContentsOmitted bool   `json:"contents_omitted,omitempty" doc:"The answer was too large for this span's prompts and payloads. Ask for the span alone."`
}

// SpanOrigin is the resource and the instrumentation scope that sent a span.
type SpanOrigin struct {
	Resource        json.RawMessage `json:"resource,omitempty"`
	Scope           string          `json:"scope,omitempty"`
	ScopeVersion    string          `json:"scope_version,omitempty"`
	ScopeAttributes json.RawMessage `json:"scope_attributes,omitempty"`
}

// SpanEvent is something that happened during a span.
type SpanEvent struct {
	Time       time.Time               `json:"time"`
	Name       string                  `json:"name"`
	Attributes map[string]schema.Value `json:"attributes"`
}

// SpanLink points to another span.
type SpanLink struct {
	TraceID    schema.TraceID          `json:"trace_id"`
	SpanID     schema.SpanID           `json:"span_id"`
	Attributes map[string]schema.Value `json:"attributes"`
}

// SpanLog is a log record that describes a span.
type SpanLog struct {
	SpanID OptionalText `json:"span_id"`
	SpanEvent
	Body schema.Value `json:"body"`
}

// restorer turns stored attributes back into those that were sent.
type restorer struct {
	contents map[uint64]string
	logs     []logRow
	// unclaimed holds the log records of each span that has not been restored.
	unclaimed map[string][]*logRow
	origins   map[string]SpanOrigin
	// budget is how many more bytes of text the answer may hold.
	budget int
}

func (t *storedTrace) restorer() *restorer {
	r := &restorer{
		contents: t.contents, logs: t.logs, budget: maxTreeText,
		unclaimed: map[string][]*logRow{}, origins: map[string]SpanOrigin{},
	}
	for i, record := range t.logs {
		r.unclaimed[record.spanID] = append(r.unclaimed[record.spanID], &t.logs[i])
	}
	return r
}

// restoreTree gives each span its detail, and returns the log records that belong to none of them.
func (r *restorer) restoreTree(tree []*TreeSpan) ([]SpanLog, error) {
	for _, span := range tree {
		if err := r.restore(span); err != nil {
			return nil, err
		}
	}
	var left []*logRow
	for i, record := range r.logs {
		if r.unclaimed[record.spanID] != nil {
			left = append(left, &r.logs[i])
		}
	}
	return r.restoreLogs(left)
}

func (r *restorer) restore(span *TreeSpan) (err error) {
	row := span.row
	detail := &SpanDetail{TraceState: row.traceState, Flags: row.flags}
	if r.budget < 0 {
		r.contents, detail.ContentsOmitted = nil, true
	}
	if detail.SpanOrigin, err = r.origin(row.origin); err != nil {
		return err
	}
	if detail.Attributes, err = r.attributes(row.shape, row.values); err != nil {
		return err
	}
	if detail.Logs, err = r.restoreLogs(r.unclaimed[row.id]); err != nil {
		return err
	}
	delete(r.unclaimed, row.id)
	span.SpanDetail = detail
	return r.restoreNotes(row, detail)
}

func (r *restorer) restoreNotes(row *spanRow, detail *SpanDetail) error {
	notes, err := schema.ParseNotes(row.notes)
	if err != nil {
		return err
	}
	for _, note := range notes {
		attributes, err := r.attributes(note.Shape, note.Values)
		if err != nil {
			return err
		}
		if note.Link == "" {
			detail.Events = append(detail.Events, SpanEvent{fromNanos(note.Time), note.Name, attributes})
			continue
		}
		link := SpanLink{Attributes: attributes}
		link.TraceID, link.SpanID = note.Target()
		detail.Links = append(detail.Links, link)
	}
	return nil
}

func (r *restorer) restoreLogs(rows []*logRow) (logs []SpanLog, err error) {
	for _, row := range rows {
		attributes, err := r.attributes(row.shape, row.values)
		if err != nil {
			return nil, err
		}
		body := attributes[""]
		delete(attributes, "")
		logs = append(logs, SpanLog{optionalSpanID(row.spanID), SpanEvent{fromNanos(row.time), row.name, attributes}, body})
	}
	return logs, nil
}

func (r *restorer) attributes(shape, values string) (map[string]schema.Value, error) {
	attrs, err := schema.ParseAttrs(shape, values, r.contents)
	for _, attr := range attrs {
		r.budget -= len(attr.Value.Text)
	}
	return schema.AttrMap(attrs), err
}

func (r *restorer) origin(encoded string) (SpanOrigin, error) {
	origin, known := r.origins[encoded]
	if !known {
		if err := json.Unmarshal([]byte(encoded), &origin); err != nil {
			return origin, fmt.Errorf("a span's stored origin: %w", err)
		}
		r.origins[encoded] = origin
	}
	return origin, nil
}
