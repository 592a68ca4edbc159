package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/query"
	"spanledger/schema"
)

// Range is the parameters of a half-open range of time. Embed it in an operation's input.
type Range struct {
	From string `query:"from" doc:"The start: RFC 3339, a date, Unix seconds or a form like now-7d. By default 24 hours before the end."`
	To   string `query:"to" doc:"The end, which is not included. By default now."`
}

func (r Range) scope(project string) (scope query.Scope, err error) {
	scope.Project = project
	scope.From, scope.To, err = query.ParseRange(r.From, r.To, time.Now(), nil)
	return scope, err
}

type metricsInput struct {
	Metric  string `query:"metric" required:"true" example:"cost_usd,llm_calls" doc:"Measures from the catalog, separated by commas."`
	GroupBy string `query:"group_by" example:"agent,model" doc:"Dimensions from the catalog, separated by commas."`
	Filter  string `query:"filter" example:"agent == \"support\"" doc:"A condition in the filter language."`
	Range
	Step  string `query:"step" example:"1h" doc:"The width of a time bucket, such as 5m, 1h, 1d, 1w or 1mo."`
	TZ    string `query:"tz" example:"Europe/Berlin" doc:"The time zone of buckets, and of times without an offset. By default UTC."`
	Order string `query:"order" example:"-cost_usd" doc:"Measures and dimensions to sort by. A minus descends. By default the first measure descends."`
	Limit int    `query:"limit" minimum:"1" doc:"The most groups. By default 1000."`
	Evals
}

// Evals is the parameter that asks for evaluation runs. Embed it in an operation's input.
type Evals struct {
	IncludeEvals bool `query:"include_evals" doc:"Take in the traces of evaluation runs, as naming eval, eval_run_id or eval_scenario does."`
}

func (in *metricsInput) request(project string) (req query.MetricsRequest, err error) {
	req = query.MetricsRequest{
		Project: project, Metrics: query.SplitList(in.Metric), GroupBy: query.SplitList(in.GroupBy),
		Filter: in.Filter, Order: in.Order, Limit: in.Limit, IncludeEvals: in.IncludeEvals, CountLeftOut: true,
	}
	if req.Step, err = query.ParseStep(in.Step); err != nil {
		return req, err
	}
	if req.Location, err = query.ParseLocation(in.TZ); err != nil {
		return req, err
	}
	req.From, req.To, err = query.ParseRange(in.From, in.To, time.Now(), req.Location)
	return req, err
}

// Metrics is the answer of /metrics.
type Metrics struct {
	Columns   []string         `json:"columns" doc:"The keys of each row: time if there is a step, the dimensions, then the measures."`
	Rows      []map[string]any `json:"rows" doc:"A missing dimension value, and a rate with nothing to divide by, are null."`
	Total     map[string]any   `json:"total" doc:"Each measure over the whole range and all groups, those that were cut too."`
	Cut       bool             `json:"cut" doc:"There were more groups than the limit."`
	LeftOut   *LeftOut         `json:"left_out,omitempty" doc:"Set unless evaluation runs were asked for."`
	From      time.Time        `json:"from"`
	To        time.Time        `json:"to"`
	Ingestion schema.Progress  `json:"ingestion" doc:"Everything that arrived before the watermark is in these numbers."`
}

// LeftOut is what an answer does not count.
type LeftOut struct {
	EvalCostUSD float64 `json:"eval_cost_usd" doc:"The cost of the evaluation runs in the range that meet the filter."`
}

// Table implements Tabular.
func (m Metrics) Table() ([]string, any) { return m.Columns, m.Rows }

func (m Metrics) continuation() (string, bool) { return "", m.Cut }

func (h handlers) addMetrics(r *Router) {
	Route(r, huma.Operation{OperationID: "metrics", Path: "/metrics", Summary: "Measures, grouped and filtered"}, h.metrics)
}

func (h handlers) metrics(ctx context.Context, project string, in *metricsInput) (Metrics, error) {
	req, err := in.request(project)
	if err == nil {
		err = req.Validate()
	}
	if err != nil {
		return Metrics{}, err
	}
	// Progress is read first, so that the numbers hold all that it promises.
	progress, err := h.reader.RecentProgress(ctx, project)
	if err != nil {
		return Metrics{}, err
	}
	result, err := h.reader.Metrics(ctx, req)
	if err != nil {
		return Metrics{}, err
	}
	answer := layOut(result)
	answer.From, answer.To, answer.Ingestion = req.From.In(req.Location), req.To.In(req.Location), progress
	return answer, nil
}

func layOut(result *query.MetricsResult) Metrics {
	answer := Metrics{
		Columns: result.Columns(), Rows: make([]map[string]any, len(result.Rows)), Total: map[string]any{}, Cut: result.Cut,
	}
	if result.LeftOut != nil {
		answer.LeftOut = &LeftOut{result.LeftOut.USD()}
	}
	for i, row := range result.Rows {
		answer.Rows[i] = make(map[string]any, len(answer.Columns))
		for j, cell := range result.Cells(row) {
			answer.Rows[i][answer.Columns[j]] = cell
		}
	}
	for i, measure := range result.Metrics {
		answer.Total[measure.Name] = result.Total.Values[i]
	}
	return answer
}
