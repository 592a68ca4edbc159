package api_test

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"spanledger/internal/testpipe"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// run makes the spans of one trace.
type run struct {
	id    schema.TraceID
	start time.Time
}

func newRun() run {
	return run{schema.TraceID{0xab, 1}, time.Now().Add(-3 * time.Hour).Truncate(time.Second).UTC()}
}

func (r run) path() string { return "/traces/" + r.id.String() }

func spanID(number int) (id schema.SpanID) {
	binary.BigEndian.PutUint64(id[:], uint64(number))
	return id
}

func text(key, value string) schema.Attr { return schema.Attr{Key: key, Value: schema.String(value)} }

func origin(scope string) *schema.Origin {
	return &schema.Origin{Resource: []schema.Attr{text("service.name", "shop")}, ScopeName: scope}
}

// span starts as many milliseconds into the run as its number says, and takes a second.
func (r run) span(number, parent int, operation string, attrs ...schema.Attr) *schema.Span {
	if operation != "" {
		attrs = append(attrs, text("gen_ai.operation.name", operation))
	}
	start := r.start.Add(time.Duration(number) * time.Millisecond)
	return &schema.Span{
		Origin: origin("framework"), TraceID: r.id, SpanID: spanID(number), ParentID: spanID(parent), Name: fmt.Sprint("span ", number),
		Start: start.UnixNano(), End: start.Add(time.Second).UnixNano(), Attrs: attrs,
	}
}

// chat costs $0.0035.
func (r run) chat(number, parent int, attrs ...schema.Attr) *schema.Span {
	return r.span(number, parent, "chat", append(attrs,
		text("gen_ai.provider.name", "openai"), text("gen_ai.request.model", "gpt-4o"),
		schema.Attr{Key: "gen_ai.usage.input_tokens", Value: schema.Int(1000)},
		schema.Attr{Key: "gen_ai.usage.output_tokens", Value: schema.Int(100)})...)
}

func spansByNumber(t *testing.T, trace object, order ...int) map[int]object {
	t.Helper()
	tree, byNumber := trace.list("tree"), map[int]object{}
	if len(tree) != len(order) {
		t.Fatalf("the tree has %d spans, want %d", len(tree), len(order))
	}
	for i, number := range order {
		has(t, tree[i], object{"span_id": spanID(number)})
		byNumber[number] = tree[i]
	}
	return byNumber
}

func TestATreeShowsWhereEachCallIsCounted(t *testing.T) {
	s, r := newServer(t), newRun()
	twin := r.chat(5, 2, text("gen_ai.response.id", "first"))
	twin.Origin = origin("client")
	failing := r.span(4, 1, "execute_tool", text("gen_ai.tool.name", "refund"))
	failing.Status, failing.StatusMessage = schema.StatusError, "declined"
	testpipe.Start(t, s.conn).Spans(
		r.span(1, 0, "invoke_agent", text("gen_ai.agent.name", "support"), schema.Attr{Key: "gen_ai.usage.input_tokens", Value: schema.Int(2000)}),
		r.chat(2, 1, text("gen_ai.response.id", "first")), twin, failing, r.span(3, 1, ""), r.chat(6, 3, text("gen_ai.response.id", "second")))

	trace := s.get(r.path())
	has(t, trace, object{
		"trace_id": r.id, "agent": "support", "session_id": nil, "spans": 6, "llm_calls": 2, "total_tokens": 2200,
		"cost_usd": 0.007, "tool_errors": 1, "error": true, "failed": false, "scores": []object{},
	})
	spans := spansByNumber(t, trace, 1, 2, 5, 3, 6, 4)
	has(t, spans[1], object{"kind": "agent", "depth": 0, "parent_span_id": nil, "scope": "framework", "resource": object{"service.name": "shop"}})
	has(t, spans[1].at("own"), object{"total_tokens": 0})
	has(t, spans[1].at("subtree"), object{"total_tokens": 2200, "cost_usd": 0.007})
	has(t, spans[1].at("uncounted"), object{"reason": "wrapper"})
	has(t, spans[3].at("subtree"), object{"cost_usd": 0.0035})
	has(t, spans[4], object{"kind": "tool", "failed": true, "status": "error", "status_message": "declined", "duration_ms": 1000})
	has(t, spans[6], object{"kind": "llm", "depth": 2, "parent_span_id": spanID(3)})
	call := spans[6].list("calls")[0]
	has(t, call, object{"kind": "llm", "model": "gpt-4o", "step": 2, "cost_usd": 0.0035})
	has(t, call.at("price"), object{"source": "list"})
	has(t, call.at("price").at("usd_per_million_tokens"), object{"input": 2.5, "output": 10})
	counted, repeated := spans[2], spans[5]
	if counted["calls"] == nil {
		counted, repeated = repeated, counted
	}
	has(t, counted.list("calls")[0], object{"twinned": true})
	has(t, repeated.at("uncounted"), object{"reason": "twin", "counted_on": counted["span_id"]})

	has(t, s.get(r.path(), "tree", "outline").list("tree")[0], object{"attributes": nil, "subtree": spans[1]["subtree"]})
	has(t, s.get(r.path(), "tree", "none"), object{"tree": []object{}, "cost_usd": 0.007})
	has(t, s.get(r.path()+"/spans/"+spanID(6).String()), spans[6])
	decode(t, send(s.handler, http.MethodGet, route(r.path()+"/spans/"+spanID(9).String())), http.StatusNotFound)
	decode(t, send(s.handler, http.MethodGet, route(r.path(), "project", "other")), http.StatusNotFound)
}

