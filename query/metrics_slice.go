package query

import (
	"slices"

	"spanledger/schema"
)

// Slice is a filter that only pins labels to values, such as agent == "support". Requests that differ in nothing but
// those values can be asked as one, grouped by the labels too.
type Slice struct {
	Labels, Values []string
}

// SliceOf reads the request's filter as a slice, if it is one.
func (r *Reader) SliceOf(req MetricsRequest) (slice Slice, ok bool) {
	q, err := req.check()
	if err != nil || q.filter == nil || q.coverage != nil {
		return slice, false
	}
	for _, test := range q.filter.conjuncts() {
		name := test.field.Name
		pins := test.operator == "in" && len(test.texts) == 1 && len(test.numbers) == 0 && !test.anyCall
		groups := every(q.measures, func(m schema.Measure) bool { return test.field.AppliesTo(m.Subject) })
		if !pins || !groups || !slices.Contains(schema.CallLabelNames, name) || slices.Contains(slice.Labels, name) || q.dimensionIndex(name) >= 0 {
			return Slice{}, false
		}
		slice.Labels, slice.Values = append(slice.Labels, name), append(slice.Values, r.redact(test.texts[0]))
	}
	return slice, len(q.dimensions)+len(slice.Labels) <= maxGroupBy
}

// Of picks the slice's rows from a result whose last dimensions are its labels. The result has no total.
func (s Slice) Of(shared *MetricsResult) *MetricsResult {
	own := len(shared.GroupBy) - len(s.Labels)
	result := &MetricsResult{Metrics: shared.Metrics, GroupBy: shared.GroupBy[:own], Timed: shared.Timed, Cut: shared.Cut}
	for _, row := range shared.Rows {
		if slices.Equal(row.Group[own:], s.Values) {
			row.Group = row.Group[:own:own]
			result.Rows = append(result.Rows, row)
		}
	}
	return result
}
