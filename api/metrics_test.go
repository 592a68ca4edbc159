package api_test

import (
	"encoding/csv"
	"net/http"
	"reflect"
	"testing"
	"time"

	"spanledger/api"
	"spanledger/query"
	"spanledger/schema"
)

func TestMetrics(t *testing.T) {
	s := newServer(t)
	start := time.Date(2026, 3, 1, 23, 30, 0, 0, time.UTC)
	s.write("default",
		summary(1, start, schema.Context{Agent: "support"}, modelCall("large", 100, 3*schema.Dollar, 0)),
		summary(2, start, schema.Context{}, modelCall("small", 10, schema.Dollar/2, 0), modelCall("private", 5, 0, schema.CallUnpriced)))
	s.write("other", summary(3, start, schema.Context{}, modelCall("large", 1, 7*schema.Dollar, 0)))
	ask := func(params ...string) object {
		return s.get("/metrics", append(params, "from", "2026-03-01", "to", "2026-03-03")...)
	}

	has(t, ask("metric", "cost_usd", "group_by", "agent"), object{
		"columns": []string{"agent", "cost_usd", "unpriced_calls", "calls_without_usage"},
		"rows": []object{
			{"agent": "support", "cost_usd": 3, "unpriced_calls": 0, "calls_without_usage": 0},
			{"agent": nil, "cost_usd": 0.5, "unpriced_calls": 1, "calls_without_usage": 0},
		},
		"cut": false, "ingestion": object{"lag_records": 0},
	})
	has(t, ask("metric", "input_tokens,tool_error_rate", "group_by", "agent", "limit", "1"),
		object{"cut": true, "total": object{"input_tokens": 115, "tool_error_rate": nil}})
	has(t, ask("metric", "traces", "step", "1d", "tz", "Europe/Berlin"),
		object{"rows": []object{{"time": "2026-03-02T00:00:00+01:00", "traces": 2}}, "from": "2026-03-01T00:00:00+01:00"})
	has(t, ask("metric", "cost_usd", "project", "other").at("total"), object{"cost_usd": 7})
	has(t, ask("metric", "traces", "group_by", "agent", "project", "empty"), object{"rows": []object{}})

	s.handler = api.New(api.Options{Reader: query.New(s.conn, query.Options{}), DefaultProject: "other"})
	has(t, ask("metric", "cost_usd").at("total"), object{"cost_usd": 7})
	has(t, s.get("/dimensions/agent/values", "from", "2026-03-01", "project", "default", "contains", "port"),
		object{"values": []object{{"value": "support", "count": 1}}})
}

func TestTheCatalogListsEveryMeasureWithItsDimensions(t *testing.T) {
	measures := server{t: t, handler: api.New(api.Options{})}.get("/catalog").list("measures")
	if len(measures) != len(schema.Measures) {
		t.Fatalf("got %d measures, want %d", len(measures), len(schema.Measures))
	}
	for i, m := range schema.Measures {
		has(t, measures[i], object{"name": m.Name, "unit": m.Unit, "dimensions": m.Dimensions()})
	}
}

func TestCSVCellsStayText(t *testing.T) {
	s := newServer(t)
	want := [][]string{{"user_id", "cost_usd", "unpriced_calls", "calls_without_usage"}}
	for i, user := range [][2]string{
		{"=1+1", "'=1+1"}, {" @SUM(A1)", "' @SUM(A1)"}, {"-2", "'-2"}, {"+1", "'+1"}, {"a,\"b\"\nc", "a,\"b\"\nc"}, {"é=", "é="}, {"", ""},
	} {
		s.write("default", summary(byte(i+1), time.Now().Add(-time.Hour), schema.Context{UserID: user[0]}, modelCall("m", 1, schema.Money(9-i), 0)))
		want = append(want, []string{user[1], "0.00000000" + string(rune('9'-i)), "0", "0"})
	}
	target := route("/metrics", "metric", "cost_usd", "group_by", "user_id")
	for _, c := range [][2]string{{target + "&format=csv", "*/*"}, {target, "application/json;q=0.5, text/csv"}} {
		answer := send(s.handler, http.MethodGet, c[0], "Accept", c[1])
		got, err := csv.NewReader(answer.Body).ReadAll()
		if err != nil || !reflect.DeepEqual(got, want) || answer.Header().Get("Content-Type") != "text/csv; charset=utf-8" {
			t.Errorf("%v: got %q, %v, %v", c, got, answer.Header(), err)
		}
	}
	decode(t, send(s.handler, http.MethodGet, target+"&format=json", "Accept", "text/csv"), http.StatusOK)
	if got := send(s.handler, http.MethodGet, target+"&format=csv&limit=1").Header().Get("Spanledger-Cut"); got != "true" {
		t.Errorf("a cut answer has Spanledger-Cut %q", got)
	}
	for path, rows := range map[string]int{
		"/traces": 7, "/dimensions/user_id/values": 6, "/instrumentation": 8, "/rejections": 0, "/unpriced": 0, "/restatements": 0,
	} {
		got, err := csv.NewReader(send(s.handler, http.MethodGet, route(path, "format", "csv")).Body).ReadAll()
		if err != nil || len(got) != 1+rows {
			t.Errorf("%s: got %q, %v, want %d rows", path, got, err, rows)
		}
	}
}
