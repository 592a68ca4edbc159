package dialect_test

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"spanledger/internal/cases"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/facts"
	"spanledger/schema"
)

func newInterpreter(t testing.TB, cfg dialect.Config) *dialect.Interpreter {
	in, err := dialect.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func read(t *testing.T, in *dialect.Interpreter, sketch string) (out facts.Span) {
	t.Helper()
	in.Span(&cases.Sketch(t, "1<0 0-9 "+sketch)[0], &out)
	return out
}

func TestUsage(t *testing.T) {
	const claude = "chat | g.operation.name=chat | g.request.model=claude-sonnet-4-5 | g.usage.input_tokens=900 | g.usage.output_tokens=50"
	const cached = claude + " | g.usage.cache_read.input_tokens=400"
	const gemini = "chat | g.request.model=gemini-2.5-flash | g.usage.input_tokens=900 | g.usage.output_tokens=50"
	const langfuse = "g | langfuse.observation.type=generation | langfuse.observation.usage_details="
	in := newInterpreter(t, dialect.Config{CacheOutsideInput: []string{"ours"}})
	for sketch, want := range map[string][4]int64{ // input, output, cache reads, reasoning
		cached:              {900, 50, 400, 0},
		cached + " | @ours": {1300, 50, 400, 0},
		cached + " | @openlit.instrumentation.anthropic":                                 {1300, 50, 400, 0},
		cached + " | @openlit.instrumentation.langchain":                                 {900, 50, 400, 0},
		cached + " | @openlit.instrumentation.openai | g.system=openai":                  {900, 50, 400, 0},
		cached + " | @opentelemetry.instrumentation.bedrock | g.system=AWS":              {1300, 50, 400, 0},
		cached + " | @opentelemetry.instrumentation.anthropic":                           {900, 50, 400, 0},
		cached + " | g.usage.total_tokens=1350":                                          {1300, 50, 400, 0},
		cached + " | @ours | g.usage.total_tokens=1350":                                  {1300, 50, 400, 0},
		cached + " | @ours | g.usage.total_tokens=550":                                   {900, 50, 400, 0},
		claude + " | g.usage.total_tokens=5950":                                          {5900, 50, 0, 0},
		gemini + " | g.usage.total_tokens=1000":                                          {900, 100, 0, 50},
		gemini + " | g.usage.reasoning_tokens=30 | g.usage.total_tokens=980":             {900, 80, 0, 30},
		gemini + " | g.usage.reasoning_tokens=300":                                       {900, 350, 0, 300},
		gemini + " | g.usage.reasoning_tokens=30 | g.usage.total_tokens=1150":            {1100, 50, 0, 30},
		langfuse + `{"input":900,"output":50,"cache_read_input_tokens":400}`:             {1300, 50, 400, 0},
		langfuse + `{"input":900,"input_image":60,"output":50,"total":1010}`:             {960, 50, 0, 0},
		langfuse + `{"input":900,"output":50,"input_cache_read":400,"total":950}`:        {900, 50, 400, 0},
		langfuse + `{"prompt_tokens":900,"prompt_tokens_details":{"cached_tokens":400}}`: {900, 0, 400, 0},

		"e | g.operation.name=embeddings | g.usage.total_tokens=12":                          {12, 0, 0, 0},
		"llm-call | g.usage.input_tokens=0 | g.usage.prompt_tokens=7":                        {7, 0, 0, 0},
		`llm-call | g.usage.input_tokens="12" | g.usage.output_tokens=3.0`:                   {12, 3, 0, 0},
		"llm-call | g.usage.input_tokens=-5 | g.usage.output_tokens=NaN":                     {},
		"llm-call | g.usage.input_tokens=1000000000000000000 | g.usage.output_tokens=plenty": {},
		`m | mlflow.spanType="CHAT_MODEL" | mlflow.chat.tokenUsage={"input_tokens":900,"output_tokens":50} | ` +
			`mlflow.spanOutputs={"usage":{"input_tokens":900,"cache_read_input_tokens":400}}`: {1300, 50, 400, 0},
	} {
		u := read(t, in, sketch).Usage
		if got := [4]int64{u.Input, u.Output, u.CacheRead, u.Reasoning}; got != want {
			t.Errorf("%s\ngives %v, not %v", sketch, got, want)
		}
	}
}

func TestReportedCost(t *testing.T) {
	const absent = -1
	in := newInterpreter(t, dialect.DefaultConfig())
	for attrs, want := range map[string]schema.Money{
		"g.usage.cost=0": 0, `llm.cost.total="0.25"`: 25e7, "llm.cost.prompt=1 | llm.cost.completion=2": 3e9,
		`langfuse.observation.cost_details={"input":1,"total":3,"output":2}`: 3e9,
		"g.usage.cost=-1": absent, "g.usage.cost=1e18": absent, "g.usage.cost=NaN": absent,
	} {
		span := read(t, in, "llm-call | "+attrs)
		if has := span.Flags.Has(facts.HasCost); has != (want != absent) || has && span.Cost != want {
			t.Errorf("%s gives %v, %v", attrs, has, span.Cost)
		}
	}
}

func TestOwnNames(t *testing.T) {
	in := newInterpreter(t, dialect.Config{
		Attributes: map[string]string{"acme.in": "input_tokens", "acme.who": "user.id", "acme.note": "content", "pod": "ignore"},
		Kinds:      map[string]string{"Ask Model": "llm"},
	})
	span := read(t, in, "ask model | acme.in=7 | acme.who=ann | user.id=bob | acme.note=hello | pod=a | plan=pro")
	attrs := []schema.Label{{Key: "plan", Value: "pro"}}
	if span.Kind != schema.KindLLM || span.Usage.Input != 7 || span.UserID != "ann" || !reflect.DeepEqual(span.Attrs, attrs) {
		t.Errorf("span is %+v", span)
	}
	if !in.IsContent("acme.note") || in.IsOrdinary(&schema.Span{Name: "ask model"}) {
		t.Error("the settings do not reach IsContent and IsOrdinary")
	}
	for _, cfg := range []dialect.Config{{Attributes: map[string]string{"a": "wrong"}}, {Kinds: map[string]string{"a": "wrong"}}} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), `"wrong"`) {
			t.Errorf("%+v gives %v", cfg, err)
		}
	}
}

