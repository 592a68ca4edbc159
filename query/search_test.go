package query

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spanledger/internal/testpipe"
	"spanledger/pipeline/redact"
	"spanledger/schema"
)

// sentSpan is a span of the numbered trace that takes a second. Attrs are pairs of a key and a text.
func sentSpan(trace, number, parent int, start time.Time, operation string, attrs ...string) *schema.Span {
	span := &schema.Span{
		Origin: &schema.Origin{ScopeName: "test"}, TraceID: numberedTrace(trace), Name: operation,
		SpanID: spanIDOf(storedSpanID(number)), ParentID: spanIDOf(storedSpanID(parent)),
		Start: start.UnixNano(), End: start.Add(time.Second).UnixNano(),
	}
	for pair := range slices.Chunk(slices.Concat(attrs, []string{"gen_ai.operation.name", operation}), 2) {
		span.Attrs = append(span.Attrs, schema.Attr{Key: pair[0], Value: schema.String(pair[1])})
	}
	return span
}

func numberedTrace(number int) (id schema.TraceID) {
	binary.BigEndian.PutUint32(id[:], uint32(number))
	return id
}

func traceNumbers(page *TracePage) (numbers []int) {
	for _, trace := range page.Traces {
		numbers = append(numbers, int(binary.BigEndian.Uint32(trace.TraceID[:])))
	}
	return numbers
}

func lastMidnight() time.Time { return time.Now().Add(-6 * time.Hour).Truncate(24 * time.Hour) }

func redacting() Options {
	redactor := must(redact.New(redact.DefaultConfig(), []byte(testpipe.Key)))
	return Options{Redact: func(text string) string { clean, _ := redactor.Text(text); return clean }}
}

func TestTextIsFoundHoweverItWasWritten(t *testing.T) {
	reader, pipe := piped(t, redacting())
	const long = "the quick brown fox jumps over the lazy dog, twice over"
	searches := []struct {
		stored string
		finds  []string
	}{
		{"Refund DENIED", []string{"refund denied", " REFUND  den "}},
		{`{"a":"caf\u00E9 cr\u00e8me"}`, []string{"CAFÉ CRÈME", "cafe\u0301"}},
		{`{"a":"{\"b\":\"\\u041f\\u0440\\u0438\\u0432\\u0435\\u0442\"}"}`, []string{"привет", "ПРИВЕТ"}},
		{"ΟΔΟΣ Straße İstanbul", []string{"οδος", "STRASSE", "istanbul"}},
		{`{"a":"say \"yes\"\nor C:\\temp a\/b \u003cb\u003e"}`, []string{`"yes" or`, "\"yes\"\nor", `C:\temp`, "a/b <B>"}},
		{`{"a":"\u9000\u6b3e \ud83d\ude00"}`, []string{"退款", "😀"}},
		{"write to jane.doe@example.com today", []string{"jane.doe@example.com", "to Jane.Doe@Example.com"}},
		{"100% (x+y)* [z] {p0:String} o'brien \x00", []string{"100% (X+Y)* [z]", "{p0:String} O'Brien"}},
		{long, []string{strings.ToUpper(long)}},
		{"mail john@example.com, " + long[:40] + strings.Repeat("я ", 450), []string{strings.Repeat("Я ", 450)}},
	}
	var spans []*schema.Span
	for i, search := range searches {
		spans = append(spans, sentSpan(i+1, 1, 0, lastMidnight(), "execute_tool", "gen_ai.tool.call.result", search.stored))
	}
	pipe.Spans(spans...)
	check := func(text string, want ...int) {
		if got := traceNumbers(must(reader.Traces(t.Context(), TracesRequest{Scope: allTime(), Text: text}))); !slices.Equal(got, want) {
			t.Errorf("%.40q finds %v, want %v", text, got, want)
		}
	}
	for i, search := range searches {
		for _, text := range search.finds {
			check(text, i+1)
		}
	}
	for _, text := range []string{"refund.denied", ".*", "nobody@example.com", long + " again"} {
		check(text)
	}
	for _, text := range []string{"\xff", strings.Repeat("a", maxSearchText+1)} {
		_, err := reader.Traces(t.Context(), TracesRequest{Scope: allTime(), Text: text})
		if bad, ok := errors.AsType[*ParamError](err); !ok || bad.Param != "q" {
			t.Errorf("%.10q gives %v", text, err)
		}
	}
}

