package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/schema"
)

// ValuesRequest asks which values a dimension had in a range.
type ValuesRequest struct {
	Project   string
	Dimension string
	// Contains, if set, keeps only the values that hold this text.
	Contains string
	Filter   string
	From, To time.Time
	// Limit is the most values, DefaultLimit if zero.
	Limit int
}

// DimensionValue is one value of a dimension.
type DimensionValue struct {
	Value string `json:"value"`
	// Count is how many traces have the value or, if none does, how many calls or scores.
	Count uint64 `json:"count"`
}

// ValuesResult lists values, the most frequent first. The missing value is not among them.
type ValuesResult struct {
	Values []DimensionValue `json:"values"`
	// Cut says that there were more values than the limit.
	Cut bool `json:"cut"`
}

// Values lists the values of a dimension, on traces and on their calls.
func (r *Reader) Values(ctx context.Context, req ValuesRequest) (*ValuesResult, error) {
	d, ok := schema.FindDimension(req.Dimension)
	if !ok {
		return nil, unknownName("dimension", "dimension", req.Dimension, schema.DimensionNames(schema.Dimensions))
	}
	metrics, err := req.counts(d)
	if err != nil {
		return nil, err
	}
	counted, err := r.Metrics(ctx, metrics)
	if err != nil {
		return nil, err
	}
	result := &ValuesResult{Values: []DimensionValue{}, Cut: counted.Cut}
	for _, row := range counted.Rows {
		value := DimensionValue{Value: row.Group[0], Count: counted.Value(row, "traces").Samples}
		if value.Count == 0 {
			for _, calls := range row.Values {
				value.Count += calls.Samples
			}
		}
		// A trace with several findings passes the filter with all of them.
		if value.Value != "" && (d.Type != schema.FieldTexts || strings.Contains(value.Value, req.Contains)) {
			result.Values = append(result.Values, value)
		}
	}
	slices.SortStableFunc(result.Values, func(a, b DimensionValue) int { return cmp.Compare(b.Count, a.Count) })
	return result, nil
}

// counts is the request that counts each subject that has the dimension and can be filtered as asked.
func (req ValuesRequest) counts(d schema.Dimension) (MetricsRequest, error) {
	metrics := MetricsRequest{Project: req.Project, GroupBy: []string{d.Name}, From: req.From, To: req.To, Limit: req.Limit, RowsOnly: true}
	parsed, err := parseFilter(req.Filter)
	if err != nil {
		return metrics, err
	}
	var tests []string
	if parsed != nil {
		tests = append(tests, "("+req.Filter+"\n)")
	}
	if d.Type == schema.FieldText || d.Type == schema.FieldTexts {
		tests = append(tests, d.Name+" != nil and "+d.Name+" contains "+strconv.Quote(req.Contains))
	}
	metrics.Filter = strings.Join(tests, " and ")
	var refusal error
	for _, name := range []string{"traces", "total_tokens", "tool_calls", "guardrail_checks", "scores"} {
		one := metrics
		one.Metrics, one.Order = []string{name}, ""
		if err := one.Validate(); err != nil {
			refusal = err
		} else if name == "traces" || d.CallSQL != "" && name != "scores" || metrics.Metrics == nil {
			metrics.Metrics, metrics.Order = append(metrics.Metrics, name), metrics.Order+",-"+name
		}
	}
	if metrics.Metrics == nil {
		return metrics, refusal
	}
	return metrics, nil
}
