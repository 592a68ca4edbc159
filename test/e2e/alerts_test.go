package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"spanledger/alerts/state"
	"spanledger/internal/testrig"
)

const hookSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"

// The ways in which a hook answers.
const (
	hookTakes int32 = iota
	hookRefuses
	hookHangs
)

// hook is a webhook receiver that verifies every request.
type hook struct {
	config string
	mode   atomic.Int32
	// seen has a channel for each mode.
	seen [3]chan state.Notification
}

func newHook(t *testing.T) *hook {
	t.Helper()
	h := &hook{}
	for mode := range h.seen {
		h.seen[mode] = make(chan state.Notification, 1000)
	}
	verifier, err := webhooks.NewWebhook(hookSecret)
	must(t, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var n state.Notification
		if err := errors.Join(verifier.Verify(body, r.Header), json.Unmarshal(body, &n)); err != nil || r.Header.Get("Webhook-Id") != n.ID {
			t.Errorf("a webhook does not verify: %v", err)
		}
		mode := h.mode.Load()
		if n.Rule != "database-unreachable" { // A loaded machine can cause this one.
			h.seen[mode] <- n
		}
		switch mode {
		case hookRefuses:
			w.WriteHeader(http.StatusServiceUnavailable)
		case hookHangs:
			<-r.Context().Done()
		}
	}))
	t.Cleanup(receiver.Close)
	h.config = writeFile(t, "config.yaml", fmt.Sprintf(`alerts:
  interval: 500ms
  receivers: [{name: ops, type: webhook, url: "%s/hunter2", secret: %s}]
  rules: [{name: runaway-run, trace: steps > 20 or cost_usd > 2, notify: [ops]}]
`, receiver.URL, hookSecret))
	return h
}

func (h *hook) next(t *testing.T, mode int32, want state.Status) (n state.Notification) {
	t.Helper()
	select {
	case n = <-h.seen[mode]:
	case <-time.After(testrig.Patience):
	}
	if n.State != want {
		t.Fatalf("got %+v, want a notification that is %s", n, want)
	}
	return n
}

// runSpans is an OTLP/JSON request with the given spans of one run, of which span 1 is the root.
func runSpans(first, last int) string {
	var spans []string
	for id := first; id <= last; id++ {
		parent, operation, end := fmt.Sprintf("%016x", 1), "chat", time.Now().UnixNano()
		if id == 1 {
			parent, operation = "", "invoke_agent"
		}
		spans = append(spans, fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","parentSpanId":%q,"name":"step",`+
			`"startTimeUnixNano":"%d","endTimeUnixNano":"%d","attributes":[{"key":"gen_ai.operation.name","value":{"stringValue":%q}}]}`,
			7, id, parent, end-1e6, end, operation))
	}
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func TestARunawayIsAnnouncedBeforeItsRootExists(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	s := up(t, t.TempDir(), "--config", h.config)
	s.send(t, runSpans(2, 22))
	fired := h.next(t, hookTakes, state.Firing)
	if *fired.Value != 21 || fired.Threshold != 20 {
		t.Errorf("got %+v", fired)
	}
	linked, err := request(t.Context(), http.MethodGet, fired.Traces[0].URL, "", nil)
	if err != nil || !strings.Contains(string(linked), ">running<") {
		t.Errorf("the link gives %v, %.300s", err, linked)
	}
	s.send(t, runSpans(1, 1))
	if ended := h.next(t, hookTakes, state.Resolved); ended.AlertID != fired.AlertID || ended.Reason != state.Ended {
		t.Errorf("got %+v", ended)
	}

	for _, args := range [][]string{nil, {"runaway-run"}, {"--config", h.config}} {
		report := spanledger(t, append([]string{"alerts", "backtest", "--api", s.api}, args...)...)
		if !strings.Contains(report, "runaway-run: fired 1 time from") || strings.Contains(report, "runaway-steps: fired 0") != (args == nil) {
			t.Errorf("with %v, backtest printed:\n%s", args, report)
		}
	}
}

