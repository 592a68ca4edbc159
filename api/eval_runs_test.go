package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/api"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

func trial(id byte, run, scenario string, passed bool) *schema.Trace {
	context := schema.Context{Attrs: []schema.Label{{Key: schema.ScenarioAttr, Value: scenario}}}
	trace := summary(id, time.Date(2026, 3, int(id), 0, 0, 0, 0, time.UTC), context, modelCall("m", 10, 1000, 0))
	trace.EvalRunID, trace.Scores = run, []schema.Score{{Name: "ok", Passed: &passed}}
	return trace
}

func TestEvalRunsAreListedReadAndCompared(t *testing.T) {
	s := newServer(t)
	s.write(schema.DefaultProject, trial(1, "main", "a", true), trial(2, "main", "b", true), trial(3, "renamed", "a", true),
		trial(4, "pr", "a", true), trial(5, "pr", "a", false), trial(6, "", "a", false))
	s.write("other", trial(7, "pr", "c", false))
	moved := store.NewTraceRows()
	moved.Append(schema.DefaultProject, trial(3, "pr", "b", true), store.Revision{Facts: 2})
	if err := store.New(s.conn).WriteTraces(t.Context(), moved); err != nil {
		t.Fatal(err)
	}

	list := func(limit string) (ids []any) {
		for cursor := any(""); cursor != nil; {
			page := s.get("/eval-runs", "limit", limit, "cursor", fmt.Sprint(cursor))
			for _, run := range page.list("eval_runs") {
				ids = append(ids, run["id"], run["cut"])
			}
			cursor = page["next_cursor"]
		}
		return ids
	}
	if got := list("1"); !slices.Equal(got, []any{"pr", false, "main", false}) {
		t.Errorf("got %v", got)
	}
	get := func(path string, status int, params ...string) object {
		return decode(t, send(s.handler, http.MethodGet, route(path, params...)), status)
	}
	run, comparison := get("/eval-runs/pr", http.StatusOK), get("/eval-runs/pr/compare/main", http.StatusOK)
	checkAgainstSpec(t, s.handler, api.Prefix+"/eval-runs/{id}", run)
	checkAgainstSpec(t, s.handler, api.Prefix+"/eval-runs/{id}/compare/{baseline}", comparison)
	has(t, run.at("totals"), object{"scenario_count": 2, "trials": 3, "pass_rate": 0.75, "spent_usd": 0.000003})
	has(t, comparison.list("changes")[0], object{"measure": "pass_rate", "delta": -0.25, "scenarios": 2})
	has(t, comparison.list("scenarios")[0], object{"name": "a", "status": "regressed"})
	has(t, get("/eval-runs/pr", http.StatusOK, "scores", "x,y").at("totals"), object{"unscored": 3, "pass_rate": nil})
	has(t, get("/eval-runs/pr/compare/renamed", http.StatusNotFound), object{"detail": `no trace has the eval run id "renamed"`})
	if csv := send(s.handler, http.MethodGet, route("/eval-runs", "format", "csv")).Body.String(); !strings.Contains(csv, "\npr,2026-03-03") {
		t.Errorf("got %s", csv)
	}

	config := query.DefaultConfig()
	config.MaxRows = 2
	s.handler = api.New(api.Options{Reader: query.New(s.conn, query.Options{Config: config})})
	get("/eval-runs/pr", http.StatusBadRequest)
	if got := list("20"); !slices.Equal(got, []any{"pr", true, "main", false}) {
		t.Errorf("got %v", got)
	}
}
