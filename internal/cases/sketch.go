package cases

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"spanledger/schema"
)

// Sketch builds spans from lines such as
//
//	2<1 10-90 chat | @scope | g.operation.name=chat | g.usage.input_tokens=120 | !message | ^exception | exception.type=X
//
// That is span 2 with parent 1 (0 for none), from 10 to 90 ms, and its name. Then "g." is short for "gen_ai.",
// @ names the scope, ! sets an error status, and ^ starts an event, which takes the attributes after it.
func Sketch(t testing.TB, lines string) (spans []schema.Span) {
	t.Helper()
	epoch := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC).UnixNano()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		parts := strings.Split(strings.TrimSpace(line), " | ")
		var id, parent uint64
		var start, end int64
		if _, err := fmt.Sscanf(parts[0], "%d<%d %d-%d", &id, &parent, &start, &end); err != nil {
			t.Fatalf("sketch %q: %v", parts[0], err)
		}
		span := schema.Span{
			Origin: &schema.Origin{ScopeName: "app"}, SpanID: SpanID(id), ParentID: SpanID(parent),
			Name:  strings.Join(strings.Fields(parts[0])[2:], " "),
			Start: epoch + start*int64(time.Millisecond), End: epoch + end*int64(time.Millisecond),
		}
		for _, part := range parts[1:] {
			sketchPart(&span, part)
		}
		spans = append(spans, span)
	}
	return spans
}

// SpanID returns the id of the span with that number in a sketch.
func SpanID(n uint64) (id schema.SpanID) {
	binary.BigEndian.PutUint64(id[:], n)
	return id
}

func sketchPart(span *schema.Span, part string) {
	switch rest := part[1:]; part[0] {
	case '@':
		span.Origin.ScopeName = rest
	case '!':
		span.Status, span.StatusMessage = schema.StatusError, rest
	case '^':
		span.Events = append(span.Events, schema.Event{Name: rest, Time: span.End})
	default:
		attrs := &span.Attrs
		if last := len(span.Events) - 1; last >= 0 {
			attrs = &span.Events[last].Attrs
		}
		key, text, _ := strings.Cut(part, "=")
		if rest, ok := strings.CutPrefix(key, "g."); ok {
			key = "gen_ai." + rest
		}
		*attrs = append(*attrs, schema.Attr{Key: key, Value: sketchValue(text)})
	}
}

func sketchValue(text string) schema.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return schema.Int(n)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return schema.Double(f)
	}
	if text == "true" || text == "false" {
		return schema.Bool(text == "true")
	}
	return schema.String(text)
}
