package otlp_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"pgregory.net/rapid"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// The tests compare descriptions: text made from what the decoder visits, and from the reference decoder's tree.

const now = 1_800_000_000 * uint64(time.Second)

func newDecoder() *otlp.Decoder {
	return &otlp.Decoder{Now: func() time.Time { return time.Unix(0, int64(now)) }}
}

type visits struct {
	items      []string
	rejections []schema.Rejection
}

func (v *visits) Span(s *schema.Span)       { v.items = append(v.items, describeSpan(s)) }
func (v *visits) Log(r *schema.LogRecord)   { v.items = append(v.items, describeLog(r)) }
func (v *visits) Reject(r schema.Rejection) { v.rejections = append(v.rejections, r) }

func describeSpan(s *schema.Span) string {
	text := fmt.Sprintf("%s %s %s %s %q %d %q %d %d %d %d %q %s", describeOrigin(s.Origin), s.TraceID, s.SpanID, s.ParentID,
		s.TraceState, s.Flags, s.Name, s.SpanKind, s.Start, s.End, s.Status, s.StatusMessage, describeAttrs(s.Attrs))
	for _, e := range s.Events {
		text += fmt.Sprintf(" event %d %q %s", e.Time, e.Name, describeAttrs(e.Attrs))
	}
	for _, l := range s.Links {
		text += fmt.Sprintf(" link %s %s %s", l.TraceID, l.SpanID, describeAttrs(l.Attrs))
	}
	return text
}

func describeLog(r *schema.LogRecord) string {
	return fmt.Sprintf("%s %s %s %d %q %s %s", describeOrigin(r.Origin), r.TraceID, r.SpanID, r.Time, r.EventName,
		describeValue(r.Body), describeAttrs(r.Attrs))
}

func describeOrigin(o *schema.Origin) string {
	return fmt.Sprintf("%s %q %q %s", describeAttrs(o.Resource), o.ScopeName, o.ScopeVersion, describeAttrs(o.ScopeAttrs))
}

func describeAttrs(attrs []schema.Attr) string {
	var parts []string
	for _, attr := range attrs {
		parts = append(parts, fmt.Sprintf("%q=%s", attr.Key, describeValue(attr.Value)))
	}
	return fmt.Sprint(parts)
}

// describeValue reads JSON by tokens, which keeps order and repeated keys, and ignores how strings are escaped.
func describeValue(v schema.Value) string {
	if v.Type != schema.TypeArray && v.Type != schema.TypeMap {
		return fmt.Sprintf("%c%q", v.Type, v.AppendText(nil))
	}
	if !json.Valid([]byte(v.Text)) {
		return "invalid JSON " + v.Text
	}
	decoder := json.NewDecoder(strings.NewReader(v.Text))
	decoder.UseNumber()
	text := string(v.Type)
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if number, ok := token.(json.Number); ok && strings.ContainsAny(string(number), ".e") {
			token, _ = number.Float64()
		}
		text += fmt.Sprintf(" %T:%v", token, token)
	}
	return text
}

func referenceSpans(request *trace.TracesData) (described []string) {
	for _, group := range request.ResourceSpans {
		for _, scoped := range group.ScopeSpans {
			for _, s := range scoped.Spans {
				if span := referenceSpan(s); span != nil {
					span.Origin = referenceOrigin(group.Resource, scoped.Scope)
					described = append(described, describeSpan(span))
				}
			}
		}
	}
	return described
}

// referenceSpan is nil for a span that must be rejected.
func referenceSpan(s *trace.Span) *schema.Span {
	end := max(s.StartTimeUnixNano, s.EndTimeUnixNano)
	span := &schema.Span{
		TraceID: traceID(s.TraceId), SpanID: spanID(s.SpanId), ParentID: spanID(s.ParentSpanId), TraceState: s.TraceState,
		Flags: s.Flags, Name: s.Name, Start: int64(s.StartTimeUnixNano), End: int64(end),
		StatusMessage: s.Status.GetMessage(), Attrs: referenceAttrs(s.Attributes),
	}
	if span.TraceID.IsZero() || span.SpanID.IsZero() || len(s.ParentSpanId) != 0 && len(s.ParentSpanId) != 8 ||
		time.Unix(0, span.Start).UTC().Year() < 2015 || end > now+uint64(otlp.MaxClockLead) {
		return nil
	}
	if _, known := trace.Span_SpanKind_name[int32(s.Kind)]; known {
		span.SpanKind = uint8(s.Kind)
	}
	if _, known := trace.Status_StatusCode_name[int32(s.Status.GetCode())]; known {
		span.Status = schema.StatusCode(s.Status.GetCode())
	}
	for _, e := range s.Events {
		span.Events = append(span.Events, schema.Event{Time: int64(e.TimeUnixNano), Name: e.Name, Attrs: referenceAttrs(e.Attributes)})
	}
	for _, l := range s.Links {
		span.Links = append(span.Links, schema.Link{TraceID: traceID(l.TraceId), SpanID: spanID(l.SpanId), Attrs: referenceAttrs(l.Attributes)})
	}
	return span
}

