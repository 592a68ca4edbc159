package api_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"spanledger/alerts"
	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/api"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// alertServer has one rule, which three agents are over. It never runs the dispatcher, so deliveries stay pending.
func alertServer(t *testing.T) (s server, evaluate func()) {
	t.Helper()
	s = newServer(t)
	config := alerts.DefaultConfig()
	config.Receivers = []notify.Config{{Name: "ops", Type: "slack", URL: "http://127.0.0.1:1/hunter2"}}
	config.Rules = []rule.Spec{{Name: "spend", Metric: "cost_usd", GroupBy: []string{"agent"}, Window: "1h", Above: new(1.0), Notify: []string{"ops"}}}
	reader := query.New(s.conn, query.Options{})
	manager, err := alerts.New(alerts.Options{Config: config, Store: store.New(s.conn), Reader: reader, Lease: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	s.handler = api.New(api.Options{Reader: reader, Routes: []api.Routes{api.AlertRoutes(manager)}})
	for i, agent := range []string{"a", "b", "c"} {
		s.write("default", summary(byte(i+1), time.Now().Add(-10*time.Minute), schema.Context{Agent: agent}, modelCall("m", 1, 2*schema.Dollar, 0)))
	}
	return s, func() {
		if err := manager.Evaluate(t.Context(), time.Now()); err != nil {
			t.Fatal(err)
		}
	}
}

func (s server) postAlerts(path, body string, status int) object {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodPost, "http://localhost:8080"+route("/alerts"+path), strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, request)
	return decode(s.t, answer, status)
}

func TestAlertListsPageAndKeepToTheirProject(t *testing.T) {
	s, evaluate := alertServer(t)
	has(t, s.get("/alerts"), object{"alerts": []any{}, "stale": true})
	has(t, s.get("/alerts/rules").list("rules")[0], object{"name": "spend", "kind": "metric", "health": "unknown"})
	evaluate()
	has(t, s.get("/alerts"), object{"stale": false})
	has(t, s.get("/alerts", "state", "firing").list("alerts")[0], object{"rule": "spend", "state": "firing", "value": 2, "threshold": 1})
	has(t, s.get("/alerts/rules").list("rules")[0], object{"health": "ok", "notify": []string{"ops"}})
	has(t, s.get("/alerts/deliveries", "status", "delivered"), object{"deliveries": []any{}})
	has(t, s.get("/alerts/history", "to", "now-1h"), object{"history": []any{}})

	for path, key := range map[string]string{"/alerts": "alerts", "/alerts/history": "history", "/alerts/deliveries": "deliveries"} {
		first := s.get(path, "limit", "2")
		rest := s.get(path, "limit", "2", "cursor", first["next_cursor"].(string))
		if len(first.list(key)) != 2 || len(rest.list(key)) != 1 || rest["next_cursor"] != nil {
			t.Errorf("%s: got %v and %v", path, first, rest)
		}
		has(t, s.get(path, "project", "other"), object{key: []any{}})
		has(t, s.get(path, "rule", "other"), object{key: []any{}})
		decode(t, send(s.handler, http.MethodGet, route(path, "cursor", "nonsense")), http.StatusBadRequest)
	}
	for _, path := range []string{"/alerts/rules", "/alerts/deliveries"} {
		if text := send(s.handler, http.MethodGet, route(path)).Body.String(); strings.Contains(text, "hunter2") {
			t.Errorf("%s shows the receiver's address", path)
		}
	}
}

func TestASilenceHoldsUntilItIsLifted(t *testing.T) {
	s, evaluate := alertServer(t)
	id := s.postAlerts("/silences", `{"rule": "spend", "labels": {"agent": "b"}, "duration": "2h"}`, http.StatusCreated)["id"].(string)
	has(t, s.get("/alerts/silences").list("silences")[0], object{"id": id})
	evaluate()
	for _, alert := range s.get("/alerts").list("alerts") {
		has(t, alert, object{"silenced": alert.at("labels")["agent"] == "b"})
	}
	if got := s.get("/alerts/deliveries").list("deliveries"); len(got) != 2 {
		t.Errorf("got %v", got)
	}
	decode(t, send(s.handler, http.MethodDelete, route("/alerts/silences/"+id, "project", "other")), http.StatusNotFound)
	decode(t, send(s.handler, http.MethodDelete, route("/alerts/silences/"+id)), http.StatusOK)
	has(t, s.get("/alerts/silences"), object{"silences": []any{}})
	evaluate()
	has(t, s.get("/alerts/deliveries").list("deliveries")[0].at("notification"), object{"reason": "still_firing", "labels": object{"agent": "b"}})
}

func TestBacktestsAndTheirRefusals(t *testing.T) {
	s, _ := alertServer(t)
	has(t, s.postAlerts("/backtest", `{"rule": {"name": "spend"}}`, http.StatusOK), object{"fired": 3})
	has(t, s.postAlerts("/backtest", `{"rule": {"trace": "cost_usd > 1 and agent == 'a'"}, "from": "now-1h"}`, http.StatusOK), object{"fired": 1})
	for _, c := range [][3]string{
		{"/backtest", `{"rule": {"metric": "cost", "above": 1}}`, `did you mean "cost_usd"`},
		{"/backtest", `{"rule": {"name": "nope"}}`, "no rule named"},
		{"/backtest", `{"rule": {"trace": "steps > 1", "project": "other"}}`, "project: differs"},
		{"/backtest", `{"rule": {"trace": "steps > 1", "abve": 1}}`, "abve"},
		{"/backtest", `{"rule": {"lag": "5m"}}`, "cannot be backtested"},
		{"/backtest", `{"rule": {"name": "spend"}, "from": "now-400d"}`, "366 days"},
		{"/backtest", `{"rule": {"metric": "steps_p95", "window": "1s", "above": 1}}`, "more than 100000"},
		{"/silences", `{"duration": "1h"}`, "needs a rule or labels"},
		{"/silences", `{"rule": "spent", "duration": "1h"}`, `did you mean "spend"`},
		{"/silences", `{"labels": {"agnet": "b"}, "duration": "1h"}`, `did you mean "agent"`},
		{"/silences", `{"rule": "spend"}`, "either ends_at or duration"},
		{"/silences", `{"rule": "spend", "ends_at": "2020-01-01T00:00:00Z"}`, "ends_at: must be"},
	} {
		if detail := s.postAlerts(c[0], c[1], http.StatusBadRequest)["detail"].(string); !strings.Contains(detail, c[2]) {
			t.Errorf("%s: got %q, want %q", c[1], detail, c[2])
		}
	}
}
