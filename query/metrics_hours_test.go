package query

import (
	"reflect"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/schema"
)

// With the trace rows gone, an answer shows which hours came from rollups.
func TestBothSplitsTakeTheSameHoursFromRollups(t *testing.T) {
	conn, l := filledLedger(t, 300)
	l.Write(t, conn, schema.DefaultProject, l.Revise(10))
	mustExec(t, conn, "TRUNCATE TABLE traces")
	reader, answered := New(conn, Options{}), 0
	for range 40 {
		asked := randomQuestion(l)
		asked.Metrics, asked.GroupBy, asked.Filter = []string{"total_tokens", "traces"}, nil, ""
		q := must(asked.check())
		planned, inSQL := must(reader.aggregate(t.Context(), q, DefaultLimit)), must(reader.aggregateOnce(t.Context(), q, DefaultLimit))
		if !reflect.DeepEqual(planned, inSQL) {
			t.Fatalf("%+v\nsplit before the statement: %+v\nsplit within it: %+v", q.MetricsRequest, planned, inSQL)
		}
		if planned.Total.Values[1].Number > 0 {
			answered++
		}
	}
	if answered < 10 {
		t.Fatalf("only %d answers came from rollups", answered)
	}
}

func TestAPlanHoldsUntilAnHourThatItTrustsIsMarked(t *testing.T) {
	conn := testdb.Open(t)
	for name, test := range map[string]struct {
		hour int
		held bool
	}{"an edge hour": {0, true}, "a rolled-up hour": {2, false}, "a new hour": {3, false}, "an hour after the range": {9, true}} {
		write := func(hour int) {
			l := tracetest.New(uint64(hour), 1, ledgerStart.Add(time.Duration(hour)*time.Hour+40*time.Minute), time.Minute)
			l.Write(t, conn, name, l.Traces)
		}
		write(0)
		write(2)
		tracetest.RollUp(t, conn)
		reader := New(conn, Options{})
		q := must(MetricsRequest{Project: name, Metrics: []string{"traces"}, From: ledgerStart.Add(time.Minute), To: ledgerStart.Add(5 * time.Hour)}.check())
		q.hours = reader.planHours(t.Context(), q)
		must(reader.aggregateOnce(t.Context(), q, 1))
		write(test.hour)
		if held := must(q.hours.held(t.Context())); held != test.held {
			t.Errorf("after a write to %s, the plan has held: %v", name, held)
		}
	}
}

func TestAnAnswerHasTheSpansThatCameSinceTheLastOne(t *testing.T) {
	conn, l := filledLedger(t, 100)
	reader := New(conn, Options{})
	q := question{MetricsRequest: overLedger("total_tokens, traces", "agent"), filter: filterCases[0]}
	for range 5 {
		ask(t, reader, l.Traces, q)
		l.Write(t, conn, schema.DefaultProject, l.Revise(5))
	}
}

func TestAnHourServesWhenItsCallsEndBeforeTheRangeDoes(t *testing.T) {
	minute := func(n int) int64 { return int64(n) * time.Minute.Microseconds() }
	spillsOver := hourState{ends: []int64{minute(59), minute(62)}}
	for _, test := range []struct {
		from, to int
		cut      bool
	}{{0, 63, false}, {0, 62, true}, {0, 60, false}, {1, 120, true}, {60, 120, false}, {62, 120, true}, {63, 120, false}} {
		if cut := spillsOver.cutBy(minute(test.from), minute(test.to)); cut != test.cut {
			t.Errorf("from minute %d to %d, the rollup is cut: %v", test.from, test.to, cut)
		}
	}
}

func TestAnEdgeWithinASecondOfTheHourIsExact(t *testing.T) {
	conn, l := testdb.Open(t), tracetest.New(7, 20, ledgerStart, time.Minute)
	edge := ledgerStart.Add(3 * time.Hour)
	for i, trace := range l.Traces {
		for j := range trace.Calls {
			trace.Calls[j].End = edge.Add(time.Duration(i%2) * 200 * time.Millisecond).UnixNano()
			trace.Calls[j].Start, trace.End = trace.Start, trace.Calls[j].End
		}
	}
	l.Write(t, conn, schema.DefaultProject, l.Traces)
	tracetest.RollUp(t, conn)
	reader := New(conn, Options{})
	for _, shift := range []time.Duration{-time.Microsecond, 0, time.Microsecond, 200 * time.Millisecond, time.Second / 2} {
		q := question{MetricsRequest: overLedger("total_tokens, tool_calls", ""), filter: filterCases[0]}
		q.From = edge.Add(shift)
		ask(t, reader, l.Traces, q)
		q.From, q.To = ledgerStart, q.From
		ask(t, reader, l.Traces, q)
	}
}
