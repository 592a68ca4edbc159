package alerts_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"spanledger/alerts"
	"spanledger/alerts/rule"
	"spanledger/schema"
)

func named(name string) rule.Spec { return rule.Spec{Name: name} }

// backtest checks the notifications of a backtest, each written as "15:04:05 state".
func (l *ledger) backtest(spec rule.Spec, from, to time.Time, want ...string) *alerts.Backtest {
	l.tb.Helper()
	result, err := l.Backtest(l.tb.Context(), schema.DefaultProject, spec, from, to)
	l.check(err)
	var got []string
	for _, n := range result.Notifications {
		got = append(got, fmt.Sprint(n.Timestamp.Format(time.TimeOnly), " ", n.State))
	}
	if !slices.Equal(got, want) || result.Cut {
		l.tb.Fatalf("%+v: got %q, want %q", spec, got, want)
	}
	return result
}

func TestBacktestsOfEachKindOfRule(t *testing.T) {
	l := newLedger(t, "")
	day := time.Date(2026, 5, 10, 0, 0, 0, 0, time.UTC)
	at := func(hour, minute time.Duration) time.Time {
		return day.Add(hour*time.Hour + minute*time.Minute + 5*time.Second)
	}
	l.write(
		trace(1, at(10, 0), modelCalls(5, schema.Dollar)...),
		trace(3, at(11, 0), append(modelCalls(30, schema.Dollar), toolCalls("t", 5, 10)...)...),
		trace(5, at(11, 4), toolCalls("t", 0, 90)...),
	)
	from, to := day.Add(9*time.Hour), day.Add(13*time.Hour)

	l.backtest(rule.Spec{Trace: "steps > 20"}, from, to, "11:00:10 firing", "11:01:10 resolved")
	rate := rule.Spec{Metric: "tool_error_rate", GroupBy: []string{"tool"}, Window: "10m", Above: new(0.2), For: "2m"}
	if result := l.backtest(rate, from, to, "11:02:10 firing", "11:04:10 resolved"); result.Fired != 1 || len(result.Notifications[0].Traces) != 1 {
		t.Errorf("got %+v", result)
	}
	l.backtest(rule.Spec{Metric: "steps_p95", Window: "1h", Above: new(20.0)}, from, to, "12:00:00 firing", "13:00:00 resolved")
	l.backtest(rule.Spec{Metric: "traces", Window: "1h", Below: new(1.0)}, day.Add(630*time.Minute), to, "12:04:10 firing")
	budget := rule.Spec{Metric: "cost_usd", GroupBy: []string{"user_id"}, Window: "day", TimeZone: "Asia/Kolkata", Above: new(34.0)}
	l.backtest(budget, day.Add(630*time.Minute), day.Add(24*time.Hour), "11:01:00 firing", "18:31:00 resolved")
	// A range that ends within a step has nothing dated after its end.
	l.backtest(rule.Spec{Trace: "steps > 20"}, from, at(11, 0).Add(3*time.Second), "11:00:08 firing")
	l.backtest(rule.Spec{Metric: "steps_p95", Window: "1h", Above: new(20.0)}, from, at(11, 20), "11:20:05 firing")
	l.backtest(rule.Spec{Metric: "steps_p95", Window: "1h", Above: new(1.0), For: "30m"}, from, at(11, 20))
	if events := l.history(time.Time{}); len(events) != 0 {
		t.Errorf("a backtest stored %+v", events)
	}
}