func TestBusinessAttributes(t *testing.T) {
	span := read(t, newInterpreter(t, dialect.DefaultConfig()), `llm-call | seats=3 | ai.telemetry.metadata.plan=pro | `+
		`metadata={"team":"a","thread_id":"t1","langgraph_step":2} | url.path=/ | g.request.seed=1 | app.question=why | `+
		`essay=`+strings.Repeat("x", 129))
	want := []schema.Label{{Key: "plan", Value: "pro"}, {Key: "seats", Value: "3"}, {Key: "team", Value: "a"}}
	if !reflect.DeepEqual(span.Attrs, want) || span.SessionID != "t1" {
		t.Errorf("session %q, attributes %v", span.SessionID, span.Attrs)
	}
}

func TestIsContent(t *testing.T) {
	in := newInterpreter(t, dialect.DefaultConfig())
	for want, keys := range map[bool]string{
		true: `gen_ai.input.messages gen_ai.prompt.3.content gen_ai.completion.0.tool_calls.1.arguments gen_ai.tool.definitions
			gen_ai.retrieval.documents gen_ai.retrieval.query.text gen_ai.memory.records input.value tool.parameters
			llm.output_messages.0.message.content llm.input_messages.1.message.tool_calls.0.tool_call.function.arguments
			retrieval.documents.0.document.content embedding.embeddings.0.embedding.text ai.prompt ai.response.text
			ai.response.reasoning llm.openai.messages llm.None.data llm.anthropic.system mastra.model_step.input agent.thought
			langfuse.trace.input gen_ai.guardrail.input mlflow.spanInputs pydantic_ai.all_messages content message`,
		false: `gen_ai.usage.input_tokens gen_ai.output.type llm.token_count.prompt llm.cost.completion input.mime_type
			gen_ai.prompt.0.role gen_ai.tool.name gen_ai.completion.0.finish_reason db.query.text user.id plan`,
	} {
		for _, key := range strings.Fields(keys) {
			if in.IsContent(key) != want {
				t.Errorf("IsContent(%q) is not %v", key, want)
			}
		}
	}
}

func TestFactsHoldNoContent(t *testing.T) {
	in := newInterpreter(t, dialect.DefaultConfig())
	var set facts.Set
	for _, sketch := range []string{
		`llm-call | g.input.messages=SECRET | g.output.messages=[{"parts":[{"type":"tool_call","name":"a","arguments":{"x":{"SECRET":"SECRET"}}}]}]` +
			` | g.tool.definitions=[{"name":"a","description":"SECRET","parameters":{"properties":{"x":{"enum":["SECRET"]}}}}]`,
		`llm-call | output.value={"id":"SECRET","model":"SECRET","reason":"SECRET"} | prompt=SECRET | !SECRET`,
		`tool-call | g.tool.call.arguments={"a b SECRET":"SECRET"} | g.tool.call.result={"error":"SECRET"}`,
		`judge | ^gen_ai.evaluation.result | g.evaluation.name=a | g.evaluation.score.value=1 | g.evaluation.explanation=SECRET`,
	} {
		set.Spans = append(set.Spans, read(t, in, sketch))
	}
	if stored := string(new(facts.Codec).Append(nil, &set)); strings.Contains(stored, "SECRET") || len(set.Spans[3].Scores) != 1 {
		t.Errorf("facts are %q", stored)
	}
}