func TestASearchFollowsATraceToEveryDayOfItsDetail(t *testing.T) {
	reader, pipe := piped(t, Options{})
	old := schema.EarliestPartitionDay(time.Now().AddDate(0, -6, 0)).AddDate(0, 0, 14)
	for i, midnight := range []time.Time{lastMidnight(), old, schema.EarliestPartitionDay(old).AddDate(0, -1, 0)} {
		needle := func(trace, number, parent int, offset time.Duration) *schema.Span {
			return sentSpan(trace, number, parent, midnight.Add(offset), "execute_tool", "gen_ai.tool.call.result", "needle")
		}
		pipe.Spans(sentSpan(i+1, 1, 0, midnight.Add(-time.Minute), "invoke_agent"), needle(i+1, 2, 1, time.Minute), needle(i+10, 1, 0, time.Minute))
		before := Scope{pipe.Project, midnight.Add(-time.Hour), midnight}
		for _, req := range []TracesRequest{{Scope: before, Text: "needle"}, {Scope: before, Filter: `span_name == "execute_tool"`}} {
			if got := traceNumbers(must(reader.Traces(t.Context(), req))); !slices.Equal(got, []int{i + 1}) {
				t.Errorf("%+v finds %v", req, got)
			}
		}
	}
	elsewhere := allTime()
	elsewhere.Project = "other"
	if got := must(reader.Traces(t.Context(), TracesRequest{Scope: elsewhere, Text: "needle"})); len(got.Traces) > 0 {
		t.Error("another project finds it")
	}
}

func TestFiltersTestAnySpan(t *testing.T) {
	reader, pipe := piped(t, Options{})
	at, statement := lastMidnight(), "SELECT "+strings.Repeat("a, ", 100)+"b FROM orders"
	request := sentSpan(1, 2, 1, at, "", "xhttp.route", "/decoy", "http.route", "/refunds", "db.statement", statement)
	request.Name, request.Origin.Resource = "POST /refunds", []schema.Attr{{Key: "k8s.pod.name", Value: schema.String("pod-7")}}
	request.Attrs = append(request.Attrs, schema.Attr{Key: "http.status", Value: schema.Int(503)}, schema.Attr{Key: "cached", Value: schema.Bool(true)})
	pipe.Spans(
		sentSpan(1, 1, 0, at, "invoke_agent", "gen_ai.agent.name", "support"), request,
		sentSpan(2, 1, 0, at, "execute_tool", "http.route", "/orders", "gen_ai.tool.call.arguments", `{"items":[{"id":"A-1"}]}`, "gen_ai.tool.call.result", "42"),
		sentSpan(3, 1, 0, at, "chat", "httpXroute", "/refunds", "gen_ai.input.messages",
			`[{"role":"user","content":"the first of two messages, and long enough"},{"role":"user","content":"A-1"}]`))
	for filter, want := range map[string][]int{
		`span["http.route"] == "/refunds"`:                                     {1},
		`span.http.route in ["/refunds", "/orders"]`:                           {2, 1},
		`span["http.route"] != "/refunds"`:                                     {3, 2},
		`span["http.route"] == nil`:                                            {3},
		`span["http.route"] == "/decoy" or span["route"] != nil`:               nil,
		`span["http.status"] >= 500 and span["cached"] == true`:                {1},
		`span["http.status"] < 500`:                                            nil,
		`span_name startsWith "POST" and agent == "support"`:                   {1},
		`span_name == "chat" or agent == "support"`:                            {3, 1},
		`span_name == "chat" and agent == "support"`:                           nil,
		`resource["k8s.pod.name"] == "pod-7"`:                                  {1},
		`span["db.statement"] endsWith "FROM orders"`:                          {1},
		`span["gen_ai.tool.call.arguments"] contains "A-1"`:                    {2},
		`span["gen_ai.tool.call.arguments"] == '{"items":[{"id":"A-1"}]}'`:     {2},
		`span["gen_ai.tool.call.result"] contains "A-1"`:                       nil,
		`span["gen_ai.tool.call.result"] > 41`:                                 {2},
		`span["gen_ai.input.messages"] contains "A-1"`:                         {3},
		`span["a(\\ '{p0:String}"] == "x" or span["db.statement"] contains ""`: {1},
	} {
		page, err := reader.Traces(t.Context(), TracesRequest{Scope: allTime(), Filter: filter})
		if err != nil {
			t.Errorf("%s: %.500v", filter, err)
		} else if got := traceNumbers(page); !slices.Equal(got, want) {
			t.Errorf("%s finds %v, want %v", filter, got, want)
		}
	}
	if err := ValidateFilter(`span_name == "chat"`); err == nil || !strings.Contains(err.Error(), "only a search") {
		t.Errorf("outside a search, a span's field gives %v", err)
	}
}