func referenceLogs(request *logs.LogsData) (described []string) {
	for _, group := range request.ResourceLogs {
		for _, scoped := range group.ScopeLogs {
			for _, r := range scoped.LogRecords {
				at := r.TimeUnixNano
				if at == 0 {
					at = r.ObservedTimeUnixNano
				}
				described = append(described, describeLog(&schema.LogRecord{
					Origin: referenceOrigin(group.Resource, scoped.Scope), TraceID: traceID(r.TraceId), SpanID: spanID(r.SpanId),
					Time: int64(at), EventName: r.EventName, Body: referenceValue(r.Body), Attrs: referenceAttrs(r.Attributes),
				}))
			}
		}
	}
	return described
}

func traceID(raw []byte) (id schema.TraceID) {
	if len(raw) == len(id) {
		copy(id[:], raw)
	}
	return id
}

func spanID(raw []byte) (id schema.SpanID) {
	if len(raw) == len(id) {
		copy(id[:], raw)
	}
	return id
}

func referenceOrigin(r *resource.Resource, s *common.InstrumentationScope) *schema.Origin {
	return &schema.Origin{
		Resource: referenceAttrs(r.GetAttributes()), ScopeName: s.GetName(), ScopeVersion: s.GetVersion(),
		ScopeAttrs: referenceAttrs(s.GetAttributes()),
	}
}

func referenceAttrs(attrs []*common.KeyValue) (out []schema.Attr) {
	for _, attr := range attrs {
		out = append(out, schema.Attr{Key: attr.Key, Value: referenceValue(attr.Value)})
	}
	return out
}

func referenceValue(value *common.AnyValue) schema.Value {
	switch v := value.GetValue().(type) {
	case *common.AnyValue_StringValue:
		return schema.String(v.StringValue)
	case *common.AnyValue_IntValue:
		return schema.Int(v.IntValue)
	case *common.AnyValue_DoubleValue:
		return schema.Double(v.DoubleValue)
	case *common.AnyValue_BoolValue:
		return schema.Bool(v.BoolValue)
	case *common.AnyValue_BytesValue:
		return schema.Value{Type: schema.TypeBytes, Text: string(v.BytesValue)}
	case *common.AnyValue_ArrayValue:
		var items []string
		for _, item := range v.ArrayValue.GetValues() {
			items = append(items, plainJSON(referenceValue(item)))
		}
		return schema.Value{Type: schema.TypeArray, Text: "[" + strings.Join(items, ",") + "]"}
	case *common.AnyValue_KvlistValue:
		var items []string
		for _, item := range v.KvlistValue.GetValues() {
			items = append(items, quoted(item.Key)+":"+plainJSON(referenceValue(item.Value)))
		}
		return schema.Value{Type: schema.TypeMap, Text: "{" + strings.Join(items, ",") + "}"}
	default:
		return schema.Value{Type: schema.TypeEmpty}
	}
}

func plainJSON(v schema.Value) string {
	switch {
	case v.Type == schema.TypeEmpty:
		return "null"
	case v.Type == schema.TypeString:
		return quoted(v.Text)
	case v.Type == schema.TypeBytes:
		return quoted(base64.StdEncoding.EncodeToString([]byte(v.Text)))
	case v.Type != schema.TypeDouble:
		return string(v.AppendText(nil))
	case math.IsNaN(v.Double()) || math.IsInf(v.Double(), 0):
		return quoted(strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(v.Double())))
	default:
		return strconv.FormatFloat(v.Double(), 'e', -1, 64)
	}
}

func quoted(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func listOf[T any](t *rapid.T, most int, draw func(*rapid.T) T) (list []T) {
	for range rapid.IntRange(0, most).Draw(t, "count") {
		list = append(list, draw(t))
	}
	return list
}

// drawText crosses the sizes at which a length takes another byte.
func drawText(t *rapid.T) string {
	padding := rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 110, 120, 126, 16370}).Draw(t, "padding")
	return rapid.StringN(0, 8, -1).Draw(t, "text") + strings.Repeat("x", padding)
}

func drawID(t *rapid.T, size int) []byte {
	return bytes.Repeat([]byte{rapid.Byte().Draw(t, "id")}, size)
}

