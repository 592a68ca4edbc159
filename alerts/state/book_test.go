package state_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
)

// bench drives one rule with a controlled clock. After every step it rebuilds the book from stored entries alone, so
// each test also proves that a restart at any point changes nothing.
type bench struct {
	t        *testing.T
	rule     *rule.Rule
	book     *state.Book
	stored   map[string][]byte
	clock    state.Clock
	stalled  bool
	silences state.Silences
	events   []state.Event
}

func newBench(t *testing.T, spec rule.Spec) *bench {
	t.Helper()
	spec.Name, spec.Notify = "r", []string{"ops"}
	r, problems := rule.Compile(spec, "default")
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	start := time.Date(2026, 3, 30, 12, 0, 0, 0, time.UTC)
	return &bench{t: t, rule: r, book: state.NewBook(), stored: map[string][]byte{}, clock: state.Clock{Now: start, Data: start}}
}

func (b *bench) after(d time.Duration) *bench {
	if b.clock.Now = b.clock.Now.Add(d); !b.stalled {
		b.clock.Data = b.clock.Now
	}
	return b
}

func (b *bench) read(readings ...state.Reading) *bench {
	b.book.StepMetric(b.rule, b.clock, b.clock.Data, readings)
	return b.settle()
}

func (b *bench) see(runs ...state.Run) *bench {
	for i := range runs {
		runs[i].LastEnd, runs[i].UpdatedAt = b.clock.Now, b.clock.Now
	}
	b.book.StepTraces(b.rule, state.TraceStep{
		Clock: b.clock, Runs: runs, Silences: b.silences, Linger: time.Minute, Horizon: b.clock.Now.Add(-time.Hour),
	})
	return b.settle()
}

func (b *bench) settle() *bench {
	var changed []*state.Entry
	changed, b.events = b.book.Settle(b.rule.Notify, b.silences, b.clock)
	for _, e := range changed {
		var err error
		if b.stored[e.AlertID], err = json.Marshal(e); err != nil {
			b.t.Fatal(err)
		}
		if e.Forgotten {
			delete(b.stored, e.AlertID)
		}
	}
	b.book = state.NewBook()
	for _, text := range b.stored {
		e := new(state.Entry)
		if err := json.Unmarshal(text, e); err != nil {
			b.t.Fatal(err)
		}
		b.book.Restore(e)
	}
	return b
}

// want checks the last step's events, each written as "state reason receivers", in any order.
func (b *bench) want(want ...string) *state.Entry {
	b.t.Helper()
	var got []string
	for _, event := range b.events {
		got = append(got, strings.TrimSpace(fmt.Sprint(event.Entry.State, " ", event.Entry.Reason, " ", strings.Join(event.To, ","))))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		b.t.Fatalf("at %s: got %q, want %q", b.clock.Now.Format(time.TimeOnly), got, want)
	}
	if len(got) == 0 {
		return nil
	}
	return b.events[0].Entry
}

func reading(value, count float64, group ...string) state.Reading {
	return state.Reading{Group: group, Value: &value, Count: count}
}

func summaryIs(t *testing.T, e *state.Entry, want string) {
	t.Helper()
	if got := e.Summarize(); got != want {
		t.Errorf("got the summary %q, want %q", got, want)
	}
}

func TestSilenceHoldsBackTheStartButNeverAnAnnouncedEnd(t *testing.T) {
	b := newBench(t, rule.Spec{Metric: "cost_usd", GroupBy: []string{"agent"}, Above: new(1.0)})
	silence := func(d time.Duration) {
		b.silences = state.Silences{{Project: "default", Labels: map[string]string{"agent": "a"}, EndsAt: b.clock.Now.Add(d)}}
	}
	silence(time.Hour)
	b.read(reading(2, 1, "a"), reading(2, 1, "b")).want("firing breached", "firing breached ops")
	b.after(time.Minute).read(reading(0, 1, "a"), reading(0, 1, "b")).want("resolved recovered", "resolved recovered ops")
	b.after(time.Minute).read(reading(2, 1, "a")).want("firing breached")
	b.after(time.Hour).read(reading(2, 1, "a")).want("firing still_firing ops")
	silence(time.Hour)
	b.after(time.Minute).read().want("resolved no_data ops")
}

func TestEditingARule(t *testing.T) {
	b := newBench(t, rule.Spec{Metric: "cost_usd", Above: new(1.0)})
	b.read(reading(5, 1)).want("firing breached ops")

	b.rule.Above, b.rule.Notify = new(2.0), []string{"pager"}
	b.book.Retire(b.rule.Subject(), b.clock)
	b.after(time.Minute).read(reading(5, 1)).want("firing still_firing pager")

	b.rule.Filter = `agent == "a"`
	b.book.Retire(b.rule.Subject(), b.clock)
	b.after(time.Minute).read(reading(0, 1)).want("resolved rule_changed ops,pager")
}

func TestNotificationIDsDependOnlyOnTheAlertAndTheInstant(t *testing.T) {
	id := func(group string, wait time.Duration) string {
		b := newBench(t, rule.Spec{Metric: "cost_usd", GroupBy: []string{"agent"}, Above: new(1.0)}).after(wait)
		return state.NewNotification(b.read(reading(5, 1, group)).want("firing breached ops").Alert, b.clock.Now).ID
	}
	if first := id("a", 0); first != id("a", 0) || first == id("b", 0) || first == id("a", time.Second) {
		t.Error("ids must be equal exactly when the labels and the instant are")
	}
}