func TestASpanComesBackAsItWasSent(t *testing.T) {
	for name, age := range map[string]time.Duration{"recent": time.Hour, "very old": 400 * 24 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			s, r := newServer(t), newRun()
			r.start = r.start.Add(-age)
			prose := strings.Repeat("Grüße <b>&</b> \\u00e9 \\n ", 40)
			messages := `[ {"role":"system", "content":"` + prose + `"} ,` + "\n" + `{"role":"user","content":"` + prose + `?"}]`
			span := r.chat(1, 0, text("gen_ai.input.messages", messages),
				schema.Attr{Key: "ratio", Value: schema.Double(0.5)}, schema.Attr{Key: "beta", Value: schema.Bool(true)},
				schema.Attr{Key: "tags", Value: schema.Value{Type: schema.TypeArray, Text: `["a",1]`}})
			span.Events = []schema.Event{{Time: r.start.UnixNano(), Name: "retry", Attrs: []schema.Attr{text("why", prose)}}}
			span.Links = []schema.Link{{TraceID: schema.TraceID{9}, SpanID: spanID(9), Attrs: []schema.Attr{text("role", "batch")}}}
			var logs otlp.Request
			for _, number := range []int{1, 2} {
				logs.AddLog(&schema.LogRecord{
					Origin: span.Origin, TraceID: r.id, SpanID: spanID(number), Time: r.start.UnixNano(),
					EventName: "gen_ai.user.message", Body: schema.String(prose),
				})
			}
			pipe, records := testpipe.Start(t, s.conn), logs.Take()
			for range 2 {
				pipe.Send(intake.Logs, records...)
				pipe.Spans(span)
			}

			trace := s.get(r.path())
			got := spansByNumber(t, trace, 1)[1]
			has(t, got.at("attributes"), object{"gen_ai.input.messages": messages, "ratio": 0.5, "beta": true, "tags": []any{"a", 1}})
			record := func(number int) []object {
				return []object{{"span_id": spanID(number), "time": r.start, "name": "gen_ai.user.message", "attributes": object{}, "body": prose}}
			}
			has(t, got, object{
				"events": []object{{"time": r.start, "name": "retry", "attributes": object{"why": prose}}},
				"links":  []object{{"trace_id": schema.TraceID{9}, "span_id": spanID(9), "attributes": object{"role": "batch"}}},
				"logs":   record(1),
			})
			has(t, trace, object{"unattached_logs": record(2)})
		})
	}
}

func TestATraceIsWholeAcrossDaysCopiesAndLateRoots(t *testing.T) {
	s, r := newServer(t), newRun()
	pipe := testpipe.Start(t, s.conn)
	pipe.Spans(r.span(2, 1, ""))
	decode(t, send(s.handler, http.MethodGet, route(r.path())), http.StatusNotFound)

	later := r.chat(3, 2)
	later.Name, later.End = "later copy", later.End+1
	pipe.Spans(later)
	pipe.Spans(r.chat(3, 2))
	trace := s.get(r.path())
	spans := spansByNumber(t, trace, 2, 3)
	has(t, trace, object{"running": true})
	has(t, spans[2], object{"detached": "orphan", "depth": 0, "parent_span_id": spanID(1)})
	has(t, spans[3], object{"name": "later copy"})

	root := r.span(1, 0, "invoke_agent")
	root.Start -= int64(50 * time.Hour)
	pipe.Spans(root)
	trace = s.get(r.path())
	has(t, trace, object{"running": false, "spans": 3})
	has(t, spansByNumber(t, trace, 1, 2, 3)[2], object{"detached": nil, "depth": 1})
}

func TestADeepChainIsAFlatList(t *testing.T) {
	const depth = 10_000
	s, r := newServer(t), newRun()
	spans := []*schema.Span{r.chat(depth+1, depth)}
	for number := 1; number <= depth; number++ {
		spans = append(spans, r.span(number, number-1, ""))
	}
	testpipe.Start(t, s.conn).Spans(spans...)
	tree := decode(t, send(s.handler, http.MethodGet, route(r.path())), http.StatusOK).list("tree")
	has(t, tree[0].at("subtree"), object{"cost_usd": 0.0035})
	has(t, tree[len(tree)-1], object{"depth": depth, "kind": "llm"})
}
