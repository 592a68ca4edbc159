package api

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/query"
)

// ListLimit is the parameter that bounds a list. Embed it in an operation's input.
type ListLimit struct {
	Limit int `query:"limit" minimum:"1" maximum:"10000" default:"100" doc:"The most entries."`
}

type rejectionsInput struct {
	Reason string `query:"reason" doc:"Lists only those with this reason."`
	OpenRange
	ListLimit
}

// Rejections is the answer of /rejections.
type Rejections query.Rejections

// Table implements Tabular.
func (r Rejections) Table() ([]string, any) { return columnsOf(r.Rejections), r.Rejections }

func (r Rejections) continuation() (string, bool) { return "", r.Cut }

type unpricedInput struct {
	Range
	ListLimit
}

// UnpricedModels is the answer of /unpriced.
type UnpricedModels query.UnpricedModels

// Table implements Tabular.
func (u UnpricedModels) Table() ([]string, any) { return columnsOf(u.Models), u.Models }

func (u UnpricedModels) continuation() (string, bool) { return "", u.Cut }

type restatementsInput struct {
	OpenRange
	ListLimit
}

// Restatements is the answer of /restatements.
type Restatements query.Restatements

// Table implements Tabular.
func (r Restatements) Table() ([]string, any) { return columnsOf(r.Restatements), r.Restatements }

func (r Restatements) continuation() (string, bool) { return "", r.Cut }

// InstrumentationReport is the answer of /instrumentation.
type InstrumentationReport query.InstrumentationReport

// Table has a row for each service and check.
func (r InstrumentationReport) Table() ([]string, any) {
	type row struct {
		Service query.OptionalText `json:"service"`
		query.InstrumentationCheck
	}
	var rows []row
	for _, service := range r.Services {
		for _, check := range service.Checks {
			rows = append(rows, row{service.Service, check})
		}
	}
	return columnsOf(rows), rows
}

func (h handlers) addReports(r *Router) {
	Route(r, huma.Operation{
		OperationID: "instrumentation", Path: "/instrumentation", Summary: "What each service's spans lack, and what to set",
	}, h.instrumentation)
	Route(r, huma.Operation{OperationID: "rejections", Path: "/rejections", Summary: "Input that was not stored, and why"}, h.rejections)
	Route(r, huma.Operation{OperationID: "ingestion", Path: "/ingestion", Summary: "Spans received, stored, held and rejected, and lag"},
		func(ctx context.Context, project string, _ *struct{}) (query.IngestionReport, error) {
			return h.reader.Ingestion(ctx, project)
		})
	Route(r, huma.Operation{OperationID: "unpriced", Path: "/unpriced", Summary: "Models with no price, by tokens"}, h.unpriced)
	Route(r, huma.Operation{OperationID: "restatements", Path: "/restatements", Summary: "Corrections of past costs"}, h.restatements)
}

func (h handlers) rejections(ctx context.Context, project string, in *rejectionsInput) (Rejections, error) {
	scope, err := in.scope(project)
	if err != nil {
		return Rejections{}, err
	}
	result, err := h.reader.Rejections(ctx, scope, in.Reason, in.Limit)
	return Rejections(result), err
}

func (h handlers) unpriced(ctx context.Context, project string, in *unpricedInput) (UnpricedModels, error) {
	scope, err := in.scope(project)
	if err != nil {
		return UnpricedModels{}, err
	}
	result, err := h.reader.Unpriced(ctx, scope, in.Limit)
	return UnpricedModels(result), err
}

func (h handlers) restatements(ctx context.Context, project string, in *restatementsInput) (Restatements, error) {
	scope, err := in.scope(project)
	if err != nil {
		return Restatements{}, err
	}
	result, err := h.reader.Restatements(ctx, scope, in.Limit)
	return Restatements(result), err
}

func (h handlers) instrumentation(ctx context.Context, project string, in *Range) (InstrumentationReport, error) {
	scope, err := in.scope(project)
	if err != nil {
		return InstrumentationReport{}, err
	}
	report, err := h.reader.Instrumentation(ctx, scope)
	return InstrumentationReport(report), err
}
