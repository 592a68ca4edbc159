package transcript

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spanledger/internal/cases"
	"spanledger/internal/chtest"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline/intake"
	"spanledger/query"
	"spanledger/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func told(t *testing.T, reader *query.Reader, project string, id schema.TraceID) string {
	t.Helper()
	trace, err := reader.Trace(t.Context(), project, id, query.TreeFull)
	if err != nil {
		t.Fatal(err)
	}
	run := Of(trace)
	var lines []string
	for _, e := range run.Entries {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(e.Kind, " ", e.Name, " ", e.Input, " ", e.Text, " ", e.Details)), " "))
	}
	if run.Gaps {
		lines = append(lines, "gaps")
	}
	return strings.Join(lines, "; ")
}

func TestSketches(t *testing.T) {
	conn := testdb.Open(t)
	pipe, reader := testpipe.Start(t, conn), query.New(conn, query.Options{})
	expand := strings.NewReplacer(
		"ROOT", "1<0 0-99 run | g.operation.name=invoke_agent", "CHAT", "chat | g.operation.name=chat",
		"IN=", "g.input.messages=", "OUT=", "g.output.messages=", "USER(", `{"role":"user","content":"`, "AGENT(", `{"role":"assistant","content":"`, ")", `"}`,
		"CALL", `{"role":"assistant","parts":[{"type":"tool_call","id":"c","name":"find","arguments":"A"}]}`,
		"RESULT", `{"role":"tool","parts":[{"type":"tool_call_response","id":"c","response":"lost"}]}`,
	)
	for i, c := range [][2]string{
		{`ROOT | IN=[USER(where?)]
		  2<1 10-20 CHAT | IN=[USER(hello),AGENT(hi),USER(where?)] | OUT=[CALL]
		  3<1 30-40 CHAT | IN=[USER(hello),AGENT(hi),USER(where?),CALL,RESULT] | OUT=[AGENT(It is lost.)]`,
			"user_message hello; earlier_answer hi; user_message where?; tool_call find A lost; final_answer It is lost."},
		{`ROOT
		  2<1 10-20 CHAT | OUT=[AGENT(Plan: look, then tell.)]
		  3<1 21-22 tool | g.operation.name=execute_tool | g.tool.name=find
		  4<1 30-40 CHAT | !overloaded`,
			"plan Plan: look, then tell.; tool_call find; gaps"},
		{`ROOT
		  2<1 10-20 CHAT | OUT=[AGENT(Steps:\n1. Open it.\n2. Close it.)]
		  3<1 30-50 check | openinference.span.kind=GUARDRAIL
		  4<3 31-40 CHAT | OUT=[AGENT(safe)]`,
			"final_answer Steps: 1. Open it. 2. Close it."},
		{`ROOT
		  2<1 1-2 agent.plan | agent.step_type=planning | agent.thought=Ask memory.
		  3<1 3-4 m | g.operation.name=search_memory | g.memory.query.text=home | g.memory.records=[{"id":"7","content":"Oslo"}] | memory.owner=bob
		  4<1 5-6 m | g.operation.name=update_memory
		  5<1 7-8 t | g.operation.name=execute_tool | g.tool.name=load_memory | g.tool.call.result=Rome
		  6<1 9-10 t | g.operation.name=execute_tool | g.tool.name=change_plan | g.tool.call.result=pro`,
			"plan Ask memory.; memory_read m home [7] Oslo memory.owner=bob; memory_write m; memory_read load_memory Rome; tool_call change_plan pro"},
	} {
		id := schema.TraceID{byte(i + 1)}
		var spans []*schema.Span
		for _, span := range cases.Sketch(t, expand.Replace(c[0])) {
			span.TraceID = id
			spans = append(spans, &span)
		}
		pipe.Spans(spans...)
		if got := told(t, reader, pipe.Project, id); got != c[1] {
			t.Errorf("got  %s\nwant %s", got, c[1])
		}
	}
}

func TestFrameworksTellOneStoryAlike(t *testing.T) {
	conn := testdb.Open(t)
	pipe, reader := testpipe.Start(t, conn), query.New(conn, query.Options{})
	names := []string{"google-adk", "double-openinference-langgraph-openai", "otel-openai-chat", "strands-anthropic", "vercel-ai7-openai", "litellm-request-spans"}
	checked := 0
	for _, c := range cases.All(t) {
		if pipe.Project = strings.TrimPrefix(c.Name, "captured/"); !slices.Contains(names, pipe.Project) {
			continue
		}
		pipe.JSON(intake.Traces, c.Spans...)
		pipe.JSON(intake.Logs, c.Logs...)
		for hex := range c.Traces {
			id, _ := schema.ParseTraceID(hex)
			got := told(t, reader, pipe.Project, id)
			if strings.Count(got, "user_message Check orders") != 1 || strings.Count(got, "tool_call lookup_order") != 2 || strings.Count(got, "tool_call issue_refund") != 1 ||
				!strings.HasSuffix(got, "final_answer The refund failed, so I opened a ticket.") {
				t.Errorf("%s: %s", c.Name, got)
			}
			checked++
		}
	}
	if checked < len(names) {
		t.Errorf("only %d traces were checked", checked)
	}
}
