package notify_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/state"
)

func dispatch(t *testing.T, receivers ...notify.Config) (*notify.Dispatcher, <-chan notify.Delivery) {
	t.Helper()
	reports := make(chan notify.Delivery, 1000)
	pacing := notify.Pacing{FirstBackoff: 5 * time.Millisecond, Slack: 50 * time.Millisecond, Repeat: 20 * time.Millisecond}
	d := notify.NewDispatcher(pacing, func(name string) (notify.Config, bool) {
		for _, config := range receivers {
			if config.Name == name {
				return config, true
			}
		}
		return notify.Config{}, false
	}, func(d notify.Delivery) { reports <- d })
	var running sync.WaitGroup
	running.Go(func() { d.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return d, reports
}

func owed(receiver, alertID string, status state.Status) notify.Delivery {
	return notify.Delivery{Receiver: receiver, Status: notify.Pending, Notification: notification(alertID, status)}
}

func TestRetriesKeepTheIDAndTheOrderOfOneAlert(t *testing.T) {
	var refusals atomic.Int32
	e := listen(t, func(w http.ResponseWriter, r request) {
		if r.get("alert_id") == "a" && refusals.Add(1) <= 3 {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	d, reports := dispatch(t, notify.Config{Name: "ops", Type: "webhook", URL: e.url})
	first, second := owed("ops", "a", state.Firing), owed("ops", "a", state.Resolved)
	d.Enqueue(first, first, second)
	for attempt, want := range []notify.Delivery{first, first, first, first, second} {
		got, report := receive(t, e.requests), receive(t, reports)
		if got.header.Get("Webhook-Id") != want.Notification.ID || (report.Status == notify.Delivered) != (attempt >= 3) {
			t.Fatalf("attempt %d: sent %s, reported %+v", attempt, got.get("state"), report)
		}
	}
}

func TestNeitherAStuckReceiverNorARefusedAlertDelaysAnother(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	stuck := listen(t, func(http.ResponseWriter, request) { <-release })
	picky := listen(t, func(w http.ResponseWriter, r request) {
		if r.get("alert_id") == "a" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	d, reports := dispatch(t, notify.Config{Name: "stuck", Type: "webhook", URL: stuck.url}, notify.Config{Name: "picky", Type: "webhook", URL: picky.url})
	d.Enqueue(owed("stuck", "a", state.Firing))
	receive(t, stuck.requests)
	d.Enqueue(owed("picky", "a", state.Firing), owed("picky", "b", state.Firing))
	for report := receive(t, reports); report.Status != notify.Delivered; report = receive(t, reports) {
		if report.Receiver == "stuck" {
			t.Fatal("the stuck receiver timed out first")
		}
	}
}

func TestGoneDisablesAReceiver(t *testing.T) {
	e := listen(t, func(w http.ResponseWriter, _ request) { w.WriteHeader(http.StatusGone) })
	d, reports := dispatch(t, notify.Config{Name: "ops", Type: "webhook", URL: e.url})
	d.Enqueue(owed("ops", "a", state.Firing), owed("ops", "b", state.Firing))
	first, second := receive(t, reports), receive(t, reports)
	if first.Status != notify.Failed || second.Status != notify.Failed || !strings.Contains(second.Error, "disabled") || len(e.requests) != 1 {
		t.Errorf("got %q and %q after %d requests", first.Error, second.Error, len(e.requests))
	}
}

func TestDeliveryIsGivenUpAfterThreeDays(t *testing.T) {
	d, reports := dispatch(t)
	old := owed("removed", "a", state.Firing)
	old.Notification.Timestamp = time.Now().Add(-73 * time.Hour)
	d.Enqueue(old)
	if report := receive(t, reports); report.Status != notify.Failed || !strings.Contains(report.Error, "no longer configured") {
		t.Errorf("got %+v", report)
	}
}

func TestSlackIsPacedAndRetryAfterIsKept(t *testing.T) {
	var calls atomic.Int32
	e := listen(t, func(w http.ResponseWriter, _ request) {
		if calls.Add(1) == 2 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	d, _ := dispatch(t, notify.Config{Name: "chat", Type: "slack", URL: e.url})
	d.Enqueue(owed("chat", "a", state.Firing), owed("chat", "b", state.Firing), owed("chat", "c", state.Firing))
	first, second, third := receive(t, e.requests), receive(t, e.requests), receive(t, e.requests)
	if second.at.Sub(first.at) < 50*time.Millisecond || third.at.Sub(second.at) < time.Second {
		t.Errorf("the gaps were %s and %s", second.at.Sub(first.at), third.at.Sub(second.at))
	}
}

func TestAlertmanagerKeepsHearingOfAnAlertAndThenOfItsEnd(t *testing.T) {
	e := listen(t, nil)
	d, _ := dispatch(t, notify.Config{Name: "am", Type: "alertmanager", URL: e.url})
	ended := func() bool {
		endsAt, err := time.Parse(time.RFC3339, receive(t, e.requests).get("0.endsAt"))
		return err == nil && endsAt.Before(time.Now())
	}
	d.Remind("am", notification("a", state.Firing))
	for range 2 {
		if ended() {
			t.Fatal("a firing alert was sent as ended")
		}
	}
	d.Enqueue(owed("am", "a", state.Resolved))
	for over := false; !over; {
		over = ended()
	}
	for range 2 {
		if !ended() {
			t.Fatal("the alert was revived")
		}
	}
}
