package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/pipeline/redact"
	"spanledger/schema"
)

func storedAttrs(t *testing.T, conn driver.Conn, id schema.SpanID) []schema.Attr {
	t.Helper()
	var (
		shape    string
		values   string
		contents map[uint64]string
	)
	err := conn.QueryRow(t.Context(), `SELECT attr_shape, attr_values,
		(SELECT mapFromArrays(groupArray(hash), groupArray(text)) FROM contents) FROM spans WHERE span_id = unhex(?)`,
		id.String()).Scan(&shape, &values, &contents)
	if err != nil {
		t.Fatal(err)
	}
	list, err := schema.ParseAttrs(shape, values, contents)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestResentHistoryIsStoredOnce(t *testing.T) {
	conn := testdb.Open(t)
	pipe := testpipe.Start(t, conn)
	var messages []string
	for step := range byte(10) {
		messages = append(messages, fmt.Sprintf(`{"role":"user","content":"step %d of a long talk with ann@example.com, %s"}`, step, strings.Repeat("and so on ", 9)))
		pipe.Spans(chat(step+2, "gpt-4o", "gen_ai.input.messages", "["+strings.Join(messages, ",")+"]"))
	}
	expect(t, conn, "count()", "contents", "(10)")
}

func TestValuesReadBackAsRedactedByteForByte(t *testing.T) {
	conn := testdb.Open(t)
	redactor, err := redact.New(redact.DefaultConfig(), []byte(testpipe.Key))
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(3, 0))
	parts := []string{`},{"`, `}, {"`, "}", "]", "]}", "}]", `\"`, "\x00", "\xff", "é", " bob@example.com ", strings.Repeat("word ", 12)}
	var sent []*schema.Span
	for id := range byte(40) {
		var value strings.Builder
		for range random.IntN(40) {
			value.WriteString(parts[random.IntN(len(parts))])
		}
		sent = append(sent, chat(id+1, "gpt-4o", "gen_ai.input.messages", value.String(), "custom", value.String(),
			"ratio", schema.Double(random.NormFloat64()), "ok", schema.Bool(true), "none", schema.Value{Type: schema.TypeEmpty},
			"list", schema.Value{Type: schema.TypeArray, Text: `[1,2.5,"x"]`},
			"blob", schema.Value{Type: schema.TypeBytes, Text: strings.Repeat("\x00\x01", int(id)*5)}))
	}
	testpipe.Start(t, conn).Spans(sent...)
	for _, span := range sent {
		if got, want := storedAttrs(t, conn, span.SpanID), redactor.Attrs(span.Attrs); !reflect.DeepEqual(got, want) {
			t.Fatalf("span %s reads back as\n%+v, not\n%+v", span.SpanID, got, want)
		}
	}
}

// everything is every value of every table.
func everything(t *testing.T, conn driver.Conn) string {
	var tables []string
	err := conn.QueryRow(t.Context(), `SELECT groupArray(name) FROM system.tables
		WHERE database = currentDatabase() AND engine LIKE '%MergeTree' AND name != 'price_revisions'`).Scan(&tables)
	if err != nil || len(tables) < 8 {
		t.Fatalf("tables %v, error %v", tables, err)
	}
	var all strings.Builder
	for _, table := range tables {
		all.WriteString(text(t, conn, "SELECT toString(groupArray(tuple(*))) FROM "+table))
	}
	return all.String()
}

// plant puts a text wherever a sender can: in an agent run, in an ordinary trace and in a log record.
func plant(pipe *testpipe.Pipe, secret string) {
	message := `[{"role":"user","content":"please remember this for me, it matters: ` + secret + `"},{"role":"user","content":"thanks"}]`
	leaky := &schema.Origin{ScopeName: "test", Resource: attrs("service.name", secret), ScopeAttrs: attrs("owner", secret)}
	spans := []*schema.Span{
		span(1, "invoke_agent "+secret, "gen_ai.operation.name", "invoke_agent", "gen_ai.agent.name", secret, "user.id", secret, "plan", secret, "by "+secret, "key"),
		chat(2, secret, "gen_ai.input.messages", message, "list", schema.Value{Type: schema.TypeArray, Text: `["` + secret + `"]`}),
		span(3, "execute_tool", "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", secret, "gen_ai.tool.call.result", secret),
		span(4, "GET "+secret, "url.query", secret, "long", strings.Repeat("x ", 200)+secret),
	}
	spans[3].TraceID[0] = 9
	for _, s := range spans {
		s.Origin, s.Status, s.StatusMessage, s.TraceState = leaky, schema.StatusError, "failed for "+secret, "a="+secret
		s.Events = []schema.Event{{Time: s.Start, Name: "saw " + secret, Attrs: attrs("exception.message", secret)}}
		s.Links = []schema.Link{{TraceID: s.TraceID, SpanID: s.SpanID, Attrs: attrs("why", secret)}}
	}
	pipe.Spans(spans...)
	var logs otlp.Request
	for _, name := range []string{"gen_ai.user.message", "gen_ai.evaluation.result"} {
		logs.AddLog(&schema.LogRecord{
			Origin: leaky, TraceID: spans[1].TraceID, SpanID: spans[1].SpanID, Time: spans[1].Start, EventName: name,
			Body: schema.String(secret), Attrs: attrs("gen_ai.evaluation.name", "tone", "gen_ai.evaluation.score.value", 1, "gen_ai.evaluation.explanation", secret),
		})
	}
	pipe.Send(intake.Logs, logs.Take()...)
}

