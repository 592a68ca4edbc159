package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/evals/runs"
	"spanledger/query"
)

type evalRunsInput struct {
	Limit  int    `query:"limit" minimum:"1" doc:"The most runs, up to 200. By default 20."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
}

// EvalRunPath names an eval run, and the scores that count. Embed it in an operation's input.
type EvalRunPath struct {
	ID     string   `path:"id" doc:"The run's eval.run_id, percent-encoded."`
	Scores []string `query:"scores" doc:"The names of the scores that count. By default all do."`
}

type comparisonInput struct {
	EvalRunPath
	Baseline string `path:"baseline" doc:"The run to compare it with, percent-encoded."`
}

// EvalRuns is the answer of /eval-runs.
type EvalRuns query.EvalRunPage

// Table implements Tabular.
func (e EvalRuns) Table() ([]string, any) { return columnsOf(e.Runs), e.Runs }

func (e EvalRuns) continuation() (cursor string, cut bool) {
	return string(e.NextCursor), e.NextCursor != ""
}

func (h handlers) addEvalRuns(r *Router) {
	Route(r, huma.Operation{OperationID: "eval-runs", Path: "/eval-runs", Summary: "A page of eval runs, with totals"}, h.evalRuns)
	Route(r, huma.Operation{OperationID: "eval-run", Path: "/eval-runs/{id}", Summary: "An eval run's scenarios and trials"}, h.evalRun)
	Route(r, huma.Operation{
		OperationID: "eval-comparison", Path: "/eval-runs/{id}/compare/{baseline}", Summary: "Two eval runs, scenario by scenario",
	}, h.compareEvalRuns)
}

func (h handlers) evalRuns(ctx context.Context, project string, in *evalRunsInput) (EvalRuns, error) {
	page, err := h.reader.EvalRuns(ctx, query.EvalRunsRequest{Project: project, Limit: in.Limit, Cursor: in.Cursor})
	if err != nil {
		return EvalRuns{}, err
	}
	return EvalRuns(*page), nil
}

func (h handlers) evalRun(ctx context.Context, project string, in *EvalRunPath) (*query.EvalRun, error) {
	run, err := h.reader.EvalRun(ctx, project, in.ID, in.Scores)
	return run, asNoEvalRun(err)
}

func (h handlers) compareEvalRuns(ctx context.Context, project string, in *comparisonInput) (*runs.Comparison, error) {
	comparison, err := h.reader.CompareEvalRuns(ctx, project, in.ID, in.Baseline, in.Scores)
	return comparison, asNoEvalRun(err)
}

func asNoEvalRun(err error) error {
	if errors.Is(err, query.ErrNoEvalRun) {
		return problem(http.StatusNotFound, err.Error())
	}
	return err
}
