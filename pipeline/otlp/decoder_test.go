package otlp_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

func typicalSpan() *schema.Span {
	text := func(key, value string) schema.Attr { return schema.Attr{Key: key, Value: schema.String(value)} }
	return &schema.Span{
		Origin:  &schema.Origin{Resource: []schema.Attr{text("service.name", "support"), text("host.name", "a")}, ScopeName: "sdk"},
		TraceID: schema.TraceID{1}, SpanID: schema.SpanID{2}, ParentID: schema.SpanID{3},
		Name: "chat gpt-4o", SpanKind: 3, Start: int64(now), End: int64(now) + 1,
		Attrs: []schema.Attr{
			text("gen_ai.operation.name", "chat"), text("gen_ai.provider.name", "openai"), text("gen_ai.request.model", "gpt-4o"),
			{Key: "gen_ai.usage.input_tokens", Value: schema.Int(868)}, {Key: "gen_ai.usage.output_tokens", Value: schema.Int(33)},
			{Key: "gen_ai.response.finish_reasons", Value: schema.Value{Type: schema.TypeArray, Text: `["stop"]`}},
		},
	}
}

func typicalRequest(spans int) []byte {
	return requestOf(slices.Repeat([][]byte{otlp.AppendSpan(nil, typicalSpan())}, spans)...)
}

func sized(number protowire.Number, content ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(content...))
}

func requestOf(spans ...[]byte) []byte {
	var scoped []byte
	for _, span := range spans {
		scoped = append(scoped, sized(2, span)...)
	}
	resource := sized(1, sized(1, sized(1, []byte("service.name")), sized(2, sized(1, []byte("support")))))
	return sized(1, resource, sized(2, scoped))
}

func changed(change func(*schema.Span)) []byte {
	span := typicalSpan()
	change(span)
	return otlp.AppendSpan(nil, span)
}

func nested(depth int) []byte {
	var value []byte
	for range depth {
		value = sized(5, sized(1, value))
	}
	return sized(9, sized(2, value))
}

func TestAnInvalidSpanCostsOnlyItself(t *testing.T) {
	good := otlp.AppendSpan(nil, typicalSpan())
	with := func(fields ...[]byte) []byte { return slices.Concat(good, slices.Concat(fields...)) }
	for name, test := range map[string]struct {
		span   []byte
		reason string
	}{
		"zero trace id":    {changed(func(s *schema.Span) { s.TraceID = schema.TraceID{} }), otlp.ReasonInvalidID},
		"short span id":    {with(sized(2, []byte{1})), otlp.ReasonInvalidID},
		"long parent id":   {with(sized(4, make([]byte, 9))), otlp.ReasonInvalidID},
		"milliseconds":     {changed(func(s *schema.Span) { s.Start /= 1e6 }), otlp.ReasonInvalidTime},
		"ends next week":   {changed(func(s *schema.Span) { s.End += int64(7 * 24 * time.Hour) }), otlp.ReasonInvalidTime},
		"past int64":       {changed(func(s *schema.Span) { s.Start = -1 }), otlp.ReasonInvalidTime},
		"cut short":        {good[:len(good)-1], otlp.ReasonMalformed},
		"broken attribute": {with(sized(9, []byte{0x0a, 0x7f})), otlp.ReasonMalformed},
		"too deep":         {with(nested(otlp.MaxDepth + 1)), otlp.ReasonTooDeep},
		"too large":        {with(sized(5, make([]byte, otlp.MaxSpanBytes))), otlp.ReasonTooLarge},
		"too many events":  {with(bytes.Repeat(sized(11), otlp.MaxSpanItems+1)), otlp.ReasonTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			v := decodeTraces(t, newDecoder(), requestOf(good, test.span, good))
			if len(v.items) != 2 || v.items[0] != v.items[1] || len(v.rejections) != 1 {
				t.Fatalf("%d spans, rejections %+v", len(v.items), v.rejections)
			}
			r := v.rejections[0]
			if r.Index != 1 || r.Reason != test.reason || r.Detail == "" || r.TraceID.IsZero() && r.SpanID.IsZero() {
				t.Errorf("rejection %+v", r)
			}
		})
	}
}

type spanFunc func(*schema.Span)

func (f spanFunc) Span(s *schema.Span)     { f(s) }
func (f spanFunc) Reject(schema.Rejection) {}

