package api_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"spanledger/api"
	"spanledger/internal/testrig"
	"spanledger/query"
)

func TestBadRequestsAreExplained(t *testing.T) {
	s := newServer(t)
	const unknownID = "0123456789abcdef0123456789ABCDEF"
	for _, c := range []struct {
		target string
		status int
		detail string
	}{
		{"/api/v1/metrics", 400, "metric: "},
		{"/api/v1/metrics?metric=cost", 400, `metric: unknown metric "cost" (did you mean "cost_usd"?)`},
		{"/api/v1/metrics?metric=traces&groupby=agent", 400, `groupby: unknown parameter (did you mean "group_by"?)`},
		{"/api/v1/metrics?metric=traces&zzz=1", 400, "use one of filter, format, from"},
		{"/api/v1/metrics?metric=traces&metric=spans", 400, "metric: given more than once"},
		{"/api/v1/metrics?metric=traces&filter=a;b", 400, "percent-encoding"},
		{"/api/v1/metrics?metric=traces&filter=100%", 400, "percent-encoding"},
		{"/api/v1/metrics?metric=traces&limit=ten", 400, "limit: "},
		{"/api/v1/metrics?metric=traces&limit=0", 400, "limit: "},
		{"/api/v1/metrics?metric=traces&from=yesterday", 400, "from: "},
		{"/api/v1/metrics?metric=traces&tz=Mars", 400, "tz: "},
		{"/api/v1/metrics?metric=traces&step=1x&format=csv", 400, "step: "},
		{"/api/v1/metrics?metric=traces&format=cvs", 400, `format: unknown value "cvs" (did you mean "csv"?)`},
		{"/api/v1/metrics?metric=cost_usd&group_by=tool", 400, "cost_usd cannot be grouped by tool"},
		{"/api/v1/traces?q=%ff", 400, "q: it is not UTF-8"},
		{"/api/v1/traces?order=-cost", 400, `(did you mean "cost_usd"?)`},
		{"/api/v1/traces?cursor=abc", 400, "cursor: "},
		{"/api/v1/traces?limit=1001", 400, "limit: a page holds"},
		{"/api/v1/traces?filter=agnet==1", 400, `(did you mean "agent"?)`},
		{"/api/v1/traces?from=now&to=now-1h", 400, "from: "},
		{"/api/v1/traces/abc", 400, "32 hex digits"},
		{"/api/v1/traces/" + unknownID, 404, "no agent run"},
		{"/api/v1/traces/" + unknownID + "?tree=outlines", 400, `(did you mean "outline"?)`},
		{"/api/v1/dimensions/models/values", 400, `(did you mean "model"?)`},
		{"/api/v1/metric", 404, `(did you mean "/api/v1/metrics"?)`},
		{"/api/v1/trace/" + unknownID, 404, `(did you mean "/api/v1/traces/{id}"?)`},
		{"/health", 404, `(did you mean "/healthz"?)`},
		{"/", 404, "/api/v1/openapi.json"},
	} {
		answer := send(s.handler, http.MethodGet, c.target, "Accept", "text/csv")
		body := decode(t, answer, c.status)
		has(t, body, object{"status": c.status, "title": http.StatusText(c.status)})
		if detail := body["detail"].(string); !strings.Contains(detail, c.detail) {
			t.Errorf("%s: %q lacks %q", c.target, detail, c.detail)
		}
		if got := answer.Header().Get("Content-Type"); got != "application/problem+json" {
			t.Errorf("%s: the content type is %q", c.target, got)
		}
	}
	answer := send(s.handler, http.MethodPost, "/api/v1/metrics")
	has(t, decode(t, answer, http.StatusMethodNotAllowed), object{"detail": `"/api/v1/metrics" takes GET, not POST`})
}

