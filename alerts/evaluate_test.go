package alerts_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/alerts"
	"spanledger/alerts/state"
	"spanledger/query"
	"spanledger/schema"
)

const (
	tick = 10 * time.Second
	cent = schema.Dollar / 100
)

func TestTraceRulesFollowARunAcrossRestartsAndRewrites(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: long, trace: steps > 20 or cost_usd > 2}
    - {name: open, trace: running and tool == "search"}
    - {name: elsewhere, trace: steps > 0, project: other}`)
	l.write(running(trace(1, l.now, modelCalls(20, cent)...)))
	l.step(tick)
	l.write(running(trace(1, l.now, modelCalls(21, cent)...)), running(trace(2, l.now, toolCalls("search", 0, 1)...)))
	fired := l.step(tick, "long firing breached", "open firing breached")[0]
	id := trace(1, l.now).ID.String()
	if *fired.Value != 21 || fired.Threshold != 20 || fired.Labels["trace_id"] != id || fired.Labels["agent"] != "support" ||
		fired.URL != "http://localhost:8080/traces/"+id+"?project=default" || !fired.Traces[0].Running {
		t.Errorf("got %+v", fired)
	}

	l.write(running(trace(1, l.now, modelCalls(21, 3*cent)...)))
	l.restart().step(tick)
	l.write(running(trace(1, l.now, modelCalls(42, 3*cent)...)), trace(2, l.now, toolCalls("search", 0, 1)...))
	l.restart().step(tick, "long firing cost_doubled", "open resolved ended")
	finished := trace(1, l.now, modelCalls(43, 3*cent)...)
	l.write(finished)
	l.restart().step(tick, "long resolved ended")
	l.write(finished)
	l.restart().step(tick)
	if list := must(l.Alerts(t.Context(), everything())); len(list.Alerts) != 0 {
		t.Errorf("got %+v", list)
	}
}

func TestLateRunsPageAndBackfillsDoNot(t *testing.T) {
	l := newLedger(t, "  rules: [{name: long, trace: steps > 20}]")
	l.step(tick)
	l.write(trace(1, time.Now().Add(-55*time.Minute), modelCalls(21, cent)...))
	for id := 2; id < 5; id++ {
		l.write(running(trace(id, time.Now().Add(-time.Duration(id*id)*time.Hour), modelCalls(21, cent)...)))
	}
	// Evaluation was down for three hours, which makes no run any later.
	l.restart().step(3*time.Hour, "long firing breached")
}

func TestAStormIsOneNotificationWithTheWorstRuns(t *testing.T) {
	l := newLedger(t, "  rules: [{name: long, trace: steps > 20}]")
	var traces []*schema.Trace
	for id := range 300 {
		traces = append(traces, running(trace(id, l.now, modelCalls(21+id%100, cent)...)))
	}
	l.write(traces...)
	storm := l.step(tick, "long firing breached")[0]
	if storm.Count != 300 || len(storm.Traces) != 10 || storm.Traces[0].Steps != 120 || len(l.follow(storm.URL)) != 300 {
		t.Errorf("got %+v", storm)
	}
	l.step(tick)
	l.restart().step(time.Hour, "long resolved ended")
}

func TestAStormIsListedAsSilencedWhileAllItsRunsAre(t *testing.T) {
	l := newLedger(t, "  rules: [{name: long, trace: steps > 20}]")
	for id := range 6 {
		l.write(running(trace(id, l.now, modelCalls(21, cent)...)))
	}
	l.step(tick, "long firing breached")
	must(l.AddSilence(t.Context(), state.Silence{Project: "default", Labels: map[string]string{"agent": "support"}, EndsAt: l.now.Add(24 * time.Hour)}))
	l.step(tick)
	if list := must(l.Alerts(t.Context(), everything())).Alerts; len(list) != 1 || !list[0].Silenced {
		t.Errorf("got %+v", list)
	}
}

func TestASilencedLoopHidesNoOtherToolsLoop(t *testing.T) {
	l := newLedger(t, `  rules: [{name: loop, trace: finding == "tool_loop"}]`)
	must(l.AddSilence(t.Context(), state.Silence{Project: "default", Labels: map[string]string{"looping_tool": "poll"}, EndsAt: l.now.Add(24 * time.Hour)}))
	findings := []schema.Finding{{Type: schema.FindingInvalidToolArguments}}
	for _, want := range []struct {
		tool, label string
		silenced    bool
	}{{"poll", "poll", true}, {"refund", "poll, refund", false}} {
		findings = append(findings, schema.Finding{Type: schema.FindingToolLoop, Tool: want.tool})
		looping := running(trace(1, l.now, toolCalls("any", 0, 3*len(findings))...))
		looping.Findings = findings
		l.write(looping)
		l.now = l.now.Add(tick)
		must(0, l.Evaluate(t.Context(), l.now))
		if got := must(l.Alerts(t.Context(), everything())).Alerts[0]; got.Labels["looping_tool"] != want.label || got.Silenced != want.silenced {
			t.Errorf("once %s loops, the alert is %+v", want.tool, got)
		}
	}
}

// follow lists the traces behind a link.
func (l *ledger) follow(link string) []query.Summary {
	l.tb.Helper()
	params := must(url.Parse(link)).Query()
	from, to, err := query.ParseRange(params.Get("from"), params.Get("to"), l.now, nil)
	l.check(err)
	scope := query.Scope{Project: params.Get("project"), From: from, To: to}
	return must(l.options.Reader.Traces(l.tb.Context(), query.TracesRequest{Scope: scope, Filter: params.Get("filter"), Limit: 1000})).Traces
}

func TestMetricAlertsNameTheirTraces(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: errors, metric: tool_error_rate, group_by: [agent, tool], window: 10m, above: 0.2, min_count: 10, for: 1m}
    - {name: successes, metric: tool_success_rate, group_by: [agent, tool], window: 10m, below: 0.6, for: 1m}`)
	const odd = `it's "odd" \ {p0:String} ?`
	l.write(trace(1, l.now, toolCalls(odd, 1, 5)...), trace(2, l.now, toolCalls(odd, 4, 5)...), trace(3, l.now, toolCalls("fine", 0, 50)...))
	l.step(tick)
	if list := must(l.Alerts(t.Context(), everything())); len(list.Alerts) != 2 || list.Alerts[0].State != "pending" {
		t.Fatalf("got %+v", list)
	}
	worst := trace(2, l.now).ID.String()
	fired := l.restart().step(time.Minute, "errors firing breached", "successes firing breached")
	ended := l.restart().step(10*time.Minute, "errors resolved no_data", "successes resolved no_data")
	for _, e := range slices.Concat(fired, ended) {
		if e.Labels["tool"] != odd || len(e.Traces) != 2 || e.Traces[0].TraceID != worst || len(l.follow(e.URL)) != 2 {
			t.Errorf("got %+v", e)
		}
	}
	if *fired[0].Value != 0.5 || fired[0].Count != 10 {
		t.Errorf("got %+v", fired[0])
	}
}

