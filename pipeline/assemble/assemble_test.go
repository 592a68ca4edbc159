package assemble_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"spanledger/internal/cases"
	"spanledger/pipeline/assemble"
	"spanledger/pipeline/facts"
	"spanledger/schema"
)

func TestContextIsInherited(t *testing.T) {
	set := sketchFacts(t, `
		1<0 0-99 POST /chat | user.id=ann | plan=pro | http.route=/chat
		2<1 1-98 invoke_agent triage | AGENT
		3<2 2-9 chat | CHAT | eval.run_id=nightly
		4<2 10-90 invoke_agent refunds | AGENT | plan=team | session.id=s1
		5<4 11-20 chat | CHAT | region=eu`)
	set.Spans[0].Origin = &facts.Origin{Context: schema.Context{Service: "web", UserID: "nobody"}}
	for i := range set.Spans[1:] {
		set.Spans[i+1].Origin = &facts.Origin{Context: schema.Context{Service: "agents", Workflow: "support"}}
	}
	context := func(agent, plan string) schema.Context {
		return schema.Context{
			Service: "agents", Agent: agent, Workflow: "support", UserID: "ann", SessionID: "s1",
			Attrs: []schema.Label{{Key: "plan", Value: plan}, {Key: "region", Value: "eu"}},
		}
	}
	trace := summarize(set)
	got := []schema.Context{trace.Context, trace.Calls[0].Context, trace.Calls[1].Context}
	want := []schema.Context{context("triage", "pro"), context("triage", "pro"), context("refunds", "team")}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if trace.EvalRunID != "nightly" || trace.Name != "invoke_agent triage" || trace.Running || trace.Calls[1].Step != 2 {
		t.Errorf("trace is %+v", trace)
	}
}

func TestLaterCopyWins(t *testing.T) {
	set := sketchFacts(t, `
		1<0 0-20 chat | CHAT | USED(100,10)
		1<0 0-10 chat | CHAT | USED(900,90)
		1<0 0-20 chat | CHAT | USED(100,10)`)
	var trace schema.Trace
	distinct, agentRun := new(assemble.Assembler).Trace(schema.TraceID{}, set, listPrices(), &trace)
	if distinct != 2 || !agentRun || trace.Spans != 1 || trace.Totals().Usage.Input != 100 {
		t.Errorf("%d facts gave %+v", distinct, trace)
	}
}

func TestOrdinaryTraceIsNoRun(t *testing.T) {
	set := sketchFacts(t, `1<0 0-20 GET /cars | user.id=ann | model=T | agent.name=collector | !boom`)
	if _, agentRun := new(assemble.Assembler).Trace(schema.TraceID{}, set, listPrices(), &schema.Trace{}); agentRun {
		t.Error("an HTTP span is taken for an agent run")
	}
}

// randomSketch has repeated ids, cycles, missing parents, ties and twins.
func randomSketch(random *rand.Rand) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var lines strings.Builder
	size := 1 + random.IntN(25)
	for range size {
		start := random.IntN(6) * 30
		fmt.Fprintf(&lines, "%d<%d %d-%d pii | %s | %s | %s\n", 1+random.IntN(size), random.IntN(size+2), start, start+random.IntN(3)*40,
			pick("@a", "@b", "@c"),
			pick("CHAT", "CHAT | USED(3000,10)", "CHAT | USED(3000,10)", "CHAT | USED(20000,20) | "+offered+" | "+asks("find", "{}"),
				"AGENT | USED(6000,20)", `TOOL=find | ARGS={"id":1}`, "TOOL=find | g.tool.call.id=call_1", "KIND=GUARDRAIL", "KIND=CHAIN",
				"guardrail.passed=false", "agent.step_type=thought", "g.request.model=x | USED(1,1)", "http.route=/"),
			pick("plan=a", "plan=b", "user.id=u", "g.response.id=r-1", "g.response.id=r-2", "!", "!boom", "!GraphInterrupt",
				"!tripwire {'guardrail': 'pii'}", "g.response.finish_reasons=content_filter", "eval.name=tone | eval.score=1"))
	}
	return lines.String()
}

func TestRandomTracesInAnyOrder(t *testing.T) {
	var assembler assemble.Assembler
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 2))
		set := sketchFacts(t, randomSketch(random))
		for range random.IntN(4) {
			span := cases.SpanID(random.Uint64N(4))
			set.Scores = append(set.Scores, schema.Score{SpanID: span, Name: "tone", Time: random.Int64N(2), Value: new(random.Float64())})
			set.Events = append(set.Events, facts.Event{SpanID: span, Details: facts.Details{
				Flags: facts.Request, Usage: schema.Usage{Input: random.Int64N(3)},
			}})
		}
		assertOrderFree(t, random, &assembler, set)
	}
}

// longRun is a run of calls that two instrumentations describe. Chained, each hangs from the one before.
func longRun(t testing.TB, calls int, chained bool) *facts.Set {
	models := sketchFacts(t, "1<0 0-50 chat | @a | CHAT | USED(100,10)\n1<0 1-49 chat | @b | CHAT | USED(100,10)").Spans
	set := &facts.Set{Spans: make([]facts.Span, 2*calls)}
	for i := range set.Spans {
		span := &set.Spans[i]
		*span = models[i%2]
		span.ID = cases.SpanID(uint64(i + 1))
		if chained {
			span.Parent = cases.SpanID(uint64(max(0, i-1)))
			span.Start, span.End = span.Start+int64(i/2)*1e8, span.End+int64(i/2)*1e8
		}
	}
	return set
}

func TestLargeTraces(t *testing.T) {
	const calls = 5000
	for _, chained := range []bool{false, true} {
		if sum := summarize(longRun(t, calls, chained)).Totals(); sum.LLMCalls != calls || sum.Usage.Input != 100*calls {
			t.Errorf("chained %v: totals are %+v", chained, sum)
		}
	}
	trace := summarize(longRun(t, schema.MaxSpansPerTrace/2+1, true))
	if !trace.Truncated || trace.Spans != schema.MaxSpansPerTrace+2 || len(trace.Calls) != schema.MaxSpansPerTrace/2 {
		t.Errorf("truncated %v, %d spans, %d calls", trace.Truncated, trace.Spans, len(trace.Calls))
	}
}

const typicalRun = `
	1<0 0-99 invoke_agent support | AGENT | user.id=ann | plan=pro
	2<1 1-30 chat | CHAT | USED(900,20) | g.response.id=chatcmpl-1 | ` + offered + `
	3<1 31-40 t | TOOL=find | g.tool.call.id=call_1 | ARGS={"id":"a"} | RESULT=shipped
	4<3 32-39 SELECT
	5<1 41-98 chat | CHAT | USED(990,30) | g.response.id=chatcmpl-2 | ` + offered

func TestAssemblyDoesNotAllocate(t *testing.T) {
	set := sketchFacts(t, typicalRun)
	var assembler assemble.Assembler
	var trace schema.Trace
	if n := testing.AllocsPerRun(20, func() { assembler.Trace(schema.TraceID{}, set, listPrices(), &trace) }); n != 0 {
		t.Errorf("%v allocations a trace", n)
	}
}

func BenchmarkTrace(b *testing.B) {
	for name, set := range map[string]*facts.Set{"typical": sketchFacts(b, typicalRun), "long": longRun(b, 5000, true)} {
		b.Run(name, func(b *testing.B) {
			var assembler assemble.Assembler
			var trace schema.Trace
			b.ReportAllocs()
			for b.Loop() {
				assembler.Trace(schema.TraceID{}, set, listPrices(), &trace)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(set.Spans)), "ns/span")
		})
	}
}