func TestNoPlantedSecretIsInAnyTable(t *testing.T) {
	conn := testdb.Open(t)
	pipe := testpipe.Start(t, conn)
	secrets := map[string]string{
		"carol.jones@example.com":                               "carol.jones",
		"sk-proj-" + strings.Repeat("Zq7xK2mP", 6):              "Zq7xK2mP",
		"Bearer Hh3kT9wQzX81LmNb7VcRt5":                         "Hh3kT9wQ",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJl0": "eyJzdWIi",
		"postgres://app:Tr0ub4dor@db/shop":                      "Tr0ub4dor",
		"+1 415 555 2671":                                       "555 2671",
		"4111 1111 1111 1111":                                   "4111 1111",
		"536-22-8714":                                           "536-22",
		"DE89370400440532013000":                                "370400440532",
	}
	for secret := range secrets {
		plant(pipe, secret)
	}
	stored := everything(t, conn)
	if !strings.Contains(stored, "please remember this") {
		t.Fatal("the text around the secrets is not stored")
	}
	for secret, telltale := range secrets {
		if at := strings.Index(stored, telltale); at >= 0 {
			t.Errorf("%s is stored: %q", secret, stored[max(at-80, 0):at+len(telltale)])
		}
	}
}

func withoutContent(options *pipeline.Options) { options.Rules.Redaction.StoreContent = false }

// scrub does to requests what the receiver does before Kafka.
type scrub struct {
	*pipeline.Scrubber
	out *cutter
}

func (s scrub) Span(span *schema.Span)  { s.Scrubber.Span(span); s.out.Span(span) }
func (s scrub) Reject(schema.Rejection) {}

func (s scrub) Log(record *schema.LogRecord) {
	if s.Scrubber.Log(record) {
		s.out.Log(record)
	}
}

func TestWithoutContentEveryNumberStaysAndNoContentDoes(t *testing.T) {
	c := &cutter{t: t}
	addCases(c)
	c.Span(chat(1, "gpt-4o", "gen_ai.input.messages", "a private matter", "notes", strings.Repeat("a private matter ", 20)))
	numbers := func(conn driver.Conn) string {
		return text(t, conn, `SELECT toString(arraySort(groupArray((hex(trace_id), spans, steps, cost_nanos, input_tokens, tool_errors,
			tool_empty, guardrail_checks, guardrail_triggers, error, failed, user_id, session_id, findings)))) FROM traces FINAL`)
	}
	reference := testdb.Open(t)
	send(testpipe.Start(t, reference), c.pieces)

	options := pipeline.Options{Rules: testpipe.Rules()}
	withoutContent(&options)
	scrubber, err := pipeline.NewScrubber(options.Rules)
	if err != nil {
		t.Fatal(err)
	}
	toKafka := scrub{scrubber, &cutter{t: t}}
	var decoder otlp.Decoder
	for _, piece := range c.pieces {
		if piece.signal == intake.Logs {
			err = decoder.Logs(piece.request, toKafka)
		} else {
			err = decoder.Traces(piece.request, toKafka)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if record := toKafka.out.pieces[len(toKafka.out.pieces)-1].request; strings.Contains(string(record), "private") {
		t.Errorf("content reaches Kafka: %q", record)
	}

	for way, pieces := range map[string][]piece{"directly": c.pieces, "through Kafka": toKafka.out.pieces} {
		conn := testdb.Open(t)
		send(testpipe.Start(t, conn, withoutContent), pieces)
		if got, want := numbers(conn), numbers(reference); got != want {
			t.Errorf("%s: numbers differ at %s", way, firstDifference(got, want))
		}
		expect(t, conn, "count()", "contents", "(0)")
		if strings.Contains(everything(t, conn), "a private matter") {
			t.Errorf("%s: content is stored", way)
		}
	}
}

func TestASenderCannotSupplyFacts(t *testing.T) {
	rules := testpipe.Rules()
	rules.Redaction.StoreContent, rules.Key = false, []byte("another installation")
	scrubber, err := pipeline.NewScrubber(rules)
	if err != nil {
		t.Fatal(err)
	}
	forged := chat(1, "gpt-4o")
	scrubber.Span(forged)
	conn := testdb.Open(t)
	sent := chat(1, "gpt-4o-mini")
	sent.Attrs = append(sent.Attrs, forged.Attrs[len(forged.Attrs)-1])
	testpipe.Start(t, conn).Spans(sent)
	expect(t, conn, "model", "traces FINAL", "('gpt-4o-mini')")
}
