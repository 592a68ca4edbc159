//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spanledger/internal/testrig"
)

// startAlertmanager runs Alertmanager alone on loopback. It returns its URL, and what it passes on to its receiver.
func startAlertmanager(t *testing.T) (address string, passedOn <-chan gjson.Result) {
	t.Helper()
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		if program, err = exec.LookPath("alertmanager"); err != nil {
			t.Fatal("install Alertmanager, which is prometheus-alertmanager on Debian")
		}
	}
	messages := make(chan gjson.Result, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- gjson.ParseBytes(body)
	}))
	t.Cleanup(receiver.Close)

	dir, listen := t.TempDir(), freeAddrs(t, 1)[0]
	must(t, os.WriteFile(filepath.Join(dir, "alertmanager.yml"), fmt.Appendf(nil, `
route: {receiver: none, group_wait: 0s, group_interval: 1s, routes: [{receiver: test, matchers: [alertname=runaway-run]}]}
receivers: [{name: none}, {name: test, webhook_configs: [{url: %q}]}]
`, receiver.URL), 0o600))
	p, err := testrig.Start(dir, nil, program, "--config.file=alertmanager.yml", "--storage.path=data",
		"--web.listen-address="+listen, "--cluster.listen-address=")
	must(t, err)
	t.Cleanup(p.Kill)
	must(t, p.Await(t.Context(), testrig.Answers("http://"+listen+"/-/ready")))
	return "http://" + listen, messages
}

// agentSpan is an OTLP/JSON request with one span that ends now. Span 1 is the root.
func agentSpan(id int, operation string) []byte {
	parent, end := map[bool]string{true: "0000000000000001"}[id != 1], time.Now().UnixNano()
	return fmt.Appendf(nil, `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x","parentSpanId":%q,"name":"step",
"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":%q}},
{"key":"plan.tier","value":{"stringValue":"pro \"plus\""}}]}]}]}]}`, 1, id, parent, end-1e6, end, operation)
}

func TestAlertmanagerShowsAnAlertAndItsResolution(t *testing.T) {
	alertmanager, passedOn := startAlertmanager(t)
	dir, addrs := t.TempDir(), freeAddrs(t, 2)
	settings := filepath.Join(dir, "config.yaml")
	must(t, os.WriteFile(settings, fmt.Appendf(nil, `alerts:
  interval: 500ms
  receivers: [{name: am, type: alertmanager, url: %q}]
  rules:
    - {name: runaway-run, trace: steps > 1, severity: critical, notify: [am]}
    - {name: busy-plan, metric: llm_calls, group_by: ['attr["plan.tier"]'], window: 1h, above: 1, notify: [am]}
`, alertmanager), 0o600))
	serve(t, addrs[0], nil, filepath.Join(rig.bin, "spanledger"), "up", "--config", settings, "--data", filepath.Join(dir, "data"),
		"--http", addrs[0], "--otlp-http", addrs[1], "--otlp-grpc=")

	send := func(id int, operation string) {
		must(t, post("http://"+addrs[1]+"/v1/traces", agentSpan(id, operation)))
	}
	shows := func(matcher string, want int) {
		t.Helper()
		must(t, testrig.Poll(t.Context(), func(context.Context) error {
			list, err := listAlerts(alertmanager, matcher)
			if got := len(list); err != nil || got != want {
				return errors.Join(err, fmt.Errorf("%d alerts match %s, not %d", got, matcher, want))
			}
			return nil
		}))
	}
	passesOn := func(status string) {
		t.Helper()
		var message gjson.Result
		select {
		case message = <-passedOn:
		case <-time.After(testrig.Patience):
		}
		alert := message.Get("alerts.0")
		if alert.Get("status").Str != status || alert.Get("labels.severity").Str != "critical" || alert.Get("annotations.value").Str != "2" ||
			alert.Get("annotations.threshold").Str != "1" || !strings.Contains(alert.Get("generatorURL").Str, alert.Get("labels.trace_id").Str) {
			t.Fatalf("want %s, got %s", status, message)
		}
	}

	send(2, "chat")
	send(3, "chat")
	shows(`alertname="runaway-run"`, 1)
	shows(`attr_plan_tier="pro \"plus\""`, 1)
	passesOn("firing")
	send(1, "invoke_agent")
	shows(`alertname="runaway-run"`, 0)
	passesOn("resolved")
}

func listAlerts(address, matcher string) ([]gjson.Result, error) {
	response, err := http.Get(address + "/api/v2/alerts?filter=" + url.QueryEscape(matcher))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the list of alerts answered %s: %s", response.Status, answer)
	}
	return gjson.ParseBytes(answer).Array(), err
}