func TestUnexpectedFailuresKeepTheirCauseOutOfTheAnswer(t *testing.T) {
	registry := prometheus.NewRegistry()
	handler := api.New(api.Options{Registerer: registry, Gatherer: registry, Routes: []api.Routes{func(r *api.Router) {
		api.Route(r, huma.Operation{OperationID: "fail", Path: "/fail"}, func(context.Context, string, *struct{}) (string, error) {
			return "", errors.New("hunter2")
		})
		api.Route(r, huma.Operation{OperationID: "panic", Path: "/panic"}, func(context.Context, string, *struct{}) (string, error) {
			panic("hunter2")
		})
	}}})
	for _, path := range []string{"/fail", "/panic"} {
		answer := send(handler, http.MethodGet, api.Prefix+path)
		if decode(t, answer, http.StatusInternalServerError); strings.Contains(answer.Body.String(), "hunter2") {
			t.Errorf("%s leaks its cause: %s", path, answer.Body)
		}
	}
	if text := send(handler, http.MethodGet, "/metrics").Body.String(); !strings.Contains(text, `_count{code="500",operation="fail"} 1`) {
		t.Errorf("the failure is not counted:\n%s", text)
	}
}

func TestAnUnreachableDatabaseIsA503(t *testing.T) {
	unused, err := testrig.FreeAddrs(1)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := clickhouse.Open(&clickhouse.Options{Addr: unused})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	handler := api.New(api.Options{Reader: query.New(conn, query.Options{})})
	decode(t, send(handler, http.MethodGet, route("/traces")), http.StatusServiceUnavailable)
}

func TestOpsRoutes(t *testing.T) {
	var reason error
	handler := api.Ops(api.Options{Ready: func(context.Context) error { return reason }})
	decode(t, send(handler, http.MethodGet, "/readyz"), http.StatusOK)
	reason = errors.New("draining")
	has(t, decode(t, send(handler, http.MethodGet, "/readyz"), http.StatusServiceUnavailable), object{"detail": "not ready: draining"})
	decode(t, send(handler, http.MethodGet, "/healthz"), http.StatusOK)
	decode(t, send(handler, http.MethodGet, route("/catalog")), http.StatusNotFound)
}

func TestALoopbackListenerRefusesForeignPages(t *testing.T) {
	local := api.Config{Listen: "127.0.0.1:8080"}
	proxied := api.Config{Listen: "localhost:8080", PublicURL: "https://ledger.example"}
	for _, c := range []struct {
		config       api.Config
		host, origin string
		status       int
	}{
		{local, "localhost:8080", "", 200},
		{local, "[::1]:8080", "", 200},
		{local, "127.0.0.1:8080", "http://127.0.0.1:8080", 200},
		{local, "other.example:8080", "", 403},
		{local, "localhost.other.example", "", 403},
		{local, "localhost:8080", "https://other.example", 403},
		{local, "localhost:8080", "http://localhost:3000", 403},
		{local, "localhost:8080", "null", 403},
		{proxied, "ledger.example", "https://ledger.example", 200},
		{proxied, "localhost:8080", "https://ledger.example", 200},
		{proxied, "other.example", "", 403},
		{api.Config{Listen: ":8080"}, "api:8080", "", 200},
	} {
		for _, path := range []string{"/metrics", api.Prefix + "/catalog"} {
			answer := send(api.New(api.Options{Config: c.config}), http.MethodGet, "http://"+c.host+path, "Origin", c.origin)
			if answer.Code != c.status {
				t.Errorf("%+v at %s: got %d", c, path, answer.Code)
			}
		}
	}
}

func TestALoopbackListenerRefusesToBeEmbeddedButMayBeLinkedTo(t *testing.T) {
	for mode, status := range map[string]int{"no-cors": 403, "navigate": 200} {
		decode(t, send(api.New(api.Options{}), http.MethodGet, route("/catalog"), "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", mode), status)
	}
}

func TestConfig(t *testing.T) {
	for config, base := range map[api.Config]string{
		api.DefaultConfig():      "http://127.0.0.1:8080",
		{Listen: "0.0.0.0:9000"}: "http://localhost:9000",
		{Listen: ":80", PublicURL: "https://ledger.example/a/"}: "https://ledger.example/a",
	} {
		if err := config.Validate(); err != nil || config.BaseURL() != base {
			t.Errorf("%+v gives %q and %v, want %q", config, config.BaseURL(), err, base)
		}
	}
	for _, config := range []api.Config{{Listen: "8080"}, {Listen: ":80", PublicURL: "ledger.example"}} {
		if config.Validate() == nil {
			t.Errorf("%+v is accepted", config)
		}
	}
}
