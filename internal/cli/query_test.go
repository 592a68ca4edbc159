package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// runQuery runs the command against a server that gives one answer, and returns what it printed and asked.
func runQuery(t *testing.T, status int, answer string, args ...string) (printed string, asked url.Values, err error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = r.URL.Query()
		w.Header().Set("Spanledger-Cut", fmt.Sprint(strings.Contains(answer, "cut")))
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	t.Setenv("SPANLEDGER_API", server.URL)
	var command QueryCmd
	var out strings.Builder
	if _, err = kong.Must(&command).Parse(args); err == nil {
		err = command.Run(t.Context(), &out)
	}
	server.Close()
	return out.String(), asked, err
}

func TestQueryPrintsATable(t *testing.T) {
	const answer = `{
		"columns": ["agent", "cost_usd", "input_tokens", "tool_error_rate"],
		"rows": [
			{"agent": "客服", "cost_usd": 12.5, "input_tokens": 123456789012, "tool_error_rate": 0.3333333},
			{"agent": "a\u001b[2J\n\u202e", "cost_usd": 1e-5, "input_tokens": 7, "tool_error_rate": 0},
			{"agent": null, "cost_usd": 0, "input_tokens": 0, "tool_error_rate": null}],
		"total": {"cost_usd": 13, "input_tokens": 123456789020, "tool_error_rate": 0.25},
		"cut": true, "from": "2026-03-01T00:00:00Z", "to": "2026-03-02T00:00:00Z",
		"ingestion": {"watermark": "2026-03-01T20:00:00Z"}}`
	const want = `agent             cost_usd  input_tokens  tool_error_rate
客服              12.50000  123456789012           0.3333
a\x1b[2J\n\u202e   0.00001             7           0.0000
(none)             0.00000             0                -
(total)           13.00000  123456789020           0.2500

From 2026-03-01T00:00:00Z to 2026-03-02T00:00:00Z.
There are more groups than these, and the total covers them all. Raise --limit to see them.
Ingestion is behind: spans that arrived after 2026-03-01T20:00:00Z may be missing.
`
	printed, asked, err := runQuery(t, http.StatusOK, answer, "cost_usd", "input_tokens", "--metric", "a,b",
		"--group-by", `agent,attr["x,y"]`, "--order", "-cost_usd", "--filter", `agent != "a&b"`, "--limit", "3", "--project", "p")
	if err != nil || printed != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, printed, want)
	}
	wantAsked := url.Values{
		"metric": {"cost_usd,input_tokens,a,b"}, "group_by": {`agent,attr["x,y"]`}, "order": {"-cost_usd"},
		"filter": {`agent != "a&b"`}, "limit": {"3"}, "project": {"p"},
	}
	if asked.Encode() != wantAsked.Encode() {
		t.Errorf("asked %v, want %v", asked, wantAsked)
	}
}

func TestQueryPassesCSVThrough(t *testing.T) {
	printed, asked, err := runQuery(t, http.StatusOK, "cut\n1\n", "traces", "--csv", "--limit", "1")
	if err != nil || printed != "cut\n1\n" || asked.Get("format") != "csv" {
		t.Errorf("got %q and %v after asking %v", printed, err, asked)
	}
}

func TestQueryFailsInOneLine(t *testing.T) {
	for _, c := range []struct {
		status       int
		answer, want string
		args         []string
	}{
		{400, `{"detail": "metric: unknown\n\u001b"}`, `metric: unknown\n\x1b`, []string{"cost"}},
		{502, "<html>\n", "answered 502 Bad Gateway", []string{"traces"}},
		{200, "<html>\n", "is that Spanledger's API?", []string{"traces"}},
		{200, "cut\n", "set --limit", []string{"traces", "--csv"}},
		{200, "", "name at least one measure", nil},
		{200, "", "expected a column", []string{"traces", "--order", "--csv"}},
		{200, "", "--api must be a URL", []string{"traces", "--api", "ftp://localhost"}},
	} {
		_, _, err := runQuery(t, c.status, c.answer, c.args...)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%v: got %q, want %q", c.args, err, c.want)
		}
	}
}
