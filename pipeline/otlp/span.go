package otlp

import "spanledger/schema"

// readSpan fills d.span. It reads on past a fault, so that the rejection can name the ids.
func (d *Decoder) readSpan(message string) fault {
	s := &d.span
	*s = schema.Span{}
	d.values.reset()
	d.attrs, d.nested, d.events, d.links = d.attrs[:0], d.nested[:0], d.events[:0], d.links[:0]
	f := fields{message: message}
	if len(message) > MaxSpanBytes {
		f.fault = faultBytes
	}
	parentOK := true
	for f.next() {
		switch f.tag {
		case spanAttr:
			if f.fault == sound {
				f.fault = d.values.addAttr(&d.attrs, f.text())
			}
		case spanTraceID:
			readID(s.TraceID[:], f.text())
		case spanID:
			readID(s.SpanID[:], f.text())
		case spanParentID:
			parentOK = readID(s.ParentID[:], f.text())
		case spanState:
			s.TraceState = f.text()
		case spanName:
			s.Name = f.text()
		case spanKind:
			s.SpanKind = knownEnum(f.number, maxSpanKind)
		case spanStart:
			s.Start = int64(f.number)
		case spanEnd:
			s.End = int64(f.number)
		case spanFlags:
			s.Flags = uint32(f.number)
		case spanStatus:
			f.note(readStatus(s, f.text()))
		case spanEvent:
			if f.fault == sound {
				f.fault = d.addEvent(f.text())
			}
		case spanLink:
			if f.fault == sound {
				f.fault = d.addLink(f.text())
			}
		}
	}
	s.Attrs, s.Events, s.Links = d.attrs, d.events, d.links
	switch {
	case f.fault != sound:
		return f.fault
	case s.TraceID.IsZero():
		return faultTraceID
	case s.SpanID.IsZero():
		return faultSpanID
	case !parentOK:
		return faultParentID
	default:
		return sound
	}
}

const maxSpanKind = 5

// knownEnum reads a value from a later version of OTLP as unspecified.
func knownEnum(n uint64, last uint8) uint8 {
	if n > uint64(last) {
		return 0
	}
	return uint8(n)
}

// readID reports whether the id is absent or of the right size, and leaves any other as zero.
func readID(id []byte, raw string) bool {
	if len(raw) != len(id) {
		clear(id)
		return raw == ""
	}
	copy(id, raw)
	return true
}

// checkSpanTimes also gives a span that has no end, or ends before it starts, its start as its end.
func checkSpanTimes(s *schema.Span, latest int64) fault {
	if uint64(s.End) < uint64(s.Start) {
		s.End = s.Start
	}
	return checkTime(s.Start, latest).or(checkTime(s.End, latest))
}

func checkTime(nanos, latest int64) fault {
	switch {
	case uint64(nanos) > uint64(latest):
		return faultFuture
	case nanos < earliestTime:
		return faultPast
	default:
		return sound
	}
}

func readStatus(s *schema.Span, message string) fault {
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case statusMessage:
			s.StatusMessage = f.text()
		case statusCode:
			s.Status = schema.StatusCode(knownEnum(f.number, uint8(schema.StatusError)))
		}
	}
	return f.fault
}

func (d *Decoder) addEvent(message string) fault {
	if len(d.events) == MaxSpanItems {
		return faultItems
	}
	var event schema.Event
	first := len(d.nested)
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case eventTime:
			event.Time = int64(f.number)
		case eventName:
			event.Name = f.text()
		case eventAttr:
			f.note(d.values.addAttr(&d.nested, f.text()))
		}
	}
	event.Attrs = d.nestedSince(first)
	d.events = append(d.events, event)
	return f.fault
}

// addLink keeps a link with an unusable id, as zero: no number depends on it.
func (d *Decoder) addLink(message string) fault {
	if len(d.links) == MaxSpanItems {
		return faultItems
	}
	var link schema.Link
	first := len(d.nested)
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case linkTraceID:
			readID(link.TraceID[:], f.text())
		case linkSpanID:
			readID(link.SpanID[:], f.text())
		case linkAttr:
			f.note(d.values.addAttr(&d.nested, f.text()))
		}
	}
	link.Attrs = d.nestedSince(first)
	d.links = append(d.links, link)
	return f.fault
}

// nestedSince caps the slice, so that a visitor that appends to it cannot reach its neighbour.
func (d *Decoder) nestedSince(first int) []schema.Attr {
	return d.nested[first:len(d.nested):len(d.nested)]
}
