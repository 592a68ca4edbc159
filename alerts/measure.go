package alerts

import (
	"context"
	"fmt"
	"slices"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/query"
	"spanledger/schema"
)

// longWindow is the length from which a window's older hours are worth caching.
const longWindow = 3 * time.Hour

// scoreMemory is how long a score that has stopped coming keeps its coverage of zero.
const scoreMemory = week

// metricsRequest asks for the measures of rules that share a project, a filter and a grouping. If the answer is cut,
// it keeps the groups that the first rule is likeliest to fire for.
func metricsRequest(from, to time.Time, rules ...*rule.Rule) query.MetricsRequest {
	r := rules[0]
	request := query.MetricsRequest{Project: r.Project, Filter: r.Filter, GroupBy: r.GroupBy, From: from, To: to, RowsOnly: true, ScoreMemory: scoreMemory}
	if r.Above == nil && r.Below != nil {
		request.Order = r.Metric
	}
	for _, r := range rules {
		if !slices.Contains(request.Metrics, r.Metric) {
			request.Metrics = append(request.Metrics, r.Metric)
		}
	}
	return request
}

// stepMetrics steps rules that also share a window and the length of a baseline.
func (e *evaluation) stepMetrics(ctx context.Context, tasks []*task) error {
	rules, own := shareQuery(tasks)
	clock := tasks[0].clock
	end := clock.Data.Add(-rules[0].Settling)
	parts, err := e.readWindow(ctx, rules, end)
	if err != nil {
		return err
	}
	cut := slices.ContainsFunc(parts, func(part *query.MetricsResult) bool { return part.Cut })
	var past *cached
	if rules[0].Kind == rule.KindBaseline {
		from, to := baselineRange(rules[0], end)
		if past, err = e.cache.get(ctx, baselineRequest(e.options.Reader, from, to, rules...)); err != nil {
			return err
		}
		cut = cut || past.result.Cut
	}
	if cut && len(tasks) > 1 {
		return errCrowded
	}
	for i, t := range tasks {
		sums := newTally(t.Rule)
		for _, part := range parts {
			for _, row := range own[i].Of(part).Rows {
				sums.add(row.Group, part.Value(row, t.Metric))
			}
		}
		t.book.StepMetric(t.Rule, clock, end, sums.readings(past.baselines(t.Rule, own[i])))
		if cut {
			t.Warning = fmt.Sprintf("the rule has more groups than fit in %d rows, so only the most extreme were judged: narrow it, or raise query.max_rows", e.options.Reader.MaxRows())
		}
	}
	return nil
}

// readWindow reads the rules' window in parts that add up. Of a long one, only the last hour or two is read anew.
func (e *evaluation) readWindow(ctx context.Context, rules []*rule.Rule, to time.Time) (parts []*query.MetricsResult, err error) {
	from := rules[0].WindowStart(to)
	fresh := [][2]time.Time{{from, to}}
	adds := !slices.ContainsFunc(rules, func(r *rule.Rule) bool { return r.Measure == rule.Rank })
	request := func(from, to time.Time) query.MetricsRequest {
		request := metricsRequest(from, to, rules...)
		request.Limit = e.options.Reader.MaxRows()
		return request
	}
	if adds && to.Sub(from) > longWindow {
		first, last := from, to.Add(-time.Hour).Truncate(time.Hour)
		if rules[0].Kind != rule.KindBudget {
			first = from.Add(time.Hour).Truncate(time.Hour)
		}
		middle, err := e.cache.get(ctx, request(first, last))
		if err != nil {
			return nil, err
		}
		parts, fresh = append(parts, middle.result), [][2]time.Time{{from, first}, {last, to}}
	}
	for _, part := range fresh {
		if part[0].Before(part[1]) {
			result, err := e.options.Reader.Metrics(ctx, request(part[0], part[1]))
			if err != nil {
				return nil, err
			}
			parts = append(parts, result)
		}
	}
	return parts, nil
}

// tally adds up one measure by group, from its exact sums.
type tally struct {
	rule   *rule.Rule
	scale  float64
	groups map[string]*groupSum
}

type groupSum struct {
	group []string
	query.Value
}

func newTally(r *rule.Rule) *tally {
	m, _ := schema.FindMeasure(r.Metric)
	return &tally{rule: r, scale: float64(m.Unit.Scale()), groups: map[string]*groupSum{}}
}

func (t *tally) add(group []string, v query.Value) {
	if v.Samples == 0 && v.Numerator == 0 {
		return
	}
	key := state.GroupKey(group)
	sum := t.groups[key]
	if sum == nil {
		sum = &groupSum{group: group}
		t.groups[key] = sum
	}
	sum.Number, sum.Null = v.Number, v.Null
	sum.Samples += v.Samples
	sum.Numerator += v.Numerator
	sum.Denominator += v.Denominator
}

func (t *tally) subtract(group []string, v query.Value) {
	key := state.GroupKey(group)
	if sum := t.groups[key]; sum != nil {
		sum.Samples -= v.Samples
		sum.Numerator -= v.Numerator
		sum.Denominator -= v.Denominator
		if sum.Samples == 0 && sum.Numerator == 0 {
			delete(t.groups, key)
		}
	}
}

func (t *tally) value(v query.Value) *float64 {
	switch {
	case t.rule.Measure == rule.Sum:
		return new(float64(v.Numerator) / t.scale)
	case t.rule.Measure == rule.Rank && !v.Null:
		return &v.Number
	case t.rule.Measure == rule.Rank || v.Denominator == 0:
		return nil
	default:
		return new(float64(int64(v.Numerator)) / float64(v.Denominator) / t.scale)
	}
}

// readings also has the groups that have only a past, since a sum can fall to nothing.
func (t *tally) readings(baselines map[string]groupBaseline) []state.Reading {
	readings := make([]state.Reading, 0, len(t.groups))
	for key, sum := range t.groups {
		if value := t.value(sum.Value); value != nil {
			readings = append(readings, state.Reading{Group: sum.group, Value: value, Count: float64(sum.Samples), Baseline: baselines[key].Baseline})
		}
	}
	for key, past := range baselines {
		if t.groups[key] == nil {
			readings = append(readings, state.Reading{Group: past.group, Baseline: past.Baseline})
		}
	}
	return readings
}
