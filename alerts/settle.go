package alerts

import (
	"context"
	"slices"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/query"
)

const (
	// evidenceTraces is how many traces a metric alert names.
	evidenceTraces = 5
	// recentEvidence is searched first, since a month of traces is slow to rank.
	recentEvidence = 24 * time.Hour
)

// settle closes every book, and returns what to store and then to deliver.
func (e *evaluation) settle(ctx context.Context) (items []item, deliveries []notify.Delivery) {
	rules, failing := map[bookKey]*rule.Rule{}, 0
	for _, t := range e.tasks {
		health, key := failingRule(t.Rule, e.rules.Interval), bookKey{t.Name, true}
		rules[bookKey{rule: t.Name}], rules[key] = t.Rule, health
		e.memory.book(key).Retire(health.Subject(), e.wall)
		e.memory.book(key).StepMetric(health, e.wall, e.wall.Now, healthReading(t.Error != "", t.Name))
		if e.next.Rules[t.Name] = t.ruleProgress; t.Error != "" {
			failing++
		}
	}
	e.metrics.failingRules.Set(float64(failing))

	for key, book := range e.memory.books {
		r := rules[key]
		var receivers []string
		if r != nil {
			receivers = r.Notify
		} else {
			book.Retire("", e.wall)
			delete(e.memory.books, key)
		}
		changed, events := book.Settle(receivers, e.silences, e.wall)
		e.attachEvidence(ctx, r, events)
		for _, entry := range changed {
			e.links.describe(r, entry)
			items = append(items, entryItem(entry, e.next))
		}
		for _, happened := range events {
			event := newEvent(happened, e.wall.Now)
			items, deliveries = append(items, e.journal.eventItem(event)), append(deliveries, event.deliveries()...)
		}
	}
	for _, d := range deliveries {
		items = append(items, e.journal.deliveryItem(d))
	}
	return append(items, checkpointItem(e.next)), deliveries
}

func newEvent(happened state.Event, at time.Time) Event {
	return Event{
		Notification: state.NewNotification(happened.Entry.Alert, at),
		Receivers:    append([]string{}, happened.To...), Silenced: happened.Silenced,
	}
}

func (e Event) deliveries() (deliveries []notify.Delivery) {
	for _, receiver := range e.Receivers {
		deliveries = append(deliveries, notify.Delivery{Receiver: receiver, Status: notify.Pending, Notification: e.Notification})
	}
	return deliveries
}

// attachEvidence names the traces behind the metric alerts that start firing. An alert goes out even if it fails.
func (m *Manager) attachEvidence(ctx context.Context, r *rule.Rule, events []state.Event) {
	if r == nil || r.Kind == rule.KindTrace || r.Kind == rule.KindLag {
		return
	}
	byOp := map[string][]*state.Entry{}
	for _, event := range events {
		if e := event.Entry; e.State == state.Firing && e.Count > 0 {
			byOp[e.Op] = append(byOp[e.Op], e)
		}
	}
	for _, entries := range byOp {
		from, to := entries[0].From, entries[0].To
		recent := latest(from, to.Add(-recentEvidence))
		missing, err := m.findEvidence(ctx, r, entries, recent, to)
		if err == nil && len(missing) > 0 && from.Before(recent) {
			_, err = m.findEvidence(ctx, r, missing, from, recent)
		}
		if err != nil {
			m.warn("alerts: could not find an alert's traces", "rule", r.Name, "error", err)
		}
	}
}

func (m *Manager) findEvidence(ctx context.Context, r *rule.Rule, entries []*state.Entry, from, to time.Time) (missing []*state.Entry, err error) {
	groups := make([][]string, len(entries))
	for i, e := range entries {
		groups[i] = e.Group
	}
	request := metricsRequest(from, to, r)
	request.Limit = evidenceTraces
	worst, err := m.options.Reader.WorstTraces(ctx, request, groups, entries[0].Op == "<")
	if err != nil {
		return nil, err
	}
	for i, e := range entries {
		e.Traces = nil
		for _, brief := range worst[i] {
			e.Traces = append(e.Traces, traceRef(brief))
		}
	}
	return slices.DeleteFunc(entries, func(e *state.Entry) bool { return len(e.Traces) > 0 }), nil
}

func traceRef(b query.TraceBrief) state.TraceRef {
	return state.TraceRef{
		TraceID: b.TraceID, Agent: b.Agent, UserID: b.UserID, SessionID: b.SessionID,
		Running: b.Running, Steps: b.Steps, CostUSD: b.Cost.USD(),
	}
}
