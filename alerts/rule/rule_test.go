package rule_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/alerts/rule"
)

func TestMistakesAreNamed(t *testing.T) {
	for want, spec := range map[string]rule.Spec{
		"needs one of trace, metric and lag":   {},
		`trace: unknown field "step_count"`:    {Trace: "step_count > 2"},
		"trace: write a condition":             {Trace: " "},
		"window: a trace rule has no such":     {Trace: "steps > 2", Window: "5m"},
		"metric: a trace rule has no such":     {Trace: "steps > 2", Metric: "cost_usd"},
		`did you mean "cost_usd"`:              {Metric: "cost", Above: new(1.0)},
		"group_by: cost_usd cannot be grouped": {Metric: "cost_usd", GroupBy: []string{"tool"}, Above: new(1.0)},
		"needs above or below":                 {Metric: "cost_usd"},
		"write 2% as 0.02":                     {Metric: "tool_error_rate", Above: new(2.0)},
		"below: is greater than above":         {Metric: "cost_usd", Above: new(1.0), Below: new(2.0)},
		"window: expected a duration":          {Metric: "cost_usd", Above: new(1.0), Window: "10"},
		"or day or month for a budget":         {Metric: "cost_usd", Above: new(1.0), Window: "week"},
		"below: traces is never less than 0":   {Metric: "traces", Below: new(0.0)},
		"for: must be from 0s":                 {Metric: "cost_usd", Above: new(1.0), For: "-1m"},
		"tz: unknown time zone":                {Metric: "cost_usd", Above: new(1.0), Window: "day", TimeZone: "Mars/Base"},
		"tz: a metric rule has no such":        {Metric: "cost_usd", Above: new(1.0), TimeZone: "UTC"},
		"a budget needs a sum":                 {Metric: "steps_p95", Above: new(1.0), Window: "day"},
		"baseline: must be from 1h":            {Metric: "cost_usd", Window: "1h", Baseline: "5m"},
		"above: a baseline rule has no such":   {Metric: "cost_usd", Baseline: "7d", Above: new(1.0)},
		`change: "up" is not one of`:           {Metric: "cost_usd", Baseline: "7d", Change: "up"},
		`severity: "high" is not one of`:       {Lag: "5m", Severity: "high"},
		"the label severity is set":            {Lag: "5m", Labels: map[string]string{"severity": "x"}},
	} {
		spec.Name = "r"
		if _, problems := rule.Compile(spec, "default"); len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("got %q, want one mistake with %q", problems.Error(), want)
		}
	}
}

func TestLimitsAreTheComparisonsThatMustHold(t *testing.T) {
	r, problems := rule.Compile(rule.Spec{Name: "r", Trace: `agent == "a" and (20 < steps or cost_usd >= 2) and not (spans > 5)`}, "default")
	want := []rule.Limit{{Field: "steps", Op: ">", Threshold: 20}, {Field: "cost_usd", Op: ">=", Threshold: 2}}
	if len(problems) > 0 || !slices.Equal(r.Limits, want) {
		t.Errorf("got %v, %v", r.Limits, problems)
	}
}

func TestBudgetPeriodsFollowTheLocalCalendar(t *testing.T) {
	for _, c := range []struct{ window, zone, at, want string }{
		{"day", "Asia/Kolkata", "2026-05-01T18:29:59Z", "2026-04-30T18:30:00Z"},
		{"day", "Asia/Kolkata", "2026-05-01T18:30:00Z", "2026-05-01T18:30:00Z"},
		{"month", "America/New_York", "2026-04-01T03:00:00Z", "2026-03-01T05:00:00Z"},
		{"day", "America/Santiago", "2026-09-06T12:00:00Z", "2026-09-06T04:00:00Z"}, // The day has no midnight.
	} {
		r, problems := rule.Compile(rule.Spec{Name: "r", Metric: "cost_usd", Above: new(1.0), Window: c.window, TimeZone: c.zone}, "default")
		at, _ := time.Parse(time.RFC3339, c.at)
		if got := r.WindowStart(at).Format(time.RFC3339); got != c.want || len(problems) > 0 {
			t.Errorf("%+v: got %s, %v", c, got, problems)
		}
	}
}
