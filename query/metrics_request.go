package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"spanledger/schema"
)

// DefaultLimit is how many groups an answer holds when the request does not say.
const DefaultLimit = 1000

const maxGroupBy = 8

// MetricsRequest asks for measures over the half-open range from From to To.
type MetricsRequest struct {
	// Project is schema.DefaultProject if empty.
	Project  string
	Metrics  []string
	GroupBy  []string
	Filter   string
	From, To time.Time
	Step     Step
	// Location is the time zone of the buckets, UTC if nil.
	Location *time.Location
	// Order lists metrics and dimensions, with commas between and a minus before those that descend. By default
	// the first metric descends. With a step, rows are ordered by time first, which "-time" reverses.
	Order string
	// Limit is the most groups, DefaultLimit if zero. With a step, the groups are ranked over the whole range,
	// and each one that is kept has all its buckets.
	Limit int
	// IncludeEvals takes in the traces of evaluation runs, as filtering or grouping by one of their fields does.
	IncludeEvals bool
	// CountLeftOut asks for the result's LeftOut, and RowsOnly says that neither it nor Total is needed.
	CountLeftOut, RowsOnly bool
	// ScoreMemory is how long before From a score may have last been seen, and still have a group in eval_coverage.
	ScoreMemory time.Duration
}

// Validate reports what is wrong with the request, as a *ParamError, without running it.
func (req MetricsRequest) Validate() error {
	_, err := req.check()
	return err
}

// metricsQuery is a checked request.
type metricsQuery struct {
	MetricsRequest
	measures   []schema.Measure
	dimensions []schema.Dimension
	filter     *condition
	order      []orderKey
	// latestFirst reverses the order of the buckets.
	latestFirst bool
	// only, if set, holds the groups to keep.
	only []MetricsRow
	// withEvals says that evaluation runs were asked for.
	withEvals bool
	coverage  *coverage
	hours     *hourPlan
}

// orderKey is the position of a measure or a dimension to order by.
type orderKey struct {
	dimension, descending bool
	index                 int
}

func (req MetricsRequest) check() (q metricsQuery, err error) {
	req.Project, req.Location = cmp.Or(req.Project, schema.DefaultProject), cmp.Or(req.Location, time.UTC)
	q.MetricsRequest = req
	if req.Limit < 0 {
		return q, badParam("limit", "it cannot be negative")
	}
	if q.filter, err = parseFilter(req.Filter); err != nil {
		return q, err
	}
	for _, step := range []func() error{q.findMeasures, q.findDimensions, q.checkPairs, q.checkCoverage, q.readOrder} {
		if err = step(); err != nil {
			return q, err
		}
	}
	q.withEvals = req.IncludeEvals || q.filter.asksForEvals() || slices.ContainsFunc(q.dimensions, isAboutEvals)
	q.CountLeftOut = q.CountLeftOut && !q.withEvals && !q.RowsOnly
	return q, checkRange(req.From, req.To)
}

func (q *metricsQuery) measureIndex(name string) int {
	return slices.IndexFunc(q.measures, func(m schema.Measure) bool { return m.Name == name })
}

func (q *metricsQuery) dimensionIndex(name string) int {
	d, _ := schema.FindDimension(name)
	return slices.Index(schema.DimensionNames(q.dimensions), d.Name)
}

func (q *metricsQuery) addMeasure(m schema.Measure) {
	if q.measureIndex(m.Name) < 0 {
		q.measures = append(q.measures, m)
	}
}

func (q *metricsQuery) findMeasures() error {
	if len(q.Metrics) == 0 {
		return badParam("metric", "name at least one, such as cost_usd")
	}
	for _, name := range q.Metrics {
		m, ok := schema.FindMeasure(strings.TrimSpace(name))
		if !ok {
			return unknownName("metric", "metric", name, schema.MeasureNames())
		}
		q.addMeasure(m)
	}
	for _, m := range q.measures {
		for _, caveat := range m.Caveats() {
			q.addMeasure(caveat)
		}
	}
	return nil
}

func (q *metricsQuery) findDimensions() error {
	if len(q.GroupBy) > maxGroupBy {
		return badParam("group_by", "it has more than %d dimensions", maxGroupBy)
	}
	for _, name := range q.GroupBy {
		name = strings.TrimSpace(name)
		d, ok := schema.FindDimension(name)
		switch {
		case !ok:
			return unknownName("group_by", "dimension", name, schema.DimensionNames(schema.Dimensions))
		case q.measureIndex(d.Name) >= 0:
			return badParam("group_by", "%s cannot be both a metric and a dimension: for a histogram, group the metric traces by it", d.Name)
		case q.dimensionIndex(name) < 0:
			q.dimensions = append(q.dimensions, d)
		}
	}
	return nil
}

func (q *metricsQuery) checkPairs() error {
	for _, m := range q.measures {
		for _, d := range q.dimensions {
			if !d.AppliesTo(m.Subject) {
				return badParam("group_by", "%s cannot be grouped by %s: it measures %s, which have no %[2]s of their own", m.Name, d.Name, m.Subject)
			}
		}
		for _, test := range q.filter.tests() {
			if m.Grain() == schema.GrainCall && !test.field.AppliesTo(m.Subject) {
				return badParam("filter", "%s cannot be filtered by %s: it measures %s, which have no %[2]s", m.Name, test.field.Name, m.Subject)
			}
		}
	}
	return nil
}

func (q *metricsQuery) readOrder() error {
	for _, item := range SplitList(q.Order) {
		name, descending := strings.CutPrefix(strings.TrimPrefix(item, "+"), "-")
		if i := q.measureIndex(name); i >= 0 {
			q.order = append(q.order, orderKey{descending: descending, index: i})
		} else if i := q.dimensionIndex(name); i >= 0 {
			q.order = append(q.order, orderKey{dimension: true, descending: descending, index: i})
		} else if name == "time" && !q.Step.IsZero() {
			q.latestFirst = descending
		} else {
			problem := unknownName("order", "column", name, slices.Concat(q.Metrics, q.GroupBy))
			problem.Message += ": order by a metric or a dimension of this request"
			return problem
		}
	}
	// A histogram reads best along its axis.
	if q.order == nil && (q.dimensions == nil || q.dimensions[0].Type != schema.FieldNumber) {
		q.order = []orderKey{{descending: true}}
	}
	for i := range q.dimensions {
		q.order = append(q.order, orderKey{dimension: true, index: i})
	}
	return nil
}

// SplitList splits a list of names at its commas, except those inside the brackets of attr["a,b"].
func SplitList(list string) (names []string) {
	inside := false
	for _, name := range strings.FieldsFunc(list, func(r rune) bool {
		inside = r == '[' || inside && r != ']'
		return r == ',' && !inside
	}) {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
