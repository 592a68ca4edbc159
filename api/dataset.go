package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/query"
)

type datasetInput struct {
	Filter string `query:"filter" example:"failed" doc:"A condition in the filter language."`
	Text   string `query:"q" doc:"Text to find in prompts, completions and tool payloads, in any letter case."`
	OpenRange
	Limit  int    `query:"limit" minimum:"1" doc:"The most traces, up to 200. By default 50."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before. Repeat its filter and q."`
}

func (h handlers) addDataset(r *Router) {
	Route(r, huma.Operation{OperationID: "dataset", Path: "/dataset", Summary: "A page of traces as test cases, the newest first"}, h.dataset)
}

func (h handlers) dataset(ctx context.Context, project string, in *datasetInput) (*query.DatasetPage, error) {
	scope, err := in.scope(project)
	if err != nil {
		return nil, err
	}
	return h.reader.Dataset(ctx, query.TracesRequest{Scope: scope, Filter: in.Filter, Text: in.Text, Limit: in.Limit, Cursor: in.Cursor})
}
