package web

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"spanledger/query"
)

// lookupRange is how far back the runs of a user are looked for.
const lookupRange = "now-30d"

// selection is the range and the filter in a page's address, and the form that edits them.
type selection struct {
	links
	From, To, Filter string
	// Mistake says what is wrong with them.
	Mistake string
	scope   query.Scope
}

func selectionOf(r request) (s selection, err error) {
	s = selection{links: r.links, From: cmp.Or(r.param("from"), "now-24h"), To: r.param("to"), Filter: strings.TrimSpace(r.param("filter"))}
	s.scope.Project = r.Project
	s.scope.From, s.scope.To, err = query.ParseRange(r.param("from"), s.To, r.now, time.UTC)
	if r.param("from") == "" && s.To != "" && err == nil {
		s.From = s.scope.From.Format(time.RFC3339)
	}
	return s, err
}

// Presets lists the ranges that are one click away.
func (selection) Presets() []string { return []string{"1h", "24h", "7d", "30d"} }

// Runs leads to the selected runs that also meet a filter.
func (s selection) Runs(filter, order string) string {
	return s.links.To("traces", "filter", both(s.Filter, filter), "order", order, "from", s.From, "to", s.To)
}

// runList is a table of runs.
type runList struct {
	links
	query.TracePage
	// Order is empty where the list cannot be sorted.
	Order string
}

// column is the heading of a column of a runList, which sorts by it if it has a URL.
type column struct{ Title, URL, Sorted string }

// Column describes the heading for a field.
func (l runList) Column(title, field string) column {
	c, next := column{Title: title}, "-"+field
	switch l.Order {
	case "":
		return c
	case "-" + field:
		c.Sorted, next = "descending", field
	case field:
		c.Sorted = "ascending"
	}
	c.URL = l.Here("order", next, "cursor", "")
	return c
}

type searchView struct {
	Selection selection
	Text      string
	List      runList
}

// shortcut is a filter that is one click away.
type shortcut struct{ Title, Filter string }

// Shortcuts also shows what filters look like.
func (searchView) Shortcuts() []shortcut {
	return []shortcut{
		{"All", ""}, {"Failed", "failed"}, {"With errors", "error"}, {"With findings", "finding != nil"},
		{"Guardrail triggered", "guardrail_triggers > 0"}, {"Running", "running"}, {"Not all priced", unpricedFilter},
	}
}

const unpricedFilter = "unpriced_calls > 0 or calls_without_usage > 0"

func (s *site) search(r request) (page, error) {
	view := &searchView{Text: r.param("q"), List: runList{links: r.links, Order: cmp.Or(r.param("order"), "-start")}}
	answer := page{template: "search", Title: "Runs", Section: "traces", View: view}
	var err error
	if view.Selection, err = selectionOf(r); err != nil {
		return withMistake(answer, &view.Selection.Mistake, err)
	}
	found, err := s.Reader.Traces(r.Context(), query.TracesRequest{
		Scope: view.Selection.scope, Filter: view.Selection.Filter, Text: view.Text, Order: view.List.Order, Cursor: r.param("cursor"),
	})
	if err != nil {
		return withMistake(answer, &view.Selection.Mistake, err)
	}
	view.List.TracePage = *found
	return answer, nil
}

// find takes a trace, session or user id to its page, and anything else to a search for that text.
func (s *site) find(r request) (page, error) {
	text := strings.TrimSpace(r.param("id"))
	if text == "" {
		return page{redirect: r.To("traces")}, nil
	}
	id, idErr := traceID(text)
	if idErr == nil {
		if _, err := s.Reader.Trace(r.Context(), r.Project, id, query.TreeNone); !errors.Is(err, query.ErrNoTrace) {
			return page{redirect: r.Run(id)}, err
		}
	}
	if _, err := s.Reader.Session(r.Context(), query.SessionRequest{Project: r.Project, ID: text, Limit: 1}); !errors.Is(err, query.ErrNoSession) {
		return page{redirect: r.Session(text)}, err
	}
	switch found, err := s.hasRuns(r, equals("user_id", text), lookupRange); {
	case err != nil || found:
		return page{redirect: r.To("traces", "filter", equals("user_id", text), "from", lookupRange)}, err
	case idErr == nil:
		return page{}, query.ErrNoTrace
	default:
		return page{redirect: r.To("traces", "q", text)}, nil
	}
}

func (s *site) hasRuns(r request, filter, since string) (bool, error) {
	from, to, err := query.ParseRange(since, "", r.now, time.UTC)
	if err != nil {
		return false, err
	}
	found, err := s.Reader.Traces(r.Context(), query.TracesRequest{Scope: query.Scope{Project: r.Project, From: from, To: to}, Filter: filter, Limit: 1, IncludeEvals: filter == ""})
	return err == nil && len(found.Traces) > 0, err
}
