package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"spanledger/api"
	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

func TestPostedScoresBecomeMeasuresAndBadOnesAreNamed(t *testing.T) {
	conn, id := testdb.Open(t), schema.TraceID{15: 1}
	writer, err := pipeline.NewScoreWriter(store.New(conn), testpipe.Rules())
	if err != nil {
		t.Fatal(err)
	}
	s := server{t, conn, api.New(api.Options{Reader: query.New(conn, query.Options{}), Routes: []api.Routes{api.ScoreRoutes(writer)}})}
	start := time.Now().Add(-time.Hour).UnixNano()
	testpipe.Start(t, conn).Spans(&schema.Span{
		Origin: &schema.Origin{}, TraceID: id, SpanID: schema.SpanID{1}, Start: start, End: start + 1,
		Attrs: []schema.Attr{{Key: "gen_ai.operation.name", Value: schema.String("chat")}},
	})
	post := func(body string, status int) object {
		t.Helper()
		body = strings.ReplaceAll(body, "ID", fmt.Sprintf(`"trace_id": "%s"`, id))
		request, answer := httptest.NewRequest(http.MethodPost, "http://localhost:8080"+route("/scores"), strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl -d sends
		s.handler.ServeHTTP(answer, request)
		return decode(t, answer, status)
	}
	has(t, post("\ufeff{ID, \"name\": \"thumbs\", \"value\": false}\r\n", 200), object{"accepted": 1, "refused": []any{}})
	has(t, post(`[{ID, "name": "stars", "value": "4", "time": 1700000000.5}, {ID, "value": 1}, {ID, "name": "tone", "value": "pass"}]`, 200),
		object{"accepted": 2, "refused": []object{{"index": 1, "reason": "a score needs a name"}}})
	has(t, s.get("/metrics", "metric", "score,eval_pass_rate,eval_coverage", "group_by", "score_name"), object{"rows": []object{
		{"score_name": "stars", "score": 4, "eval_pass_rate": nil, "eval_coverage": 1},
		{"score_name": "thumbs", "score": 0, "eval_pass_rate": 0, "eval_coverage": 1},
		{"score_name": "tone", "score": nil, "eval_pass_rate": 1, "eval_coverage": 1},
	}})
	has(t, s.get("/dimensions/score_source/values"), object{"values": []object{{"value": "api", "count": 3}}})

	for body, want := range map[string]string{
		`{ID, "name": "a"`:                                    "in JSON",
		`7`:                                                   "a JSON object",
		`{ID, "name": "a"}`:                                   "needs a value",
		`{ID, "name": "a", "value": 1e999}`:                   "must lie between",
		`{ID, "name": "a", "value": [1]}`:                     "value: it must be",
		`{ID, "name": "a", "score": 1}`:                       `unknown field "score"`,
		`{ID, "name": "a", "passed": "yes"}`:                  "true or false",
		`{ID, "name": "a", "value": 1, "span_id": "1"}`:       "16 hex digits",
		`{ID, "name": "a", "value": 1, "time": "2099-01-01"}`: "in the future",
		`{"trace_id": "abc", "name": "a", "value": 1}`:        "32 hex digits",
	} {
		if detail := post(body, 400)["detail"].(string); !strings.Contains(detail, want) {
			t.Errorf("%s gives %q", body, detail)
		}
	}
	post("["+strings.Repeat("{},", 1000)+"{}]", 413)
	post(strings.Repeat(" ", 9<<20), 413)
}

func TestEvalRunsAreLeftOutUnlessAskedFor(t *testing.T) {
	s, start := newServer(t), time.Now().Add(-time.Hour)
	eval := summary(2, start, schema.Context{Agent: "candidate", SessionID: "e"}, modelCall("m", 1, 2*schema.Dollar, schema.CallUnpriced))
	eval.EvalRunID = "nightly"
	s.write(schema.DefaultProject, summary(1, start, schema.Context{Agent: "live", SessionID: "p"}, modelCall("m", 1, schema.Dollar, 0)), eval)

	has(t, s.get("/metrics", "metric", "traces", "group_by", "agent"),
		object{"rows": []object{{"agent": "live", "traces": 1}}, "total": object{"traces": 1}, "left_out": object{"eval_cost_usd": 2}})
	has(t, s.get("/metrics", "metric", "traces", "group_by", "model", "filter", `agent == "candidate"`),
		object{"rows": []any{}, "total": object{"traces": 0}, "left_out": object{"eval_cost_usd": 2}})
	has(t, s.get("/metrics", "metric", "traces", "group_by", "eval"),
		object{"rows": []object{{"eval": false, "traces": 1}, {"eval": true, "traces": 1}}, "left_out": nil})
	has(t, s.get("/metrics", "metric", "traces", "include_evals", "true"), object{"total": object{"traces": 2}, "left_out": nil})
	has(t, s.get("/unpriced"), object{"models": []any{}})
	has(t, s.get("/sessions/e").at("totals"), object{"traces": 1})
	for _, list := range []string{"traces", "sessions"} {
		for want, params := range map[int][][]string{
			0: {{"filter", `agent == "candidate"`}},
			1: {nil, {"filter", `eval_run_id == "nightly"`}, {"filter", `trace_id == "` + eval.ID.String() + `"`}},
			2: {{"include_evals", "true"}},
		} {
			for _, asked := range params {
				if got := len(s.get("/"+list, asked...).list(list)); got != want {
					t.Errorf("%s with %q has %d, want %d", list, asked, got, want)
				}
			}
		}
	}
}
