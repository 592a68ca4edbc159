package alerts

import (
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/query"
)

const week = 7 * 24 * time.Hour

// bucketWidth cuts a baseline into 12 to 168 buckets, of whole hours where it can, since rollups serve those.
func bucketWidth(r *rule.Rule) time.Duration {
	if r.Past < 12*time.Hour {
		return max(r.Past/12, time.Second).Truncate(time.Second)
	}
	return (r.Past + week - 1) / week * time.Hour
}

// baselineRange is the whole buckets of the past before the window that ends at end.
func baselineRange(r *rule.Rule, end time.Time) (from, to time.Time) {
	width := bucketWidth(r)
	to = bucketStart(r.WindowStart(end), width)
	return to.Add(-r.Past.Truncate(width)), to
}

// bucketStart aligns a time as query.Step does in UTC: to Mondays for weeks, and else to the Unix epoch.
func bucketStart(t time.Time, width time.Duration) time.Time {
	if width%week == 0 {
		monday := time.Unix(0, 0).Add(-3 * 24 * time.Hour)
		return monday.Add(t.Sub(monday).Truncate(width)).UTC()
	}
	return time.Unix(0, 0).Add(time.Duration(t.UnixNano()).Truncate(width)).UTC()
}

func baselineRequest(reader *query.Reader, from, to time.Time, rules ...*rule.Rule) query.MetricsRequest {
	width := bucketWidth(rules[0])
	request := metricsRequest(from, to, rules...)
	request.Step, request.Limit = query.StepOf(width), max(reader.MaxRows()/int(to.Sub(from)/width+1), 1)
	return request
}

type groupBaseline struct {
	group []string
	*state.Baseline
}

// fitBaselines summarizes each group's buckets between from and to. The time before a group's first data is no
// part of its past.
func fitBaselines(r *rule.Rule, past history, from, to time.Time) map[string]groupBaseline {
	series, width, values := past.result, bucketWidth(r), newTally(r)
	groups, buckets := map[string][]string{}, map[string][]state.Bucket{}
	for _, row := range series.Rows {
		v := series.Value(row, r.Metric)
		value := values.value(v)
		if value == nil || v.Samples == 0 || row.Time.Before(from) || !row.Time.Before(to) {
			continue
		}
		key, age := state.GroupKey(row.Group), int((to.Sub(row.Time)-1)/width)
		if buckets[key] == nil {
			groups[key], buckets[key] = row.Group, make([]state.Bucket, age+1) // Rows come oldest first.
		}
		buckets[key][age] = state.Bucket{Value: *value, Count: float64(v.Samples)}
	}
	baselines := make(map[string]groupBaseline, len(groups))
	for key, group := range groups {
		share := past.promptShare(r, group)
		if share < leastPrompt {
			continue
		}
		for i := range buckets[key] {
			buckets[key][i].Value *= share
		}
		if baseline := state.NewBaseline(r, buckets[key], width); baseline != nil {
			baselines[key] = groupBaseline{group, baseline}
		}
	}
	return baselines
}
