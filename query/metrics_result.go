package query

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"spanledger/schema"
)

// MetricsResult answers a MetricsRequest.
type MetricsResult struct {
	// Metrics holds those asked for and then, beside a cost, unpriced_calls and calls_without_usage.
	Metrics []schema.Measure
	GroupBy []schema.Dimension
	// Timed says that the rows are time buckets.
	Timed bool
	// Rows has no group or bucket in which nothing happened. With neither grouping nor step it has one row.
	Rows []MetricsRow
	// Total covers the whole range and every group, those that were cut too.
	Total MetricsRow
	// Cut says that there were more groups than the limit.
	Cut bool
	// LeftOut is the cost of the evaluation runs that meet the filter and were not asked for, if it was counted.
	LeftOut *schema.Money
}

// MetricsRow is one group in one bucket.
type MetricsRow struct {
	// Time is the start of the bucket, or zero with no step.
	Time time.Time
	// Group has one value for each dimension. A missing value is the empty string.
	Group []string
	// Values has one value for each metric.
	Values []Value
}

// Value is a measure's value, with what is needed to judge how far it can be trusted.
type Value struct {
	Number float64
	// Null says that there was nothing to divide by or to rank. Number is then zero.
	Null bool
	// Samples counts the calls or traces behind the number.
	Samples uint64
	// Numerator and Denominator are the exact sums behind a rate or a ratio, in stored units (see
	// schema.Unit.Scale). A sum has only a numerator. That of a mean score can be negative: read it as an int64.
	Numerator, Denominator uint64
}

// MarshalJSON writes the number, or null.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.cell()) }

func (v Value) cell() any {
	if v.Null {
		return nil
	}
	return v.Number
}

// Value returns a row's value of the named metric, which is null if the result has no such metric.
func (r *MetricsResult) Value(row MetricsRow, metric string) Value {
	if i := slices.IndexFunc(r.Metrics, func(m schema.Measure) bool { return m.Name == metric }); i >= 0 {
		return row.Values[i]
	}
	return Value{Null: true}
}

// Columns names the cells of a row: "time" if there is a step, the dimensions, then the metrics.
func (r *MetricsResult) Columns() (names []string) {
	if r.Timed {
		names = append(names, "time")
	}
	names = append(names, schema.DimensionNames(r.GroupBy)...)
	for _, m := range r.Metrics {
		names = append(names, m.Name)
	}
	return names
}

// Cells lays out one of Rows as Columns says. Each cell is a time.Time, a string, a float64, a bool or nil.
func (r *MetricsResult) Cells(row MetricsRow) (cells []any) {
	if r.Timed {
		cells = append(cells, row.Time)
	}
	for i, text := range row.Group {
		var cell any
		switch {
		case r.GroupBy[i].Type == schema.FieldNumber:
			cell, _ = strconv.ParseFloat(text, 64)
		case r.GroupBy[i].Type == schema.FieldBoolean:
			cell = text == "true"
		case text != "":
			cell = text
		}
		cells = append(cells, cell)
	}
	for _, value := range row.Values {
		cells = append(cells, value.cell())
	}
	return cells
}
