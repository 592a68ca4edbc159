package web

import (
	"cmp"
	"slices"
	"strings"

	"spanledger/query"
	"spanledger/schema"
)

// healthyDays is how far from a run a healthy one is looked for.
const healthyDays = 7

// chooseDiff leads to a run's diff against the one named by "with", or else against a healthy one.
func (s *site) chooseDiff(r request) (page, error) {
	id, err := traceID(r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	if with := r.param("with"); with != "" {
		other, err := traceID(with)
		return page{redirect: r.Diff(other, id)}, err
	}
	run, err := s.Reader.Trace(r.Context(), r.Project, id, query.TreeNone)
	if err != nil {
		return page{}, err
	}
	healthy, err := s.healthyRuns(r, run.Summary)
	if err != nil {
		return page{}, err
	}
	if len(healthy) == 0 {
		return page{template: "unmatched", Title: "No healthy run", Section: "traces", View: runView{links: r.links, Trace: run}}, nil
	}
	// The median is typical, where the latest might be a question that was refused at once.
	slices.SortStableFunc(healthy, func(a, b query.Summary) int { return cmp.Compare(a.Steps, b.Steps) })
	return page{redirect: r.Diff(healthy[len(healthy)/2].TraceID, id)}, nil
}

// healthyRuns lists finished runs of the same agent with no error and no fault, from before the run if there are any.
func (s *site) healthyRuns(r request, run query.Summary) ([]query.Summary, error) {
	same := equals("name", run.Name)
	if run.Agent != "" {
		same = equals("agent", string(run.Agent))
	}
	unwanted := []string{"error", "failed", "running", equals("trace_id", run.TraceID.String())}
	for _, finding := range schema.FindingTypes {
		if isFault(finding) {
			unwanted = append(unwanted, equals("finding", finding))
		}
	}
	filter := both(same, "not ("+strings.Join(unwanted, " or ")+")")
	for _, scope := range []query.Scope{
		{Project: r.Project, From: run.Start.AddDate(0, 0, -healthyDays), To: run.Start},
		{Project: r.Project, From: run.Start, To: run.Start.AddDate(0, 0, healthyDays)},
	} {
		found, err := s.Reader.Traces(r.Context(), query.TracesRequest{Scope: scope, Filter: filter, Limit: 15, IncludeEvals: run.EvalRunID != ""})
		if err != nil {
			return nil, err
		}
		if len(found.Traces) > 0 {
			return found.Traces, nil
		}
	}
	return nil, nil
}
