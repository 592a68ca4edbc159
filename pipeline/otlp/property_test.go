package otlp_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"testing"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decodeTraces(t failer, decoder *otlp.Decoder, data []byte) (v visits) {
	t.Helper()
	if err := decoder.Traces(data, &v); err != nil {
		t.Fatalf("%v", err)
	}
	return v
}

func same(t failer, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

// reverseFields turns round the order of field numbers, in a message and for some levels below it.
func reverseFields(message []byte, levels int) []byte {
	byNumber := make([][]byte, 20)
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		field := message[:size]
		if wireType == protowire.BytesType && (levels == 3 || levels > 0 && number == 2) {
			content, _ := protowire.ConsumeBytes(field[1:])
			field = protowire.AppendBytes(field[:1:1], reverseFields(content, levels-1))
		}
		byNumber[number], message = append(byNumber[number], field...), message[size:]
	}
	slices.Reverse(byNumber)
	return slices.Concat(byNumber...)
}

func TestTracesAgreeWithTheReferenceInAnyFieldOrder(t *testing.T) {
	decoder := newDecoder()
	rapid.Check(t, func(t *rapid.T) {
		request := drawTraces(t)
		data := must(proto.Marshal(request))
		untouched := bytes.Clone(data)
		same(t, decodeTraces(t, decoder, data).items, referenceSpans(request))
		same(t, decodeTraces(t, decoder, reverseFields(data, 3)).items, referenceSpans(request))
		if !bytes.Equal(data, untouched) || otlp.IsJSON(data) {
			t.Fatal("the input was changed, or taken for JSON")
		}
	})
}

var base64IDs = regexp.MustCompile(`("(?:trace|span|parent_?[sS]pan)_?[iI]d":\s*")([^"]*)"`)

// drawJSON writes a request in one of the spellings that senders use.
func drawJSON(t *rapid.T, request proto.Message) []byte {
	flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
	text := must(protojson.MarshalOptions{
		UseProtoNames: flag("snake"), UseEnumNumbers: flag("numbers"), EmitUnpopulated: flag("nulls"), Multiline: flag("pretty"),
	}.Marshal(request))
	if flag("hex") {
		text = base64IDs.ReplaceAllFunc(text, func(field []byte) []byte {
			parts := base64IDs.FindSubmatch(field)
			id := hex.AppendEncode(nil, must(base64.StdEncoding.AppendDecode(nil, parts[2])))
			return slices.Concat(parts[1], bytes.ToUpper(id[:len(id)/2]), id[len(id)/2:], []byte(`"`))
		})
	}
	return append([]byte(rapid.SampledFrom([]string{"", "\n", "\ufeff", "\r\n "}).Draw(t, "lead")), text...)
}

func TestJSONGivesWhatProtobufGives(t *testing.T) {
	decoder := newDecoder()
	var transcoder otlp.Transcoder
	rapid.Check(t, func(t *rapid.T) {
		request := drawTraces(t)
		text := drawJSON(t, request)
		if !otlp.IsJSON(text) {
			t.Fatal("not taken for JSON")
		}
		same(t, decodeTraces(t, decoder, must(transcoder.Traces(text))).items, referenceSpans(request))
	})
}

// rebuilder adds what it visits to a request, and checks that each span survives being parked.
type rebuilder struct {
	t       failer
	request otlp.Request
	parked  otlp.Decoder
}

func (r *rebuilder) Span(s *schema.Span) {
	r.request.AddSpan(s)
	back := must(r.parked.Span(otlp.AppendOrigin(nil, s.Origin), otlp.AppendSpan(nil, s)))
	same(r.t, []string{describeSpan(back)}, []string{describeSpan(s)})
}
func (r *rebuilder) Log(record *schema.LogRecord) { r.request.AddLog(record) }
func (r *rebuilder) Reject(schema.Rejection)      {}

