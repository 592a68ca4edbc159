package query

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"spanledger/schema"
)

// minTotalsRange is the range below which nearly every hour touches an edge, and traces' totals save nothing.
const minTotalsRange = 3 * time.Hour

var grains = []schema.Grain{schema.GrainCall, schema.GrainTrace, schema.GrainScore}

// statement writes one aggregation over the sources of all grains. Its totals come first, and then at most limit groups.
// To count what is left out it reads evaluation runs too, and keeps nothing of them but a total of their own.
func (q metricsQuery) statement(output selection, args *params, redact func(string) string, limit int) string {
	columns, keys := columnsOf(q.measures), q.keys()
	read, where, totalKeys := q.withoutEvals(), populated(columns), []string(nil)
	if q.CountLeftOut {
		read, where, totalKeys = q, "("+where+" OR "+q.isEvalSQL()+")", []string{q.isEvalSQL()}
		read.dimensions = append(slices.Clone(q.dimensions), evalField())
		if !slices.Contains(columns, q.leftOutColumn()) {
			columns = append(columns, q.leftOutColumn())
		}
	}
	sql := fmt.Sprintf("%sFROM (\n%s)\nWHERE %s%s", output.sql(), read.sources(columns, args, redact), where, q.onlySQL(args))
	ofTotals, ofGroups := strings.Join(totalKeys, ", "), strings.Join(append(totalKeys, keys...), ", ")
	switch {
	case ofGroups == "":
		return sql
	case keys == nil:
		return sql + "\nGROUP BY " + ofTotals
	case q.RowsOnly:
		return fmt.Sprintf("%s\nGROUP BY %s\nORDER BY %s\nLIMIT %d", sql, ofGroups, q.orderSQL(), limit)
	default:
		return fmt.Sprintf("%s\nGROUP BY GROUPING SETS ((%s), (%s))\nORDER BY is_total DESC, is_eval, %s\nLIMIT %d",
			sql, ofGroups, ofTotals, q.orderSQL(), limit+mostTotals)
	}
}

// mostTotals counts that of production and that of evaluation runs.
const mostTotals = 2

// isEvalSQL names the dimension that statement adds to count what is left out.
func (q metricsQuery) isEvalSQL() string { return dimensionAlias(len(q.dimensions)) }

func (q metricsQuery) leftOutColumn() schema.Column {
	name := "trace_cost_nanos_sum"
	if slices.ContainsFunc(q.measures, func(m schema.Measure) bool { return m.Grain() == schema.GrainCall }) {
		name = "cost_nanos"
	}
	cost, _ := schema.FindColumn(name)
	return cost
}

// sources reads the columns from every grain that has some of them.
func (q metricsQuery) sources(columns []schema.Column, args *params, redact func(string) string) string {
	s := source{
		window: q.window(args), columns: columns,
		labels: func(rows rowKind) []string { return q.labels(compiler{rows, args, redact}) },
		filter: func(rows rowKind) string { return compiler{rows, args, redact}.condition(q.filter) },
	}
	if test := q.filter.owner(); test != nil {
		s.owner, s.long = compiler{traceRows, args, redact}.condition(test), false
	}
	var sources []string
	if q.coversByName() {
		s.withheld, sources = keep(columns, isCoverageColumn), append(sources, q.coverageSource(s.window, columns, args, redact))
	}
	for _, s.grain = range grains {
		switch {
		case !slices.ContainsFunc(columns, s.gives):
		case q.readsTotals(s):
			sources = append(sources, s.fromTraceTotals())
			s.withheld = append(s.withheld, keep(columns, func(c schema.Column) bool { return c.Subject == schema.SubjectTrace })...)
		default:
			sources = append(sources, q.read(s))
		}
	}
	return unionAll(sources...)
}

// withoutEvals filters out the evaluation runs, unless they were asked for.
func (q metricsQuery) withoutEvals() metricsQuery {
	if q.withEvals {
		return q
	}
	q.filter = q.filter.inProduction()
	if q.coverage != nil {
		q.coverage = &coverage{q.coverage.traces.inProduction(), q.coverage.narrowed, q.coverage.names}
	}
	return q
}

func (q metricsQuery) scope() Scope { return Scope{Project: q.Project, From: q.From, To: q.To} }

