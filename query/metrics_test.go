package query

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/schema"
	"spanledger/store"
)

func overLedger(metrics, groupBy string) MetricsRequest {
	return MetricsRequest{Metrics: SplitList(metrics), GroupBy: SplitList(groupBy), From: ledgerStart, To: ledgerStart.Add(ledgerLength), Location: time.UTC}
}

func filledLedger(t testing.TB, count int) (driver.Conn, *tracetest.Ledger) {
	conn, l := testdb.Open(t), tracetest.New(5, count, ledgerStart, ledgerLength)
	l.Write(t, conn, schema.DefaultProject, l.Traces)
	tracetest.RollUp(t, conn)
	return conn, l
}

func mustAnswer(t testing.TB, reader *Reader, req MetricsRequest) *MetricsResult {
	t.Helper()
	result, err := reader.Metrics(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestABadMetricsRequestNamesItsParameter(t *testing.T) {
	for _, test := range []struct{ metrics, groupBy, filter, order, want string }{
		{"", "", "", "", "metric: name at least one"},
		{"cost", "", "", "", `metric: unknown metric "cost" (did you mean "cost_usd"?)`},
		{"traces", "moddel", "", "", `group_by: unknown dimension "moddel" (did you mean "model"?)`},
		{"cost_usd", "tool", "", "", "group_by: cost_usd cannot be grouped by tool: it measures model calls"},
		{"traces", "step", "", "", "group_by: traces cannot be grouped by step"},
		{"steps", "steps", "", "", "group_by: steps cannot be both"},
		{"tool_calls", "", `model == "x"`, "", "filter: tool_calls cannot be filtered by model"},
		{"traces", "agent", "", "-spans", "order: unknown column"},
		{"traces", "", "", "time", "order: unknown column"},
	} {
		req := overLedger(test.metrics, test.groupBy)
		req.Filter, req.Order = test.filter, test.order
		if problem, ok := errors.AsType[*ParamError](req.Validate()); !ok || !strings.HasPrefix(problem.Error(), test.want) {
			t.Errorf("got %v, want %s", problem, test.want)
		}
	}
}

func TestOrderAndLimit(t *testing.T) {
	conn, _ := filledLedger(t, 300)
	reader := New(conn, Options{})
	for _, groupBy := range []string{"agent", "user_id, step", `attr["plan"]`, "finding"} {
		req := overLedger("cost_usd, llm_calls", groupBy)
		ranked := mustAnswer(t, reader, req)
		if ranked.Cut || !slices.IsSortedFunc(ranked.Rows, func(a, b MetricsRow) int { return int(b.Values[0].Numerator) - int(a.Values[0].Numerator) }) {
			t.Errorf("by %s, the dearest does not come first: %+v", groupBy, ranked)
		}
		req.Step = StepOf(24 * time.Hour)
		everySeries := mustAnswer(t, reader, req)

		req.Limit = 3
		want := keep(everySeries.Rows, func(row MetricsRow) bool {
			return slices.ContainsFunc(ranked.Rows[:3], func(best MetricsRow) bool { return slices.Equal(best.Group, row.Group) })
		})
		if got := mustAnswer(t, reader, req); !got.Cut || !reflect.DeepEqual(got.Rows, want) || !reflect.DeepEqual(got.Total, ranked.Total) {
			t.Errorf("by %s with a step, got %+v\nwant the rows %+v", groupBy, got, want)
		}
		req.Step = Step{}
		if got := mustAnswer(t, reader, req); !got.Cut || !reflect.DeepEqual(got.Rows, ranked.Rows[:3]) || !reflect.DeepEqual(got.Total, ranked.Total) {
			t.Errorf("by %s, got %+v", groupBy, got)
		}
	}

	req := overLedger("traces", "steps")
	if rows := mustAnswer(t, reader, req).Rows; rows[0].Group[0] != "0" || rows[1].Group[0] != "1" {
		t.Errorf("a histogram starts with %+v", rows[:2])
	}
	req.Order, req.Step = "-time, -steps", StepOf(24*time.Hour)
	if rows := mustAnswer(t, reader, req).Rows; rows[0].Time.Day() != 2 || rows[0].Group[0] <= rows[1].Group[0] {
		t.Errorf("the reversed order starts with %+v", rows[:2])
	}
}

func TestCostComesWithWhatItLeavesOut(t *testing.T) {
	conn, l := filledLedger(t, 100)
	for _, metric := range []string{"cost_usd", "cost_per_trace", "cost_usd_p95"} {
		got := ask(t, New(conn, Options{}), l.Traces, question{MetricsRequest: overLedger(metric, "agent"), filter: filterCases[0]})
		if want := []string{"agent", metric, "unpriced_calls", "calls_without_usage"}; !slices.Equal(got.Columns(), want) {
			t.Errorf("the columns are %v", got.Columns())
		}
	}
}

func TestAnEmptyRangeHasZeroSumsAndNullRates(t *testing.T) {
	reader := New(testdb.Open(t), Options{})
	req := overLedger("traces, error_rate, steps_p95, tool_latency_ms_max", "")
	req.From, req.To = time.Time{}, time.Unix(1e11, 0)
	overall := mustAnswer(t, reader, req)
	if cells := overall.Cells(overall.Rows[0]); !slices.Equal(cells, []any{0.0, nil, nil, nil}) {
		t.Errorf("got %v", cells)
	}
	req.GroupBy = []string{"agent"}
	if grouped := mustAnswer(t, reader, req); len(grouped.Rows) > 0 || !reflect.DeepEqual(grouped.Total, overall.Total) {
		t.Errorf("got %+v", grouped)
	}
}

func TestLimitsStopAQueryAndSayWhich(t *testing.T) {
	conn, _ := filledLedger(t, 50)
	reader := func(change func(*Config)) *Reader {
		config := DefaultConfig()
		change(&config)
		return New(conn, Options{Config: config})
	}
	hourly := overLedger("traces", "")
	hourly.Step = StepOf(time.Hour)
	_, tooLong := reader(func(c *Config) { c.MaxRows = 5 }).Metrics(t.Context(), hourly)
	ignore := func(driver.Rows) error { return nil }
	const endless = "SELECT uniqExact(number) FROM system.numbers"
	for setting, err := range map[string]error{
		"max_rows":      tooLong,
		"max_memory_mb": reader(func(c *Config) { c.MaxMemoryMB = 8 }).each(t.Context(), endless, nil, ignore),
		"timeout":       reader(func(c *Config) { c.Timeout = 50 * time.Millisecond }).each(t.Context(), "SELECT sleep(1)", nil, ignore),
	} {
		if limit, ok := errors.AsType[*LimitError](err); !ok || limit.Setting != setting {
			t.Errorf("%s: got %v", setting, err)
		}
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := New(conn, Options{}).Metrics(gone, hourly); !errors.Is(err, context.Canceled) {
		t.Errorf("for a caller that left, got %v", err)
	}
}

func TestValues(t *testing.T) {
	conn, _ := filledLedger(t, 200)
	for _, test := range []struct {
		ValuesRequest
		want []string
	}{
		{ValuesRequest{Dimension: "agent"}, []string{"coder", tracetest.Awkward, "support"}},
		{ValuesRequest{Dimension: "tool", Contains: `\`}, []string{tracetest.Awkward}},
		{ValuesRequest{Dimension: "guardrail", Filter: `guardrail != "pii" // a comment`}, []string{"toxicity"}},
		{ValuesRequest{Dimension: "finding", Contains: "silent"}, []string{"silent_retry", "silent_subagent_failure"}},
		{ValuesRequest{Dimension: `attr["seats"]`, Filter: "attr.seats > 0"}, []string{"12", "2.5", "3"}},
		{ValuesRequest{Dimension: "steps", Filter: "steps < 2"}, []string{"0", "1"}},
		{ValuesRequest{Dimension: "model", Project: "other"}, nil},
	} {
		test.From, test.To = ledgerStart, ledgerStart.Add(ledgerLength)
		result, err := New(conn, Options{}).Values(t.Context(), test.ValuesRequest)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for i, value := range result.Values {
			if got = append(got, value.Value); value.Count == 0 || i > 0 && value.Count > result.Values[i-1].Count {
				t.Errorf("%s: the counts are %v", test.Dimension, result.Values)
			}
		}
		if slices.Sort(got); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.Dimension, got, test.want)
		}
	}
}

func BenchmarkMetrics(b *testing.B) {
	conn, _ := filledLedger(b, 50_000)
	reader := New(conn, Options{})
	for metrics, groupBy := range map[string]string{"cost_usd": "model", "llm_latency_ms_p95": "model", "total_tokens": "user_id", "traces": "steps"} {
		req := overLedger(metrics, groupBy)
		req.From = req.From.Add(7 * time.Minute)
		b.Run(metrics+" by "+groupBy, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mustAnswer(b, reader, req)
			}
		})
	}
}

func TestValuesListAModelThatIsNeverATracesMainOne(t *testing.T) {
	conn, rows := testdb.Open(t), store.NewTraceRows()
	trace := &schema.Trace{ID: schema.TraceID{1}, Start: ledgerStart.UnixNano(), End: ledgerStart.Add(time.Second).UnixNano()}
	for model, tokens := range map[string]int64{"large": 1000, "small": 10} {
		call := schema.Call{Kind: schema.CallLLM, Model: model, Start: trace.Start, End: trace.End, Usage: schema.Usage{Input: tokens}}
		trace.Calls = append(trace.Calls, call)
	}
	rows.Append(schema.DefaultProject, trace, store.Revision{Facts: 1})
	if err := store.New(conn).WriteTraces(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	result, err := New(conn, Options{}).Values(t.Context(), ValuesRequest{Dimension: "model", From: ledgerStart, To: ledgerStart.Add(time.Hour)})
	if err != nil || !slices.ContainsFunc(result.Values, func(v DimensionValue) bool { return v.Value == "small" }) {
		t.Errorf("got %+v, %v", result, err)
	}
}
