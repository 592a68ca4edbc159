package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

const scoreName = "score_name"

// coverage is how a request for eval_coverage that names scores is answered. There score_name chooses what counts as
// covered, and leaves the traces that could have been alone.
type coverage struct {
	// traces is the filter without its tests of score_name, and narrowed says that it had some.
	traces   *condition
	narrowed bool
	// names lists the scores that the request is about.
	names []string
}

func isScoreName(test *condition) bool { return test.field.Name == scoreName }

// checkCoverage takes the tests of score_name out of the filter.
func (q *metricsQuery) checkCoverage() error {
	if q.measureIndex(schema.CoverageMeasure) < 0 {
		return nil
	}
	if slices.ContainsFunc(q.filter.tests(), func(test *condition) bool {
		return !test.field.AppliesTo(schema.SubjectTrace) && test.field.ReadsScores()
	}) {
		return badParam("filter", "%s tells scores apart by score_name alone", schema.CoverageMeasure)
	}
	var c coverage
	for _, part := range q.filter.conjuncts() {
		switch tests := part.tests(); {
		case every(tests, isScoreName):
			c.narrowed = true
		case slices.ContainsFunc(tests, isScoreName):
			return badParam("filter", "for %s, join score_name to the other conditions with `and`", schema.CoverageMeasure)
		default:
			c.traces = conjunction(c.traces, part)
		}
	}
	if c.narrowed || q.dimensionIndex(scoreName) >= 0 {
		q.coverage = &c
	}
	return nil
}

// findScoreNames lists the scores that meet the filter, so that a group or a bucket with none of one has a coverage of 0.
func (r *Reader) findScoreNames(ctx context.Context, q metricsQuery) error {
	names, err := MetricsRequest{
		Project: q.Project, Metrics: []string{"scores"}, GroupBy: []string{scoreName}, Filter: q.Filter,
		From: q.From.Add(-q.ScoreMemory), To: q.To, IncludeEvals: q.withEvals,
	}.check()
	if err != nil {
		return err
	}
	found, err := r.aggregate(ctx, names, DefaultLimit)
	if err != nil {
		return err
	}
	if found.Cut {
		return badParam("filter", "%s covers up to %d score names: choose some with score_name", schema.CoverageMeasure, DefaultLimit)
	}
	for _, row := range found.Rows {
		q.coverage.names = append(q.coverage.names, row.Group[0])
	}
	return nil
}

// coversByName reports whether the coverage columns come from coverageSource, and not with the other columns of traces.
func (q metricsQuery) coversByName() bool {
	return q.coverage != nil && (q.coverage.narrowed || q.dimensionIndex(scoreName) >= 0)
}

func isCoverageColumn(c schema.Column) bool { return c.Population == "eligible_traces" }

// coverageSource counts every trace once for each score name, or once in all if the names are not a dimension.
func (q metricsQuery) coverageSource(w window, columns []schema.Column, args *params, redact func(string) string) string {
	held, _ := schema.FindDimension(scoreName)
	traces, _ := schema.FindColumn("traces")
	names := args.bind("Array(String)", append([]string{}, q.coverage.names...))
	list, covered, wanted := []string{"bucket"}, "hasAny(held, "+names+")", "1"
	inner := q
	inner.filter, inner.dimensions = q.coverage.traces, append(slices.Clone(q.dimensions), held)
	for i, d := range q.dimensions {
		if list = append(list, dimensionAlias(i)); d.Name == scoreName {
			list[i+1] = "arrayJoin(" + names + ") AS " + dimensionAlias(i)
			covered, wanted = "has(held, "+dimensionAlias(i)+")", "notEmpty("+names+")"
		}
	}
	for _, c := range columns {
		sql := map[string]string{"eligible_traces": "counted.traces", "scored_traces": "toUInt64(counted.traces * " + covered + ")"}[c.Name]
		if sql == "" {
			sql = c.NothingSQL()
		}
		list = append(list, sql+" AS "+c.Name)
	}
	rows := inner.read(source{
		window: w, grain: schema.GrainTrace, columns: []schema.Column{traces},
		labels: func(rows rowKind) []string {
			c := compiler{rows, args, redact}
			labels := q.labels(c)
			if i := q.dimensionIndex(scoreName); i >= 0 {
				labels = slices.Delete(labels, i, i+1)
			}
			return append(labels, c.field(held)+" AS held")
		},
		filter: func(rows rowKind) string { return compiler{rows, args, redact}.condition(inner.filter) },
	})
	return fmt.Sprintf("SELECT %s FROM (\n%s) AS counted WHERE %s", strings.Join(list, ", "), rows, wanted)
}
