package dashboards

func boards() []board {
	return []board{overview(), cost(), behaviour(), guardrails(), evaluations(), traces(), health()}
}

func overview() board {
	return board{slug: "overview", title: "Overview", description: "Volume, cost and failures of agent runs.", panels: []panel{
		ask(lookStat, 3, "Traces", "traces", ""),
		ask(lookStat, 3, "Failure rate", "failure_rate", ""),
		ask(lookStat, 8, "Cost", "cost_usd", ""),
		ask(lookStat, 3, "Tokens", "total_tokens", ""),
		ask(lookStat, 3, "Tool error rate", "tool_error_rate", ""),
		ask(lookStat, 4, "Guardrail trigger rate", "guardrail_trigger_rate", ""),
		ask(lookStackedBars, 12, "Traces by agent", "traces", "agent"),
		ask(lookStackedBars, 12, "Cost by model", "cost_usd", "model"),
		ask(lookLines, 8, "Errors and failures", "error_rate, failure_rate", ""),
		ask(lookLines, 8, "Trace duration", "duration_ms_p50, duration_ms_p95", ""),
		ask(lookLines, 8, "Model latency", "llm_latency_ms_p50, llm_latency_ms_p95", ""),
		ask(lookTable, 24, "Agents", "traces, error_rate, failure_rate, running", "agent"),
	}}
}

func cost() board {
	return board{slug: "cost", title: "Cost and tokens", description: "Where the money and the tokens go, and what could not be priced.", panels: []panel{
		ask(lookStat, 8, "Cost", "cost_usd", ""),
		ask(lookStat, 7, "Cost per trace", "cost_per_trace", ""),
		ask(lookStat, 6, "Tokens", "input_tokens, output_tokens, reasoning_tokens", ""),
		ask(lookStat, 3, "Cache hit rate", "cache_hit_rate", ""),
		ask(lookStackedBars, 12, "Cost by agent", "cost_usd", "agent"),
		ask(lookStackedBars, 12, "Cost by model", "cost_usd", "model"),
		ask(lookTable, 12, "Agents", "cost_usd, total_tokens, tokens_per_step, cache_hit_rate", "agent"),
		ask(lookTable, 12, "Models", "cost_usd, llm_calls, input_tokens, output_tokens, cache_hit_rate", "provider, model"),
		ask(lookTable, 12, "Users", "cost_usd, total_tokens, llm_calls", "user_id"),
		ask(lookHistogram, 6, "Cost by step", "cost_usd", "step"),
		ask(lookHistogram, 6, "Tokens per step, by step", "tokens_per_step", "step"),
		ask(lookLines, 8, "Input and the cache", "input_tokens, cache_read_tokens, cache_write_tokens", ""),
		ask(lookLines, 8, "Cache hit rate by model", "cache_hit_rate", "model"),
		ask(lookLines, 8, "Cost of a trace", "cost_usd_p50, cost_usd_p95, cost_usd_max", ""),
		ask(lookTable, 24, "Unpriced calls and calls without usage", "unpriced_calls, calls_without_usage, llm_calls", "provider, model"),
	}}
}

func behaviour() board {
	return board{slug: "behaviour", title: "Agent behaviour", description: "How deep runs go, how their tools fare, and what goes wrong.", panels: []panel{
		ask(lookStat, 10, "Steps in a trace", "steps_avg, steps_p50, steps_p95, steps_max", ""),
		ask(lookStat, 4, "Tokens per step", "tokens_per_step", ""),
		ask(lookStat, 10, "Tools", "tool_calls, tool_success_rate, tool_error_rate, tool_empty_rate", ""),
		ask(lookHistogram, 12, "Traces by number of steps", "traces", "steps"),
		ask(lookTable, 12, "Steps by agent", "steps_p95, steps_p50, steps_avg, steps_max", "agent"),
		ask(lookLines, 12, "Steps by agent, 95th percentile", "steps_p95", "agent"),
		ask(lookLines, 12, "Tokens per step by agent", "tokens_per_step", "agent"),
		ask(lookLines, 12, "Tool error rate", "tool_error_rate", "tool"),
		ask(lookStackedBars, 12, "Traces with findings", "traces", "finding"),
		ask(lookTable, 9, "Tool outcomes", "tool_calls, tool_success_rate, tool_error_rate, tool_empty_rate", "tool"),
		ask(lookTable, 8, "Tool latency", "tool_latency_ms_p95, tool_latency_ms_p50", "tool"),
		ask(lookTable, 7, "Findings", "traces, failure_rate", "finding, agent"),
	}}
}

func guardrails() board {
	const outcomes = "guardrail_triggers, guardrail_checks, guardrail_trigger_rate, guardrail_unknown"
	return board{slug: "guardrails", title: "Guardrails", description: "What guardrails check and stop. A falling rate matters as much as a rising one.", panels: []panel{
		ask(lookStat, 6, "Checks", "guardrail_checks", ""),
		ask(lookStat, 6, "Triggers", "guardrail_triggers", ""),
		ask(lookStat, 6, "Trigger rate", "guardrail_trigger_rate", ""),
		ask(lookStat, 6, "Checks with no verdict", "guardrail_unknown", ""),
		ask(lookLines, 12, "Trigger rate by guardrail", "guardrail_trigger_rate", "guardrail"),
		ask(lookStackedBars, 12, "Checks by guardrail", "guardrail_checks", "guardrail"),
		ask(lookTable, 12, "Guardrails", outcomes, "guardrail, guardrail_phase"),
		ask(lookTable, 12, "Agents", outcomes, "agent"),
	}}
}

func evaluations() board {
	b := board{slug: "evaluations", title: "Evaluations", description: "Scores in production on the left, and in eval runs on the right."}
	both := func(l look, title, measures, by string) {
		b.panels = append(b.panels, ask(l, 12, "Production: "+title, measures, by), askOfEvals(l, 12, "Eval runs: "+title, measures, by))
	}
	both(lookStat, "scores", "eval_pass_rate, scores", "")
	both(lookStat, "coverage", "eval_coverage, traces, failure_rate", "")
	both(lookTable, "scores by name", "scores, score, eval_pass_rate", "score_name, agent")
	both(lookLines, "mean score", "score", "score_name")
	both(lookLines, "pass rate", "eval_pass_rate", "score_name")
	both(lookLines, "coverage by agent", "eval_coverage", "agent")
	both(lookStat, "cost", "cost_per_trace", "")
	b.panels = append(b.panels,
		askOfEvals(lookTable, 12, "Scores by eval run", "scores, score, eval_pass_rate", "eval_run_id, score_name"),
		askOfEvals(lookTable, 12, "Cost by eval run", "cost_usd, total_tokens, llm_calls", "eval_run_id"))
	return b
}
