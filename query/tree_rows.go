package query

import (
	"cmp"
	"time"

	"spanledger/schema"
)

// spanRow is one copy of a span, as it is stored.
type spanRow struct {
	id, parentID           string
	copy                   uint16
	start, duration        int64
	kind, spanKind, status uint8
	name, statusMessage    string

	flags                uint32
	traceState, origin   string
	shape, values, notes string
}

func (s *spanRow) fields(detail TreeDetail) selection {
	outline := selection{
		{"span_id", &s.id}, {"parent_id", &s.parentID}, {"copy", &s.copy},
		{"toUnixTimestamp64Nano(start)", &s.start}, intField("duration_ns", &s.duration),
		{"kind", &s.kind}, {"span_kind", &s.spanKind}, {"status", &s.status},
		{"name", &s.name}, {"status_message", &s.statusMessage},
	}
	if !detail.hasContent() {
		return outline
	}
	return append(outline, selection{
		{"flags", &s.flags}, {"trace_state", &s.traceState}, {"origin", &s.origin},
		{"attr_shape", &s.shape}, {"attr_values", &s.values}, {"notes", &s.notes},
	}...)
}

// compare orders the copies of one span, the winner last.
func (s *spanRow) compare(other *spanRow) int {
	return cmp.Or(
		cmp.Compare(s.start+s.duration, other.start+other.duration),
		cmp.Compare(s.copy, other.copy),
		cmp.Compare(s.start, other.start))
}

func (s *spanRow) outline() *TreeSpan {
	return &TreeSpan{
		row: s, SpanID: spanIDOf(s.id), ParentSpanID: optionalSpanID(s.parentID), Name: s.name, Kind: schema.Kind(s.kind),
		SpanKind: nameAt(int(s.spanKind), "unspecified", "internal", "server", "client", "producer", "consumer"),
		Start:    fromNanos(s.start), End: fromNanos(s.start + s.duration), DurationMS: milliseconds(time.Duration(s.duration)),
		Status: nameAt(int(s.status), "unset", "ok", "error"), StatusMessage: s.statusMessage,
	}
}

// logRow is a log record, as it is stored.
type logRow struct {
	spanID, name, shape, values string
	time                        int64
}

func (l *logRow) fields() selection {
	return selection{
		{"span_id", &l.spanID}, {"toUnixTimestamp64Nano(time)", &l.time}, {"name", &l.name},
		{"attr_shape", &l.shape}, {"attr_values", &l.values},
	}
}

func fromNanos(unixNano int64) time.Time { return time.Unix(0, unixNano).UTC() }
