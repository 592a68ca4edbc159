package pipeline_test

import (
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/chtest"
	"spanledger/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

var (
	noon   = time.Now().Add(-48 * time.Hour).Truncate(24 * time.Hour).Add(12 * time.Hour)
	origin = &schema.Origin{ScopeName: "test", Resource: []schema.Attr{{Key: "service.name", Value: schema.String("shop")}}}
)

// span is a child of span 1 in trace 1, unless it is span 1. Attributes are pairs of key and string or int.
func span(id byte, name string, pairs ...any) *schema.Span {
	start := noon.Add(time.Duration(id) * time.Second)
	s := &schema.Span{
		Origin: origin, TraceID: schema.TraceID{15: 1}, SpanID: schema.SpanID{7: id}, Name: name,
		Start: start.UnixNano(), End: start.Add(time.Second / 2).UnixNano(), Attrs: attrs(pairs...),
	}
	if id != 1 {
		s.ParentID = schema.SpanID{7: 1}
	}
	return s
}

func attrs(pairs ...any) (list []schema.Attr) {
	for i := 0; i < len(pairs); i += 2 {
		attr := schema.Attr{Key: pairs[i].(string)}
		switch value := pairs[i+1].(type) {
		case int:
			attr.Value = schema.Int(int64(value))
		case string:
			attr.Value = schema.String(value)
		case schema.Value:
			attr.Value = value
		}
		list = append(list, attr)
	}
	return list
}

func chat(id byte, model string, pairs ...any) *schema.Span {
	return span(id, "chat", append([]any{
		"gen_ai.operation.name", "chat", "gen_ai.provider.name", "openai", "gen_ai.request.model", model,
		"gen_ai.usage.input_tokens", 1000, "gen_ai.usage.output_tokens", 100,
	}, pairs...)...)
}

// text answers a query of one string.
func text(t *testing.T, conn driver.Conn, query string, args ...any) (answer string) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), query, args...).Scan(&answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

// expect compares the values of some expressions over a table.
func expect(t *testing.T, conn driver.Conn, expressions, table, want string) {
	t.Helper()
	if got := text(t, conn, "SELECT toString(tuple("+expressions+")) FROM "+table); got != want {
		t.Errorf("%s of %s is %s, not %s", expressions, table, got, want)
	}
}

func exec(t *testing.T, conn driver.Conn, statement string) {
	t.Helper()
	if err := conn.Exec(t.Context(), statement); err != nil {
		t.Fatal(err)
	}
}
