package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const shippedPolicy = "../../examples/retention.yaml"

// pastCall is an OTLP/JSON request with one model call by a user, which ended some time ago.
func pastCall(trace int, user string, age time.Duration) string {
	end := time.Now().Add(-age).UnixNano()
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"00000000000000a1","name":"chat",`+
		`"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":"chat"}},`+
		`{"key":"gen_ai.request.model","value":{"stringValue":"gpt-4o"}},{"key":"user.id","value":{"stringValue":%q}},`+
		`{"key":"gen_ai.prompt","value":{"stringValue":"my diagnosis"}},{"key":"gen_ai.usage.input_tokens","value":{"intValue":1000}}]}]}]}]}`,
		trace, end-1e9, end, user)
}

// call makes a request under /api/v1/ that must succeed.
func (s server) call(t *testing.T, method, route, body string) string {
	t.Helper()
	answer, err := request(t.Context(), method, s.api+"/api/v1/"+route, "application/json", []byte(body))
	must(t, err)
	return string(answer)
}

func traceRoute(trace int) string { return fmt.Sprintf("traces/%032x", trace) }

func expectText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if unwanted, absent := strings.CutPrefix(want, "not "); strings.Contains(got, unwanted) == absent {
			t.Errorf("want %s in:\n%s", want, got)
		}
	}
}

func TestAPolicyIsTriedAndThenThinsAllButThePinned(t *testing.T) {
	t.Parallel()
	s := up(t, t.TempDir(), "--config", writeFile(t, "policy.yaml", "retention: {interval: 300ms, grace: 0s, projects: {default: {content: 400d}}}"))
	for trace, age := range []time.Duration{time.Hour, 500 * time.Hour, 500 * time.Hour} {
		s.send(t, pastCall(trace+1, "ann", age))
	}
	before := s.totals(t, summedMeasures)
	expectText(t, s.call(t, http.MethodPut, traceRoute(2)+"/pin", ""), `"pinned":true`)
	expectText(t, s.call(t, http.MethodGet, "pins", ""), fmt.Sprintf("%032x", 2))
	expectText(t, s.call(t, http.MethodGet, "retention", ""), `"content":"400d"`)
	expectText(t, s.call(t, http.MethodPost, "retention/dry-run", `{"sample": {"after": "14d", "keep": ["error"], "share": 0}}`),
		`"rule":"rest","kept":false,"all":{"traces":2,"spans":2},"due":{"traces":1,"spans":1}`)
	for route, want := range map[string]string{"retention/dry-run": "keep[0]", traceRoute(9) + "/pin": "404"} {
		method, body := http.MethodPost, `{"sample": {"after": "14d", "keep": ["eror"], "share": 0}}`
		if want == "404" {
			method, body = http.MethodPut, ""
		}
		_, err := request(t.Context(), method, s.api+"/api/v1/"+route, "application/json", []byte(body))
		expectText(t, fmt.Sprint(err), want)
	}
	expectText(t, spanledger(t, "retention", "--dry-run", "--data", s.data, "--config", shippedPolicy), "cost_usd > 0.5", "(retention.grace)", "Nothing was deleted")
	misspelt := filepath.Join(t.TempDir(), "misspelt.yaml")
	must(t, os.WriteFile(misspelt, []byte("retention: {projects: {shopp: {}}}"), 0o600))
	expectText(t, spanledger(t, "retention", "--data", s.data, "--config", misspelt), "shopp has a policy and no data")
	expectText(t, s.call(t, http.MethodGet, traceRoute(3), ""), "my diagnosis")

	must(t, s.Stop())
	s = up(t, s.data, "--config", writeFile(t, "policy.yaml", "retention: {grace: 0s, projects: {default: {sample: {after: 14d, share: 0}}}}"))
	must(t, s.Await(t.Context(), func(context.Context) error {
		if !strings.Contains(s.call(t, http.MethodGet, traceRoute(3), ""), `"tree":[]`) {
			return errors.New("the trace still has its spans")
		}
		return nil
	}))
	expectText(t, s.call(t, http.MethodGet, traceRoute(3), ""), `"cost_usd":0.0025`, `"reason":"sampled"`, "not my diagnosis")
	expectText(t, s.call(t, http.MethodGet, traceRoute(2), ""), "my diagnosis", `"pinned":true`, "not removed")
	expectText(t, s.call(t, http.MethodGet, traceRoute(1), ""), "my diagnosis")
	if after := s.totals(t, summedMeasures); !maps.Equal(after, before) {
		t.Errorf("thinning changed %v to %v", before, after)
	}
}

func TestAnErasedUserStaysGoneAfterAKafkaReplay(t *testing.T) {
	t.Parallel()
	b, data := newBroker(t), t.TempDir()
	for trace, user := range []string{"Ann@example.com", "bob"} {
		record := &kgo.Record{Topic: "otlp_spans", Value: []byte(pastCall(trace+1, user, time.Minute))}
		must(t, b.ProduceSync(t.Context(), record).FirstErr())
	}
	start := func(group string) server {
		s := up(t, data, "--kafka", b.addr, "--config", writeFile(t, "settings.yaml", "kafka: {group: "+group+`}
alerts: {interval: 300ms, rules: [{name: budget, metric: cost_usd, group_by: [user_id], window: 1h, above: 0.001}]}`))
		b.awaitCommits(t, s, group)
		return s
	}
	s := start("first")
	before := s.totals(t, summedMeasures)
	must(t, s.Await(t.Context(), func(context.Context) error {
		if !strings.Contains(s.call(t, http.MethodGet, "alerts/history", ""), "[email:") {
			return errors.New("the user's alert has not fired")
		}
		return nil
	}))
	expectText(t, spanledger(t, "erase", "--user", "ann@example.com", "--data", data), "made anonymous:  1", "old_parts_lifetime", "spans, sweeps, traces", "not ann@", "not still occurs")

	expectErased := func() {
		t.Helper()
		expectText(t, s.call(t, http.MethodGet, traceRoute(1), ""), `"reason":"erased"`, `"user_id":null`, "not my diagnosis")
		expectText(t, s.call(t, http.MethodGet, traceRoute(2), ""), "my diagnosis")
		for _, route := range []string{"traces", "metrics?metric=cost_usd&group_by=user_id", "alerts", "alerts/history"} {
			expectText(t, s.call(t, http.MethodGet, route, ""), "bob", "not [email:")
		}
		if after := s.totals(t, summedMeasures); !maps.Equal(after, before) {
			t.Errorf("the erasure changed %v to %v", before, after)
		}
	}
	expectErased()
	must(t, s.Stop())
	s = start("replay")
	again := writeFile(t, "again.json", pastCall(1, "Ann@example.com", time.Minute))
	expectText(t, spanledger(t, "import", "--data", data, again), "Imported 0 spans", "Left out 1 item of erased traces")
	expectErased()

	_, stderr, _ := run(t, "spanledger", "erase", "--user", "bob", "--user", "eve", "--data", data)
	expectText(t, stderr, "exactly one")
}
