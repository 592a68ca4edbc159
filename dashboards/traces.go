package dashboards

import (
	"fmt"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"

	"spanledger/schema"
)

// traceFilter is a text box that narrows the list of traces.
type traceFilter struct {
	textBox
	// dimension is the one whose groups link here.
	dimension string
	// onTraces is a condition on each_trace. Whatever onTotals selects in trace_totals meets it too.
	onTraces, onTotals string
}

// evalRunBox lists the traces of one evaluation run, or of every one, in place of production.
const evalRunBox, everyEvalRun = "eval_run", "all"

const outcomeSQL = "multiIf(running, 'running', failed, 'failed', error, 'error', 'ok')"

func traceFilters() []traceFilter {
	is := func(name, column string) string { return shown(column) + " = " + textOf(name) }
	has := func(name, column string) string { return "has(" + column + ", " + textOf(name) + ")" }
	own := func(name, dimension string) traceFilter {
		return traceFilter{textBox{name, "Only traces with this " + dimension + "."}, dimension, is(name, dimension), is(name, dimension)}
	}
	anywhere := func(name, dimension string) traceFilter {
		f := own(name, dimension)
		f.onTraces = "(" + f.onTraces + " OR " + has(name, "call_"+dimension+"s") + ")"
		return f
	}
	outcome := fmt.Sprintf("map('running', running, 'failed', failed, 'error', error, 'ok', %s = 'ok')[%s]", outcomeSQL, textOf("outcome"))
	return []traceFilter{
		own("with_service", "service"), anywhere("with_agent", "agent"), anywhere("with_model", "model"),
		{textBox{"tool", "Only traces that called this tool."}, "tool", has("tool", "call_tools"), "0"},
		{textBox{"guardrail", "Only traces that ran this guardrail."}, "guardrail", has("guardrail", "call_guardrails"), "0"},
		{textBox{"user", "Only this user's traces."}, "user_id", is("user", "user_id"), "0"},
		{textBox{"steps", "Only traces with this many steps."}, "steps", "toString(steps) = " + textOf("steps"), "0"},
		{textBox{"finding", "Only traces with this finding, such as tool_loop."}, "finding", has("finding", "findings"), has("finding", "findings")},
		{textBox{"outcome", "One of ok, error, failed and running."}, "", outcome, outcome},
	}
}

func traces() board {
	b := board{slug: "traces", title: "Traces", description: "The latest agent runs, and the spans of one.", panels: []panel{traceList(), traceView()}}
	for _, f := range traceFilters() {
		b.textBoxes = append(b.textBoxes, f.textBox)
	}
	b.textBoxes = append(b.textBoxes, textBox{evalRunBox, "An eval run's id, or " + everyEvalRun + ". Without it, eval runs are left out."},
		textBox{"trace", "The id of the trace whose spans are shown."})
	return b
}

func traceList() panel {
	run := textOf(evalRunBox)
	onTraces := []string{fmt.Sprintf("if(%[1]s = '%[2]s', eval, eval_run_id = %[1]s)", run, everyEvalRun)}
	onTotals := []string{fmt.Sprintf("if(eval, %[1]s = '%[2]s', %[1]s = '')", run, everyEvalRun)}
	keptFilters := []string{evalRunBox + "=${" + evalRunBox + ":percentencode}"}
	for _, name := range listed {
		condition := chosen(name, name)
		onTotals = append(onTotals, ifSet(name, condition))
		if name == "agent" || name == "model" {
			condition = fmt.Sprintf("(%s OR arrayExists(each -> %s, call_%ss))", condition, chosen(name, "each"), name)
		}
		onTraces = append(onTraces, ifSet(name, condition))
	}
	for _, f := range traceFilters() {
		onTraces, onTotals = append(onTraces, ifSet(f.name, f.onTraces)), append(onTotals, ifSet(f.name, f.onTotals))
		keptFilters = append(keptFilters, f.name+"=${"+f.name+":percentencode}")
	}
	// The rollups say how many of the latest hours hold a full page, so that no earlier trace is read.
	firstHour := fmt.Sprintf(`SELECT maxIf(time, later >= %d) FROM (
    SELECT time, sum(sum(traces)) OVER (ORDER BY time DESC) AS later FROM %s
    WHERE %s GROUP BY time)`, maxTableRows, overRange("trace_totals", "step = 3600"), strings.Join(onTotals, "\n      AND "))
	return panel{
		look: lookTable, width: 24, title: "Latest traces", unit: units.Short,
		description: fmt.Sprintf("The latest %d runs. An agent or a model matches anywhere in a run. Click an id to see its spans.", maxTableRows),
		sql: fmt.Sprintf(`SELECT time AS "Start", trace_id AS "Trace", agent AS "Agent", model AS "Model", user_id AS "User",
  %s AS "Outcome", duration_ms AS "Duration", steps AS "Steps", total_tokens AS "Tokens",
  cost_usd AS "Cost", unpriced_calls AS "Unpriced calls", calls_without_usage AS "Calls without usage",
  arrayStringConcat(findings, ', ') AS "Findings"
FROM %s
WHERE %s
  AND hour >= (%s)
ORDER BY time DESC, trace_id DESC LIMIT %d`, outcomeSQL, overRange("each_trace"), strings.Join(onTraces, "\n  AND "), firstHour, maxTableRows),
		columns: []column{
			{name: "Duration", unit: unitOf(schema.UnitMilliseconds)}, {name: "Cost", unit: unitOf(schema.UnitUSD)},
			{name: "Agent", unit: unitText}, {name: "Model", unit: unitText}, {name: "User", unit: unitText},
			{name: "Trace", unit: unitText, links: []*dashboard.DashboardLinkBuilder{
				dashboard.NewDashboardLinkBuilder("Open the run").Type(dashboard.DashboardLinkTypeLink).Url(pageURL("traces/${__value.raw}")).TargetBlank(true),
				tracesLink("Show spans", append(keptFilters, "trace=${__value.raw}")...),
			}},
		},
	}
}

func traceView() panel {
	tags := func(attributes string) string {
		return fmt.Sprintf("arrayMap((key, value) -> map('key', key, 'value', leftUTF8(value, 10000)), mapKeys(%[1]s), mapValues(%[1]s))", attributes)
	}
	return panel{
		look: lookTrace, width: 24, title: "Spans",
		description: "The spans of the trace in the Trace box. Values are cut at 10,000 characters.",
		sql: fmt.Sprintf(`SELECT trace_id AS traceID, span_id AS spanID, parent_id AS parentSpanID, service AS serviceName, name AS operationName,
  toUnixTimestamp64Micro(time) / 1000 AS startTime, duration_ms AS duration, toInt64(status_code) AS statusCode, status_message AS statusMessage,
  %s AS tags,
  %s AS serviceTags,
  arrayMap(event -> CAST((event.name, toString(toUnixTimestamp64Milli(event.time)), %s),
    'Tuple(name String, timestamp String, fields Array(Map(String, String)))'), events) AS logs
FROM %s
ORDER BY time`, tags("attributes"), tags("resource"), tags("event.attributes"), ofProject("each_span", "trace_id = trimBoth("+textOf("trace")+")")),
	}
}
