package api

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"spanledger/query"
	"spanledger/schema"
)

const jsonLinesType = "application/jsonl"

type diffInput struct {
	TracePath
	Other schema.TraceID `path:"other" doc:"The trace to compare it with."`
}

type sessionsInput struct {
	Filter string `query:"filter" example:"failed" doc:"Only sessions with a trace that meets this condition."`
	OpenRange
	Limit  int    `query:"limit" minimum:"1" doc:"The most sessions, up to 1000. By default 50."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before. Repeat its filter."`
	Evals
}

type sessionInput struct {
	ID     string `path:"id" doc:"The session's id, percent-encoded."`
	Limit  int    `query:"limit" minimum:"1" doc:"The most traces, up to 1000. By default 50."`
	Cursor string `query:"cursor" doc:"The next_cursor of the page before."`
}

// Sessions is the answer of /sessions.
type Sessions query.SessionPage

// Table implements Tabular.
func (s Sessions) Table() ([]string, any) { return columnsOf(s.Sessions), s.Sessions }

func (s Sessions) continuation() (cursor string, cut bool) {
	return string(s.NextCursor), s.NextCursor != ""
}

func (h handlers) addRuns(r *Router) {
	Route(r, huma.Operation{OperationID: "diff", Path: "/traces/{id}/diff/{other}", Summary: "Two traces, step by step"}, h.diff)
	Route(r, huma.Operation{OperationID: "sessions", Path: "/sessions", Summary: "A page of sessions, with totals"}, h.sessions)
	Route(r, huma.Operation{OperationID: "session", Path: "/sessions/{id}", Summary: "A session's totals, and its traces in order"}, h.session)
	Route(r, huma.Operation{
		OperationID: "export", Path: "/traces/{id}/export", Summary: "A trace as OTLP/JSON",
		Responses: map[string]*huma.Response{strconv.Itoa(http.StatusOK): {
			Description: "OTLP/JSON requests, one to a line: spans, and then log records.",
			Content:     map[string]*huma.MediaType{jsonLinesType: {Schema: &huma.Schema{Type: huma.TypeString}}},
		}},
	}, h.export)
}

func (h handlers) diff(ctx context.Context, project string, in *diffInput) (*query.TraceDiff, error) {
	changes, err := h.reader.Diff(ctx, project, in.ID, in.Other)
	return changes, asNotFound(err)
}

func (h handlers) sessions(ctx context.Context, project string, in *sessionsInput) (Sessions, error) {
	scope, err := in.scope(project)
	if err != nil {
		return Sessions{}, err
	}
	page, err := h.reader.Sessions(ctx, query.SessionsRequest{Scope: scope, Filter: in.Filter, Limit: in.Limit, Cursor: in.Cursor, IncludeEvals: in.IncludeEvals})
	if err != nil {
		return Sessions{}, err
	}
	return Sessions(*page), nil
}

func (h handlers) session(ctx context.Context, project string, in *sessionInput) (*query.Session, error) {
	session, err := h.reader.Session(ctx, query.SessionRequest{Project: project, ID: in.ID, Limit: in.Limit, Cursor: in.Cursor})
	if errors.Is(err, query.ErrNoSession) {
		return nil, problem(http.StatusNotFound, err.Error())
	}
	return session, err
}

func (h handlers) export(ctx context.Context, project string, in *TracePath) (func(huma.Context), error) {
	export, err := h.reader.Export(ctx, project, in.ID)
	if err != nil {
		return nil, asNotFound(err)
	}
	return func(answer huma.Context) {
		answer.SetHeader("Content-Type", jsonLinesType)
		answer.SetHeader("Content-Disposition", `attachment; filename="`+in.ID.String()+`.jsonl"`)
		if err := export.Write(answer.BodyWriter()); err != nil {
			// The status has gone out, and a file that stops here must not pass for the whole trace.
			_, _ = answer.BodyWriter().Write([]byte("the export was cut short: " + err.Error() + "\n"))
		}
	}, nil
}

// allowEscapedSlashes lets a path parameter, such as a session id, hold %2F. Gin then decodes it as it would a query,
// where a plus sign is a space.
func allowEscapedSlashes(engine *gin.Engine) http.Handler {
	engine.UseRawPath = true
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		request.URL.RawPath = strings.ReplaceAll(request.URL.RawPath, "+", "%2B")
		engine.ServeHTTP(w, request)
	})
}