func TestRebuiltRequestsKeepEverySpanWithinTheLimit(t *testing.T) {
	decoder, builder := newDecoder(), &rebuilder{}
	rapid.Check(t, func(t *rapid.T) {
		request := drawTraces(t)
		builder.t, builder.request.Limit = t, rapid.SampledFrom([]int{0, 1, 300, 1000, 40_000}).Draw(t, "limit")
		if err := decoder.Traces(must(proto.Marshal(request)), builder); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, data := range builder.request.Take() {
			var parsed trace.TracesData
			if err := proto.Unmarshal(data, &parsed); err != nil {
				t.Fatal(err)
			}
			spans := referenceSpans(&parsed)
			if limit := builder.request.Limit; limit > 0 && len(data) > limit && len(spans) > 1 || cap(data) != len(data) {
				t.Fatalf("%d spans in %d bytes of %d foreseen", len(spans), len(data), cap(data))
			}
			got = append(got, spans...)
		}
		same(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(referenceSpans(request))))
	})
}

func TestLogsAgreeWithTheReference(t *testing.T) {
	decoder := newDecoder()
	var transcoder otlp.Transcoder
	rapid.Check(t, func(t *rapid.T) {
		request := drawLogs(t)
		data, builder := must(proto.Marshal(request)), &rebuilder{}
		var direct, viaJSON visits
		for _, err := range []error{
			decoder.Logs(data, &direct), decoder.Logs(data, builder), decoder.Logs(must(transcoder.Logs(drawJSON(t, request))), &viaJSON),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		var rebuilt logs.LogsData
		if err := proto.Unmarshal(slices.Concat(builder.request.Take()...), &rebuilt); err != nil {
			t.Fatal(err)
		}
		for _, got := range [][]string{direct.items, viaJSON.items, referenceLogs(&rebuilt)} {
			same(t, got, referenceLogs(request))
		}
		if len(direct.items) > 0 && otlp.Sniff(data) != otlp.HoldsLogs {
			t.Fatal("not taken for logs")
		}
	})
}

func FuzzTraces(f *testing.F) {
	for seed := range 20 {
		if data := must(proto.Marshal(rapid.Custom(drawTraces).Example(seed))); len(data) < 4096 {
			f.Add(data)
		}
	}
	f.Add(typicalRequest(2))
	f.Fuzz(func(t *testing.T, data []byte) {
		decoder, v := newDecoder(), &visits{}
		err := decoder.Traces(data, v)
		if err != nil && len(v.items)+len(v.rejections) > 0 {
			t.Fatal("visited before failing")
		}
		_, _ = decoder.Logs(data, &rebuilder{t: t}), decoder.Traces(data, &rebuilder{t: t})
		otlp.Sniff(data)

		// The reference merges a repeated value that we replace, so both read its own output.
		var request trace.TracesData
		reference := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 2 * otlp.MaxDepth}
		if reference.Unmarshal(data, &request) == nil {
			same(t, decodeTraces(t, decoder, must(proto.Marshal(&request))).items, referenceSpans(&request))
		}
	})
}

func FuzzTranscoder(f *testing.F) {
	f.Add([]byte(spansJSON(`{` + validFields + `,"kind":"SPAN_KIND_CLIENT","attributes":[{"key":"a","value":{"arrayValue":` +
		`{"values":[{"intValue":"1"},null,{"doubleValue":1.5},{"bytesValue":"AA=="},{"kvlistValue":{"values":[]}}]}}}]}`)))
	f.Fuzz(func(t *testing.T, text []byte) {
		var transcoder otlp.Transcoder
		_, _ = transcoder.Logs(text)
		data, err := transcoder.Traces(text)
		if err != nil {
			return
		}
		got := decodeTraces(t, newDecoder(), data)
		var request trace.TracesData
		if len(got.rejections) == 0 && proto.Unmarshal(data, &request) == nil && len(got.items) != len(referenceSpans(&request)) {
			t.Fatalf("%d spans, where the reference reads %d", len(got.items), len(referenceSpans(&request)))
		}
	})
}
