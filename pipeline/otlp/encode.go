package otlp

import (
	"encoding/binary"

	"spanledger/schema"
)

// AppendOrigin appends a resource and a scope in the form that Decoder.Span reads. Nil is an empty origin.
func AppendOrigin(dst []byte, origin *schema.Origin) []byte {
	if origin == nil {
		origin = &schema.Origin{}
	}
	dst, start := begin(dst, originResource)
	dst = finish(appendAttrs(dst, resourceAttr, origin.Resource), start)
	dst, start = begin(dst, originScope)
	dst = appendText(dst, scopeName, origin.ScopeName)
	dst = appendText(dst, scopeVersion, origin.ScopeVersion)
	return finish(appendAttrs(dst, scopeAttr, origin.ScopeAttrs), start)
}

// AppendSpan appends an OTLP Span message, which leaves out the origin.
func AppendSpan(dst []byte, s *schema.Span) []byte {
	dst = appendSized(dst, spanTraceID, s.TraceID[:])
	dst = appendSized(dst, spanID, s.SpanID[:])
	dst = appendText(dst, spanState, s.TraceState)
	if !s.ParentID.IsZero() {
		dst = appendSized(dst, spanParentID, s.ParentID[:])
	}
	dst = appendText(dst, spanName, s.Name)
	if s.SpanKind != 0 {
		dst = appendVarint(dst, spanKind, uint64(s.SpanKind))
	}
	dst = appendFixed64(dst, spanStart, uint64(s.Start))
	dst = appendFixed64(dst, spanEnd, uint64(s.End))
	dst = appendAttrs(dst, spanAttr, s.Attrs)
	for i := range s.Events {
		dst = appendEvent(dst, &s.Events[i])
	}
	for i := range s.Links {
		dst = appendLink(dst, &s.Links[i])
	}
	dst = appendStatus(dst, s)
	if s.Flags != 0 {
		dst = binary.LittleEndian.AppendUint32(binary.AppendUvarint(dst, spanFlags), s.Flags)
	}
	return dst
}

// AppendLog appends an OTLP LogRecord message, which leaves out the origin.
func AppendLog(dst []byte, r *schema.LogRecord) []byte {
	dst = appendFixed64(dst, logTime, uint64(r.Time))
	dst, start := begin(dst, logBody)
	dst = finish(appendValue(dst, &r.Body), start)
	dst = appendAttrs(dst, logAttr, r.Attrs)
	if !r.TraceID.IsZero() {
		dst = appendSized(dst, logTraceID, r.TraceID[:])
	}
	if !r.SpanID.IsZero() {
		dst = appendSized(dst, logSpanID, r.SpanID[:])
	}
	return appendText(dst, logEventName, r.EventName)
}

func appendStatus(dst []byte, s *schema.Span) []byte {
	if s.Status == schema.StatusUnset && s.StatusMessage == "" {
		return dst
	}
	dst, start := begin(dst, spanStatus)
	dst = appendText(dst, statusMessage, s.StatusMessage)
	return finish(appendVarint(dst, statusCode, uint64(s.Status)), start)
}

func appendEvent(dst []byte, event *schema.Event) []byte {
	dst, start := begin(dst, spanEvent)
	dst = appendFixed64(dst, eventTime, uint64(event.Time))
	dst = appendText(dst, eventName, event.Name)
	return finish(appendAttrs(dst, eventAttr, event.Attrs), start)
}

func appendLink(dst []byte, link *schema.Link) []byte {
	dst, start := begin(dst, spanLink)
	dst = appendSized(dst, linkTraceID, link.TraceID[:])
	dst = appendSized(dst, linkSpanID, link.SpanID[:])
	return finish(appendAttrs(dst, linkAttr, link.Attrs), start)
}

func appendAttrs(dst []byte, tag byte, attrs []schema.Attr) []byte {
	for i := range attrs {
		attr := &attrs[i]
		if attr.Value.Type == schema.TypeString {
			dst = appendStringAttr(dst, tag, attr.Key, attr.Value.Text)
			continue
		}
		var outer, inner int
		dst, outer = begin(dst, tag)
		dst, inner = begin(appendSized(dst, attrKey, attr.Key), attrValue)
		dst = finish(finish(appendValue(dst, &attr.Value), inner), outer)
	}
	return dst
}

// appendStringAttr works out the sizes first, so that long text is copied once.
func appendStringAttr(dst []byte, tag byte, key, text string) []byte {
	valueSize := sizeOfSized(len(text))
	dst = appendHeader(dst, tag, sizeOfSized(len(key))+sizeOfSized(valueSize))
	dst = appendSized(dst, attrKey, key)
	return appendSized(appendHeader(dst, attrValue, valueSize), valueString, text)
}
