package alerts

import (
	"net/url"
	"strings"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/query"
)

// links makes every address that a notification holds.
type links struct {
	base string
}

func (l links) to(path, project string, params url.Values) string {
	params.Set("project", project)
	return strings.TrimRight(l.base, "/") + path + "?" + params.Encode()
}

func (l links) trace(project, id string) string { return l.to("/traces/"+id, project, url.Values{}) }

func (l links) rules(project string) string { return l.to("/alerts", project, url.Values{}) + "#rules" }

func (l links) traces(project, filter string, from, to time.Time) string {
	params := url.Values{"from": {from.UTC().Format(time.RFC3339)}, "to": {to.Add(time.Second).UTC().Format(time.RFC3339)}}
	if filter != "" {
		params.Set("filter", filter)
	}
	return l.to("/traces", project, params)
}

// runLead widens a list of traces, which is selected by their start, to those that began before the alert's window.
const runLead = time.Hour

// describe gives an entry its summary and links. With no rule, which is then gone, it keeps the link that it had.
func (l links) describe(r *rule.Rule, e *state.Entry) {
	e.Summary = e.Summarize()
	if e.Traces == nil {
		e.Traces = []state.TraceRef{}
	}
	for i := range e.Traces {
		e.Traces[i].URL = l.trace(e.Project, e.Traces[i].TraceID)
	}
	switch {
	case r == nil || r.Subject() != e.Subject:
	case e.Run != nil:
		e.URL = e.Traces[0].URL
	case e.Storm != nil:
		e.URL = l.traces(e.Project, r.Trace, e.From.Add(-runLead), e.To)
	case r.Kind == rule.KindLag:
		e.URL = l.rules(e.Project)
	case e.State != state.Resolved || e.URL == "":
		e.URL = l.traces(e.Project, query.GroupFilter(r.Metric, r.Filter, r.GroupBy, e.Group), e.From, e.To)
	}
}