func TestEveryMeasureAndDimensionCanFire(t *testing.T) {
	var rules, want []string
	add := func(metric, dimension string) {
		rules = append(rules, fmt.Sprintf("    - {name: r%03d, metric: %s, group_by: [%s], above: -1}", len(rules), metric, dimension))
		want = append(want, fmt.Sprintf("r%03d firing breached", len(want)))
	}
	for _, m := range schema.Measures {
		add(m.Name, "")
	}
	for _, dimension := range []string{"finding", "steps", "step", "user_id", "score_name", "eval", `'attr["a.b"]'`} {
		add("cost_usd", dimension)
	}
	l := newLedger(t, "  rules:\n"+strings.Join(rules, "\n"))
	l.write(scored(trace(1, l.now, slices.Concat(modelCalls(2, cent), toolCalls("t", 1, 2), checks(1, 2))...), "help", 0.5, l.now))
	for _, e := range l.step(tick, want...) {
		asked := query.MetricsRequest{Metrics: []string{e.Metric}, From: l.now.Add(-time.Minute), To: l.now}
		if total := must(l.options.Reader.Metrics(t.Context(), asked)).Total.Values[0]; *e.Value != total.Number || len(e.Traces) != 1 || len(l.follow(e.URL)) != 1 {
			t.Errorf("got %+v, want the value %v and one trace", e, total.Number)
		}
	}
}

