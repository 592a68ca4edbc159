package web

import "spanledger/query"

type sessionsView struct {
	links
	Selection selection
	*query.SessionPage
}

func (s *site) sessions(r request) (page, error) {
	view := &sessionsView{links: r.links}
	var err error
	if view.Selection, err = selectionOf(r); err == nil {
		view.SessionPage, err = s.Reader.Sessions(r.Context(), query.SessionsRequest{
			Scope: view.Selection.scope, Filter: view.Selection.Filter, Cursor: r.param("cursor"),
		})
	}
	return withMistake(page{template: "sessions", Title: "Sessions", Section: "sessions", View: view}, &view.Selection.Mistake, err)
}

type sessionView struct {
	links
	query.SessionSummary
	List runList
}

func (s *site) session(r request) (page, error) {
	found, err := s.Reader.Session(r.Context(), query.SessionRequest{Project: r.Project, ID: r.param("id"), Cursor: r.param("cursor")})
	if err != nil {
		return page{}, err
	}
	view := sessionView{r.links, found.Totals, runList{links: r.links, TracePage: found.TracePage}}
	return page{template: "session", Title: "Session " + view.SessionID, Section: "sessions", View: view}, nil
}
