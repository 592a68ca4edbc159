package otlp_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

const validFields = `"traceId":"0102030405060708090a0b0c0d0e0f10","spanId":"0102030405060708","startTimeUnixNano":1799999999000000000`

func spansJSON(spans ...string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func withValue(value string) string {
	return `{` + validFields + `,"attributes":[{"key":"k","value":` + value + `}]}`
}

func nestedJSON(depth int) string {
	return strings.Repeat(`{"arrayValue":{"values":[`, depth) + strings.Repeat(`]}}`, depth)
}

func TestValuesAsSendersSpellThem(t *testing.T) {
	for value, want := range map[string]string{
		`{"intValue":"-12"}`:              "i-12",
		`{"intValue":9007199254740993}`:   "i9007199254740993",
		`{"intValue":12.0}`:               "i12",
		`{"intValue":1e21}`:               "d1e+21",
		`{"doubleValue":"NaN"}`:           "dNaN",
		`{"doubleValue":3}`:               "d3",
		`{"doubleValue":null}`:            "n",
		`null`:                            "n",
		`{"futureValue":{"a":[1]}}`:       "n",
		`{"bool_value":false}`:            "bfalse",
		`{"stringValue":"a\u0000\ud83d"}`: "sa\x00\ufffd",
		"{\"stringValue\":\"\xff\"}":      "s\xff",
		`{"bytesValue":"-_8"}`:            "y\xfb\xff",
		`{"arrayValue":{"values":[{"doubleValue":2},null,{"intValue":2},{"bytesValue":"/w=="}]}}`: `a[2.0,null,2,"/w=="]`,
		nestedJSON(otlp.MaxDepth): "a" + strings.Repeat("[", otlp.MaxDepth) + strings.Repeat("]", otlp.MaxDepth),
	} {
		var got string
		err := newDecoder().Traces(must(new(otlp.Transcoder).Traces([]byte(spansJSON(withValue(value))))), spanFunc(func(s *schema.Span) {
			got = string(s.Attrs[0].Value.AppendText([]byte{byte(s.Attrs[0].Value.Type)}))
		}))
		if err != nil || got != want {
			t.Errorf("%s: got %q (%v), want %q", value, got, err, want)
		}
	}
}

func TestEnumsAsSendersSpellThem(t *testing.T) {
	for _, code := range []string{`2`, `2.0`, `"2"`, `"STATUS_CODE_ERROR"`, `"Error"`} {
		var got schema.StatusCode
		data := must(new(otlp.Transcoder).Traces([]byte(spansJSON(`{` + validFields + `,"status":{"code":` + code + `}}`))))
		if err := newDecoder().Traces(data, spanFunc(func(s *schema.Span) { got = s.Status })); err != nil || got != schema.StatusError {
			t.Errorf("%s: status %d, %v", code, got, err)
		}
	}
}

func TestABadJSONSpanIsOneRejection(t *testing.T) {
	good := `{` + validFields + `}`
	with := func(fields string) string { return `{` + validFields + `,` + fields + `}` }
	for span, reason := range map[string]string{
		with(`"traceId":"secret"`):                            otlp.ReasonInvalidID,
		with(`"traceId":"0102030405060708090a0b0c0d0e0f10a"`): otlp.ReasonInvalidID,
		with(`"traceId":"0102030405060708090a0b0c0d0e0fzz"`):  otlp.ReasonInvalidID,
		with(`"traceId":"0102030405060708090a0b"`):            otlp.ReasonInvalidID,
		with(`"parentSpanId":"?"`):                            otlp.ReasonInvalidID,
		with(`"spanId":7`):                                    otlp.ReasonMalformed,
		with(`"name":{"secret":1}`):                           otlp.ReasonMalformed,
		with(`"attributes":{"secret":1}`):                     otlp.ReasonMalformed,
		with(`"endTimeUnixNano":"secret"`):                    otlp.ReasonMalformed,
		with(`"endTimeUnixNano":-1`):                          otlp.ReasonMalformed,
		withValue(`{"intValue":"secret"}`):                    otlp.ReasonMalformed,
		withValue(`"secret"`):                                 otlp.ReasonMalformed,
		`"secret"`:                                            otlp.ReasonMalformed,
		withValue(nestedJSON(otlp.MaxDepth + 1)):              otlp.ReasonTooDeep,
		withValue(nestedJSON(2000)):                           otlp.ReasonTooDeep,
	} {
		v := decodeTraces(t, newDecoder(), must(new(otlp.Transcoder).Traces([]byte(spansJSON(good, span, good)))))
		if len(v.items) != 2 || len(v.rejections) != 1 || v.rejections[0].Reason != reason || strings.Contains(v.rejections[0].Detail, "secret") {
			t.Errorf("%.200s: %d spans, rejections %+v", span, len(v.items), v.rejections)
		}
	}
}

func TestABadResourceCostsOnlyItsSpans(t *testing.T) {
	scoped := `"scopeSpans":[{"spans":[{` + validFields + `}]}]`
	text := `{"resourceSpans":[{` + scoped + `,"resource":{"attributes":7}},{` + scoped + `}]}`
	v := decodeTraces(t, newDecoder(), must(new(otlp.Transcoder).Traces([]byte(text))))
	if len(v.items) != 1 || len(v.rejections) != 1 || !strings.Contains(v.rejections[0].Detail, "resource") {
		t.Errorf("%d spans, rejections %+v", len(v.items), v.rejections)
	}
}

func TestBrokenJSONFailsWithoutQuotingIt(t *testing.T) {
	good := spansJSON(`{` + validFields + `}`)
	for _, text := range []string{
		"", "secret", `["secret"]`, `{"resourceSpans":"secret"}`, `{"resourceSpans":[1]}`, `{"secret":1,}`, `{,"secret":1}`,
		good[:len(good)-1], good + good, good + "t", good + "-", `{"secret":` + strings.Repeat("[", 1<<20),
	} {
		if _, err := new(otlp.Transcoder).Traces([]byte(text)); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.60s: %v", text, err)
		}
	}
	if _, err := new(otlp.Transcoder).Traces([]byte(`{"a":NaN}`)); err == nil || !strings.HasSuffix(err.Error(), "at byte 6 of 9") {
		t.Errorf("got %v", err)
	}
}

func TestProtobufThatStartsLikeJSON(t *testing.T) {
	for _, size := range []int{'{', '[', ' ', '\n'} {
		data := sized(1, sized(3, bytes.Repeat([]byte("{"), size-2)))
		if int(data[1]) != size || otlp.IsJSON(data) {
			t.Errorf("a request of %d bytes is taken for JSON", size)
		}
	}
	// This text is also one whole field of 123 bytes.
	if text := "\n{" + strings.Repeat(" ", 122) + "}"; !otlp.IsJSON([]byte(text)) {
		t.Error("JSON after a newline is taken for protobuf")
	}
}

func TestEveryCaseDecodesWithoutRejections(t *testing.T) {
	files := must(filepath.Glob("../../testdata/cases/*/*/*.jsonl"))
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	var transcoder otlp.Transcoder
	for _, file := range files {
		var v visits
		for line := range bytes.Lines(must(os.ReadFile(file))) {
			var err error
			if otlp.Sniff(line) == otlp.HoldsLogs {
				err = newDecoder().Logs(must(transcoder.Logs(line)), &v)
			} else {
				err = newDecoder().Traces(must(transcoder.Traces(line)), &v)
			}
			if err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
		if len(v.items) == 0 || len(v.rejections) > 0 {
			t.Errorf("%s: %d items, rejections %+v", file, len(v.items), v.rejections)
		}
	}
}