func TestAStallIsNeitherSilenceNorRecovery(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: errors, metric: tool_error_rate, above: 0.2}
    - {name: long, trace: steps > 20, idle: 2m}
    - {name: quiet, metric: traces, below: 1}
    - {name: stalled, lag: 5m}`)
	l.write(running(trace(1, l.now.Add(-time.Second), append(toolCalls("t", 1, 1), modelCalls(21, cent)...)...)))
	stall := l.now
	l.ingestedUpTo(stall)
	l.step(tick, "errors firing breached", "long firing breached")
	if lag := l.step(time.Hour, "stalled firing breached")[0]; *lag.Value != 3610 || lag.Threshold != 300 {
		t.Errorf("got %+v", lag)
	}
	l.ingestedUpTo(stall.Add(-24 * time.Hour)) // A replay rewinds the topic.
	l.restart().step(tick)
	if list := must(l.Alerts(t.Context(), everything())); !list.DataAsOf.Equal(stall) {
		t.Errorf("the data is said to be as of %s, not %s", list.DataAsOf, stall)
	}
	l.ingestedUpTo(l.now)
	l.step(tick, "errors resolved no_data", "long resolved idle", "quiet firing no_data", "stalled resolved recovered")
}

func TestBudgetsCountLateSpendAndStartAfreshEachMonth(t *testing.T) {
	l := newLedger(t, "  rules: [{name: budget, metric: cost_usd, group_by: [user_id], window: month, tz: Asia/Kolkata, above: 50}]")
	month := time.Date(2026, 4, 30, 18, 30, 0, 0, time.UTC)
	l.now = month.AddDate(0, 0, 20)
	spend := func(id int, at time.Time, dollars schema.Money) {
		l.write(trace(id, at, modelCalls(1, dollars*schema.Dollar)...))
	}
	spend(1, month.Add(-time.Second), 100)
	spend(3, month, 30)
	spend(5, l.now, 20)
	spend(2, l.now, 49)
	l.step(tick)
	spend(7, month.AddDate(0, 0, 3), 1)
	if over := l.step(30*time.Minute, "budget firing breached")[0]; *over.Value != 51 || over.Labels["user_id"] != "user-1" || len(over.Traces) == 0 {
		t.Errorf("got %+v", over)
	}
	l.step(month.AddDate(0, 0, 31).Sub(l.now) - tick)
	l.step(tick, "budget resolved new_period")
}

func TestBaselineRulesLiveAndInABacktest(t *testing.T) {
	l := newLedger(t, "  rules: [{name: drift, metric: guardrail_trigger_rate, group_by: [guardrail], window: 1h, baseline: 7d}]")
	start := time.Date(2026, 5, 10, 0, 0, 0, 0, time.UTC)
	var traces []*schema.Trace
	for hour := -72; hour < 6; hour++ {
		triggered := map[int]int{1: 0, 4: 90}
		if _, planted := triggered[hour]; !planted {
			triggered[hour] = 28 + (hour+72)%5
		}
		traces = append(traces, trace(hour+100, start.Add(time.Duration(hour)*time.Hour+30*time.Minute), checks(triggered[hour], 300)...))
	}
	l.write(traces...)
	l.now = start
	l.step(time.Hour)
	if fell := l.step(time.Hour, "drift firing breached")[0]; fell.Op != "<" || *fell.Baseline < 0.099 || *fell.Baseline > 0.101 {
		t.Errorf("got %+v", fell)
	}
	l.step(time.Hour, "drift resolved recovered")
	l.step(time.Hour)
	l.step(time.Hour, "drift firing breached")
	l.step(time.Hour, "drift resolved recovered")
	l.backtest(named("drift"), start, l.now, "01:30:30 firing", "02:30:30 resolved", "04:30:30 firing", "05:30:30 resolved")
}

func TestAFailingRuleIsVisibleAndHarmsNoOther(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: errors, metric: tool_error_rate, window: 2m, above: 0.2}
    - {name: broken, trace: session_id != "" and name == "x"}
    - {name: long, trace: steps > 20}`)
	l.write(trace(1, l.now, toolCalls("t", 1, 1)...))
	l.step(tick, "errors firing breached")
	l.write(running(trace(2, l.now, modelCalls(21, cent)...)))
	l.exec("ALTER TABLE traces RENAME COLUMN name TO gone")
	l.step(tick, "long firing breached")
	rules := must(l.Rules(t.Context(), schema.DefaultProject)).Rules
	if rules[1].Health != "failing" || rules[1].Error == "" || rules[2].Error != "" {
		t.Errorf("got %+v", rules)
	}

	l.exec("RENAME TABLE traces TO away")
	if failing := l.restart().step(5*time.Minute, "rule-failing firing breached")[0]; failing.Labels["rule"] != "broken" {
		t.Errorf("got %+v", failing)
	}
	l.exec("RENAME TABLE away TO traces")
	l.exec("ALTER TABLE traces RENAME COLUMN gone TO name")
	l.restart().step(tick, "errors resolved no_data", "rule-failing resolved recovered")
}

func TestAnEvaluationThatCannotBeStoredIsMadeAgain(t *testing.T) {
	l := newLedger(t, "  rules: [{name: long, trace: steps > 20}]")
	l.step(tick)
	l.write(running(trace(1, l.now, modelCalls(21, cent)...)))
	l.exec("ALTER TABLE alert_records ADD CONSTRAINT full CHECK kind != 'checkpoint'")
	if l.Evaluate(t.Context(), l.now.Add(tick)) == nil || len(l.history(time.Time{})) != 0 {
		t.Fatal("a part of the evaluation was stored")
	}
	l.exec("ALTER TABLE alert_records DROP CONSTRAINT full")
	l.step(2*tick, "long firing breached")
}

