package pipeline_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/internal/workload"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/query"
	"spanledger/schema"
)

// piece is a request of one span or one log record.
type piece struct {
	signal  intake.Signal
	request []byte
}

type cutter struct {
	t      *testing.T
	pieces []piece
}

func (c *cutter) Span(span *schema.Span) {
	var request otlp.Request
	request.AddSpan(span)
	c.pieces = append(c.pieces, piece{intake.Traces, request.Take()[0]})
}

func (c *cutter) Log(record *schema.LogRecord) {
	var request otlp.Request
	request.AddLog(record)
	c.pieces = append(c.pieces, piece{intake.Logs, request.Take()[0]})
}

func (c *cutter) Reject(rejection schema.Rejection) { c.t.Error(rejection.Detail) }

func (c *cutter) cut(signal intake.Signal, requests ...[]byte) {
	var decoder otlp.Decoder
	for _, request := range requests {
		var err error
		if signal == intake.Logs {
			err = decoder.Logs(request, c)
		} else {
			err = decoder.Traces(request, c)
		}
		if err != nil {
			c.t.Fatal(err)
		}
	}
}

// traffic is agent runs that straddle an hour, beside ordinary traces.
func traffic(t *testing.T) (*cutter, workload.Totals) {
	c := &cutter{t: t}
	plan := workload.Plan{Shape: workload.Chat, Seed: 7, Spans: 600, Start: noon.Add(-10 * time.Second)}
	plan.Ordinary, plan.Rate = 0.3, 50
	totals, err := workload.Generate(plan, func(record workload.Record) error {
		c.cut(intake.Traces, record.Value)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return c, totals
}

func send(pipe *testpipe.Pipe, pieces []piece) {
	requests := map[intake.Signal][][]byte{}
	for _, piece := range pieces {
		requests[piece.signal] = append(requests[piece.signal], piece.request)
	}
	for signal, some := range requests {
		pipe.Send(signal, some...)
	}
}

func summaries(t *testing.T, conn driver.Conn) string {
	return text(t, conn, `SELECT arrayStringConcat(arraySort(groupArray(toString(tuple(* EXCEPT (updated_at, changed_at))))), '\n') FROM traces FINAL`)
}

func metrics(t *testing.T, conn driver.Conn, names []string, groupBy ...string) *query.MetricsResult {
	t.Helper()
	result, err := query.New(conn, query.Options{}).Metrics(t.Context(), query.MetricsRequest{
		Metrics: names, GroupBy: groupBy, From: noon.AddDate(-1, 0, 0), To: noon.AddDate(0, 0, 3),
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTotalsAreThoseThatWereSent(t *testing.T) {
	conn := testdb.Open(t)
	c, totals := traffic(t)
	send(testpipe.Start(t, conn), c.pieces)
	result := metrics(t, conn, slices.Collect(maps.Keys(totals.Measures())))
	for name, want := range totals.Measures() {
		if got := result.Value(result.Total, name).Number; got != want {
			t.Errorf("%s is %v, not %v", name, got, want)
		}
	}
	expect(t, conn, "sum(length(held.span))", "held_spans", fmt.Sprintf("(%d)", totals.AllSpans-totals.Spans))
}

func TestOrderRepeatsBatchesAndIngestersChangeNothing(t *testing.T) {
	c, _ := traffic(t)
	addCases(c)
	// A second copy of a span, which ends later and moves the trace's start into the next hour.
	early, late := chat(1, "gpt-4o"), chat(1, "gpt-4o-mini")
	early.Start -= int64(time.Hour)
	late.End++
	c.Span(early)
	c.Span(late)

	names := []string{"traces", "spans", "cost_usd", "steps", "total_tokens", "tool_errors", "guardrail_triggers", "steps_p95"}
	reference := testdb.Open(t)
	send(testpipe.Start(t, reference), c.pieces)
	wantSummaries, wantMetrics := summaries(t, reference), metrics(t, reference, names, "agent", "user_id").Rows

	for seed := range uint64(3) {
		conn := testdb.Open(t)
		for _, table := range []string{"traces", "fragments", "spans", "held_spans"} {
			exec(t, conn, "SYSTEM STOP MERGES "+table)
		}
		scatter(t, conn, c.pieces, rand.New(rand.NewPCG(seed, 0)))
		for _, merged := range []bool{false, true} {
			if got := summaries(t, conn); got != wantSummaries {
				t.Fatalf("seed %d, merged %v: summaries differ at %s", seed, merged, firstDifference(got, wantSummaries))
			}
			if got := metrics(t, conn, names, "agent", "user_id").Rows; !reflect.DeepEqual(got, wantMetrics) {
				t.Fatalf("seed %d, merged %v: metrics differ", seed, merged)
			}
			exec(t, conn, "SYSTEM START MERGES traces")
			exec(t, conn, "OPTIMIZE TABLE traces FINAL")
		}
		for _, table := range []string{"spans", "span_logs", "contents"} {
			count := "SELECT toString(count()) FROM " + table + " FINAL"
			if got, want := text(t, conn, count), text(t, reference, count); got != want {
				t.Errorf("seed %d: %s has %s rows, not %s", seed, table, got, want)
			}
		}
	}
}

// scatter shuffles the pieces, repeats a third of them, and has two ingesters write them at once in random batches.
func scatter(t *testing.T, conn driver.Conn, pieces []piece, random *rand.Rand) {
	pieces = slices.Clone(pieces)
	for range len(pieces) / 3 {
		pieces = append(pieces, pieces[random.IntN(len(pieces))])
	}
	random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	var ingesters sync.WaitGroup
	for share := range slices.Chunk(pieces, len(pieces)/2+1) {
		pipe, size := testpipe.Start(t, conn), len(share)/(3+random.IntN(6))
		ingesters.Go(func() {
			for batch := range slices.Chunk(share, size) {
				send(pipe, batch)
			}
		})
	}
	ingesters.Wait()
}

func firstDifference(got, want string) string {
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	from := max(at-300, 0)
	return fmt.Sprintf("\n got %q\nwant %q", got[from:min(at+200, len(got))], want[from:min(at+200, len(want))])
}

func TestOrdinarySpansJoinARunWheneverItsAISpanComes(t *testing.T) {
	conn := testdb.Open(t)
	testpipe.Start(t, conn).Spans(span(1, "POST /chat", "http.request.method", "POST", "user.id", "ann"), span(2, "SELECT"))
	expect(t, conn, "count()", "traces FINAL", "(0)")
	expect(t, conn, "count()", "spans", "(0)")

	testpipe.Start(t, conn).Spans(chat(3, "gpt-4o"))
	expect(t, conn, "spans, user_id, running", "traces FINAL", "(3,'ann',false)")

	testpipe.Start(t, conn).Spans(span(4, "INSERT"))
	expect(t, conn, "spans", "traces FINAL", "(4)")
	expect(t, conn, "count()", "spans", "(4)")
}

func TestProjectsShareNothing(t *testing.T) {
	conn := testdb.Open(t)
	pipe := testpipe.Start(t, conn)
	for i, project := range []string{"red", "blue"} {
		pipe.Project = project
		pipe.Spans(chat(byte(2+i), "gpt-4o", "gen_ai.input.messages", "the same prompt"))
	}
	expect(t, conn, "count(), max(spans)", "traces FINAL", "(2,1)")
	expect(t, conn, "uniqExact(project)", "contents", "(2)")
}
