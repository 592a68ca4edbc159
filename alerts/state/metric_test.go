package state_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
)

func TestMetricRuleLifeCycle(t *testing.T) {
	b := newBench(t, rule.Spec{
		Metric: "tool_error_rate", GroupBy: []string{"tool"}, Above: new(0.02), MinCount: new(50), For: "2m",
		Labels: map[string]string{"team": "search"},
	})
	b.read(reading(1, 49, "x")).want()
	b.after(5 * time.Minute).read(reading(1, 49, "x")).want()
	b.after(time.Minute).read(reading(0.1, 50, "x")).want()
	b.after(time.Minute).read(reading(0.02, 50, "x")).want() // Equal is not above, and the wait starts again.
	b.after(time.Minute).read(reading(0.1, 50, "x")).want()
	b.after(time.Minute).read(reading(0.1, 50, "x")).want()
	fired := b.after(time.Minute).read(reading(0.25, 60, "x"), reading(0, 99, "y")).want("firing breached ops")
	summaryIs(t, fired, "tool_error_rate is 0.25 (threshold > 0.02)")
	if fired.Labels["tool"] != "x" || fired.Labels["team"] != "search" || fired.Count != 60 {
		t.Errorf("got %+v", fired.Alert)
	}
	b.after(time.Minute).read(reading(1, 10, "x")).want() // Fewer calls are no recovery.
	summaryIs(t, b.after(time.Minute).read(reading(0.01, 100, "x")).want("resolved recovered ops"), "tool_error_rate is 0.01 (threshold > 0.02)")
	if len(b.stored) != 0 {
		t.Errorf("%d entries are left", len(b.stored))
	}
}

func TestAStallDoesNotCountTowardsFor(t *testing.T) {
	b := newBench(t, rule.Spec{Metric: "cost_usd", Above: new(1.0), For: "2m"})
	b.read(reading(2, 1)).want()
	b.stalled = true
	b.after(time.Hour).read(reading(2, 1)).want()
	b.stalled = false
	b.after(time.Second).read(reading(2, 1)).want("firing breached ops")
}

func TestNoDataPolicies(t *testing.T) {
	start := func(policy string) *bench {
		return newBench(t, rule.Spec{Metric: "tool_error_rate", GroupBy: []string{"tool"}, Above: new(0.5), NoData: policy})
	}
	b := start(rule.NoDataResolve)
	b.read(reading(1, 5, "x")).want("firing breached ops")
	summaryIs(t, b.after(time.Minute).read().want("resolved no_data ops"), "tool_error_rate has no data (threshold > 0.5)")

	b = start(rule.NoDataKeep)
	b.read(reading(1, 5, "x")).want("firing breached ops")
	b.after(23 * time.Hour).read().want()
	b.after(2 * time.Hour).read().want("resolved no_data ops")

	b = start(rule.NoDataFire)
	b.read(reading(0, 5, "x")).want()
	b.after(time.Minute).read().want("firing no_data ops")
	b.after(time.Minute).read(reading(0, 5, "x")).want("resolved recovered ops")
	b.after(time.Minute).read().want("firing no_data ops")
	b.after(25 * time.Hour).read().want("resolved no_data ops")
	b.after(time.Minute).read().want()
}

func TestASumFallsToZeroWhenItsGroupGoesQuiet(t *testing.T) {
	b := newBench(t, rule.Spec{Metric: "traces", GroupBy: []string{"agent"}, Below: new(5.0), Above: new(100.0)})
	b.read(reading(10, 10, "a")).want()
	summaryIs(t, b.after(time.Minute).read().want("firing no_data ops"), "traces is 0 (threshold < 5)")
	summaryIs(t, b.after(time.Minute).read(reading(7, 7, "a")).want("resolved recovered ops"), "traces is 7 (threshold < 5)")
	summaryIs(t, b.after(time.Minute).read(reading(101, 101, "a")).want("firing breached ops"), "traces is 101 (threshold > 100)")
}

func TestBudgetEndsWithItsLocalMonth(t *testing.T) {
	b := newBench(t, rule.Spec{Metric: "cost_usd", GroupBy: []string{"user_id"}, Window: "month", TimeZone: "Europe/Berlin", Above: new(50.0)})
	b.read(reading(50, 9, "u")).want()
	b.after(time.Hour).read(reading(51, 10, "u")).want("firing breached ops")
	b.after(32*time.Hour + 59*time.Minute).read(reading(60, 11, "u")).want() // 23:59 on 31 March in Berlin.
	summaryIs(t, b.after(time.Minute).read(reading(70, 1, "u")).want("resolved new_period ops"), "cost_usd is 60 (threshold > 50)")
	b.after(time.Minute).read(reading(70, 1, "u")).want("firing breached ops")
}