func TestReplicasThatBothLeadMakeOneNotification(t *testing.T) {
	l := newLedger(t, "  rules: [{name: long, trace: steps > 20}]")
	l.step(tick)
	other := must(alerts.New(l.options))
	l.check(other.Evaluate(t.Context(), l.now))
	l.write(running(trace(1, l.now, modelCalls(21, cent)...)))
	l.check(other.Evaluate(t.Context(), l.now.Add(tick)))
	l.step(tick, "long firing breached")
}

func TestTooManyGroupsAreSaidSoAndTheWorstStillFire(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: calls, metric: tool_calls, group_by: [tool], above: 50}
    - {name: errors, metric: tool_errors, group_by: [tool], above: 0}`)
	limits := query.DefaultConfig()
	limits.MaxRows = 2
	l.options.Reader = query.New(l.conn, query.Options{Config: limits})
	l.write(trace(1, l.now, slices.Concat(toolCalls("a", 0, 60), toolCalls("b", 0, 9), toolCalls("c", 1, 1))...))
	l.restart().step(tick, "calls firing breached", "errors firing breached")
	if r := must(l.Rules(t.Context(), schema.DefaultProject)).Rules[0]; !strings.Contains(r.Warning, "query.max_rows") {
		t.Errorf("got %+v", r)
	}
}

func TestARuleThatRunsIntoALimitRestsAndIsTriedAgain(t *testing.T) {
	l := newLedger(t, "  rules: [{name: drift, metric: tool_calls, window: 1h, baseline: 7d}]")
	limits := query.DefaultConfig()
	limits.MaxRows = 2
	l.options.Reader = query.New(l.conn, query.Options{Config: limits})
	for id := 3; id < 6; id++ {
		l.write(trace(id, l.now.Add(-time.Duration(id)*time.Hour), toolCalls("t", 0, 1)...))
	}
	failure := func() string { return must(l.Rules(t.Context(), schema.DefaultProject)).Rules[0].Error }
	l.restart().step(tick)
	l.exec("TRUNCATE TABLE traces")
	if l.step(tick); !strings.Contains(failure(), "query.max_rows") {
		t.Errorf("got the error %q", failure())
	}
	if l.step(2 * time.Minute); failure() != "" {
		t.Errorf("got the error %q", failure())
	}
}

func TestAnEvaluationDoesNotReadOldTracesAgain(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: long, trace: steps > 20}
    - {name: errors, metric: tool_error_rate, group_by: [tool], above: 0.5}
    - {name: drift, metric: tokens_per_step, window: 1h, baseline: 7d}
    - {name: spend, metric: cost_usd, group_by: [user_id], window: 30d, above: 1000}`)
	const old = 200_000
	l.exec(fmt.Sprintf(`INSERT INTO traces (project, hour, slot, trace_id, updated_at, start, last_end)
SELECT 'default', toStartOfHour(at), toStartOfFiveMinutes(at), sipHash128(number), at, at, at FROM (SELECT now() - 14400 - number * 10 AS at, number FROM numbers(%d))`, old))
	l.write(running(trace(1, l.now, modelCalls(21, cent)...)))
	l.step(tick, "long firing breached")

	var read atomic.Uint64
	counting := clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { read.Add(p.Rows) }))
	l.check(l.Evaluate(counting, l.now.Add(tick)))
	if read.Load() == 0 || read.Load() > old/5 {
		t.Errorf("%d rows were read, of %d", read.Load(), old)
	}
}

func BenchmarkEvaluate100Rules(b *testing.B) {
	var rules []string
	for i := range 25 {
		rules = append(rules,
			fmt.Sprintf("    - {name: trace%d, trace: steps > %d}", i, 50+i),
			fmt.Sprintf("    - {name: rate%d, metric: tool_error_rate, group_by: [agent, tool], window: %dm, above: 0.9}", i, 5+i%5),
			fmt.Sprintf("    - {name: drift%d, metric: tokens_per_step, group_by: [agent], window: 1h, baseline: 7d}", i),
			fmt.Sprintf("    - {name: budget%d, metric: cost_usd, group_by: [user_id], window: month, above: %d}", i, 1e6+i))
	}
	l := newLedger(b, "  rules:\n"+strings.Join(rules, "\n"))
	traces := make([]*schema.Trace, 100_000)
	for i := range traces {
		traces[i] = trace(i, l.now.Add(-time.Duration(i)*6*time.Second), append(modelCalls(4, cent), toolCalls("t", 1, 3)...)...)
	}
	l.write(traces...)
	l.step(tick)
	b.ReportAllocs()
	for b.Loop() {
		l.now = l.now.Add(time.Millisecond)
		l.check(l.Evaluate(b.Context(), l.now))
	}
}
