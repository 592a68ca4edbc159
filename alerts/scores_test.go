package alerts_test

import (
	"slices"
	"testing"
	"time"

	"spanledger/alerts/rule"
	"spanledger/schema"
)

func scored(t *schema.Trace, name string, value float64, at time.Time) *schema.Trace {
	t.Scores = append(t.Scores, schema.Score{Name: name, Value: &value, Passed: new(value >= 0.5), Time: at.UnixNano()})
	return t
}

func TestALateScorePagesOnlyTheRulesThatReadIt(t *testing.T) {
	l := newLedger(t, `
  rules:
    - {name: long, trace: steps > 20}
    - {name: unhelpful, trace: 'score["help"] < 0.5'}
    - {name: long-eval, trace: eval and steps > 20}
    - {name: negative, metric: score, window: 1h, below: -1}`)
	days := l.now.Add(-72 * time.Hour)
	l.write(scored(scored(trace(1, days, modelCalls(30, cent)...), "help", 0, days), "tone", 1, l.now))
	l.step(tick)
	eval := scored(trace(3, l.now, modelCalls(30, cent)...), "help", -9, l.now)
	eval.EvalRunID = "nightly"
	late := scored(trace(2, days, modelCalls(30, cent)...), "help", 0, time.Now())
	l.write(late, eval)
	l.step(tick, "long-eval firing breached", "unhelpful firing breached")
	l.step(2*time.Minute, "long-eval resolved ended", "unhelpful resolved ended")
	l.step(tick)
	l.write(scored(late, "tone", 1, time.Now()), scored(trace(4, l.now), "tone", -2.5, l.now))
	if fired := l.step(tick, "negative firing breached"); *fired[0].Value != -2.5 {
		t.Errorf("got %+v", fired[0])
	}
}

func TestThePackNoticesFallingScoresAndAnEvaluatorThatStops(t *testing.T) {
	l := newLedger(t, "")
	end, fault := l.now.Truncate(time.Hour), 8*time.Hour
	var traces []*schema.Trace
	for ago := 3 * time.Minute; ago < 48*time.Hour; ago += time.Minute {
		run := trace(len(traces), end.Add(-ago))
		scored(run, "help", map[bool]float64{true: 0.4, false: 0.9}[ago < fault], end)
		if ago >= fault {
			scored(run, "stopped", 1, end.Add(-ago))
		}
		if ago >= 50*time.Minute {
			scored(run, "lagging", 1, end)
		}
		traces = append(traces, run)
	}
	l.write(traces...)
	for name, want := range map[string]string{"score-fall": "help", "pass-rate-fall": "help", "coverage-fall": "stopped"} {
		spec := rule.Pack()[slices.IndexFunc(rule.Pack(), func(s rule.Spec) bool { return s.Name == name })]
		got := must(l.Backtest(t.Context(), schema.DefaultProject, spec, end.Add(-24*time.Hour), end)).Notifications
		if len(got) != 1 || got[0].Labels["score_name"] != want || got[0].StartedAt.Before(end.Add(-fault)) {
			t.Errorf("%s gave %+v", name, got)
		}
	}

	writeConfig(t, l.options.ConfigPath, `alerts:
  rules:
    - {name: patient, metric: eval_coverage, group_by: [score_name], window: 30m, delay: 2h, below: 0.9}`)
	if fired := l.restart().step(tick, "patient firing breached"); fired[0].Labels["score_name"] != "stopped" || *fired[0].Value != 0 {
		t.Errorf("got %+v", fired[0])
	}
}

func TestThePackIsQuietAboutScoresThatAlwaysComeLate(t *testing.T) {
	const rules = `
  rules:
    - {name: patient, metric: eval_coverage, group_by: [score_name], window: 3h, delay: 12h, baseline: 7d, change: fall, for: 1h}
  default_pack: {enabled: true}`
	l := newLedger(t, rules)
	var traces []*schema.Trace
	for ago := time.Minute; ago < 72*time.Hour; ago += time.Minute {
		start := l.now.Add(-ago)
		run := trace(len(traces), start)
		lastJob := l.now.Add(-20 * time.Hour)
		for name, at := range map[string]time.Time{
			"late":    start.Add(6 * time.Hour),
			"nightly": lastJob.Add(start.Sub(lastJob).Truncate(24 * time.Hour)),
			"tail":    start.Add(map[bool]time.Duration{true: 9 * time.Hour}[len(traces)%3 == 0]),
		} {
			if !at.Before(start) && at.Before(l.now) {
				scored(run, name, 1, at)
			}
		}
		if ago > 8*time.Hour {
			scored(run, "stopped", 1, start.Add(time.Minute))
		}
		if ago > 16*time.Hour {
			scored(run, "late and stopped", 1, start.Add(6*time.Hour))
		}
		traces = append(traces, run)
	}
	l.write(traces...)
	l.step(tick)
	if fired := l.step(11*time.Minute, "coverage-fall firing breached"); fired[0].Labels["score_name"] != "stopped" {
		t.Errorf("got %+v", fired[0])
	}
	if fired := l.step(50*time.Minute, "patient firing breached"); fired[0].Labels["score_name"] != "late and stopped" {
		t.Errorf("got %+v", fired[0])
	}
}
