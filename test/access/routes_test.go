package access_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spanledger/internal/database"
)

// probe says how to call a route, and what shows that it answered from the caller's project. In all of its text,
// {mark}, {id}, {other} and {span_id} stand for a project's planted data.
type probe struct {
	query, body, shows string
	// admin is set if a read key will not do.
	admin bool
	// ingest is set if it takes a key that may send.
	ingest bool
}

// probes needs an entry for every route and page.
func probes() map[string]probe {
	mark, id := probe{shows: "{mark}"}, probe{shows: "{id}"}
	return map[string]probe{
		"GET /api/v1/metrics":                           {query: "metric=traces&group_by=agent", shows: "{mark}"},
		"GET /api/v1/catalog":                           {shows: "cost_usd"},
		"GET /api/v1/dimensions/{dimension}/values":     mark,
		"GET /api/v1/traces":                            mark,
		"GET /api/v1/traces/{id}":                       mark,
		"GET /api/v1/traces/{id}/spans/{span_id}":       mark,
		"GET /api/v1/traces/{id}/diff/{other}":          mark,
		"GET /api/v1/traces/{id}/export":                mark,
		"GET /api/v1/sessions":                          mark,
		"GET /api/v1/sessions/{id}":                     mark,
		"GET /api/v1/eval-runs":                         mark,
		"GET /api/v1/eval-runs/{id}":                    mark,
		"GET /api/v1/eval-runs/{id}/compare/{baseline}": mark,
		"GET /api/v1/dataset":                           id,
		"GET /evals":                                    mark,
		"GET /evals/run":                                {query: "id={mark}&baseline={mark}", shows: "{mark}"},
		"GET /api/v1/instrumentation":                   mark,
		"GET /api/v1/rejections":                        mark,
		"GET /api/v1/ingestion":                         mark,
		"GET /api/v1/unpriced":                          mark,
		"GET /api/v1/restatements":                      mark,
		"GET /api/v1/alerts":                            mark,
		"GET /api/v1/alerts/rules":                      mark,
		"GET /api/v1/alerts/history":                    mark,
		"GET /api/v1/alerts/deliveries":                 mark,
		"GET /api/v1/alerts/silences":                   mark,
		"POST /api/v1/alerts/backtest":                  {body: `{"rule": {"name": "{mark}"}}`, shows: "{id}"},
		"POST /api/v1/alerts/silences":                  {body: `{"labels": {"agent": "b"}, "duration": "1h"}`, admin: true},
		"DELETE /api/v1/alerts/silences/{id}":           {shows: "{mark}", admin: true},
		"PUT /api/v1/traces/{id}/pin":                   {admin: true},
		"DELETE /api/v1/traces/{id}/pin":                {admin: true},
		"POST /api/v1/scores":                           {body: `{"trace_id": "{other}", "name": "thumbs", "value": true}`, shows: `"accepted":1`, ingest: true},
		"GET /api/v1/evaluators":                        mark,
		"GET /api/v1/pins":                              id,
		"GET /api/v1/retention":                         mark,
		"POST /api/v1/retention/dry-run":                {body: `{}`},
		"GET /{$}":                                      mark,
		"GET /find":                                     {query: "id={id}"},
		"GET /traces":                                   mark,
		"GET /traces/{id}":                              mark,
		"GET /traces/{id}/diff":                         {},
		"GET /traces/{id}/diff/{other}":                 mark,
		"POST /traces/{id}/pin":                         {admin: true},
		"POST /traces/{id}/unpin":                       {admin: true},
		"GET /sessions":                                 mark,
		"GET /session":                                  {query: "id={mark}", shows: "{id}"},
		"GET /alerts":                                   mark,
		"POST /alerts/silences":                         {body: "rule={mark}&for=1h", admin: true},
		"POST /alerts/silences/{id}/lift":               {admin: true},
	}
}

