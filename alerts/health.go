package alerts

import (
	"slices"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/alerts/state"
)

// patienceIntervals is how many evaluations in a row must fail before people are told.
const patienceIntervals = 6

// healthRule is an alert about alerting, which fires while its reading is 1.
func healthRule(spec rule.Spec, interval time.Duration) *rule.Rule {
	spec.Metric, spec.Above = "failing", new(0.0)
	return &rule.Rule{Spec: spec, Kind: rule.KindLag, Measure: rule.Rank, Hold: patienceIntervals * interval}
}

func healthReading(failing bool, group ...string) []state.Reading {
	return []state.Reading{{Group: group, Value: new(map[bool]float64{true: 1}[failing]), Count: 1}}
}

// failingRule tells a rule's own receivers that it cannot be evaluated.
func failingRule(r *rule.Rule, interval time.Duration) *rule.Rule {
	return healthRule(rule.Spec{
		Name: rule.NameRuleFailing, Project: r.Project, GroupBy: []string{"rule"}, Severity: "error", Notify: r.Notify,
		Description: "A rule cannot be evaluated, so its alerts stay as they were. The list of rules has the error.",
	}, interval)
}

// outageWatch tells everyone whom a rule notifies when no evaluation can be made or stored. With no database to
// agree through, each replica speaks for itself, from memory.
type outageWatch struct {
	m          *Manager
	book       *state.Book
	dispatcher *notify.Dispatcher
}

func newOutageWatch(m *Manager) *outageWatch {
	report := func(d notify.Delivery) {
		// Stored as pending, the leader would send it too.
		if m.outbox.count(d); d.Status != notify.Pending {
			m.outbox.keep(m.journal.deliveryItem(d))
		}
	}
	return &outageWatch{m, state.NewBook(), notify.NewDispatcher(notify.DefaultPacing(), m.receiver, report)}
}

func (w *outageWatch) step(at time.Time, failure error) {
	set := w.m.set.Load()
	r := healthRule(rule.Spec{
		Name: rule.NameDatabaseDown, Project: w.m.options.DefaultProject, Severity: "critical",
		Description: "Rules cannot be evaluated, so every alert stays as it was. The API's log has the error.",
	}, set.Interval)
	for _, each := range set.rules {
		r.Notify = append(r.Notify, each.Notify...)
	}
	r.Notify = slices.Compact(slices.Sorted(slices.Values(r.Notify)))

	clock := state.Clock{Now: at, Data: at}
	w.book.StepMetric(r, clock, at, healthReading(failure != nil))
	_, events := w.book.Settle(r.Notify, nil, clock)
	for _, happened := range events {
		w.m.links.describe(r, happened.Entry)
		event := newEvent(happened, at)
		w.m.outbox.keep(w.m.journal.eventItem(event))
		w.dispatcher.Enqueue(event.deliveries()...)
	}
}