func TestADownReceiverAndAKillInMidDeliveryLoseNothing(t *testing.T) {
	t.Parallel()
	h, data := newHook(t), t.TempDir()
	h.mode.Store(hookRefuses)
	first := up(t, data, "--config", h.config)
	first.send(t, runSpans(2, 22))
	refused := h.next(t, hookRefuses, state.Firing)
	h.mode.Store(hookHangs)
	first.send(t, runSpans(1, 1))
	h.next(t, hookHangs, state.Firing)
	first.Kill()

	h.mode.Store(hookTakes)
	second := up(t, data, "--config", h.config)
	if taken := h.next(t, hookTakes, state.Firing); taken.ID != refused.ID {
		t.Errorf("the id changed from %s to %s", refused.ID, taken.ID)
	}
	h.next(t, hookTakes, state.Resolved)
	must(t, second.Stop())

	// Neither a clean restart nor a replay of the run repeats anything.
	third := up(t, data, "--config", h.config)
	third.send(t, runSpans(1, 22))
	replayed := time.Now()
	must(t, testrig.Poll(t.Context(), func(ctx context.Context) error {
		var list struct {
			EvaluatedAt time.Time `json:"evaluated_at"`
		}
		if err := third.get(ctx, "alerts", &list); err != nil || list.EvaluatedAt.Sub(replayed) < time.Second {
			return errors.Join(err, errors.New("the replay has not been evaluated"))
		}
		return nil
	}))
	if len(h.seen[hookTakes]) > 0 {
		t.Errorf("got %+v again", <-h.seen[hookTakes])
	}
	if log := first.Output(); !strings.Contains(log, "503") || strings.Contains(log, "hunter2") || strings.Contains(log, hookSecret) {
		t.Errorf("the log must have the failure, and neither address nor secret:\n%s", log)
	}
}

func TestCheckAndTestReceiver(t *testing.T) {
	t.Parallel()
	h := newHook(t)
	if got := spanledger(t, "alerts", "check", h.config); !strings.Contains(got, "runaway-run: trace rule, notifies ops") {
		t.Errorf("check printed %q", got)
	}
	bad := writeFile(t, "bad.yaml", "alerts:\n  rules:\n    - {name: a, trace: stepz > 1}\n    - {name: b, lag: 5m, notfy: [x]}\n")
	if _, stderr, err := run(t, "spanledger", "alerts", "check", "--config", bad); err == nil || !strings.Contains(stderr, "bad.yaml:3:") || !strings.Contains(stderr, "bad.yaml:4:") {
		t.Errorf("check gave %v: %s", err, stderr)
	}

	spanledger(t, "alerts", "test-receiver", "ops", "--config", h.config)
	h.next(t, hookTakes, state.Firing)
	h.next(t, hookTakes, state.Resolved)
	h.mode.Store(hookRefuses)
	if _, stderr, err := run(t, "spanledger", "alerts", "test-receiver", "ops", "--config", h.config); err == nil || !strings.Contains(stderr, "503") {
		t.Errorf("test-receiver gave %v: %s", err, stderr)
	}
}

func TestTheKillSwitchExampleStopsItsAgent(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("the example needs python3")
	}
	root, err := testrig.Root(t.Context())
	must(t, err)
	example := filepath.Join(root, "examples", "kill-switch")
	addrs, err := testrig.FreeAddrs(1)
	must(t, err)
	_, port, _ := net.SplitHostPort(addrs[0])
	settings, err := os.ReadFile(filepath.Join(example, "spanledger.yaml"))
	must(t, err)
	filled := strings.NewReplacer("${HOOK_PORT:-9000}", port, "${HOOK_SECRET}", hookSecret).Replace(string(settings))
	s := up(t, t.TempDir(), "--config", writeFile(t, "config.yaml", filled))

	ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
	defer cancel()
	must(t, testrig.Run(ctx, example, "python3", "-B", "-m", "unittest"))
	agent := exec.CommandContext(ctx, "python3", "-B", filepath.Join(example, "runaway.py"))
	agent.Env = append(os.Environ(), "HOOK_SECRET="+hookSecret, "HOOK_PORT="+port, "OTEL_EXPORTER_OTLP_ENDPOINT="+s.otlp)
	if output, err := agent.CombinedOutput(); err != nil || !strings.Contains(string(output), "stop-runaways: steps is") {
		t.Errorf("the agent ended with %v:\n%s", err, output)
	}
}
