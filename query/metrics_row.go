package query

import (
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

// statementRow takes one row of a statement after another.
type statementRow struct {
	isTotal, isEval uint8
	bucket          int64
	group           []string
	numbers         []*float64
	// sums holds the sum of each of the columns that summed names.
	sums   []uint64
	summed []string
}

func (q metricsQuery) newRow() *statementRow {
	row := &statementRow{group: make([]string, len(q.dimensions)), numbers: make([]*float64, len(q.measures))}
	for _, m := range q.measures {
		row.summed = append(row.summed, m.Samples, m.Numerator, m.Denominator)
	}
	if q.CountLeftOut {
		row.summed = append(row.summed, q.leftOutColumn().Name)
	}
	slices.Sort(row.summed)
	row.summed = keep(slices.Compact(row.summed), func(name string) bool { return name != "" })
	row.sums = make([]uint64, len(row.summed))
	return row
}

func (row *statementRow) sum(column string) uint64 {
	if i := slices.Index(row.summed, column); i >= 0 {
		return row.sums[i]
	}
	return 0
}

func (q metricsQuery) output(row *statementRow) selection {
	isTotal, isEval := "1", "0"
	if keys := q.keys(); keys != nil && q.RowsOnly {
		isTotal = "0"
	} else if keys != nil {
		isTotal = "grouping(" + strings.Join(keys, ", ") + ") > 0"
	}
	if q.CountLeftOut {
		isEval = "toUInt8(" + q.isEvalSQL() + ")"
	}
	output := selection{{isTotal + " AS is_total", &row.isTotal}, {isEval + " AS is_eval", &row.isEval}}
	if !q.Step.IsZero() {
		output = append(output, selected{"bucket", &row.bucket})
	}
	for i := range q.dimensions {
		output = append(output, selected{"toString(" + dimensionAlias(i) + ")", &row.group[i]})
	}
	for i, m := range q.measures {
		output = append(output, selected{fmt.Sprintf("toFloat64(%s) AS %s", m.SQL, measureAlias(i)), &row.numbers[i]})
	}
	for i, name := range row.summed {
		sum := "sum(" + name + ")"
		if column, _ := schema.FindColumn(name); column.Signed {
			sum = "toUInt64(" + sum + ")"
		}
		output = append(output, selected{sum, &row.sums[i]})
	}
	return output
}

// emptyResult is the answer where nothing happened.
func (q metricsQuery) emptyResult() *MetricsResult {
	result := &MetricsResult{Metrics: q.measures, GroupBy: q.dimensions, Timed: !q.Step.IsZero(), Rows: []MetricsRow{}}
	for _, m := range q.measures {
		result.Total.Values = append(result.Total.Values, Value{Null: m.Kind != schema.KindOfSum})
	}
	if q.CountLeftOut {
		result.LeftOut = new(schema.Money)
	}
	return result
}

func (q metricsQuery) add(result *MetricsResult, row *statementRow) {
	switch {
	case row.isEval != 0 && row.isTotal != 0:
		*result.LeftOut = schema.Money(row.sum(q.leftOutColumn().Name))
	case row.isEval != 0:
	case row.isTotal != 0:
		result.Total.Values = q.values(row)
	default:
		group := MetricsRow{Group: slices.Clone(row.group), Values: q.values(row)}
		if !q.Step.IsZero() {
			group.Time = q.Step.start(row.bucket, q.Location)
		}
		result.Rows = append(result.Rows, group)
	}
}

func (q metricsQuery) values(row *statementRow) []Value {
	values := make([]Value, len(q.measures))
	for i, m := range q.measures {
		values[i] = Value{Null: row.numbers[i] == nil, Samples: row.sum(m.Samples), Numerator: row.sum(m.Numerator), Denominator: row.sum(m.Denominator)}
		if !values[i].Null {
			values[i].Number = *row.numbers[i]
		}
	}
	return values
}
