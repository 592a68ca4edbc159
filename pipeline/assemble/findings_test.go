package assemble_test

import (
	"math"
	"strings"
	"testing"

	"spanledger/internal/cases"
	"spanledger/schema"
)

const offered = `g.tool.definitions=[{"name":"find","parameters":{"type":"object","required":["id"],` +
	`"properties":{"id":{"type":"string"},"limit":{"type":"integer","maximum":10}}}}]`

func asks(tool, arguments string) string {
	return `g.output.messages=[{"parts":[{"type":"tool_call","id":"call_1","name":"` + tool + `","arguments":` + arguments + `}]}]`
}

func TestInvalidToolArguments(t *testing.T) {
	const chat, invalid = "1<0 0-9 chat | CHAT | " + offered, "findings=invalid_tool_arguments"
	runScenarios(t, []scenario{
		{"valid", chat + " | " + asks("find", `{"id":"a","limit":null}`), "findings="},
		{"not JSON", chat + " | " + asks("find", `"{\"id\": "`), invalid},
		{"not offered", chat + " | " + asks("erase", `{}`), invalid},
		{"past a limit", chat + " | " + asks("find", `{"id":"a","limit":11}`), invalid},
		{"once for the request and its span", chat + " | " + asks("find", `{"id":1}`) + `
			2<0 10-11 t | TOOL=find | g.tool.call.id=call_1 | ARGS={"id":1}`, invalid},
		{"only on the tool's span", chat + `
			2<0 10-11 t | TOOL=find | ARGS={"id":"a","force":true}`, invalid},
		{"a tool's span that was not offered", chat + `
			2<0 10-11 t | TOOL=erase | ARGS={}`, invalid},
		{"a framework adds a field", chat + " | " + asks("find", `{"id":"a"}`) + `
			2<0 10-11 t | TOOL=find | ARGS={"id":"a","context":{}}`, "findings="},
		{"a bare argument", chat + `
			2<0 10-11 find | KIND=TOOL | input.value=A-1`, "findings="},
		{"flattened attributes", `1<0 0-9 chat | KIND=LLM | llm.tools.0.tool.json_schema={"name":"find","input_schema":{"properties":{}}}` +
			` | llm.output_messages.0.message.tool_calls.0.tool_call.function.name=find` +
			` | llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments={"id":1}`, invalid},
	})
}

func TestLogEventsCompleteTheirSpans(t *testing.T) {
	visitor := newCollector(t)
	for _, span := range cases.Sketch(t, expand(`
		1<0 0-99 run | AGENT
		2<1 0-9 chat | CHAT | g.response.id=chatcmpl-1 | `+offered)) {
		visitor.Span(&span)
	}
	visitor.Log(&schema.LogRecord{SpanID: cases.SpanID(2), EventName: "gen_ai.choice", Body: schema.Value{
		Type: schema.TypeMap,
		Text: `{"finish_reason":"length","message":{"tool_calls":[{"id":"c","function":{"name":"find","arguments":"{}"}}]}}`,
	}})
	for at, value := range []float64{0.2, 0.9} {
		visitor.Log(&schema.LogRecord{Time: int64(at), EventName: "gen_ai.evaluation.result", Attrs: []schema.Attr{
			{Key: "gen_ai.evaluation.name", Value: schema.String("tone")},
			{Key: "gen_ai.evaluation.score.value", Value: schema.Double(value)},
			{Key: "gen_ai.response.id", Value: schema.String("chatcmpl-1")},
		}})
	}
	trace := summarize(visitor.set(schema.TraceID{}))
	if f := trace.Findings; len(f) != 2 || f[0].Reason != "find: field id is required and missing" || f[1].Type != schema.FindingTruncatedOutput {
		t.Errorf("findings are %+v", f)
	}
	if s := trace.Scores; len(s) != 1 || s[0].SpanID != cases.SpanID(2) || *s[0].Value != 0.9 {
		t.Errorf("scores are %+v", s)
	}
}

