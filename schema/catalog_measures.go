package schema

import (
	"fmt"
	"slices"
)

// Unit is what a measure or a field is expressed in.
type Unit string

// The units. A ratio runs from 0 to 1.
const (
	UnitCount        Unit = "count"
	UnitTokens       Unit = "tokens"
	UnitUSD          Unit = "usd"
	UnitMilliseconds Unit = "ms"
	UnitRatio        Unit = "ratio"
	UnitScore        Unit = "score"
)

// Scale is how many stored integers make one of the unit.
func (u Unit) Scale() int64 {
	switch u {
	case UnitUSD:
		return int64(Dollar)
	case UnitMilliseconds:
		return 1000
	case UnitScore:
		return ScoreScale
	default:
		return 1
	}
}

func (u Unit) scaled(sql string) string {
	if u.Scale() == 1 {
		return sql
	}
	return fmt.Sprintf("%s / %d", sql, u.Scale())
}

// MeasureKind says how a measure is computed.
type MeasureKind string

// The kinds of measure. Only a sum grows with the length of the range, and only a sum is never null.
const (
	KindOfSum MeasureKind = "sum"
	// KindOfRate is the share of samples that have some property.
	KindOfRate MeasureKind = "rate"
	// KindOfRatio is any other sum over a sum, such as a mean.
	KindOfRatio      MeasureKind = "ratio"
	KindOfMaximum    MeasureKind = "maximum"
	KindOfPercentile MeasureKind = "percentile"
)

// Measure is a number that can be asked for over any range, group and filter.
type Measure struct {
	Name, Description string
	Unit              Unit
	Kind              MeasureKind
	Subject           Subject
	// Numerator and Denominator name the columns of a rate or a ratio. A sum has only a numerator.
	Numerator, Denominator string
	// Samples names the column that counts the calls or traces behind the number.
	Samples string
	// Distribution names what a mean, a maximum or a percentile is taken of, such as "llm_latency_ms".
	Distribution string
	// SQL is an aggregate over Columns, which the SQL views expose under the same names.
	SQL     string
	Columns []string
}

// Grain says whether the measure is one of calls, traces or scores.
func (m Measure) Grain() Grain { return m.Subject.Grain() }

// Dimensions names the dimensions that the measure can be grouped by.
func (m Measure) Dimensions() (names []string) {
	for _, d := range Dimensions {
		if d.AppliesTo(m.Subject) {
			names = append(names, d.Name)
		}
	}
	return names
}

// Caveats lists the measures that are shown wherever this one is: for a cost, the calls that it leaves out.
func (m Measure) Caveats() []Measure {
	if m.Unit != UnitUSD {
		return nil
	}
	caveats := []Measure{mustFind(FindMeasure, "unpriced_calls"), mustFind(FindMeasure, "calls_without_usage")}
	if m.Grain() == GrainTrace {
		for i, c := range caveats {
			caveats[i] = total(c.Name, c.Unit, "trace_"+c.Name, c.Description)
		}
	}
	return caveats
}

// FindMeasure looks a measure up by name.
func FindMeasure(name string) (Measure, bool) {
	return findBy(Measures, func(m Measure) bool { return m.Name == name })
}

// MeasureNames lists the name of every measure.
func MeasureNames() (names []string) {
	for _, m := range Measures {
		names = append(names, m.Name)
	}
	return names
}

// Measures lists every measure.
var Measures = slices.Concat([]Measure{
	count("traces", "Agent runs, running ones included."),
	count("spans", "Distinct span ids."),
	total("error", UnitCount, "error_traces", "Traces in which some span really failed."),
	total("failed", UnitCount, "failed_traces", "Traces that failed as a whole."),
	total("running", UnitCount, "running_traces", "Traces whose root span has not arrived."),
	ratio("error_rate", UnitRatio, "error_traces", "traces", "Share of traces in which some span really failed."),
	ratio("failure_rate", UnitRatio, "failed_traces", "traces", "Share of traces that failed as a whole."),
	ratio("cost_per_trace", UnitUSD, "trace_cost_nanos_sum", "traces", "Mean cost of a trace."),

	count("llm_calls", "Chat or completion requests, each once however many spans describe it."),
	count("llm_errors", "Chat or completion requests that failed."),
	ratio("llm_error_rate", UnitRatio, "llm_errors", "llm_calls", "Share of chat or completion requests that failed."),
	count("steps", "Successful model calls, plus thoughts, plans and reflections with no model call in or under them."),
	tokens("input_tokens", "All prompt tokens, including cache reads and writes. Embeddings count."),
	tokens("output_tokens", "All generated tokens, including reasoning."),
	tokens("total_tokens", "Input plus output tokens."),
	tokens("cache_read_tokens", "Input tokens that were read from the provider's cache."),
	tokens("cache_write_tokens", "Input tokens that were written to the provider's cache."),
	tokens("reasoning_tokens", "Output tokens that were spent on reasoning."),
	ratio("cache_hit_rate", UnitRatio, "cache_read_tokens", "input_tokens", "Share of input tokens that were read from the cache."),
	ratio("tokens_per_step", UnitTokens, "total_tokens", "steps", "Total tokens for each step."),
	total("cost_usd", UnitUSD, "cost_nanos", "Cost at your own price, else the one that the sender reported, else the list price."),
	count("unpriced_calls", "Calls with usage and no price. Their cost is missing, not zero."),
	count("calls_without_usage", "Successful calls that reported no usage. Their tokens and cost are missing."),

	count("tool_calls", "Tool executions. A handoff is none."),
	count("tool_errors", "Tool executions that failed."),
	count("tool_empty", "Tool executions whose recorded result is empty."),
	ratio("tool_error_rate", UnitRatio, "tool_errors", "tool_calls", "Share of tool executions that failed."),
	ratio("tool_empty_rate", UnitRatio, "tool_empty", "tool_calls", "Share of tool executions with an empty result."),
	ratio("tool_success_rate", UnitRatio, "tool_successes", "tool_calls", "Share of tool executions that neither failed nor came back empty."),

	count("guardrail_checks", "Guardrail checks that ran."),
	count("guardrail_triggers", "Checks that blocked, changed or flagged something."),
	count("guardrail_unknown", "Checks that crashed or have no readable verdict."),
	ratio("guardrail_trigger_rate", UnitRatio, "guardrail_triggers", "guardrail_verdicts", "Share of checks with a verdict that triggered."),
}, scoreMeasures(), distributionMeasures())

func count(name, description string) Measure  { return total(name, UnitCount, name, description) }
func tokens(name, description string) Measure { return total(name, UnitTokens, name, description) }

func total(name string, unit Unit, column, description string) Measure {
	c := mustFind(FindColumn, column)
	return Measure{
		Name: name, Description: description, Unit: unit, Kind: KindOfSum, Subject: c.Subject,
		Numerator: column, Samples: c.Population, SQL: unit.scaled("sum(" + column + ")"), Columns: []string{column},
	}
}

func ratio(name string, unit Unit, numerator, denominator, description string) Measure {
	m := total(name, unit, numerator, description)
	m.Kind, m.Denominator, m.Samples = KindOfRatio, denominator, denominator
	m.SQL = unit.scaled(fmt.Sprintf("sum(%s) / nullIf(sum(%s), 0)", numerator, denominator))
	m.Columns = append(m.Columns, denominator)
	if below := mustFind(FindColumn, denominator); below.Population == "model_calls" {
		m.Samples = below.Population // Tokens come in calls: they are no independent samples.
	} else if unit == UnitRatio {
		m.Kind = KindOfRate
	}
	return m
}
