package alerts_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spanledger/alerts"
	"spanledger/alerts/state"
	"spanledger/internal/testrig"
	"spanledger/schema"
)

// hook is a webhook receiver, which refuses everything while it is down.
type hook struct {
	t     *testing.T
	url   string
	down  atomic.Bool
	taken chan state.Notification
}

func newHook(t *testing.T) *hook {
	t.Helper()
	h := &hook{t: t, taken: make(chan state.Notification, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var n state.Notification
		if json.NewDecoder(r.Body).Decode(&n) != nil || h.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		h.taken <- n
	}))
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func (h *hook) settings(rules string) string {
	return fmt.Sprintf("  interval: 200ms\n  receivers: [{name: ops, type: webhook, url: %q}]\n  rules: [%s]", h.url, rules)
}

func (h *hook) next() (n state.Notification) {
	h.t.Helper()
	select {
	case n = <-h.taken:
	case <-time.After(testrig.Patience):
		h.t.Fatal("no notification came")
	}
	return n
}

// want takes the next notification. Those that a loaded machine can cause are passed over, unless they are wanted.
func (h *hook) want(want string) state.Notification {
	h.t.Helper()
	for {
		n := h.next()
		if got := fmt.Sprint(n.Rule, " ", n.State); got == want {
			return n
		} else if n.Rule != "database-unreachable" {
			h.t.Fatalf("got %s, want %s", got, want)
		}
	}
}

// start runs another replica until the test ends or stop is called.
func (l *ledger) start() (m *alerts.Manager, stop func()) {
	m = must(alerts.New(l.options))
	ctx, cancel := context.WithCancel(l.tb.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	l.tb.Cleanup(stop)
	return m, stop
}

func (l *ledger) eventually(what string, holds func() bool) {
	l.tb.Helper()
	l.check(testrig.Poll(l.tb.Context(), func(context.Context) error {
		if !holds() {
			return errors.New("never true: " + what)
		}
		return nil
	}))
}

func (l *ledger) delivered(rule string) int {
	deliveries, _, _ := l.Deliveries(l.tb.Context(), alerts.Selection{Project: schema.DefaultProject, Rule: rule, Status: "delivered", Limit: 9})
	return len(deliveries)
}

const longRule = "{name: long, trace: steps > 20, notify: [ops]}"

func TestTwoReplicasSendOnceAndTakeOverWhatIsOwed(t *testing.T) {
	h := newHook(t)
	l := newLedger(t, h.settings(longRule))
	l.options.Lease = time.Minute / 4
	_, stopFirst := l.start()
	l.write(running(trace(1, time.Now(), modelCalls(21, cent)...)))
	h.want("long firing")
	l.start()
	l.write(trace(1, time.Now(), modelCalls(21, cent)...))
	h.want("long resolved")

	h.down.Store(true)
	l.write(running(trace(2, time.Now(), modelCalls(21, cent)...)))
	var owed string
	l.eventually("an attempt is recorded", func() bool {
		deliveries, _, _ := l.Deliveries(t.Context(), alerts.Selection{Project: schema.DefaultProject, Status: "pending", Limit: 9})
		if len(deliveries) == 1 && strings.Contains(deliveries[0].Error, "503") {
			owed = deliveries[0].Notification.ID
		}
		return owed != ""
	})
	stopFirst()
	h.down.Store(false)
	if got := h.want("long firing"); got.ID != owed {
		t.Errorf("got the id %s, want %s", got.ID, owed)
	}
	l.write(trace(2, time.Now(), modelCalls(21, cent)...))
	h.want("long resolved")
}

func TestADatabaseOutageIsAnnouncedAndResolvesNothing(t *testing.T) {
	h := newHook(t)
	l := newLedger(t, h.settings(longRule))
	l.start()
	l.write(running(trace(1, time.Now(), modelCalls(21, cent)...)))
	h.want("long firing")
	l.eventually("the delivery is recorded", func() bool { return l.delivered("long") == 1 })
	l.exec("RENAME TABLE alert_records TO away, leases TO also_away")
	h.want("database-unreachable firing")
	l.exec("RENAME TABLE away TO alert_records, also_away TO leases")
	h.want("database-unreachable resolved")
	l.write(trace(1, time.Now(), modelCalls(21, cent)...))
	h.want("long resolved")
	l.eventually("the outage is in the history", func() bool { return len(l.history(time.Time{})) >= 4 })
}

func TestAnErasedUserDoesNotComeBackFromMemory(t *testing.T) {
	h := newHook(t)
	l := newLedger(t, h.settings("{name: spend, metric: cost_usd, window: 1h, above: 0, notify: [ops]}"))
	m, _ := l.start()
	l.write(trace(1, time.Now(), modelCalls(1, cent)...))
	if fired := h.want("spend firing"); fired.Traces[0].UserID != "user-1" {
		t.Fatalf("got %+v", fired)
	}
	l.eventually("the delivery is recorded", func() bool { return l.delivered("spend") == 1 })
	l.exec("ALTER TABLE alert_records UPDATE body = replaceAll(body, 'user-1', '') WHERE 1 SETTINGS mutations_sync = 1")
	l.exec("INSERT INTO erasures (project, id, finished, changed_at) SELECT 'default', 'e', true, now64(6)")
	erased := time.Now()
	l.eventually("the erasure is noticed", func() bool { return must(m.Alerts(t.Context(), everything())).EvaluatedAt.After(erased) })

	l.exec("TRUNCATE TABLE traces")
	if ended := h.want("spend resolved"); ended.Traces[0].UserID != "" {
		t.Errorf("got %+v", ended)
	}
}

func TestRulesReloadAndABadFileChangesNothing(t *testing.T) {
	h := newHook(t)
	l := newLedger(t, h.settings(""))
	m, _ := l.start()
	rules := func() alerts.RuleList { return must(m.Rules(t.Context(), schema.DefaultProject)) }
	l.write(running(trace(1, time.Now(), modelCalls(21, cent)...)))
	writeConfig(t, l.options.ConfigPath, "alerts:\n"+h.settings(longRule))
	h.want("long firing")

	writeConfig(t, l.options.ConfigPath, "alerts:\n"+h.settings("{name: long, trace: stepz > 20, notfy: [ops]}"))
	l.eventually("the mistakes are shown", func() bool { return rules().ConfigError != "" })
	if list := rules(); strings.Count(list.ConfigError, "config.yaml:4:") != 2 || list.Rules[0].Trace != "steps > 20" {
		t.Errorf("got %+v", list)
	}

	writeConfig(t, l.options.ConfigPath, "")
	l.eventually("an empty file is refused", func() bool { return strings.Contains(rules().ConfigError, "is empty") })

	writeConfig(t, l.options.ConfigPath, "alerts:\n"+h.settings(""))
	if end := h.want("long resolved"); end.Reason != state.RuleChanged || end.URL == "" {
		t.Errorf("got %+v", end)
	}
	if list := rules(); list.ConfigError != "" || len(list.Rules) != 0 {
		t.Errorf("got %+v", list)
	}
}