func TestASearchPagesAcrossDaysInEveryOrder(t *testing.T) {
	reader, pipe := piped(t, Options{})
	var spans []*schema.Span
	for i := 1; i <= 14; i++ {
		span := sentSpan(i, 1, 0, lastMidnight().Add(-time.Duration(i/2*9)*time.Hour), "chat", "gen_ai.prompt", []string{"hay", "needle", "needle"}[i%3],
			"gen_ai.request.model", "gpt-4o", "plan", strconv.FormatBool(i%3 > 0))
		span.Attrs = append(span.Attrs, schema.Attr{Key: "gen_ai.usage.input_tokens", Value: schema.Int(int64(i * 7 % 5))})
		span.End += int64(i*3%4) * 1e9
		spans = append(spans, span)
	}
	pipe.Spans(spans...)
	for _, order := range []string{"-start", "start", "-cost_usd", "steps", "-duration_ms"} {
		want := traceNumbers(must(reader.Traces(t.Context(), TracesRequest{Scope: allTime(), Filter: `attr["plan"] == true`, Order: order})))
		var got []int
		req := TracesRequest{Scope: allTime(), Text: "needle", Order: order, Limit: 4}
		for more := true; more; more = req.Cursor != "" {
			page := must(reader.Traces(t.Context(), req))
			got, req.Cursor = append(got, traceNumbers(page)...), string(page.NextCursor)
		}
		if !slices.Equal(got, want) || len(got) != 10 {
			t.Errorf("by %s the pages hold %v, want %v", order, got, want)
		}
	}
}

// BenchmarkSearchOfOneDay scans 330,000 messages, which are 100 MB, for what is not there.
func BenchmarkSearchOfOneDay(b *testing.B) {
	reader, pipe := piped(b, Options{})
	for batch := range 33 {
		var spans []*schema.Span
		for i := batch * 10_000; i < (batch+1)*10_000; i++ {
			text := strings.Repeat(fmt.Sprintf("Order %d went out, и всё. ", i*7919), 9)
			spans = append(spans, sentSpan(i/10+1, i%10+1, min(i%10, 1), lastMidnight(), "chat", "gen_ai.prompt", text, "http.route", "/orders"))
		}
		pipe.Spans(spans...)
	}
	for name, req := range map[string]TracesRequest{
		"latin": {Text: "refund denied"}, "cyrillic": {Text: "возврат"},
		"attribute": {Filter: `span["http.route"] == "/refunds"`}, "held attribute": {Filter: `span["gen_ai.prompt"] contains "refund"`},
	} {
		req.Scope = allTime()
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(reader.Traces(b.Context(), req))
			}
		})
	}
}