// routes lists the operations of the OpenAPI description, and the patterns that package web registers.
func (s *service) routes() (routes []string) {
	var spec struct{ Paths map[string]map[string]any }
	must(0, json.Unmarshal([]byte(s.ask("", "GET", "/api/v1/openapi.json", "").body), &spec))
	for path, operations := range spec.Paths {
		for method := range operations {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	pattern := regexp.MustCompile(`"((?:GET|POST|PUT|PATCH|DELETE) /[^"]*)"`)
	for _, file := range must(filepath.Glob("../../web/*.go")) {
		for _, match := range pattern.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			open := slices.Contains([]string{"GET /static/{file}", "POST /signin", "POST /signout"}, match[1])
			if !open && !strings.HasSuffix(file, "_test.go") {
				routes = append(routes, match[1])
			}
		}
	}
	return routes
}

// tenant is a project with data in everything that a route can show.
type tenant struct {
	project, mark, id, other, silence string
	admin, read, ingest               string
}

func (s *service) newTenant(project, digit string) *tenant {
	return &tenant{
		project: project, mark: project + "-private", id: strings.Repeat(digit, 31) + "1", other: strings.Repeat(digit, 31) + "2",
		admin: s.newKey(project, "admin"), read: s.newKey(project, "read"), ingest: s.newKey(project, "ingest"),
	}
}

func (p *tenant) fill(text string) string {
	return strings.NewReplacer(
		"eval-runs/{id}", "eval-runs/"+p.mark, "{baseline}", p.mark,
		"sessions/{id}", "sessions/"+p.mark, "silences/{id}", "silences/"+p.silence, "{mark}", p.mark, "{id}", p.id,
		"{other}", p.other, "{span_id}", p.id[:16], "{dimension}", "model", "{$}", "",
	).Replace(text)
}

func (s *service) plant(p *tenant) {
	s.expect(200, "sending", s.send(p.ingest, run(p.id, p.mark)))
	s.expect(200, "sending", s.send(p.ingest, run(p.other, p.mark)))
	trial := strings.NewReplacer("session.id", "eval.run_id", "user.id", "eval.scenario").Replace(run(p.id[:31]+"3", p.mark))
	s.expect(200, "sending a trial", s.send(p.ingest, trial))
	s.expect(200, "pinning", s.ask(p.admin, "PUT", p.fill("/api/v1/traces/{id}/pin"), ""))

	conn := must(database.Open(s.Context(), s.dsn))
	defer conn.Close()
	for _, columns := range []string{
		"rejections (project, detail, rejected_at)", "restatements (project, model, started_at)",
		"progress (project, topic, heartbeat)", "ingester_counts (project, instance, updated)",
	} {
		must(0, conn.Exec(s.Context(), "INSERT INTO "+columns+" SELECT ?, ?, now() - 60", p.project, p.mark))
	}
	for _, path := range []string{"/api/v1/alerts", "/api/v1/alerts/deliveries"} {
		s.eventually(path+" has an alert", func() bool { return strings.Contains(s.ask(p.read, "GET", path, "").body, p.mark) })
	}
	// Only now, or the alert would have no delivery.
	made := s.ask(p.admin, "POST", "/api/v1/alerts/silences", p.fill(`{"labels": {"tool": "{mark}"}, "duration": "1h"}`))
	var silence struct{ ID string }
	must(0, json.Unmarshal([]byte(s.expect(201, "silencing", made).body), &silence))
	p.silence = silence.ID
}

func TestAKeySeesOnlyItsProjectOnEveryRoute(t *testing.T) {
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(hook.Close)
	s := newService(t)
	config := s.configure(fmt.Sprintf(`access: {require_keys: true}
retention:
  projects:
    alpha: {sample: {after: 14d, share: 0.1, keep: ['agent == "alpha-private"']}}
    default: {sample: {after: 14d, share: 0.1, keep: ['agent == "default-private"']}}
evaluators:
  rules: [{name: alpha-private, project: alpha, max_steps: 9}, {name: default-private, max_steps: 9}]
alerts:
  interval: 1s
  receivers: [{name: hook, type: webhook, url: %q}]
  rules:
    - {name: alpha-private, project: alpha, trace: llm_calls > 0, notify: [hook]}
    - {name: alpha-private-busy, project: alpha, metric: traces, window: 1h, above: 0}
    - {name: default-private-busy, metric: traces, window: 1h, above: 0}
    - {name: default-private, trace: llm_calls > 0, notify: [hook]}`, hook.URL))
	// The other project is the default one, which a route that forgets the key would fall back to.
	own, foreign := s.newTenant("alpha", "a"), s.newTenant("default", "b")
	monitor := s.newKey("default", "monitor")
	s.start(config)
	s.plant(own)
	s.plant(foreign)

	all, routes := probes(), s.routes()
	for _, route := range slices.Concat(routes, slices.Collect(maps.Keys(all))) {
		if _, covered := all[route]; !covered || !slices.Contains(routes, route) {
			t.Errorf("%s needs both a route and a probe", route)
		}
	}
	// Reading comes first, and deleting last, so that each finds its data.
	order := func(route string) int {
		return slices.Index([]string{"GET", "PUT", "POST", "DELETE"}, strings.Fields(route)[0])
	}
	slices.SortFunc(routes, func(a, b string) int { return cmp.Or(order(a)-order(b), cmp.Compare(b, a)) })
	for _, route := range routes {
		s.walk(route, all[route], own, foreign)
	}
	for path, want := range map[string]string{"/api/v1/pins": foreign.id, "/api/v1/alerts/silences": foreign.silence} {
		if got := s.ask(foreign.read, "GET", path, "").body; !strings.Contains(got, want) {
			t.Errorf("another project's key changed %s: %s", path, got)
		}
	}

	must(0, os.WriteFile(s.settings, []byte("alerts: {rules: [{name: a, metric: default-private}]}"), 0o600))
	s.eventually("the mistake is noticed", func() bool {
		return strings.Contains(s.ask(own.read, "GET", "/api/v1/alerts/rules", "").body, "config_error")
	})
	for _, route := range []string{"GET /api/v1/alerts/rules", "GET /alerts"} {
		s.walk(route, all[route], own, foreign)
	}

	s.expect(200, "liveness", s.ask("", "GET", "/healthz", ""))
	for key, status := range map[string]int{"": 401, own.admin: 403, monitor: 200} {
		s.expect(status, "/metrics", s.ask(key, "GET", "/metrics", ""))
	}
}

func (s *service) walk(route string, p probe, own, foreign *tenant) {
	method, path, _ := strings.Cut(route, " ")
	call := func(key string, about *tenant, more string) answer {
		return s.ask(key, method, about.fill(path+"?"+p.query+more), about.fill(p.body))
	}
	key, weaker := own.read, own.ingest
	if p.admin {
		key, weaker = own.admin, own.read
	}
	if p.ingest {
		key, weaker = own.ingest, own.read
	}
	for _, got := range []answer{
		s.expect(401, route+" without a key", call("", foreign, "")),
		s.expect(403, route+" with too weak a key", call(weaker, own, "")),
		s.expect(403, route+" naming another project", call(key, own, "&project="+foreign.project)),
		call(key, foreign, ""),
	} {
		// An answer may repeat what was asked, but must not add to it.
		for _, secret := range []string{foreign.mark, foreign.id, foreign.other} {
			if strings.Contains(got.body, secret) && !strings.Contains(foreign.fill(path+p.query+p.body), secret) {
				s.Errorf("%s shows %s: %.300s", route, secret, got.body)
			}
		}
	}
	got := call(key, own, "")
	if got.status < 200 || got.status >= 400 || !strings.Contains(got.body, own.fill(p.shows)) {
		s.Errorf("%s does not show its own project: %d %.400s", route, got.status, got.body)
	}
	for _, secret := range []string{foreign.mark, foreign.id, foreign.other, foreign.silence} {
		if strings.Contains(got.body, secret) {
			s.Errorf("%s shows %s", route, secret)
		}
	}
}
