package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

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
	answer := r.aggregate
	if !q.Step.IsZero() {
		answer = r.series
	}
	if q.RowsOnly || !q.totalsApart() {
		return answer(ctx, q, limit)
	}
	var result, overall *MetricsResult
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) {
		grouped := q
		grouped.CountLeftOut, grouped.RowsOnly = false, true
		result, err = answer(ctx, grouped, limit)
		return err
	})
	both.Go(func() (err error) {
		overall, err = r.aggregate(ctx, q.ungrouped(), 1)
		return err
	})
	if err := both.Wait(); err != nil {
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
	q.hours = r.planHours(ctx, q)
	result, err := r.aggregateOnce(ctx, q, limit)
	if err != nil {
		return nil, err
	}
	if held, err := q.hours.held(ctx); err != nil || held {
		return result, err
	}
	q.hours = nil
	return r.aggregateOnce(ctx, q, limit)
}

func (r *Reader) aggregateOnce(ctx context.Context, q metricsQuery, limit int) (*MetricsResult, error) {
	result := q.emptyResult()
	var args params
	row := q.newRow()
	output := q.output(row)
	err := r.each(ctx, q.statement(output, &args, r.redact, limit+1), &args, func(rows driver.Rows) error {
		if err := output.scan(rows); err != nil {
			return err
		}
		q.add(result, row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if q.keys() == nil {
		result.Rows = []MetricsRow{{Group: []string{}, Values: slices.Clone(result.Total.Values)}}
	}
	result.Rows, result.Cut = firstOf(result.Rows, limit)
	return result, nil
}
