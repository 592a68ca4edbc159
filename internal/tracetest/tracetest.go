// Package tracetest makes seeded, random trace summaries for tests of the read path.
package tracetest

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
	"spanledger/store"
)

// Awkward is a label that breaks any SQL that it is pasted into.
const Awkward = `o'brien\') OR 1=1 -- "{p0:String}" $x, é\`

// Ledger is a set of summaries, each with what a writer needs to replace its earlier versions.
type Ledger struct {
	*rand.Rand
	Traces    []*schema.Trace
	revisions map[schema.TraceID]*store.Revision
}

// New makes count traces that start within length after from.
func New(seed uint64, count int, from time.Time, length time.Duration) *Ledger {
	l := &Ledger{Rand: rand.New(rand.NewPCG(seed, 0)), revisions: map[schema.TraceID]*store.Revision{}}
	for range count {
		trace := l.trace(from.Add(l.within(length)))
		l.Traces, l.revisions[trace.ID] = append(l.Traces, trace), &store.Revision{}
	}
	return l
}

// Pick returns one of the choices.
func Pick[T any](l *Ledger, choices ...T) T { return choices[l.IntN(len(choices))] }

// within is a random duration that often falls exactly on a quarter of an hour.
func (l *Ledger) within(length time.Duration) time.Duration {
	return time.Duration(l.Int64N(int64(length))).Truncate(Pick(l, time.Microsecond, time.Microsecond, 15*time.Minute))
}

// spread is a number up to limit, with every order of magnitude equally likely.
func (l *Ledger) spread(limit float64) int64 { return int64(math.Pow(limit, l.Float64())) - 1 }

func (l *Ledger) context() schema.Context {
	c := schema.Context{
		Service: Pick(l, "shop", "desk"), Environment: Pick(l, "prod", "staging", ""), Version: Pick(l, "1", "2"),
		Agent: Pick(l, "support", "coder", Awkward, ""), Workflow: Pick(l, "refund", ""),
		UserID: Pick(l, "ann", "bob", Awkward, ""), SessionID: Pick(l, "s1", "s2", "s3", ""),
	}
	if l.IntN(4) > 0 {
		c.Attrs = []schema.Label{{Key: "plan", Value: Pick(l, "pro", "team", Awkward)}, {Key: "seats", Value: Pick(l, "3", "12", "2.5", "many")}}
	}
	return c
}

func (l *Ledger) trace(start time.Time) *schema.Trace {
	t := &schema.Trace{
		Name: "run", Start: start.UnixNano(), End: start.UnixNano(), Context: l.context(), Spans: 1,
		Provider: Pick(l, "openai", "anthropic"), Model: Pick(l, "small", "large", Awkward, ""),
		EvalRunID: Pick(l, "", "", "", "nightly"), Running: l.IntN(8) == 0, Error: l.IntN(4) == 0,
	}
	binary.BigEndian.PutUint64(t.ID[:], l.Uint64())
	if t.Error {
		t.Failed, t.ErrorType = l.IntN(2) == 0, Pick(l, "timeout", "429")
	}
	for _, finding := range schema.FindingTypes[:3] {
		if l.IntN(4) == 0 {
			t.Findings = append(t.Findings, schema.Finding{Type: finding})
		}
	}
	for range l.IntN(3) * l.IntN(3) {
		l.addScore(t)
	}
	for range l.IntN(12) {
		l.addCall(t)
	}
	return t
}

func (l *Ledger) addScore(t *schema.Trace) {
	t.Scores = append(t.Scores, schema.Score{
		Name: Pick(l, "help", "tone", Awkward), Source: Pick(l, "api", "judge"), Time: t.Start + int64(l.within(48*time.Hour)),
		Value:  Pick(l, nil, new(float64(l.IntN(1001))/1000), new(float64(l.IntN(5)-3))),
		Passed: Pick(l, nil, new(true), new(true), new(false)),
	})
}

func (l *Ledger) addCall(t *schema.Trace) {
	c := schema.Call{Context: t.Context, Instrumentation: Pick(l, "otel", "openinference"), Start: t.End}
	c.End = c.Start + l.spread(1e8)*1000
	if l.IntN(30) == 0 {
		c.End = c.Start + int64(l.within(5*time.Hour))
	}
	if l.IntN(25) == 0 {
		c.Context = l.context()
	}
	c.Kind = Pick(l, schema.CallLLM, schema.CallLLM, schema.CallLLM, schema.CallTool, schema.CallTool,
		schema.CallGuardrail, schema.CallEmbedding, schema.CallUsage, schema.CallThought)
	switch c.Kind {
	case schema.CallTool:
		c.Tool, c.Flags = Pick(l, "search", "pay", Awkward), Pick(l, 0, 0, schema.CallFailed, schema.CallEmpty)
	case schema.CallGuardrail:
		c.Guardrail, c.GuardrailPhase = Pick(l, "pii", "toxicity"), Pick(l, "input", "output")
		c.Flags = Pick(l, 0, schema.CallTriggered, schema.CallNoVerdict)
	case schema.CallLLM, schema.CallEmbedding, schema.CallUsage:
		l.addUsage(&c)
	}
	if c.Flags&schema.CallFailed != 0 {
		c.ErrorType = Pick(l, "timeout", "429")
	}
	if c.Step = uint32(t.Totals().Steps); c.IsStep() {
		c.Step++
	}
	t.Calls, t.End, t.Spans = append(t.Calls, c), c.End, t.Spans+1
}

func (l *Ledger) addUsage(c *schema.Call) {
	c.Provider, c.Model = Pick(l, "openai", "anthropic"), Pick(l, "small", "large", Awkward)
	c.FinishReason, c.Flags = Pick(l, "stop", "length", ""), Pick(l, 0, 0, 0, schema.CallFailed, schema.CallUnpriced, schema.CallNoUsage)
	if c.Flags == schema.CallNoUsage {
		return
	}
	input, output := l.spread(1e6), l.spread(1e4)
	c.Usage = schema.Usage{Input: input, Output: output, CacheRead: l.Int64N(input/2 + 1), CacheWrite: input / 5, Reasoning: output / 3}
	if c.Flags != schema.CallUnpriced {
		c.Cost = schema.Money(l.spread(1e10))
	}
}

// Revise changes some traces as late spans do, and returns them: a call or a score is added, the start moves earlier,
// or a newer copy of a span takes back the last call.
func (l *Ledger) Revise(count int) (changed []*schema.Trace) {
	for _, i := range l.Perm(len(l.Traces))[:count] {
		t := l.Traces[i]
		switch l.IntN(4) {
		case 3:
			l.addScore(t)
		case 0:
			l.addCall(t)
		case 1:
			t.Start -= int64(l.within(3 * time.Hour))
			t.Context, t.Running = l.context(), false
		default:
			if last := len(t.Calls) - 1; last >= 0 {
				t.End, t.Calls = t.Calls[last].Start, t.Calls[:last]
			}
		}
		changed = append(changed, t)
	}
	return changed
}

// Write stores a new version of each of the traces.
func (l *Ledger) Write(t testing.TB, conn driver.Conn, project string, traces []*schema.Trace) {
	t.Helper()
	rows := store.NewTraceRows()
	for _, trace := range traces {
		revision := l.revisions[trace.ID]
		revision.Facts++
		if slot := store.SlotOf(trace.Start); !slices.Contains(revision.StartSlots, slot) {
			revision.StartSlots = append(revision.StartSlots, slot)
		}
		rows.Append(project, trace, *revision)
	}
	if err := store.New(conn).WriteTraces(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
}

// RollUp brings the rollups up to date. It may be called from any goroutine.
func RollUp(t testing.TB, conn driver.Conn) {
	t.Helper()
	if err := store.NewRollups(conn, store.DefaultRollupConfig(), nil, nil).Rebuild(t.Context()); err != nil {
		t.Error(err)
	}
}
