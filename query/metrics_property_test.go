package query

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/schema"
)

// ledgerStart opens three days that hold the end of a month and of a week, and New York's repeated hour.
var ledgerStart = time.Date(2026, 10, 30, 18, 0, 0, 0, time.UTC)

const ledgerLength = 72 * time.Hour

func attrNumber(e event, key string) float64 {
	number, err := strconv.ParseFloat(e.value(`attr["`+key+`"]`), 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

type filterCase struct {
	text    string
	matches func(event) bool
}

var filterCases = []filterCase{
	{"", func(event) bool { return true }},
	{`agent == "support" or environment == nil`, func(e event) bool { return e.value("agent") == "support" || e.value("environment") == "" }},
	{`agent in ["coder", ` + strconv.Quote(tracetest.Awkward) + `]`, func(e event) bool { return e.value("agent") == "coder" || e.value("agent") == tracetest.Awkward }},
	{`not model startsWith "s" and model contains "\\"`, func(e event) bool { return e.value("model") == tracetest.Awkward }},
	{`service endsWith "op" and not eval`, func(e event) bool { return e.value("service") == "shop" && e.trace.EvalRunID == "" }},
	{`tool != "pay"`, func(e event) bool { return !e.has("tool", "pay") }},
	{`call.agent == "coder"`, func(e event) bool { return e.has("agent", "coder") }},
	{`user_id in ["ann", "bob"]`, func(e event) bool { return e.value("user_id") == "ann" || e.value("user_id") == "bob" }},
	{`call.user_id == "bob"`, func(e event) bool { return e.has("user_id", "bob") }},
	{`finding == "tool_loop" or finding == nil`, func(e event) bool {
		return slices.Contains(e.values("finding"), "tool_loop") || len(e.trace.Findings) == 0
	}},
	{`failed or running == true`, func(e event) bool { return e.trace.Failed || e.trace.Running }},
	{`2 < steps <= 4`, func(e event) bool { return e.trace.Totals().Steps > 2 && e.trace.Totals().Steps <= 4 }},
	{`cost_usd > 0.5 and duration_ms >= 100`, func(e event) bool { return e.trace.Totals().Cost > 5e8 && e.trace.End-e.trace.Start >= 1e8 }},
	{`not (tool_error_rate > 0.4)`, func(e event) bool { return e.trace.Totals().ToolErrors*10 <= e.trace.Totals().ToolCalls*4 }},
	{`user_id not in ["ann", nil]`, func(e event) bool { return e.value("user_id") != "ann" && e.value("user_id") != "" }},
	{`not (attr["seats"] < 10)`, func(e event) bool { return !(attrNumber(e, "seats") < 10) }},
	{`attr.seats in [2.5, "many"]`, func(e event) bool { return attrNumber(e, "seats") == 2.5 || e.value(`attr["seats"]`) == "many" }},
	{`score_name in ["help", "tone"]`, func(e event) bool {
		return slices.Contains(e.scoreNames(), "help") || slices.Contains(e.scoreNames(), "tone")
	}},
	{`score["help"] < 0.5`, func(e event) bool {
		return slices.ContainsFunc(e.trace.Scores, func(s schema.Score) bool { return s.Name == "help" && s.Value != nil && *s.Value < 0.5 })
	}},
	{`eval_pass_rate < 1`, func(e event) bool { return slices.ContainsFunc(e.trace.Scores, schema.Score.Failed) }},
	{`score < 0 or eval_coverage == 0`, func(e event) bool {
		var sum float64
		for _, s := range e.trace.Scores {
			sum += *cmp.Or(s.Value, new(0.0))
		}
		return sum < -1e-9 || len(e.trace.Scores) == 0
	}},
}

// question is a request, with what the oracle needs to answer it.
type question struct {
	MetricsRequest
	step   string
	filter filterCase
}

func randomQuestion(l *tracetest.Ledger) question {
	for {
		q := question{step: tracetest.Pick(l, "", "", "", "15m", "1h", "6h", "1d", "1w", "1mo"), filter: filterCases[l.IntN(len(filterCases))*l.IntN(2)]}
		q.Filter, q.CountLeftOut, q.IncludeEvals = q.filter.text, l.IntN(3) > 0, l.IntN(4) == 0
		q.Step, _ = ParseStep(q.step)
		q.Location, _ = ParseLocation(tracetest.Pick(l, "", "America/New_York", "Asia/Kolkata"))
		edge := func(within time.Duration) time.Duration {
			round := time.Duration(l.Int64N(int64(within))).Truncate(tracetest.Pick(l, time.Millisecond, 15*time.Minute, time.Hour, time.Hour))
			return round + tracetest.Pick(l, 0, 0, time.Microsecond, time.Second/2)
		}
		q.From = ledgerStart.Add(edge(ledgerLength/2) - 4*time.Hour)
		q.To = q.From.Add(edge(tracetest.Pick(l, 3*time.Hour, ledgerLength, ledgerLength, ledgerLength)))
		for range 1 + l.IntN(3) {
			q.Metrics = append(q.Metrics, tracetest.Pick(l, tracetest.Pick(l, schema.Measures[:32], schema.Measures[33:37], schema.Measures)...).Name)
		}
		for _, i := range l.Perm(len(schema.Dimensions))[:l.IntN(3)] {
			q.GroupBy = append(q.GroupBy, strings.Replace(schema.Dimensions[i].Name, "…", "plan", 1))
		}
		if q.Validate() == nil {
			return q
		}
	}
}

func compareValues(measures []schema.Measure, got []Value, want *tally) error {
	for i, m := range measures {
		number, samples := want.measure(m)
		tolerance := map[schema.MeasureKind]float64{schema.KindOfPercentile: 0.02, schema.KindOfRatio: 1e-12}[m.Kind]
		if got[i].Null != math.IsNaN(number) || math.Abs(got[i].Number-number) > tolerance*math.Abs(number) || got[i].Samples != uint64(samples) {
			return fmt.Errorf("%s is %+v, want %v from %d samples", m.Name, got[i], number, samples)
		}
	}
	return nil
}

// ask compares the reader's answer with the oracle's, and returns it.
func ask(t *testing.T, reader *Reader, traces []*schema.Trace, q question) *MetricsResult {
	t.Helper()
	got, err := reader.Metrics(t.Context(), q.MetricsRequest)
	if err == nil {
		err = compareResult(got, traces, q)
	}
	if err != nil {
		t.Fatalf("%v by %v where %q from %s to %s, step %q in %s: %v", q.Metrics, q.GroupBy, q.Filter, q.From, q.To, q.step, q.Location, err)
	}
	return got
}

func compareResult(got *MetricsResult, traces []*schema.Trace, q question) error {
	answer := expect(eventsOf(traces), q)
	groups, total, leftOut := answer.groups, answer.total, answer.leftOut.ofTraces.Cost
	if slices.ContainsFunc(got.Metrics, func(m schema.Measure) bool { return m.Grain() == schema.GrainCall }) {
		leftOut = answer.leftOut.calls.Cost
	}
	if counted := cmp.Or(got.LeftOut, new(schema.Money)); q.CountLeftOut && *counted != leftOut {
		return fmt.Errorf("%d was left out, want %d", *counted, leftOut)
	}
	if err := compareValues(got.Metrics, got.Total.Values, total); err != nil {
		return fmt.Errorf("total: %w", err)
	}
	for _, row := range got.Rows {
		key := rowKey(row.Time, row.Group)
		want := groups[key]
		if q.step == "" && q.GroupBy == nil {
			want = total
		} else if want == nil || !slices.ContainsFunc(got.Metrics, want.exists) {
			return fmt.Errorf("row %s should not be there", key)
		}
		if err := compareValues(got.Metrics, row.Values, want); err != nil {
			return fmt.Errorf("row %s: %w", key, err)
		}
		delete(groups, key)
	}
	for key, missed := range groups {
		if slices.ContainsFunc(got.Metrics, missed.exists) {
			return fmt.Errorf("row %s is missing", key)
		}
	}
	return nil
}

func mustExec(t testing.TB, conn driver.Conn, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if err := conn.Exec(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
}

// useSmallGranules makes the indexes of traces skip rows, as they do on large data, and keeps its replaced rows unmerged.
func useSmallGranules(t *testing.T, conn driver.Conn) {
	t.Helper()
	mustExec(t, conn, "CREATE TABLE fine AS traces ENGINE = ReplacingMergeTree(row_version, deleted) SETTINGS index_granularity = 8",
		"DROP TABLE traces", "RENAME TABLE fine TO traces", "SYSTEM STOP MERGES traces")
}

func TestMetricsEqualAPlainComputation(t *testing.T) {
	conn, l := testdb.Open(t), tracetest.New(1, 500, ledgerStart, ledgerLength)
	reader := New(conn, Options{})
	useSmallGranules(t, conn)
	mustExec(t, conn, "SYSTEM STOP MERGES rollups", "SYSTEM STOP MERGES hour_marks")
	other := tracetest.New(2, 50, ledgerStart, ledgerLength)
	other.Write(t, conn, "other", other.Traces)
	askSome := func(count int) {
		t.Helper()
		for range count {
			ask(t, reader, l.Traces, randomQuestion(l))
		}
	}

	l.Write(t, conn, schema.DefaultProject, l.Traces)
	var questions []question
	var fromRows []*MetricsResult
	for range 25 {
		questions = append(questions, randomQuestion(l))
		fromRows = append(fromRows, ask(t, reader, l.Traces, questions[len(questions)-1]))
	}
	tracetest.RollUp(t, conn)
	for i, q := range questions {
		if got := ask(t, reader, l.Traces, q); !reflect.DeepEqual(got, fromRows[i]) {
			t.Fatalf("%+v\nfrom rollups: %+v\nfrom rows: %+v", q.MetricsRequest, got, fromRows[i])
		}
	}

	l.Write(t, conn, schema.DefaultProject, l.Revise(25))
	askSome(25)

	stop := rebuildAgainAndAgain(t, conn, 2)
	for range 5 {
		l.Write(t, conn, schema.DefaultProject, l.Revise(20))
		askSome(3)
	}
	stop()
	askSome(10)

	tracetest.RollUp(t, conn)
	for _, table := range []string{"traces", "rollups", "hour_marks"} {
		mustExec(t, conn, "SYSTEM START MERGES "+table, "OPTIMIZE TABLE "+table+" FINAL")
	}
	askSome(20)
}

func rebuildAgainAndAgain(t *testing.T, conn driver.Conn, rebuilders int) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for range rebuilders {
		running.Go(func() {
			for ctx.Err() == nil {
				tracetest.RollUp(t, conn)
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// A trace that moves from a rolled-up hour to one that is read from rows must never be seen in both, or in neither.
func TestAMovingTraceIsCountedOnceAtEveryMoment(t *testing.T) {
	conn, l := filledLedger(t, 40)
	reader, req := New(conn, Options{}), overLedger("traces, cost_usd", "")
	req.From, req.To = req.From.Add(-30*time.Minute), req.To.Add(48*time.Hour)
	want := mustAnswer(t, reader, req).Total
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer func() { stop(); readers.Wait() }()
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				if got, err := reader.Metrics(t.Context(), req); err != nil || !reflect.DeepEqual(got.Total, want) {
					t.Errorf("got %+v, error %v, want %+v", got, err, want)
					return
				}
			}
		})
	}
	for i, trace := range l.Traces {
		trace.Start = req.From.UnixNano()
		l.Write(t, conn, schema.DefaultProject, l.Traces[i:i+1])
	}
}

func TestScoresAreMeasuredAlikeFromRowsAndRollups(t *testing.T) {
	conn, l := testdb.Open(t), tracetest.New(4, 300, ledgerStart, ledgerLength)
	l.Write(t, conn, schema.DefaultProject, l.Traces)
	step, _ := ParseStep("6h")
	for range 2 {
		for _, filter := range append(filterCases[:2:2], filterCases[len(filterCases)-4:]...) {
			ask(t, New(conn, Options{}), l.Traces, question{MetricsRequest{
				Metrics: []string{"eval_coverage", "score", "eval_pass_rate"}, Filter: filter.text, CountLeftOut: true,
				GroupBy: tracetest.Pick(l, nil, []string{"score_name"}, []string{"agent", "score_name"}, []string{"score_name", "finding"}),
				From:    ledgerStart.Add(90 * time.Minute), To: ledgerStart.Add(60 * time.Hour), Step: step, Location: time.UTC,
			}, "6h", filter})
		}
		tracetest.RollUp(t, conn)
	}
}

// With the trace rows gone, only rollups can give the right answer.
func TestEveryMeasureComesFromRollups(t *testing.T) {
	conn, l := testdb.Open(t), tracetest.New(3, 300, ledgerStart, ledgerLength)
	l.Write(t, conn, schema.DefaultProject, l.Traces)
	tracetest.RollUp(t, conn)
	mustExec(t, conn, "TRUNCATE TABLE traces")
	step, _ := ParseStep("1d")
	for dimension, metrics := range map[string][]string{
		"agent": schema.MeasureNames(), "step": {"cost_usd", "tool_error_rate"}, "steps": {"traces", "cost_per_trace"}, "finding": {"steps_p90"},
		"score_name": {"score", "eval_pass_rate", "eval_coverage", "scores", "traces"}, "eval": {"cost_usd", "score"},
	} {
		ask(t, New(conn, Options{}), l.Traces, question{MetricsRequest{
			Metrics: metrics, GroupBy: []string{dimension}, From: ledgerStart.Add(5 * time.Hour), To: ledgerStart.Add(60 * time.Hour),
			Step: step, Location: time.UTC, CountLeftOut: true,
		}, "1d", filterCases[0]})
	}
}