func TestFindings(t *testing.T) {
	runScenarios(t, []scenario{
		{"a loop, however the arguments are written", `
			1<0 0-1 t | TOOL=find | ARGS={"a":1,"b":"é"}
			2<0 2-3 t | TOOL=find | ARGS={"b": "\u00e9", "a": 1}
			3<0 4-5 t | TOOL=other
			4<0 6-7 t | TOOL=find | ARGS={"a":1,"b":"é"}`, "findings=tool_loop"},
		{"paging", `
			1<0 0-1 t | TOOL=find | ARGS={"page":1}
			2<0 2-3 t | TOOL=find | ARGS={"page":2}
			3<0 4-5 t | TOOL=find | ARGS={"page":3}`, "findings="},
		{"withheld arguments", `
			1<0 0-1 t | TOOL=find | ARGS=__REDACTED__
			2<0 2-3 t | TOOL=find | ARGS=__REDACTED__
			3<0 4-5 t | TOOL=find | ARGS=__REDACTED__`, "findings="},
		{"a tool retried", `
			1<0 0-9 run | AGENT
			2<1 1-2 t | TOOL=find | !timeout
			3<1 3-4 t | TOOL=find`, "findings=silent_retry"},
		{"an HTTP attempt inside a call", `
			1<0 0-9 chat | CHAT | USED(9,1)
			2<1 1-2 POST | error.type=429`, "findings=silent_retry"},
		{"a sub-agent fails", `
			1<0 0-9 run | AGENT
			2<1 1-8 invoke_agent research | AGENT | !boom`, "findings=silent_subagent_failure failed=false"},
		{"the run fails too", `
			1<0 0-9 run | AGENT | !boom
			2<1 1-8 invoke_agent research | AGENT | !boom`, "findings="},
		{"a cut answer", `1<0 0-9 chat | CHAT | g.response.finish_reasons=["max_tokens"]`, "findings=truncated_output"},
		{"a growing context", `
			1<0 0-9 chat | CHAT | USED(4000,9)
			2<0 10-19 chat | CHAT | USED(9000,9)
			3<0 20-29 chat | CHAT | USED(30000,9)`, "findings=context_growth"},
	})
}

func TestUncachedPrompt(t *testing.T) {
	prompt := func(text string) string {
		return `g.input.messages=[{"role":"system","content":"Read this: ` + strings.Repeat(text, 4000) + `"}]`
	}
	first := "1<0 0-9 chat | CHAT | USED(10000,9) | " + prompt("one ") + "\n"
	again := "2<0 10-19 chat | CHAT | USED(10100,9) | " + prompt("one ")
	runScenarios(t, []scenario{
		{"cached", first + again + " | g.usage.cache_read.input_tokens=9000", "findings="},
		{"another text", first + "2<0 10-19 chat | CHAT | USED(10100,9) | " + prompt("two "), "findings="},
		{"an hour later", first + strings.Replace(again, "10-19", "3600000-3600009", 1), "findings="},
		{"reads are never reported", first + again + " | @@opentelemetry/instrumentation-openai", "findings="},
		{"no text, and no word on the cache", `
			1<0 0-9 chat | CHAT | USED(10000,9)
			2<0 10-19 chat | CHAT | USED(10100,9)`, "findings="},
		{"no text, and zero reads", `
			1<0 0-9 chat | CHAT | USED(10000,9) | g.usage.cache_read.input_tokens=0
			2<0 10-19 chat | CHAT | USED(10100,9) | g.usage.cache_read.input_tokens=0`, "findings=uncached_prompt"},
	})
	// gpt-4o reads from the cache at $1.25 a million tokens in place of $2.50.
	found := summarize(sketchFacts(t, first+again)).Findings
	if len(found) != 1 || len(found[0].Spans) != 2 || math.Abs(found[0].Savings-0.0125) > 1e-9 {
		t.Fatalf("findings are %+v", found)
	}
	if want := "about 10,000 tokens were sent to gpt-4o again with no cache reads; caching would save about $0.01"; found[0].Reason != want {
		t.Errorf("the reason is %q, want %q", found[0].Reason, want)
	}
}
