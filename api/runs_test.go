package api_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"spanledger/internal/testpipe"
	"spanledger/schema"
)

func TestSearchSessionsDiffAndExportAnswerAsDescribed(t *testing.T) {
	const session = "team/a+b c%2F é"
	s, a, b := newServer(t), newRun(), newRun()
	b.id[1]++
	pipe := testpipe.Start(t, s.conn)
	for i, r := range []run{a, b} {
		pipe.Spans(r.span(1, 0, "invoke_agent", text("gen_ai.conversation.id", session)), r.chat(2, 1),
			r.span(3, 1, "execute_tool", text("gen_ai.tool.name", "find"), text("gen_ai.tool.call.arguments", fmt.Sprintf(`{"order":"É-%d"}`, i))))
	}
	pipe.Spans(b.chat(4, 1))

	if found := s.get("/traces", "q", "é-1", "filter", `span_name == "span 3"`).list("traces"); len(found) != 1 || found[0]["trace_id"] != b.id.String() {
		t.Errorf("the search finds %v", found)
	}
	totals := object{"session_id": session, "traces": 2, "cost_usd": 0.0105, "total_tokens": 3300}
	has(t, s.get("/sessions").list("sessions")[0], totals)
	has(t, s.get("/sessions/"+url.PathEscape(session)).at("totals"), totals)

	changes := s.get(a.path() + "/diff/" + b.id.String())
	has(t, changes, object{"divergence": 1, "counts": object{"same": 1, "changed": 1, "added": 1, "missing": 0}})
	has(t, changes.at("delta"), object{"steps": 1, "total_tokens": 1100, "cost_usd": 0.0035})
	has(t, changes.list("steps")[1], object{"changed": []string{"arguments"}})
	has(t, s.get(a.path()+"/diff/"+a.id.String()), object{"divergence": nil})

	export := send(s.handler, http.MethodGet, route(a.path()+"/export"))
	if decode(t, export, http.StatusOK)["resourceSpans"] == nil || export.Header().Get("Content-Type") != "application/jsonl" {
		t.Errorf("the export is %v %.200s", export.Header(), export.Body)
	}
	for _, path := range []string{"/sessions/" + url.PathEscape(session), a.path() + "/export", a.path() + "/diff/" + b.id.String()} {
		decode(t, send(s.handler, http.MethodGet, route(path, "project", "other")), http.StatusNotFound)
	}
}

func TestAConversationGrowsNoFasterThanItsRun(t *testing.T) {
	const steps = 40
	s, r := newServer(t), newRun()
	spans := []*schema.Span{r.span(1, 0, "invoke_agent")}
	history := `{"role":"system","content":"` + strings.Repeat("rule ", 10_000) + `"}`
	// Between two steps a sub-agent makes more calls than a step looks back over in the whole trace.
	for step := range steps {
		number := 2 + step*20
		history += fmt.Sprintf(`,{"role":"user","content":"step %d"}`, step)
		spans = append(spans, r.chat(number, 1, text("gen_ai.input.messages", "["+history+"]")), r.span(number+1, 1, "invoke_agent"))
		for call := range 10 {
			spans = append(spans, r.chat(number+2+call, number+1))
		}
	}
	testpipe.Start(t, s.conn).Spans(spans...)

	answer := send(s.handler, http.MethodGet, route(r.path(), "tree", "conversation"))
	if count := strings.Count(answer.Body.String(), `"role"`); count != steps+1 {
		t.Errorf("the conversation has %d messages, want %d", count, steps+1)
	}
	last := s.get(r.path() + "/spans/" + spanID(2+(steps-1)*20).String()).at("content")
	has(t, last, object{"previous_span_id": spanID(2 + (steps-2)*20)})
	has(t, last.list("input")[steps-1], object{"repeated": true})
	has(t, last.list("input")[steps], object{"repeated": nil, "parts": []object{{"type": "text", "text": "step 39"}}})
}
