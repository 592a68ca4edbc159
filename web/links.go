package web

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"time"

	"spanledger/schema"
)

// links makes the addresses on a page. They keep the project, and are relative, so that a proxy may add a path.
type links struct {
	Project string
	// Root leads from this page to the overview.
	Root string
	here *url.URL
}

func linksFrom(here *url.URL, project string) links {
	return links{project, "./" + strings.Repeat("../", max(strings.Count(here.EscapedPath(), "/")-1, 0)), here}
}

// To leads to a path, with parameters as names and values. Empty values are left out.
func (l links) To(path string, params ...any) string {
	return l.address(path, url.Values{}, params)
}

// Here leads to this page, with some parameters changed.
func (l links) Here(params ...any) string {
	return l.address(strings.TrimPrefix(l.here.EscapedPath(), "/"), l.here.Query(), params)
}

func (l links) address(path string, values url.Values, params []any) string {
	for i := 0; i+1 < len(params); i += 2 {
		value := params[i+1]
		if t, ok := value.(time.Time); ok {
			value = t.UTC().Format(time.RFC3339)
		}
		values.Set(fmt.Sprint(params[i]), fmt.Sprint(value))
	}
	maps.DeleteFunc(values, func(_ string, given []string) bool { return given[0] == "" })
	values.Set("project", l.Project)
	return l.Root + path + "?" + values.Encode()
}

// Run leads to a run, whose id is text or a schema.TraceID.
func (l links) Run(id any, params ...any) string { return l.To(fmt.Sprint("traces/", id), params...) }

// Diff leads to how run b differs from run a.
func (l links) Diff(a, b schema.TraceID) string { return l.To(fmt.Sprint("traces/", a, "/diff/", b)) }

// Session leads to a session. Its id is a parameter, since it can be any text, ".." included.
func (l links) Session(id any) string { return l.To("session", "id", id) }

// EvalRun leads to an eval run, and compares it with a baseline unless that is empty.
func (l links) EvalRun(id, baseline any) string {
	return l.To("evals/run", "id", id, "baseline", baseline)
}

// Like leads to the runs with a field's value, from a week before a time.
func (l links) Like(field string, value any, at time.Time) string {
	return l.To("traces", "filter", equals(field, fmt.Sprint(value)), "from", at.AddDate(0, 0, -7))
}

func equals(field, value string) string { return field + " == " + strconv.Quote(value) }

// both joins two filters, of which either may be empty.
func both(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return "(" + a + ") and " + b
}