func TestOddSpansAreKept(t *testing.T) {
	huge := strings.Repeat("\xff", 10<<20)
	var spans []string
	err := newDecoder().Traces(requestOf(
		changed(func(s *schema.Span) { s.End = 0 }),
		changed(func(s *schema.Span) { s.End = s.Start - 5 }),
		append(changed(func(s *schema.Span) { s.End = s.Start }), sized(4, make([]byte, 8))...),
		changed(func(s *schema.Span) { s.Attrs[0].Value.Text = huge }),
		append(changed(func(*schema.Span) {}), nested(otlp.MaxDepth)...),
	), spanFunc(func(s *schema.Span) {
		spans = append(spans, fmt.Sprint(s.End-s.Start, s.ParentID.IsZero(), s.Attrs[0].Value.Text == huge))
	}))
	if err != nil {
		t.Fatal(err)
	}
	same(t, spans, []string{"0 false false", "0 false false", "0 true false", "1 false true", "1 false false"})
}

func TestBrokenFramingVisitsNothing(t *testing.T) {
	good := typicalRequest(3)
	for name, data := range map[string][]byte{
		"cut short":      slices.Concat(good, good[:len(good)-1]),
		"broken scope":   slices.Concat(good, sized(1, sized(2, []byte{0x12, 0x05}))),
		"text":           []byte("hi"),
		"too large":      make([]byte, otlp.MaxRequestBytes+1),
		"too many spans": sized(1, sized(2, bytes.Repeat(sized(2), otlp.MaxRequestItems+1))),
	} {
		var v visits
		if err := newDecoder().Traces(data, &v); err == nil || len(v.items)+len(v.rejections) > 0 {
			t.Errorf("%s: error %v, %d visits", name, err, len(v.items)+len(v.rejections))
		}
	}
}

func TestEachVisitGetsTheOriginAsSent(t *testing.T) {
	other := typicalSpan()
	other.Origin.ScopeName = "other"
	var request otlp.Request
	for _, span := range []*schema.Span{typicalSpan(), other, typicalSpan()} {
		request.AddSpan(span)
	}
	var hashes []uint64
	err := newDecoder().Traces(request.Take()[0], spanFunc(func(s *schema.Span) {
		if got := s.Origin.Resource[0].Value.Text; got != "support" {
			t.Errorf("service %q", got)
		}
		hashes = append(hashes, s.Origin.Hash)
		s.Origin.Resource[0].Value.Text, s.Origin.Hash = "changed", 0
	}))
	if err != nil || len(hashes) != 3 || hashes[0] != hashes[1] || hashes[1] == hashes[2] || slices.Contains(hashes, 0) {
		t.Errorf("hashes %v, error %v", hashes, err)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	decoder, data, text := newDecoder(), typicalRequest(10), typicalJSON(10)
	origin, span := otlp.AppendOrigin(nil, typicalSpan().Origin), otlp.AppendSpan(nil, typicalSpan())
	var transcoder otlp.Transcoder
	var ignore otlp.SpanVisitor = spanFunc(func(*schema.Span) {})
	for name, run := range map[string]func(){
		"decode":    func() { _ = decoder.Traces(data, ignore) },
		"transcode": func() { must(transcoder.Traces(text)) },
		"unpark":    func() { must(decoder.Span(origin, span)) },
	} {
		if allocations := testing.AllocsPerRun(10, run); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func typicalJSON(spans int) []byte {
	var request trace.TracesData
	if err := proto.Unmarshal(typicalRequest(spans), &request); err != nil {
		panic(err)
	}
	return base64IDs.ReplaceAllFunc(must(protojson.Marshal(&request)), func(field []byte) []byte {
		parts := base64IDs.FindSubmatch(field)
		return fmt.Appendf(nil, `%s%0*d"`, parts[1], len(parts[2])/12*16, 1)
	})
}

func benchmark(b *testing.B, spans int, run func()) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*spans), "ns/span")
}

func BenchmarkDecode(b *testing.B) {
	decoder, data := newDecoder(), typicalRequest(500)
	benchmark(b, 500, func() { _ = decoder.Traces(data, spanFunc(func(*schema.Span) {})) })
}

func BenchmarkTranscode(b *testing.B) {
	transcoder, text := new(otlp.Transcoder), typicalJSON(500)
	benchmark(b, 500, func() { must(transcoder.Traces(text)) })
}

func BenchmarkPark(b *testing.B) {
	decoder, span := newDecoder(), typicalSpan()
	origin := otlp.AppendOrigin(nil, span.Origin)
	var encoded []byte
	benchmark(b, 1, func() {
		encoded = otlp.AppendSpan(encoded[:0], span)
		must(decoder.Span(origin, encoded))
	})
}
