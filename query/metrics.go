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
	if q.coverage != nil {
		if err := r.findScoreNames(ctx, q); err != nil {
			return nil, err
		}
	}
	grouped, answer, apart := q, r.aggregate, q.totalsApart()
	if apart {
		grouped.CountLeftOut, grouped.RowsOnly = false, true
	}
	if !q.Step.IsZero() {
		answer = r.series
	}
	result, err := answer(ctx, grouped, limit)
	if err != nil || !apart || q.RowsOnly {
		return result, err
	}
	overall, err := r.aggregate(ctx, q.ungrouped(), 1)
	if err != nil {
		return nil, err
	}
	result.Total, result.LeftOut = overall.Total, overall.LeftOut
	return result, nil
}

func (q metricsQuery) ungrouped() metricsQuery {
	q.dimensions, q.Step = nil, Step{}
	return q
}

// totalsApart reports whether the total needs a statement of its own, since groups overlap, or gains from one, since
// groups can be millions and rollups have it.
func (q metricsQuery) totalsApart() bool {
	if slices.ContainsFunc(q.dimensions, func(d schema.Dimension) bool { return d.Type == schema.FieldTexts }) {
		return true
	}
	return q.scope().long() && !q.rolledUp() && q.ungrouped().rolledUp()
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
		result.Cut, result.Total, result.LeftOut = true, ranking.Total, ranking.LeftOut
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
		var last *scannedRow
		for rows.Next() {
			row, err := q.scan(rows.Scan)
			if err != nil {
				return err
			}
			if last = &row; row.present || q.keys() == nil {
				result.Rows = append(result.Rows, row.MetricsRow)
			}
		}
		if err := rows.Err(); err != nil || q.RowsOnly {
			return err
		}
		return q.readTotal(rows, last, result)
	})
	if err != nil {
		return nil, err
	}
	if len(result.Rows) > limit {
		result.Rows, result.Cut = result.Rows[:limit], true
	}
	return result, nil
}

func (q metricsQuery) readTotal(rows driver.Rows, last *scannedRow, result *MetricsResult) (err error) {
	var total scannedRow
	switch {
	case last == nil:
		for _, m := range q.measures {
			total.Values = append(total.Values, Value{Null: m.Kind != schema.KindOfSum})
		}
	case q.keys() == nil:
		total = *last
	default:
		total, err = q.scan(rows.Totals)
	}
	if result.Total.Values = slices.Clone(total.Values); q.CountLeftOut {
		result.LeftOut = &total.leftOut
	}
	return err
}

// scannedRow is a row of a statement. It is not present if it has nothing but what was left out.
type scannedRow struct {
	MetricsRow
	leftOut schema.Money
	present bool
}

func (q metricsQuery) scan(scan func(...any) error) (scannedRow, error) {
	row := scannedRow{present: true}
	row.Group, row.Values = make([]string, len(q.dimensions)), make([]Value, len(q.measures))
	numbers := make([]*float64, len(q.measures))
	var bucket int64
	into := []any{&bucket}
	for i := range row.Group {
		into = append(into, &row.Group[i])
	}
	for i := range row.Values {
		into = append(into, &numbers[i], &row.Values[i].Samples, &row.Values[i].Numerator, &row.Values[i].Denominator)
	}
	if q.CountLeftOut {
		into = append(into, (*int64)(&row.leftOut), &row.present)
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