func drawValue(t *rapid.T, depth int) *common.AnyValue {
	switch kind := rapid.IntRange(0, 8).Draw(t, "type"); {
	case kind == 0:
		return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: drawText(t)}}
	case kind == 1:
		return &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: rapid.Int64().Draw(t, "int")}}
	case kind == 2:
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 3, 1e21, 1e20, 1e-7})
		return &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: rapid.OneOf(rapid.Float64(), odd).Draw(t, "double")}}
	case kind == 3:
		return &common.AnyValue{Value: &common.AnyValue_BoolValue{BoolValue: rapid.Bool().Draw(t, "bool")}}
	case kind == 4:
		return &common.AnyValue{Value: &common.AnyValue_BytesValue{BytesValue: rapid.SliceOfN(rapid.Byte(), 0, 5).Draw(t, "bytes")}}
	case kind == 5 && depth < 3:
		items := listOf(t, 3, func(t *rapid.T) *common.AnyValue { return drawValue(t, depth+1) })
		return &common.AnyValue{Value: &common.AnyValue_ArrayValue{ArrayValue: &common.ArrayValue{Values: items}}}
	case kind == 6 && depth < 3:
		return &common.AnyValue{Value: &common.AnyValue_KvlistValue{KvlistValue: &common.KeyValueList{Values: drawAttrs(t, depth+1)}}}
	default:
		return &common.AnyValue{}
	}
}

func drawAttrs(t *rapid.T, depth int) []*common.KeyValue {
	return listOf(t, 3, func(t *rapid.T) *common.KeyValue {
		return &common.KeyValue{Key: drawText(t), Value: drawValue(t, depth)}
	})
}

func drawSpan(t *rapid.T) *trace.Span {
	return &trace.Span{
		TraceId: drawID(t, 16), SpanId: drawID(t, 8), ParentSpanId: drawID(t, rapid.SampledFrom([]int{0, 8, 8, 3}).Draw(t, "parent")),
		TraceState: drawText(t), Flags: rapid.Uint32().Draw(t, "flags"), Name: drawText(t),
		Kind:              trace.Span_SpanKind(rapid.IntRange(0, 7).Draw(t, "kind")),
		StartTimeUnixNano: now - rapid.Uint64Range(0, 100).Draw(t, "start"), EndTimeUnixNano: now - rapid.Uint64Range(0, 100).Draw(t, "end"),
		Attributes: drawAttrs(t, 0), DroppedAttributesCount: 1,
		Status: &trace.Status{Code: trace.Status_StatusCode(rapid.IntRange(0, 3).Draw(t, "code")), Message: drawText(t)},
		Events: listOf(t, 2, func(t *rapid.T) *trace.Span_Event {
			return &trace.Span_Event{TimeUnixNano: rapid.Uint64().Draw(t, "time"), Name: drawText(t), Attributes: drawAttrs(t, 0)}
		}),
		Links: listOf(t, 2, func(t *rapid.T) *trace.Span_Link {
			return &trace.Span_Link{TraceId: drawID(t, 16), SpanId: drawID(t, 8), Attributes: drawAttrs(t, 0)}
		}),
	}
}

func drawScope(t *rapid.T) *common.InstrumentationScope {
	return &common.InstrumentationScope{Name: drawText(t), Version: drawText(t), Attributes: drawAttrs(t, 0)}
}

func drawTraces(t *rapid.T) *trace.TracesData {
	return &trace.TracesData{ResourceSpans: listOf(t, 3, func(t *rapid.T) *trace.ResourceSpans {
		return &trace.ResourceSpans{
			Resource: &resource.Resource{Attributes: drawAttrs(t, 0)}, SchemaUrl: "url",
			ScopeSpans: listOf(t, 3, func(t *rapid.T) *trace.ScopeSpans {
				return &trace.ScopeSpans{Scope: drawScope(t), Spans: listOf(t, 3, drawSpan)}
			}),
		}
	})}
}

func drawLogs(t *rapid.T) *logs.LogsData {
	records := listOf(t, 4, func(t *rapid.T) *logs.LogRecord {
		times := rapid.SampledFrom([]uint64{0, now, now - 1})
		return &logs.LogRecord{
			TraceId: drawID(t, 16*rapid.IntRange(0, 1).Draw(t, "traced")), SpanId: drawID(t, 8), EventName: drawText(t),
			TimeUnixNano: times.Draw(t, "time"), ObservedTimeUnixNano: times.Draw(t, "observed"),
			SeverityNumber: 9, Body: drawValue(t, 0), Attributes: drawAttrs(t, 0),
		}
	})
	return &logs.LogsData{ResourceLogs: []*logs.ResourceLogs{{
		Resource:  &resource.Resource{Attributes: drawAttrs(t, 0)},
		ScopeLogs: []*logs.ScopeLogs{{Scope: drawScope(t), LogRecords: records}},
	}}}
}
