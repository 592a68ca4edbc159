package rule

import "reflect"

// Pack returns the default rules, which suit most agents before anyone has written a rule.
func Pack() []Spec {
	return []Spec{
		{
			Name: "runaway-steps", Trace: "steps > 40", Severity: "critical",
			Description: "A run has taken far more steps than a task should need.",
		},
		{
			Name: "runaway-tokens", Trace: "total_tokens > 2000000", Severity: "critical",
			Description: "A run has used an extreme number of tokens.",
		},
		{
			Name: "runaway-cost", Trace: "cost_usd > 5", Severity: "critical",
			Description: "A single run has become expensive.",
		},
		{
			Name: "tool-loop", Trace: `finding == "tool_loop"`,
			Description: "A run keeps calling the same tool with the same arguments.",
		},
		{
			Name: "tool-failure-rate", Metric: "tool_error_rate", GroupBy: []string{"agent", "tool"},
			Window: "30m", Above: new(0.25), MinCount: new(20), For: "2m", Severity: "error",
			Description: "A tool fails often. Agents tend to hide this by retrying or guessing.",
		},
		{
			Name: "tool-empty-rate", Metric: "tool_empty_rate", GroupBy: []string{"agent", "tool"},
			Window: "30m", Above: new(0.5), MinCount: new(20), For: "2m",
			Description: "A tool succeeds, but mostly returns nothing.",
		},
		{
			Name: "tokens-per-step-drift", Metric: "tokens_per_step", GroupBy: []string{"agent"},
			Window: "1h", Baseline: "7d", Change: ChangeRise, Sigmas: new(5.0), For: "10m",
			Description: "Each step carries more tokens than it used to: look for a changed prompt or growing tool results.",
		},
		{
			Name: "guardrail-drift", Metric: "guardrail_trigger_rate", GroupBy: []string{"guardrail"},
			Window: "1h", Baseline: "7d", Change: ChangeEither, Sigmas: new(4.5), For: "10m",
			Description: "A guardrail triggers more than it used to, or less, which can mean that it is broken.",
		},
		{
			Name: "score-fall", Metric: "score", GroupBy: []string{"agent", "score_name"},
			Window: "3h", Baseline: "7d", Change: ChangeFall, Factor: new(1.1), For: "10m",
			Description: "A score is lower than it used to be: look for a changed prompt, model or tool.",
		},
		{
			Name: "pass-rate-fall", Metric: "eval_pass_rate", GroupBy: []string{"agent", "score_name"},
			Window: "3h", Baseline: "7d", Change: ChangeFall, Sigmas: new(4.5), For: "10m",
			Description: "Runs fail an evaluation more often than they used to.",
		},
		{
			Name: "coverage-fall", Metric: "eval_coverage", GroupBy: []string{"agent", "score_name"},
			Window: "3h", Delay: "1h", Baseline: "7d", Change: ChangeFall, Factor: new(2.0), Sigmas: new(5.0), For: "10m",
			Description: "Fewer runs get a score than used to, so a fall in quality could go unseen. Check whatever gives the score.",
		},
		{
			Name: "unpriced-models", Metric: "unpriced_calls", GroupBy: []string{"provider", "model"},
			Window: "24h", Above: new(0.0), Severity: "info",
			Description: "A model has no price, so its cost is missing from every total and budget. Add it to the price file.",
		},
		{
			Name: "ingestion-stalled", Lag: "5m", For: "1m", Severity: "critical",
			Description: "Spans are not reaching the database. Metric alerts hold their state until they do.",
		},
	}
}

// With returns the rule with every setting that changes has in place of its own.
func (s Spec) With(changes Spec) Spec {
	into := reflect.ValueOf(&s).Elem()
	for field, value := range reflect.ValueOf(changes).Fields() {
		if !value.IsZero() {
			into.FieldByIndex(field.Index).Set(value)
		}
	}
	return s
}

// NameOnly reports whether the spec says nothing but its name.
func (s Spec) NameOnly() bool { return reflect.DeepEqual(s, Spec{Name: s.Name}) }