func (q metricsQuery) window(args *params) window {
	w := q.scope().window(args)
	w.bucket = func(string) string { return "toInt64(0)" }
	if !q.Step.IsZero() {
		offset := zoneBetween(q.Location, q.From, q.To).offsetSQL(args)
		w.bucket = func(seconds string) string { return "(" + q.Step.keySQL(seconds, offset(seconds)) + ")" }
	}
	return w
}

// read takes the source's rows from a cube if it can.
func (q metricsQuery) read(s source) string {
	if cube, found := q.cubeFor(s); found {
		return s.fromRollups(cube, q.hours.split(s, cube))
	}
	return s.scan(s.fromTraces())
}

// rolledUp reports whether cubes have all of the answer.
func (q metricsQuery) rolledUp() bool {
	columns := columnsOf(q.measures)
	return every(grains, func(grain schema.Grain) bool {
		s := source{grain: grain, columns: columns}
		_, found := q.cubeFor(s)
		return found || !slices.ContainsFunc(s.columns, s.gives)
	})
}

func (q metricsQuery) cubeFor(s source) (_ schema.Cube, found bool) {
	if lastWholeHour := q.To.Truncate(time.Hour).Add(-time.Hour); lastWholeHour.Before(q.From) || !q.Step.wholeHours() {
		return schema.Cube{}, false
	}
	for _, cube := range schema.Cubes {
		if every(keep(s.columns, s.gives), func(c schema.Column) bool { return cube.HasColumn(c.Name) }) &&
			q.everyField(func(d schema.Dimension) bool { return cube.HasField(d.Name) }, s.grain) {
			return cube, true
		}
	}
	return schema.Cube{}, false
}

// readsTotals reports whether the traces' own totals are the cheapest way to the source's calls.
func (q metricsQuery) readsTotals(s source) bool {
	_, rolledUp := q.cubeFor(s)
	return !rolledUp && q.To.Sub(q.From) >= minTotalsRange &&
		every(keep(s.columns, s.gives), func(c schema.Column) bool { return c.TraceTotal != "" }) &&
		q.everyField(func(d schema.Dimension) bool { return d.Inherited || d.CallSQL == "" }, schema.GrainTrace)
}

// everyField reports whether rows of the grain that have just the accepted fields can be grouped and filtered.
func (q metricsQuery) everyField(accept func(schema.Dimension) bool, grain schema.Grain) bool {
	return every(q.dimensions, accept) && every(q.filter.tests(), func(test *condition) bool {
		return accept(test.field) && (grain == schema.GrainCall || !test.looksAtCalls())
	})
}

func every[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

func keep[T any](list []T, accept func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !accept(item) })
}

func dimensionAlias(i int) string { return fmt.Sprintf("d%d", i) }
func measureAlias(i int) string   { return fmt.Sprintf("m%d", i) }

func (q metricsQuery) labels(c compiler) (labels []string) {
	for i, d := range q.dimensions {
		sql := c.field(d)
		if d.Type == schema.FieldTexts {
			sql = "arrayJoin(emptyArrayToSingle(" + sql + "))"
		}
		labels = append(labels, sql+" AS "+dimensionAlias(i))
	}
	return labels
}

func (q metricsQuery) keys() (keys []string) {
	if !q.Step.IsZero() {
		keys = append(keys, "bucket")
	}
	for i := range q.dimensions {
		keys = append(keys, dimensionAlias(i))
	}
	return keys
}

func (q metricsQuery) orderSQL() string {
	direction := map[bool]string{true: " DESC"}
	var keys []string
	if !q.Step.IsZero() {
		keys = append(keys, "bucket"+direction[q.latestFirst])
	}
	for _, key := range q.order {
		alias := measureAlias(key.index)
		if key.dimension {
			alias = dimensionAlias(key.index)
		}
		keys = append(keys, alias+direction[key.descending])
	}
	return strings.Join(keys, ", ")
}

func (q metricsQuery) onlySQL(args *params) string {
	if q.only == nil {
		return ""
	}
	var fields, lists []string
	for i := range q.dimensions {
		values := make([]string, len(q.only))
		for j, row := range q.only {
			values[j] = row.Group[i]
		}
		fields, lists = append(fields, "toString("+dimensionAlias(i)+")"), append(lists, args.bind("Array(String)", values))
	}
	return fmt.Sprintf(" AND tuple(%s) IN (SELECT arrayJoin(arrayZip(%s)))", strings.Join(fields, ", "), strings.Join(lists, ", "))
}
