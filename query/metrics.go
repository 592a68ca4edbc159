package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// Metrics answers a request. A fault in it is a *ParamError, and a limit that stops it a *LimitError.
func (r *Reader) Metrics(ctx context.Context, req MetricsRequest) (*MetricsResult, error) {
	q, err := req.check()
	if err != nil {
		return nil, err
	}
	limit := min(cmp.Or(q.Limit, DefaultLimit), r.config.MaxRows)
	var result *MetricsResult
	if q.Step.IsZero() {
		result, err = r.aggregate(ctx, q, limit)
	} else {
		result, err = r.series(ctx, q, limit)
	}
	if err != nil || every(q.dimensions, func(d schema.Dimension) bool { return d.Type != schema.FieldTexts }) {
		return result, err
	}
	// These groups overlap, so the total is not their sum.
	q.dimensions, q.Step = nil, Step{}
	overall, err := r.aggregate(ctx, q, 1)
	if err != nil {
		return nil, err
	}
	result.Total = overall.Total
	return result, nil
}

// series answers a request with a step: every bucket of the best groups.
func (r *Reader) series(ctx context.Context, q metricsQuery, groups int) (*MetricsResult, error) {
	// Where there are usually few groups, one statement is usually enough.
	if every(q.dimensions, func(d schema.Dimension) bool { return !d.Inherited }) {
		result, err := r.aggregate(ctx, q, r.config.MaxRows)
		if err != nil || !result.Cut && countGroups(result.Rows) <= groups {
			return result, err
		}
		if q.dimensions == nil {
			return nil, r.tooManyRows()
		}
	}
	overall := q
	overall.Step = Step{}
	ranking, err := r.aggregate(ctx, overall, groups)
	if err != nil {
		return nil, err
	}
	if ranking.Cut {
		q.only = ranking.Rows
	}
	result, err := r.aggregate(ctx, q, r.config.MaxRows)
	if err != nil {
		return nil, err
	}
	if result.Cut {
		return nil, r.tooManyRows()
	}
	if ranking.Cut {
		result.Cut, result.Total = true, ranking.Total
	}
	return result, nil
}

func (r *Reader) tooManyRows() error {
	return &LimitError{"max_rows", fmt.Sprintf("at this step and limit the answer has more than %d rows", r.config.MaxRows)}
}

func countGroups(rows []MetricsRow) int {
	groups := map[[maxGroupBy]string]bool{}
	for _, row := range rows {
		var group [maxGroupBy]string
		copy(group[:], row.Group)
		groups[group] = true
	}
	return len(groups)
}

// aggregate runs one statement and keeps its first rows.
func (r *Reader) aggregate(ctx context.Context, q metricsQuery, limit int) (*MetricsResult, error) {
	result := &MetricsResult{Metrics: q.measures, GroupBy: q.dimensions, Timed: !q.Step.IsZero(), Rows: []MetricsRow{}}
	var args params
	err := r.run(ctx, q.statement(&args, r.redact, limit+1), &args, func(rows driver.Rows) error {
		for rows.Next() {
			row, err := q.scan(rows.Scan)
			if err != nil {
				return err
			}
			result.Rows = append(result.Rows, row)
		}
		if err := rows.Err(); err != nil {
			return err
		}
		return q.readTotal(rows, result)
	})
	if err != nil {
		return nil, err
	}
	if len(result.Rows) > limit {
		result.Rows, result.Cut = result.Rows[:limit], true
	}
	return result, nil
}

func (q metricsQuery) readTotal(rows driver.Rows, result *MetricsResult) error {
	switch {
	case len(result.Rows) == 0:
		for _, m := range q.measures {
			result.Total.Values = append(result.Total.Values, Value{Null: m.Kind != schema.KindOfSum})
		}
	case q.keys() == nil:
		result.Total.Values = slices.Clone(result.Rows[0].Values)
	default:
		total, err := q.scan(rows.Totals)
		result.Total.Values = total.Values
		return err
	}
	return nil
}

func (q metricsQuery) scan(scan func(...any) error) (MetricsRow, error) {
	row := MetricsRow{Group: make([]string, len(q.dimensions)), Values: make([]Value, len(q.measures))}
	numbers := make([]*float64, len(q.measures))
	var bucket int64
	into := []any{&bucket}
	for i := range row.Group {
		into = append(into, &row.Group[i])
	}
	for i := range row.Values {
		into = append(into, &numbers[i], &row.Values[i].Samples, &row.Values[i].Numerator, &row.Values[i].Denominator)
	}
	if err := scan(into...); err != nil {
		return row, err
	}
	for i, number := range numbers {
		if row.Values[i].Null = number == nil; number != nil {
			row.Values[i].Number = *number
		}
	}
	if !q.Step.IsZero() {
		row.Time = q.Step.start(bucket, q.Location)
	}
	return row, nil
}
