package schema

import (
	"fmt"
	"slices"
)

// Merge says how the values of a column combine.
type Merge string

// The ways to combine. Buckets and counts are the two halves of a histogram.
const (
	MergeSum     Merge = "sum"
	MergeMin     Merge = "min"
	MergeMax     Merge = "max"
	MergeBuckets Merge = "buckets"
	MergeCounts  Merge = "counts"
)

// Column is an integer that can be combined over any set of calls or traces. Measures are computed from
// columns, so they come out the same from rollups and from trace rows.
type Column struct {
	Name    string
	Subject Subject
	Merge   Merge
	// Value is SQL for one call or trace, and counts only where When, if any, holds.
	Value, When string
	// TraceTotal is SQL for a call column's sum over a whole trace, where the trace's row holds it.
	TraceTotal string
	// Population names the column that counts the things that this one describes.
	Population string
	// Signed marks a sum that can be negative.
	Signed bool
}

// SQL is the column's value for one call or trace.
func (c Column) SQL() string {
	when := c.When
	if when == "" {
		when = "1"
	}
	switch c.Merge {
	case MergeMin, MergeMax:
		return fmt.Sprintf("if(%s, toNullable(toUInt64(%s)), NULL)", when, c.Value)
	case MergeBuckets:
		return "[" + bucketSQL(c.Value) + "]"
	case MergeCounts:
		return "[toUInt32(" + when + ")]"
	default:
		if c.When == "" {
			return c.integer(c.Value)
		}
		return c.integer(fmt.Sprintf("if(%s, %s, 0)", when, c.Value))
	}
}

// TraceSQL is the column's value for a whole trace. A column of calls must have a TraceTotal.
func (c Column) TraceSQL() string {
	if c.Subject.Grain() == GrainCall {
		return c.integer(c.TraceTotal)
	}
	return c.SQL()
}

func (c Column) integer(sql string) string {
	if c.Signed {
		return "toInt64(" + sql + ")"
	}
	return "toUInt64(" + sql + ")"
}

// NothingSQL is the column's value for a row that adds nothing to it.
func (c Column) NothingSQL() string {
	switch c.Merge {
	case MergeMin, MergeMax:
		return "CAST(NULL, 'Nullable(UInt64)')"
	case MergeBuckets:
		return "emptyArrayUInt16()"
	case MergeCounts:
		return "emptyArrayUInt32()"
	default:
		return c.integer("0")
	}
}

// RollupSQL combines the column over a group of calls or traces.
func (c Column) RollupSQL() string {
	if c.Merge != MergeBuckets && c.Merge != MergeCounts {
		return fmt.Sprintf("%s(%s)", c.Merge, c.SQL())
	}
	histogram := fmt.Sprintf("sumMap([%s], [toUInt64(1)])", bucketSQL(c.Value))
	if c.When != "" {
		histogram = fmt.Sprintf("sumMapIf([%s], [toUInt64(1)], %s)", bucketSQL(c.Value), c.When)
	}
	if c.Merge == MergeBuckets {
		return histogram + ".1"
	}
	return histogram + ".2"
}

// Columns lists every column.
var Columns = slices.Concat(counters, scoreColumns(), distributionColumns())

// FindColumn looks a column up by name.
func FindColumn(name string) (Column, bool) {
	return findBy(Columns, func(c Column) bool { return c.Name == name })
}

var counters = []Column{
	callCount(SubjectModel, "model_calls", "model_calls", fmt.Sprintf("c_kind IN (%d, %d, %d)", CallLLM, CallEmbedding, CallUsage)),
	callCount(SubjectModel, "llm_calls", "llm_calls", kindIs(CallLLM)),
	callCount(SubjectModel, "llm_errors", "llm_calls", both(kindIs(CallLLM), flagged(CallFailed))),
	callCount(SubjectModel, "steps", "steps", kindIs(CallThought)+" OR "+both(kindIs(CallLLM), lacks(CallFailed))),
	usageSum("input_tokens"), usageSum("output_tokens"), usageSum("cache_read_tokens"),
	usageSum("cache_write_tokens"), usageSum("reasoning_tokens"), usageSum("cost_nanos"),
	{
		Name: "total_tokens", Subject: SubjectModel, Merge: MergeSum, Population: "model_calls",
		Value: "c_input_tokens + c_output_tokens", TraceTotal: traceTokens,
	},
	callCount(SubjectModel, "unpriced_calls", "model_calls", flagged(CallUnpriced)),
	callCount(SubjectModel, "calls_without_usage", "model_calls", flagged(CallNoUsage)),

	callCount(SubjectTool, "tool_calls", "tool_calls", kindIs(CallTool)),
	callCount(SubjectTool, "tool_errors", "tool_calls", both(kindIs(CallTool), flagged(CallFailed))),
	callCount(SubjectTool, "tool_empty", "tool_calls", both(kindIs(CallTool), flagged(CallEmpty))),
	callCount(SubjectTool, "tool_successes", "tool_calls", both(kindIs(CallTool), lacks(CallFailed|CallEmpty))).
		totalled("t.tool_calls - t.tool_errors - t.tool_empty"),

	callCount(SubjectGuardrail, "guardrail_checks", "guardrail_checks", kindIs(CallGuardrail)),
	callCount(SubjectGuardrail, "guardrail_triggers", "guardrail_checks", both(kindIs(CallGuardrail), flagged(CallTriggered))),
	callCount(SubjectGuardrail, "guardrail_unknown", "guardrail_checks", both(kindIs(CallGuardrail), flagged(CallNoVerdict))),
	callCount(SubjectGuardrail, "guardrail_verdicts", "guardrail_checks", both(kindIs(CallGuardrail), lacks(CallNoVerdict))).
		totalled("t.guardrail_checks - t.guardrail_unknown"),

	traceSum("traces", "1"),
	traceSum("spans", "t.spans"),
	traceSum("error_traces", "t.error"),
	traceSum("failed_traces", "t.failed"),
	traceSum("running_traces", "t.running"),
	traceSum("trace_unpriced_calls", "t.unpriced_calls"),
	traceSum("trace_calls_without_usage", "t.calls_without_usage"),
}

const (
	traceTokens = "(t.input_tokens + t.output_tokens)"
	traceMicros = "greatest(toUnixTimestamp64Micro(t.last_end) - toUnixTimestamp64Micro(t.start), 0)"
)

func callCount(subject Subject, name, population, condition string) Column {
	return Column{Name: name, Subject: subject, Merge: MergeSum, Value: condition, TraceTotal: "t." + name, Population: population}
}

func usageSum(name string) Column { return callCount(SubjectModel, name, "model_calls", "c_"+name) }

func (c Column) totalled(traceTotal string) Column {
	c.TraceTotal = traceTotal
	return c
}

func traceSum(name, value string) Column {
	return Column{Name: name, Subject: SubjectTrace, Merge: MergeSum, Value: value, Population: "traces"}
}
