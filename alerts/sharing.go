package alerts

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"spanledger/alerts/rule"
	"spanledger/query"
)

// sharingKey is equal for metric rules that one query can answer. Each team's copy of a rule, filtered to its own
// agent or service, is such a rule.
func (e *evaluation) sharingKey(t *task) string {
	filter := t.Filter
	if slice, ok := e.options.Reader.SliceOf(metricsRequest(t.clock.Data.Add(-time.Second), t.clock.Data, t.Rule)); ok {
		t.slice, filter = slice, ""
	}
	return fmt.Sprintf("%q %q %q %q %d %s %s",
		t.Project, filter, t.slice.Labels, t.GroupBy, t.WindowStart(t.clock.Data).UnixMilli(), t.Past, t.Settling)
}

// shareQuery gives the tasks' rules one filter and one grouping, and says which slice of the answer each is judged by.
func shareQuery(tasks []*task) (rules []*rule.Rule, parts []query.Slice) {
	var filters []string
	for _, t := range tasks {
		if !slices.Contains(filters, t.Filter) {
			filters = append(filters, t.Filter)
		}
	}
	// The line break ends a comment in the filter.
	anyOf := "(" + strings.Join(filters, "\n) or (") + "\n)"
	rules, parts = make([]*rule.Rule, len(tasks)), make([]query.Slice, len(tasks))
	for i, t := range tasks {
		if rules[i] = new(*t.Rule); len(filters) > 1 {
			rules[i].Filter, rules[i].GroupBy, parts[i] = anyOf, slices.Concat(t.GroupBy, t.slice.Labels), t.slice
		}
	}
	return rules, parts
}