func evenPast(r *rule.Rule, value, count float64) *state.Baseline {
	buckets := make([]state.Bucket, 168)
	for i := range buckets {
		buckets[i] = state.Bucket{Value: value, Count: count}
	}
	return state.NewBaseline(r, buckets, time.Hour)
}

func against(past *state.Baseline, r state.Reading) state.Reading {
	r.Baseline = past
	return r
}

func TestBaselineLifeCycleBothWays(t *testing.T) {
	b := newBench(t, rule.Spec{Metric: "guardrail_trigger_rate", Window: "1h", Baseline: "7d"})
	past := evenPast(b.rule, 0.1, 500)
	step := func(value, count float64) *bench {
		return b.after(time.Minute).read(against(past, reading(value, count)))
	}
	step(0.12, 50_000).want() // Certain, but small.
	step(0.2, 30).want()      // Large, but chance.
	step(0, 30).want()
	summaryIs(t, step(0.3, 5000).want("firing breached ops"), "guardrail_trigger_rate is 0.3 (threshold > 0.15) against a baseline of 0.1")
	step(0.14, 5000).want()
	step(0.11, 5000).want("resolved recovered ops")
	if fell := step(0, 500).want("firing breached ops"); fell.Op != "<" {
		t.Errorf("a fall has the comparison %q", fell.Op)
	}
	step(0.1, 500).want("resolved recovered ops")
}

func TestBaselineDirectionsAndMeasures(t *testing.T) {
	for _, c := range []struct {
		metric, change         string
		level, value, count    float64
		pastCount, wantsEvents int
	}{
		{"tokens_per_step", "rise", 1000, 2000, 100, 100, 1},
		{"tokens_per_step", "rise", 1000, 100, 100, 100, 0},
		{"tokens_per_step", "fall", 1000, 100, 100, 100, 1},
		{"tokens_per_step", "either", 1000, 9000, 29, 100, 0},
		{"tokens_per_step", "either", 1000, 9000, 100, 0, 0},
		{"llm_latency_ms_p95", "rise", 800, 4000, 100, 100, 1},
		{"tool_success_rate", "fall", 0.99, 0.8, 500, 500, 1},
		{"tool_error_rate", "rise", 0, 0.01, 100, 10, 0},
		{"traces", "fall", 100, 0, 0, 100, 1},
		{"traces", "fall", 3, 0, 0, 3, 0},
		{"traces", "rise", 100, 300, 300, 100, 1},
	} {
		b := newBench(t, rule.Spec{Metric: c.metric, Change: c.change, Window: "1h", Baseline: "7d"})
		b.read(against(evenPast(b.rule, c.level, float64(c.pastCount)), reading(c.value, c.count)))
		if len(b.events) != c.wantsEvents {
			t.Errorf("%+v: got %d events", c, len(b.events))
		}
	}
}

func TestBaselinesStayQuietOnNoise(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	coin := func(p float64) func() float64 {
		return func() float64 { return math.Floor(random.Float64() + p) }
	}
	for _, c := range []struct {
		metric string
		sample func() float64
	}{
		{"guardrail_trigger_rate", coin(0.002)},
		{"guardrail_trigger_rate", coin(0.05)},
		{"guardrail_trigger_rate", coin(0.5)},
		{"tokens_per_step", func() float64 { return 1000 * math.Exp(0.7*random.NormFloat64()) }},
	} {
		hour := func() (bucket state.Bucket) {
			bucket.Count = float64(5 + random.IntN(200))
			for range int(bucket.Count) {
				bucket.Value += c.sample() / bucket.Count
			}
			return bucket
		}
		b := newBench(t, rule.Spec{Metric: c.metric, Window: "1h", Baseline: "7d"})
		buckets := make([]state.Bucket, 168)
		for i := range buckets {
			buckets[i] = hour()
		}
		past := state.NewBaseline(b.rule, buckets, time.Hour)
		for range 500 {
			now := hour()
			b.after(time.Hour).read(against(past, reading(now.Value, now.Count))).want()
		}
	}
}
