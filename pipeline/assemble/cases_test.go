package assemble_test

import (
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	"spanledger/internal/cases"
	"spanledger/pipeline/assemble"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/facts"
	"spanledger/pipeline/otlp"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

var listPrices = sync.OnceValue(price.Default)

// collector interprets what it visits, trace by trace.
type collector struct {
	t           testing.TB
	interpreter *dialect.Interpreter
	sets        map[schema.TraceID]*facts.Set
}

func newCollector(t testing.TB) *collector {
	interpreter, err := dialect.New(dialect.DefaultConfig())
	if err != nil {
		t.Fatal(err)
	}
	return &collector{t, interpreter, map[schema.TraceID]*facts.Set{}}
}

func (c *collector) set(id schema.TraceID) *facts.Set {
	if c.sets[id] == nil {
		c.sets[id] = &facts.Set{}
	}
	return c.sets[id]
}

func (c *collector) Span(s *schema.Span) {
	var span facts.Span
	c.interpreter.Span(s, &span)
	if c.interpreter.IsOrdinary(s) && span.Kind != schema.KindOther {
		c.t.Errorf("span %q is called ordinary, and is of kind %s", s.Name, span.Kind)
	}
	c.set(s.TraceID).Spans = append(c.set(s.TraceID).Spans, span)
}

func (c *collector) Log(l *schema.LogRecord) {
	var event facts.Event
	if c.interpreter.Log(l, &event) {
		c.set(l.TraceID).Events = append(c.set(l.TraceID).Events, event)
	}
}

func (c *collector) Reject(r schema.Rejection) { c.t.Errorf("rejected: %s", r.Detail) }

// interpret overwrites each request once it is read, so that a fact that borrows from one shows.
func interpret(t testing.TB, c cases.Case) map[schema.TraceID]*facts.Set {
	var transcoder otlp.Transcoder
	var decoder otlp.Decoder
	visitor := newCollector(t)
	read := func(lines [][]byte, transcode func([]byte) ([]byte, error), visit func([]byte) error) {
		for _, line := range lines {
			request, err := transcode(line)
			if err == nil {
				err = visit(request)
			}
			if err != nil {
				t.Fatal(err)
			}
			clear(request)
		}
	}
	read(c.Spans, transcoder.Traces, func(request []byte) error { return decoder.Traces(request, visitor) })
	read(c.Logs, transcoder.Logs, func(request []byte) error { return decoder.Logs(request, visitor) })
	return visitor.sets
}

func summarize(set *facts.Set) *schema.Trace {
	var trace schema.Trace
	new(assemble.Assembler).Trace(schema.TraceID{}, set, listPrices(), &trace)
	return &trace
}

func valuesOf(trace *schema.Trace) map[string]any {
	sum := trace.Totals()
	values := map[string]any{
		"cost_usd": sum.Cost.USD(), "error": trace.Error, "failed": trace.Failed, "agent": trace.Agent,
		"session_id": trace.SessionID, "user_id": trace.UserID,
	}
	for name, count := range map[string]int64{
		"spans": int64(trace.Spans), "steps": sum.Steps, "llm_calls": sum.LLMCalls, "llm_errors": sum.LLMErrors,
		"tool_calls": sum.ToolCalls, "tool_errors": sum.ToolErrors, "tool_empty": sum.ToolEmpty,
		"input_tokens": sum.Usage.Input, "output_tokens": sum.Usage.Output, "reasoning_tokens": sum.Usage.Reasoning,
		"cache_read_tokens": sum.Usage.CacheRead, "cache_write_tokens": sum.Usage.CacheWrite,
		"guardrail_checks": sum.GuardrailChecks, "guardrail_triggers": sum.GuardrailTriggers,
		"guardrail_unknown": sum.GuardrailUnknown, "unpriced_calls": sum.UnpricedCalls,
		"calls_without_usage": sum.CallsWithoutUsage,
	} {
		values[name] = float64(count)
	}
	return values
}

func TestCases(t *testing.T) {
	for _, c := range cases.All(t) {
		t.Run(c.Name, func(t *testing.T) {
			sets := interpret(t, c)
			for id, want := range c.Traces {
				traceID, _ := schema.ParseTraceID(id)
				if sets[traceID] == nil {
					t.Fatalf("trace %s is missing", id)
				}
				trace := summarize(sets[traceID])
				for _, fault := range want.Diff(valuesOf(trace)) {
					t.Errorf("%.8s: %s", id, fault)
				}
				// No case has any other fault in its behaviour, so anything more is a false alarm.
				for _, finding := range trace.Findings {
					if finding.Type != schema.FindingSilentRetry || c.Name != "captured/vercel-ai5-retry" {
						t.Errorf("%.8s: false alarm: %+v", id, finding)
					}
				}
			}
		})
	}
}

// scramble sends a set's facts in random order, some of them again, in random batches, through the codec.
func scramble(t *testing.T, random *rand.Rand, set *facts.Set, each func(received *facts.Set)) {
	var pieces []facts.Set
	for range 2 {
		for i := range set.Spans {
			pieces = append(pieces, facts.Set{Spans: set.Spans[i : i+1]})
		}
		for i := range set.Events {
			pieces = append(pieces, facts.Set{Events: set.Events[i : i+1]})
		}
		for i := range set.Scores {
			pieces = append(pieces, facts.Set{Scores: set.Scores[i : i+1]})
		}
	}
	pieces = pieces[:len(pieces)/2+random.IntN(len(pieces)/2+1)]
	random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	var codec facts.Codec
	var batch, received facts.Set
	for i, piece := range pieces {
		batch.Spans, batch.Events = append(batch.Spans, piece.Spans...), append(batch.Events, piece.Events...)
		batch.Scores = append(batch.Scores, piece.Scores...)
		if i == len(pieces)-1 || random.IntN(4) == 0 {
			if err := codec.Decode(codec.Append(nil, &batch), &received); err != nil {
				t.Fatal(err)
			}
			batch.Reset()
			each(&received)
		}
	}
}

// assertOrderFree checks that one assembler, fed scrambled facts, ends where a new one does with the set itself.
func assertOrderFree(t *testing.T, random *rand.Rand, assembler *assemble.Assembler, set *facts.Set) {
	t.Helper()
	var want, got schema.Trace
	wantFacts, _ := new(assemble.Assembler).Trace(schema.TraceID{}, set, listPrices(), &want)
	gotFacts := 0
	scramble(t, random, set, func(received *facts.Set) {
		got = schema.Trace{}
		distinct, _ := assembler.Trace(schema.TraceID{}, received, listPrices(), &got)
		if distinct < gotFacts {
			t.Fatalf("distinct facts fell from %d to %d", gotFacts, distinct)
		}
		gotFacts = distinct
	})
	if gotFacts != wantFacts || !reflect.DeepEqual(got, want) {
		t.Fatalf("%d facts gave\n%+v\nand in order %d gave\n%+v", gotFacts, got, wantFacts, want)
	}
}

func TestCasesInAnyOrder(t *testing.T) {
	var assembler assemble.Assembler
	for _, c := range cases.All(t) {
		t.Run(c.Name, func(t *testing.T) {
			for _, set := range interpret(t, c) {
				for seed := range uint64(4) {
					assertOrderFree(t, rand.New(rand.NewPCG(seed, 1)), &assembler, set)
				}
			}
		})
	}
}
