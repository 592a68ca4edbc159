package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"spanledger/alerts/rule"
)

// Entry is an alert with all that its next step depends on. Storing entries is enough to resume after a restart.
type Entry struct {
	Alert
	// Subject is that of the rule which made the entry.
	Subject string `json:"subject"`
	// Told lists the receivers that heard of this firing, and so must hear of its end.
	Told []string `json:"told,omitempty"`
	// Forgotten marks an entry that has left its book.
	Forgotten bool `json:"-"`

	// Group holds a metric alert's dimension values, and From and To the window of its latest value.
	Group []string  `json:"group,omitempty"`
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
	// Since is the data time at which the condition began to hold.
	Since time.Time `json:"since,omitzero"`
	// Seen is the data time at which the group last had data, or the run or storm last grew.
	Seen time.Time `json:"seen,omitzero"`

	Run   *RunMemory   `json:"run,omitempty"`
	Storm *StormMemory `json:"storm,omitempty"`
}

// Active reports whether the entry is an alert that people should see.
func (e *Entry) Active() bool {
	return (e.State == Pending || e.State == Firing) && (e.Run == nil || !e.Run.InStorm)
}

// Event is something to record in the history, and to tell To.
type Event struct {
	Entry    *Entry
	To       []string
	Silenced bool
}

// Book holds the alerts of one rule.
type Book struct {
	entries map[string]*Entry
	changed map[string]*Entry
	news    map[string]bool
}

// NewBook makes an empty book.
func NewBook() *Book {
	return &Book{entries: map[string]*Entry{}, changed: map[string]*Entry{}, news: map[string]bool{}}
}

// Restore puts a stored entry back.
func (b *Book) Restore(e *Entry) { b.entries[e.AlertID] = e }

// Entries yields the book's entries in no order.
func (b *Book) Entries() iter.Seq[*Entry] { return maps.Values(b.entries) }

// Retire ends the alerts that were not made for subject, because their rule was changed or removed.
func (b *Book) Retire(subject string, clock Clock) {
	for _, e := range b.entries {
		if e.Subject != subject {
			b.resolve(e, RuleChanged, clock)
			b.forget(e)
		}
	}
}

// Settle closes an evaluation. It returns the entries to store, and the events in a fixed order. A receiver hears
// of an end exactly when it heard of the start.
func (b *Book) Settle(receivers []string, silences Silences, clock Clock) (changed []*Entry, events []Event) {
	for _, e := range b.entries {
		if e.Storm != nil && e.Storm.Muted != b.muted(e, silences, clock.Now) {
			e.Storm.Muted = !e.Storm.Muted
			b.touch(e)
		}
		if e.State == Firing && e.Active() && !b.news[e.AlertID] {
			if untold := without(receivers, e.Told); len(untold) > 0 && !b.muted(e, silences, clock.Now) {
				e.Reason, e.Told = StillFiring, append(e.Told, untold...)
				b.touch(e)
				events = append(events, Event{Entry: e, To: untold})
			}
		}
	}
	for id := range b.news {
		e := b.changed[id]
		events = append(events, address(e, receivers, b.muted(e, silences, clock.Now)))
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Entry.AlertID, b.Entry.AlertID) })
	changed = slices.Collect(maps.Values(b.changed))
	clear(b.changed)
	clear(b.news)
	return changed, events
}

func address(e *Entry, receivers []string, muted bool) Event {
	event := Event{Entry: e}
	switch {
	case e.State == Resolved:
		event.To, e.Told = e.Told, nil
	case !muted:
		event.To, e.Told = receivers, append(e.Told, without(receivers, e.Told)...)
	}
	event.Silenced = muted && len(event.To) == 0
	return event
}

func without(names, gone []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(gone, name) })
}

// entry finds or makes the entry for a key.
func (b *Book) entry(r *rule.Rule, key ...string) *Entry {
	id := alertID(r, key)
	if b.entries[id] == nil {
		b.entries[id] = &Entry{Subject: r.Subject(), Alert: Alert{AlertID: id, Project: r.Project, Rule: r.Name, State: OK}}
	}
	return b.entries[id]
}

func alertID(r *rule.Rule, key []string) string {
	return digest(r.Name, r.Subject(), append([]string{}, key...))
}

// label sets what identifies the alert to Alertmanager, which must not change while it fires.
func (e *Entry) label(r *rule.Rule, own map[string]string) {
	e.Severity, e.Description = r.Severity, r.Description
	e.Labels = map[string]string{}
	maps.Copy(e.Labels, r.Labels)
	maps.Copy(e.Labels, own)
}

func (b *Book) touch(e *Entry) { b.changed[e.AlertID] = e }

// fire starts an alert, or announces a firing one again.
func (b *Book) fire(e *Entry, reason Reason, clock Clock) {
	if e.State != Firing {
		e.State, e.StartedAt, e.ResolvedAt = Firing, clock.Now, time.Time{}
	}
	b.announce(e, reason)
}

func (b *Book) resolve(e *Entry, reason Reason, clock Clock) {
	if e.State == Firing {
		b.announce(e, reason)
		e.ResolvedAt = clock.Now
	}
	e.State = Resolved
	b.touch(e)
}

func (b *Book) announce(e *Entry, reason Reason) {
	e.Reason = reason
	b.touch(e)
	if e.Active() {
		b.news[e.AlertID] = true
	}
}

func (b *Book) forget(e *Entry) {
	e.Forgotten = true
	delete(b.entries, e.AlertID)
	b.touch(e)
}
