package web

import (
	"errors"
	"net/http"

	"spanledger/alerts/rule"
	"spanledger/internal/database"
	"spanledger/query"
)

const internalFailure = "The page failed, and the server's log has the cause."

// problem is an error that is shown as a page.
type problem struct {
	status        int
	Title, Advice string
}

func (p *problem) Error() string { return p.Title + ": " + p.Advice }

func unknownPage(request) (page, error) {
	return page{}, &problem{http.StatusNotFound, "There is no such page", "The REST API is under /api/v1."}
}

// mistake is what the user can mend in a request, or "" if the error is of another kind.
func mistake(err error) string {
	if bad, ok := errors.AsType[*query.ParamError](err); ok {
		return bad.Error()
	}
	if limit, ok := errors.AsType[*query.LimitError](err); ok {
		return limit.Error()
	}
	if problems, ok := errors.AsType[rule.Problems](err); ok {
		return problems.Error()
	}
	return ""
}

// withMistake shows a mistake beside the form that it was typed into, and passes any other error on.
func withMistake(p page, shown *string, err error) (page, error) {
	if *shown = mistake(err); *shown == "" {
		return p, err
	}
	p.status = http.StatusBadRequest
	return p, nil
}

func (s *site) explain(r request, err error) page {
	p := s.problemOf(r, err)
	return page{status: p.status, template: "problem", Title: p.Title, View: struct {
		links
		*problem
	}{r.links, p}}
}

// problemOf keeps the text of an unexpected error for the log.
func (s *site) problemOf(r request, err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	switch {
	case errors.Is(err, query.ErrNoTrace):
		return &problem{http.StatusNotFound, "No agent run has this trace id",
			"It may be in another project, still on its way, or past retention. A trace with no AI span is no run."}
	case errors.Is(err, query.ErrNoSpan):
		return &problem{http.StatusNotFound, "This span is not stored", "It may still be on its way, or past retention."}
	case errors.Is(err, query.ErrNoSession):
		return &problem{http.StatusNotFound, "No agent run has this session id", "It may be in another project, or past retention."}
	case errors.Is(err, query.ErrNoEvalRun):
		return &problem{http.StatusNotFound, "There is no such eval run", "In this project, " + err.Error() + "."}
	case mistake(err) != "":
		return &problem{http.StatusBadRequest, "That did not work", mistake(err)}
	}
	s.logFailure(r, err)
	if database.Unavailable(err) {
		return &problem{http.StatusServiceUnavailable, "ClickHouse cannot be reached", "Try again shortly."}
	}
	return &problem{http.StatusInternalServerError, "Something went wrong", internalFailure}
}

func (s *site) logFailure(r request, err error) {
	if r.Context().Err() == nil {
		s.failureLog.Do(func() { s.Logger.Error("page failed", "route", r.Pattern, "error", err) })
	}
}
