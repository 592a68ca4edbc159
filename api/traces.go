package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"spanledger/query"
	"spanledger/schema"
)

// OpenRange is like Range, but has no bound on a side that is left out.
type OpenRange struct {
	From string `query:"from" doc:"The start: RFC 3339, a date, Unix seconds or a form like now-7d. By default there is none."`
	To   string `query:"to" doc:"The end, which is not included. By default there is none."`
}

func (r OpenRange) scope(project string) (query.Scope, error) {
	return Range{From: cmp.Or(r.From, "0"), To: cmp.Or(r.To, "9999-01-01")}.scope(project)
}

type tracesInput struct {
	Filter string `query:"filter" example:"cost_usd > 0.5" doc:"A condition in the filter language."`
	Text   string `query:"q" doc:"Text to find in prompts, completions and tool payloads, in any letter case."`
	OpenRange
	Order  string `query:"order" example:"-cost_usd" doc:"One of start, cost_usd, steps, total_tokens and duration_ms. A minus descends. By default -start."`
	Limit  int    `query:"limit" minimum:"1" doc:"The most traces, up to 1000. By default 50."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before. Repeat its filter, q and order."`
	Evals
}

// Traces is the answer of /traces.
type Traces query.TracePage

// Table implements Tabular.
func (t Traces) Table() ([]string, any) { return columnsOf(t.Traces), t.Traces }

func (t Traces) continuation() (cursor string, cut bool) {
	return string(t.NextCursor), t.NextCursor != ""
}

// TracePath is the path parameter that names a trace. Embed it in an operation's input.
type TracePath struct {
	ID schema.TraceID `path:"id" doc:"The trace's id, as 32 hex digits."`
}

type traceInput struct {
	TracePath
	Tree query.TreeDetail `query:"tree" enum:"full,conversation,outline,none" default:"full" doc:"An outline has no content, attributes, events, links or log records. A conversation is an outline with content."`
}

type spanInput struct {
	TracePath
	SpanID schema.SpanID `path:"span_id" doc:"The span's id, as 16 hex digits."`
}

func (h handlers) addTraces(r *Router) {
	Route(r, huma.Operation{OperationID: "traces", Path: "/traces", Summary: "A page of trace summaries"}, h.traces)
	Route(r, huma.Operation{OperationID: "trace", Path: "/traces/{id}", Summary: "A trace's summary and spans"}, h.trace)
	Route(r, huma.Operation{OperationID: "span", Path: "/traces/{id}/spans/{span_id}", Summary: "One span in full"}, h.span)
	// huma does not know that the json option "string" puts a number in quotes.
	r.api.OpenAPI().Components.Schemas.Map()["Score"].Properties["time_unix_nano"] = &huma.Schema{Type: huma.TypeString}
}

func (h handlers) traces(ctx context.Context, project string, in *tracesInput) (Traces, error) {
	scope, err := in.scope(project)
	if err != nil {
		return Traces{}, err
	}
	page, err := h.reader.Traces(ctx, query.TracesRequest{
		Scope: scope, Filter: in.Filter, Text: in.Text, Order: in.Order, Limit: in.Limit, Cursor: in.Cursor, IncludeEvals: in.IncludeEvals,
	})
	if err != nil {
		return Traces{}, err
	}
	return Traces(*page), nil
}

func (h handlers) trace(ctx context.Context, project string, in *traceInput) (*query.Trace, error) {
	trace, err := h.reader.Trace(ctx, project, in.ID, in.Tree)
	return trace, asNotFound(err)
}

func (h handlers) span(ctx context.Context, project string, in *spanInput) (*query.TreeSpan, error) {
	span, err := h.reader.Span(ctx, project, in.ID, in.SpanID)
	return span, asNotFound(err)
}

func asNotFound(err error) error {
	if errors.Is(err, query.ErrNoTrace) || errors.Is(err, query.ErrNoSpan) {
		return problem(http.StatusNotFound, err.Error())
	}
	return err
}
