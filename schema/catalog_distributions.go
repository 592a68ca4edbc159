package schema

import "fmt"

// A histogram keeps values below exactBelow as they are, and puts larger ones in buckets that are 2.9% wide.
// A bucket's middle, rounded to a whole number, is within 1.9% of every value in it. Rollups store the buckets.
const (
	exactBelow       = 128
	bucketsPerOctave = 24
)

func bucketSQL(value string) string {
	return fmt.Sprintf("toUInt16(if(%[1]s < %[2]d, toFloat64(%[1]s), log2(%[1]s) * %[3]d))", value, exactBelow, bucketsPerOctave)
}

func bucketMiddleSQL(bucket string) string {
	return fmt.Sprintf("if(%[1]s < %[2]d, toFloat64(%[1]s), round(exp2((%[1]s + 0.5) / %[3]d)))", bucket, exactBelow, bucketsPerOctave)
}

// distribution is a value of which the catalog offers the mean, the maximum and percentiles.
type distribution struct {
	// name starts the names of its measures, and stored those of its columns, which hold whole numbers.
	name, stored string
	of           string
	unit         Unit
	subject      Subject
	population   string
	value, when  string
}

var distributions = []distribution{
	{"steps", "trace_steps", "steps in a trace", UnitCount, SubjectTrace, "traces", "t.steps", ""},
	{"total_tokens", "trace_tokens", "tokens in a trace", UnitTokens, SubjectTrace, "traces", traceTokens, ""},
	{"cost_usd", "trace_cost_nanos", "cost of a trace", UnitUSD, SubjectTrace, "traces", "t.cost_nanos", ""},
	{"duration_ms", "trace_micros", "duration of a trace", UnitMilliseconds, SubjectTrace, "traces", traceMicros, ""},
	{"llm_latency_ms", "llm_micros", "duration of a chat or completion request", UnitMilliseconds, SubjectModel, "llm_calls", "c_duration_us", kindIs(CallLLM)},
	{"tool_latency_ms", "tool_micros", "duration of a tool execution", UnitMilliseconds, SubjectTool, "tool_calls", "c_duration_us", kindIs(CallTool)},
}

func distributionColumns() (columns []Column) {
	for _, d := range distributions {
		for _, merge := range []Merge{MergeSum, MergeMin, MergeMax, MergeBuckets, MergeCounts} {
			columns = append(columns, Column{
				Name: d.column(merge), Subject: d.subject, Merge: merge, Value: d.value, When: d.when, Population: d.population,
			})
		}
	}
	return columns
}

func (d distribution) column(merge Merge) string { return d.stored + "_" + string(merge) }

func distributionMeasures() (measures []Measure) {
	for _, d := range distributions {
		mean := ratio(d.name+"_avg", d.unit, d.column(MergeSum), d.population, "Mean "+d.of+".")
		mean.Distribution = d.name
		measures = append(measures, mean,
			d.statistic("max", KindOfMaximum, "Greatest "+d.of+".", "max("+d.column(MergeMax)+")", MergeMax))
		for _, percent := range []int{10, 50, 90, 95, 99} {
			measures = append(measures, d.percentile(percent))
		}
	}
	return measures
}

// percentile is the nearest-rank percentile, kept between the exact minimum and maximum.
func (d distribution) percentile(percent int) Measure {
	bucket := fmt.Sprintf("quantileExactWeightedArray(%g)(%s, %s)", float64(percent)/100, d.column(MergeBuckets), d.column(MergeCounts))
	sql := fmt.Sprintf("least(greatest(%s, toFloat64(min(%s))), toFloat64(max(%s)))", bucketMiddleSQL(bucket), d.column(MergeMin), d.column(MergeMax))
	return d.statistic(fmt.Sprintf("p%d", percent), KindOfPercentile,
		fmt.Sprintf("%dth percentile of the %s, within 2%%.", percent, d.of),
		fmt.Sprintf("if(sum(%s) = 0, NULL, %s)", d.population, sql), MergeBuckets, MergeCounts, MergeMin, MergeMax)
}

func (d distribution) statistic(suffix string, kind MeasureKind, description, sql string, reads ...Merge) Measure {
	m := Measure{
		Name: d.name + "_" + suffix, Description: description, Unit: d.unit, Kind: kind, Subject: d.subject,
		Distribution: d.name, Samples: d.population, SQL: d.unit.scaled(sql), Columns: []string{d.population},
	}
	for _, merge := range reads {
		m.Columns = append(m.Columns, d.column(merge))
	}
	return m
}