func TestLabelsAreClean(t *testing.T) {
	in := newInterpreter(t, dialect.DefaultConfig())
	long := "a\x1f\xff" + strings.Repeat("é", 300)
	first, second := read(t, in, "x | user.id="+long+"1").UserID, read(t, in, "x | user.id="+long+"2").UserID
	if first == second || len(first) > 256 || !utf8.ValidString(first) || strings.ContainsFunc(first, unicode.IsControl) {
		t.Errorf("labels are %q and %q", first, second)
	}
}

const typicalSpans = `
	1<0 0-9 GET /orders | http.request.method=GET | url.path=/orders | http.response.status_code=200
	2<0 0-9 execute_tool find | g.operation.name=execute_tool | g.tool.name=find | g.tool.call.id=call_1 | g.tool.call.arguments={"id":"A-1"} | g.tool.call.result={"state":"shipped"}
	3<0 0-9 chat gpt-4o | g.operation.name=chat | g.provider.name=openai | g.request.model=gpt-4o | g.response.id=chatcmpl-1 | g.usage.input_tokens=900 | g.usage.output_tokens=20 | g.response.finish_reasons=["tool_calls"] | g.input.messages=[{"role":"user","parts":[{"type":"text","content":"Where is my order A-1, please?"}]}] | g.tool.definitions=[{"name":"find","parameters":{"properties":{"id":{"type":"string"}}}}] | g.output.messages=[{"role":"assistant","parts":[{"type":"tool_call","id":"call_1","name":"find","arguments":{"id":"A-1"}}]}] | plan=pro`

func typical(t testing.TB) []schema.Span {
	spans := cases.Sketch(t, typicalSpans)
	for i := range spans {
		spans[i].Origin.Hash = 1
	}
	return spans
}

func TestSpanDoesNotAllocate(t *testing.T) {
	in := newInterpreter(t, dialect.DefaultConfig())
	var out facts.Span
	for _, span := range typical(t) {
		if n := testing.AllocsPerRun(50, func() { in.IsOrdinary(&span); in.Span(&span, &out) }); n != 0 {
			t.Errorf("%s: %v allocations", span.Name, n)
		}
	}
}

// TestMangledValues gives every kind of attribute values that are cut short or meant for another.
func TestMangledValues(t *testing.T) {
	spans := cases.Sketch(t, typicalSpans+`
		4<0 0-9 guardrail-check | metadata={"action":"NONE","a":[1]} | output.value={"passed":true} | rail.name=a | guardrail_status=not_run | g.bedrock.guardrail.input_filter={"a":[]}
		5<0 0-9 raw_gen_ai_request | llm.openai.usage={'prompt_tokens': 1, 'a': None} | hidden_params={} | traceloop.span.kind=tool | traceloop.entity.input={"args":["{}"]} | error.type=tripwire {'guardrail': 'a'}
		6<0 0-9 x | mastra.span.type=agent_run | mastra.agent_run.output={"tripwire":{}} | langfuse.observation.usage_details={"input":1} | llm.tools.0.tool.json_schema={"name":"a","parameters":{"$ref":"#/"}}`)
	var attrs []schema.Attr
	for _, span := range spans {
		attrs = append(attrs, span.Attrs...)
	}
	in, random := newInterpreter(t, dialect.DefaultConfig()), rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		span := spans[random.IntN(len(spans))]
		span.Attrs = nil
		for range random.IntN(12) {
			attr := attrs[random.IntN(len(attrs))]
			switch random.IntN(4) {
			case 0:
				attr.Value = attrs[random.IntN(len(attrs))].Value
			case 1:
				attr.Value.Text = attr.Value.Text[:random.IntN(len(attr.Value.Text)+1)]
			}
			span.Attrs = append(span.Attrs, attr)
		}
		var out facts.Span
		in.Span(&span, &out)
		u := out.Usage
		if u.CacheRead+u.CacheWrite > u.Input || u.Reasoning > u.Output || u.Output < 0 || in.IsOrdinary(&span) && out.Kind != schema.KindOther {
			t.Fatalf("%+v gives %+v", span, out)
		}
	}
}

func BenchmarkSpan(b *testing.B) {
	in := newInterpreter(b, dialect.DefaultConfig())
	var out facts.Span
	for _, span := range typical(b) {
		b.Run(strings.Fields(span.Name)[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !in.IsOrdinary(&span) {
					in.Span(&span, &out)
				}
			}
		})
	}
}
