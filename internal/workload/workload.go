// Package workload makes seeded OTLP traffic with known totals, for benchmarks and fault tests. Runs overlap, a span
// is sent when it ends, and exporters batch as the SDKs do, so a trace arrives in pieces with its root last.
package workload

import (
	"container/heap"
	"math/rand/v2"
	"time"

	"spanledger/schema"
)

// Shape is a kind of traffic. Sizes are averages in bytes; without any there is no content.
type Shape struct {
	Name                             string
	MinSteps, MaxSteps               int
	System, Question, Result, Answer int
	// Code makes tool results look like source files.
	Code bool
	// Ordinary is the share of spans that belong to plain service traces.
	Ordinary float64
	// Rate is spans a second, which decides how many runs overlap.
	Rate float64
}

// The shapes that the benchmark measures.
var (
	Metadata = Shape{Name: "metadata", MinSteps: 2, MaxSteps: 6, Rate: 5000}
	Chat     = Shape{Name: "chat", MinSteps: 2, MaxSteps: 6, System: 1200, Question: 250, Result: 400, Answer: 500, Rate: 5000}
	Coding   = Shape{Name: "coding", MinSteps: 30, MaxSteps: 50, System: 4000, Question: 600, Result: 900, Answer: 900, Code: true, Rate: 100}
	Shared   = Shape{Name: "shared", MinSteps: 2, MaxSteps: 6, System: 1200, Question: 250, Result: 400, Answer: 500, Ordinary: 0.95, Rate: 5000}
	// Research is kept out of tuning, to check that the figures hold on other traffic.
	Research = Shape{Name: "research", MinSteps: 8, MaxSteps: 16, System: 300, Question: 100, Result: 2500, Answer: 2000, Ordinary: 0.5, Rate: 1500}
)

// Plan is one stretch of traffic.
type Plan struct {
	Shape
	Seed uint64
	// Spans is where no more runs are started. Those under way finish.
	Spans int64
	Start time.Time
	// Keyed gives each trace of an exporter's batch a record of its own, as partition_traces_by_id does.
	Keyed bool
}

// Record is one export request, as protobuf. It belongs to whoever gets it.
type Record struct {
	// Key is nil, or the trace id in hex.
	Key, Value []byte
	// Spans counts those of the whole batch, on the first of the records that it was cut into.
	Spans int
	// Sent is when the exporter would have sent it.
	Sent time.Time
}

// Totals is what the measures must come to.
type Totals struct {
	// AllSpans includes ordinary ones. Spans, like the measure, does not.
	AllSpans, Spans, Traces                    int64
	LLMCalls, ToolCalls, ToolErrors            int64
	GuardrailChecks, GuardrailTriggers         int64
	InputTokens, OutputTokens, CacheReadTokens int64
	Cost                                       schema.Money
}

// Measures gives the totals under the names of the measures.
func (t Totals) Measures() map[string]float64 {
	return map[string]float64{
		"spans": float64(t.Spans), "traces": float64(t.Traces), "llm_calls": float64(t.LLMCalls),
		"tool_calls": float64(t.ToolCalls), "tool_errors": float64(t.ToolErrors),
		"guardrail_checks": float64(t.GuardrailChecks), "guardrail_triggers": float64(t.GuardrailTriggers),
		"input_tokens": float64(t.InputTokens), "output_tokens": float64(t.OutputTokens),
		"cache_read_tokens": float64(t.CacheReadTokens), "cost_usd": t.Cost.USD(),
	}
}

// Generate passes the plan's records to emit, in the order in which they would be sent.
func Generate(plan Plan, emit func(Record) error) (Totals, error) {
	g := &generator{Plan: plan, random: rand.New(rand.NewPCG(plan.Seed, 1)), words: newVocabulary()}
	g.exporters = newExporters(plan.Keyed, emit)
	for g.totals.AllSpans < plan.Spans || len(g.runs) > 0 {
		next := plan.Start.UnixNano() + int64(float64(g.totals.AllSpans)/plan.Rate*1e9)
		if g.totals.AllSpans < plan.Spans && (len(g.runs) == 0 || next < g.runs[0].due()) {
			heap.Push(&g.runs, g.begin(next))
			continue
		}
		current := g.runs[0]
		if err := g.exporters.add(current.span()); err != nil {
			return g.totals, err
		}
		if current.advance() {
			heap.Fix(&g.runs, 0)
		} else {
			heap.Pop(&g.runs)
		}
	}
	return g.totals, g.exporters.flushAll()
}

type generator struct {
	Plan
	random    *rand.Rand
	words     vocabulary
	systems   map[string]string
	exporters *exporters
	runs      runs
	totals    Totals
}

func (g *generator) begin(start int64) run {
	if float64(g.totals.AllSpans-g.totals.Spans) < g.Ordinary*float64(g.totals.AllSpans+1) {
		return g.newRequest(start)
	}
	return g.newAgentRun(start)
}

// around is a random size of half to one and a half times the average.
func (g *generator) around(average int64) int64 { return average/2 + g.random.Int64N(average+1) }

func (g *generator) chance(oneIn int) bool { return g.random.IntN(oneIn) == 0 }

func pick[T any](g *generator, choices []T) T { return choices[g.random.IntN(len(choices))] }

// run is a trace under way, whose next span is ready.
type run interface {
	// due is when the next span ends.
	due() int64
	span() *schema.Span
	// advance makes the span after, and reports whether there is one.
	advance() bool
}

type runs []run

func (r runs) Len() int           { return len(r) }
func (r runs) Less(i, j int) bool { return r[i].due() < r[j].due() }
func (r runs) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(x any)        { *r = append(*r, x.(run)) }

func (r *runs) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
}
