package state

import (
	"strings"
	"time"

	"spanledger/alerts/rule"
)

// groupMemory is how long a group may have no data before it counts as gone for good.
const groupMemory = 24 * time.Hour

// Reading is a measure's value for one group in one window.
type Reading struct {
	Group []string
	// Value is nil when there is nothing to measure.
	Value *float64
	Count float64
	// Baseline is the group's past, if the rule compares with one and the group has one.
	Baseline *Baseline
}

// verdict is a reading held against its rule.
type verdict struct {
	breached  bool
	op        string
	threshold float64
	baseline  *float64
}

// StepMetric advances a metric, baseline, budget or lag rule with the readings of the window that ends at end. A
// known group that has no reading has no data.
func (b *Book) StepMetric(r *rule.Rule, clock Clock, end time.Time, readings []Reading) {
	from := r.WindowStart(end)
	if len(readings) == 0 && len(r.GroupBy) == 0 {
		readings = []Reading{{}}
	}
	unread := make(map[string]*Entry, len(b.entries))
	for _, e := range b.entries {
		unread[GroupKey(e.Group)] = e
	}
	for _, reading := range readings {
		key := GroupKey(reading.Group)
		e := unread[key]
		delete(unread, key)
		// Most groups are healthy, and cost no entry.
		if e == nil && worthTracking(r, reading) {
			e = b.entry(r, reading.Group...)
			delete(unread, GroupKey(e.Group)) // Storing an entry mends invalid UTF-8, which changes its key.
			e.Group = reading.Group
		}
		if e != nil {
			b.stepGroup(r, clock, e, reading, from, end)
		}
	}
	for _, e := range unread {
		b.stepGroup(r, clock, e, Reading{Group: e.Group}, from, end)
	}
}

// GroupKey makes a map key of a group's values, with a separator that no UTF-8 text holds.
func GroupKey(group []string) string { return strings.Join(group, "\xff") }

func worthTracking(r *rule.Rule, reading Reading) bool {
	return watchesAbsence(r) || judge(r, reading, nil).breached
}

// watchesAbsence reports whether a group's disappearance can start an alert.
func watchesAbsence(r *rule.Rule) bool {
	return r.NoData == rule.NoDataFire || r.Measure == rule.Sum && r.Below != nil
}

func (b *Book) stepGroup(r *rule.Rule, clock Clock, e *Entry, reading Reading, from, to time.Time) {
	if r.Kind == rule.KindBudget && e.State == Firing && from.After(e.From) {
		// The ended period's total stays as the value. If the new period is over budget too, it fires next time.
		b.resolve(e, NewPeriod, clock)
		b.forget(e)
		return
	}
	// Seen moves in coarse steps, so that a healthy group is rarely stored.
	if e.Seen.IsZero() || reading.Count > 0 && clock.Data.Sub(e.Seen) >= time.Hour {
		e.Seen = clock.Data
		b.touch(e)
	}
	gone := len(r.GroupBy) > 0 && clock.Data.Sub(e.Seen) > groupMemory
	if reading.Count == 0 && r.NoData == rule.NoDataKeep && e.State != OK && !gone {
		return
	}
	v := judge(r, reading, e)
	b.record(r, e, reading, v, from, to)
	switch {
	case v.breached && !gone:
		b.breach(r, clock, e, reading)
	case e.State == Firing && reading.Count == 0:
		b.resolve(e, NoData, clock)
	case e.State == Firing:
		b.resolve(e, Recovered, clock)
	case e.State != OK:
		e.State = OK
		b.touch(e)
	}
	if !e.Active() && (gone || !watchesAbsence(r)) {
		b.forget(e)
	}
}

// valueOf is zero for a sum over nothing, and nil for any other measure of nothing.
func valueOf(r *rule.Rule, reading Reading) *float64 {
	if reading.Value == nil && r.Measure == rule.Sum {
		return new(0.0)
	}
	return reading.Value
}

// judge holds a reading against the rule. Too few samples start no alert, and end none whose condition still holds.
func judge(r *rule.Rule, reading Reading, e *Entry) verdict {
	firing := e != nil && e.State == Firing
	value, samples := valueOf(r, reading), reading.Count
	var v verdict
	switch {
	case r.Kind == rule.KindBaseline && value != nil && reading.Baseline != nil:
		v = reading.Baseline.judge(r, *value, reading.Count, firing)
		if r.Measure == rule.Sum {
			samples = max(samples, reading.Baseline.countPerWindow)
		}
	case r.Below != nil && (r.Above == nil || value != nil && *value < *r.Below):
		v = verdict{op: "<", threshold: *r.Below, breached: value != nil && *value < *r.Below}
	case r.Above != nil:
		v = verdict{op: ">", threshold: *r.Above, breached: value != nil && *value > *r.Above}
	case e != nil:
		v = verdict{op: e.Op, threshold: e.Threshold, baseline: e.Baseline}
	}
	v.breached = v.breached && (firing || samples >= r.MinSamples) || reading.Count == 0 && r.NoData == rule.NoDataFire
	return v
}

func (b *Book) record(r *rule.Rule, e *Entry, reading Reading, v verdict, from, to time.Time) {
	value := valueOf(r, reading)
	same := e.Count == int64(reading.Count) && e.Threshold == v.threshold &&
		(value == e.Value || value != nil && e.Value != nil && *value == *e.Value)
	if e.Active() && !same {
		b.touch(e)
	}
	e.From, e.To = from, to
	e.Metric, e.Value, e.Count, e.Baseline = r.Metric, value, int64(reading.Count), v.baseline
	// A rule with two bounds resolves against the one that it crossed.
	if v.breached || v.op == e.Op || !e.Active() {
		e.Op, e.Threshold = v.op, v.threshold
	}
}

func (b *Book) breach(r *rule.Rule, clock Clock, e *Entry, reading Reading) {
	reason := Breached
	if reading.Count == 0 {
		reason = NoData
	}
	if !e.Active() {
		own := map[string]string{}
		for i, name := range r.GroupBy {
			own[name] = reading.Group[i]
		}
		e.label(r, own)
		e.State, e.Reason, e.Since, e.Traces = Pending, reason, clock.Data, nil
		e.StartedAt, e.ResolvedAt = clock.Now, time.Time{}
		b.touch(e)
	}
	if e.State == Pending && clock.Data.Sub(e.Since) >= r.Hold {
		b.fire(e, reason, clock)
	}
}
