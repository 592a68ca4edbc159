package web

import (
	"golang.org/x/sync/errgroup"

	"spanledger/alerts"
	"spanledger/query"
)

const (
	topGroups      = 7
	overviewAlerts = 5
)

type overviewView struct {
	links
	Selection selection
	Charts    []chart
	// Spend is the total, for the calls that it leaves out.
	Spend    query.Spend
	Unpriced string
	// EvalSpend is the cost of the eval runs that the selection leaves out.
	EvalSpend float64
	Rankings  []ranking
	// Alerts is those that are open or, if none is, the last of the range.
	Alerts []alertRow
	Open   alerts.AlertList
	// Idle says that the selection has no runs, and New that the project has never had any.
	Idle, New bool
}

// ranking is the groups of a dimension with most of a metric.
type ranking struct {
	Title, Column, Empty string
	dimension, metric    string
	Groups               []group
}

type group struct {
	Name, Value, Gaps, URL string
	// Share is of the first group's value.
	Share float64
}

func rankings() []ranking {
	return []ranking{
		{Title: "Agents", Column: "Spend", Empty: "No model calls.", dimension: "agent", metric: "cost_usd"},
		{Title: "Models", Column: "Spend", Empty: "No model calls.", dimension: "model", metric: "cost_usd"},
		{Title: "Users", Column: "Spend", Empty: "No model calls.", dimension: "user_id", metric: "cost_usd"},
		{Title: "Findings", Column: "Runs", Empty: "No run has a finding.", dimension: "finding", metric: "traces"},
	}
}

func (s *site) overview(r request) (page, error) {
	view := &overviewView{links: r.links, Rankings: rankings()}
	answer := page{template: "overview", Title: "Overview", Section: "overview", View: view}
	var err error
	if view.Selection, err = selectionOf(r); err != nil {
		return withMistake(answer, &view.Selection.Mistake, err)
	}
	view.Unpriced = view.Selection.Runs("("+unpricedFilter+")", "")
	var reads errgroup.Group
	reads.Go(func() error { return s.drawCharts(r, view) })
	reads.Go(func() (err error) {
		if view.Alerts, view.Open, err = s.openAlerts(r, overviewAlerts, ""); err == nil && len(view.Alerts) == 0 {
			scope := view.Selection.scope
			view.Alerts, _, err = s.pastAlerts(r, alerts.Selection{Limit: 2, From: scope.From, To: scope.To})
		}
		return err
	})
	for i := range view.Rankings {
		reads.Go(func() error { return s.rank(r, view.Selection, &view.Rankings[i]) })
	}
	if err = reads.Wait(); err == nil && view.Idle {
		var used bool
		used, err = s.hasRuns(r, "", "now-3650d")
		view.New = !used
	}
	return withMistake(answer, &view.Selection.Mistake, err)
}

func (s selection) metrics(names ...string) query.MetricsRequest {
	return query.MetricsRequest{Project: s.Project, Metrics: names, Filter: s.Filter, From: s.scope.From, To: s.scope.To}
}

func (s *site) drawCharts(r request, view *overviewView) error {
	axis, request := axisOf(view.Selection.scope), view.Selection.metrics()
	request.Step, request.CountLeftOut = query.StepOf(axis.step), true
	for _, plot := range plots() {
		request.Metrics = append(request.Metrics, plot.metric)
	}
	result, err := s.Reader.Metrics(r.Context(), request)
	if err != nil {
		return err
	}
	for _, plot := range plots() {
		view.Charts = append(view.Charts, plot.draw(view.Selection, axis, result))
	}
	view.Spend, view.Idle = spendOf(result, result.Total), len(result.Rows) == 0
	if result.LeftOut != nil {
		view.EvalSpend = result.LeftOut.USD()
	}
	return nil
}

func spendOf(result *query.MetricsResult, row query.MetricsRow) query.Spend {
	return query.Spend{
		CostUSD: result.Value(row, "cost_usd").Number, UnpricedCalls: int64(result.Value(row, "unpriced_calls").Number),
		CallsWithoutUsage: int64(result.Value(row, "calls_without_usage").Number),
	}
}

func (s *site) rank(r request, chosen selection, into *ranking) error {
	request := chosen.metrics(into.metric)
	request.GroupBy, request.Limit = []string{into.dimension}, topGroups
	result, err := s.Reader.Metrics(r.Context(), request)
	if err != nil {
		return err
	}
	var highest float64
	for _, row := range result.Rows {
		value, filter := result.Value(row, into.metric).Number, query.GroupFilter(into.metric, "", request.GroupBy, row.Group)
		spend := spendOf(result, row)
		g := group{Name: row.Group[0], Value: cost(spend), Gaps: gaps(spend), URL: chosen.Runs(filter, "-cost_usd")}
		if into.dimension == "finding" {
			if g.Name, g.Value = label(g.Name), number(value); g.Name == "" {
				continue
			}
		}
		if highest = max(highest, value); highest > 0 {
			g.Share = value / highest
		}
		into.Groups = append(into.Groups, g)
	}
	return nil
}
