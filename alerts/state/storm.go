package state

import (
	"slices"
	"time"

	"spanledger/alerts/rule"
)

const (
	// stormWindow is the time over which starts are counted, and for which a storm outlasts its last new run.
	stormWindow = time.Minute
	stormKey    = "storm"
	// stormTraces is how many of a storm's runs are named.
	stormTraces = 10
)

// StormMemory is what a trace rule remembers of a storm: many runs that are announced as one alert.
type StormMemory struct {
	// The marks are the number of runs, their cost and the worst one's cost at the last announcement.
	CountMark int64   `json:"count_mark"`
	CostMark  float64 `json:"cost_mark"`
	WorstMark float64 `json:"worst_mark"`
	// Cost is that of all its runs, and Forgotten the part from those that are no longer remembered.
	Cost      float64 `json:"cost"`
	Forgotten float64 `json:"forgotten"`
	// Muted says that it, or all its runs, were silenced at the last evaluation.
	Muted bool `json:"muted,omitempty"`
}

// admit fires the runs that start in this evaluation, each alone or as part of a storm. A silenced run joins no
// storm, since it would be announced through it.
func (b *Book) admit(r *rule.Rule, started []*Entry, step TraceStep) {
	loud := slices.DeleteFunc(slices.Clone(started), func(e *Entry) bool { return step.Silences.Mute(&e.Alert, step.Now) })
	storm := b.storm(r)
	if storm == nil && len(loud) > 0 && len(loud)+b.recentStarts(step) > r.StormSize {
		storm = b.entry(r, stormKey)
		storm.Storm, storm.From = &StormMemory{}, step.Now
		storm.label(r, map[string]string{stormKey: "true"})
	}
	if storm != nil && len(loud) > 0 {
		for _, e := range loud {
			e.Run.InStorm = true
		}
		storm.Count += int64(len(loud))
		storm.Seen = step.Data
		b.touch(storm)
	}
	for _, e := range started {
		b.fire(e, e.Reason, step.Clock)
	}
}

// muted reports whether an alert is silenced. A storm lacks its runs' labels, so it also is when all of them are.
func (b *Book) muted(e *Entry, silences Silences, at time.Time) bool {
	if silences.Mute(&e.Alert, at) {
		return true
	}
	if e.Storm == nil || len(silences) == 0 {
		return false
	}
	members := b.members(e)
	return len(members) > 0 && !slices.ContainsFunc(members, func(run *Entry) bool { return !silences.Mute(&run.Alert, at) })
}

func (b *Book) recentStarts(step TraceStep) (n int) {
	for _, e := range b.entries {
		recent := e.Run != nil && !e.Run.InStorm && step.Now.Sub(e.StartedAt) < stormWindow
		if recent && !step.Silences.Mute(&e.Alert, step.Now) {
			n++
		}
	}
	return n
}

// stepStorm announces a storm when it starts and whenever its count, its cost or its worst run's cost has doubled. It
// is over once all its runs are, and no new one has come for a while.
func (b *Book) stepStorm(r *rule.Rule, clock Clock) {
	storm := b.storm(r)
	if storm == nil {
		return
	}
	members := b.members(storm)
	b.summarize(storm, members, clock)
	memory, worst := storm.Storm, storm.Traces[0].CostUSD
	switch {
	case storm.State != Firing:
		b.fire(storm, Breached, clock)
	case storm.Count >= 2*memory.CountMark, doubled(memory.Cost, memory.CostMark), doubled(worst, memory.WorstMark):
		b.fire(storm, StormGrew, clock)
	default:
		live := slices.ContainsFunc(members, func(e *Entry) bool { return e.State == Firing })
		if !live && clock.Data.Sub(storm.Seen) >= stormWindow {
			b.resolve(storm, Ended, clock)
			b.forget(storm)
		}
		return
	}
	memory.CountMark, memory.CostMark, memory.WorstMark = storm.Count, memory.Cost, worst
}

func doubled(cost, mark float64) bool { return cost > 0 && cost >= 2*mark }

func (e *Entry) isPartOf(storm *Entry) bool {
	return storm != nil && e.Run != nil && e.Run.InStorm && !e.StartedAt.Before(storm.From)
}

func (b *Book) leaveStorm(r *rule.Rule, e *Entry) {
	if storm := b.storm(r); e.isPartOf(storm) {
		storm.Storm.Forgotten += e.Traces[0].CostUSD
	}
}

func (b *Book) storm(r *rule.Rule) *Entry { return b.entries[alertID(r, []string{stormKey})] }

func (b *Book) members(storm *Entry) (members []*Entry) {
	for _, e := range b.entries {
		if e.isPartOf(storm) {
			members = append(members, e)
		}
	}
	slices.SortFunc(members, worstFirst)
	return members
}

// summarize gives the storm its worst runs, and the value of the very worst.
func (b *Book) summarize(storm *Entry, members []*Entry, clock Clock) {
	if len(members) == 0 {
		return
	}
	worst := members[0]
	storm.Metric, storm.Value, storm.Op, storm.Threshold = worst.Metric, worst.Value, worst.Op, worst.Threshold
	storm.Traces, storm.Storm.Cost, storm.To = nil, storm.Storm.Forgotten, clock.Now
	for i, e := range members {
		storm.Storm.Cost += e.Traces[0].CostUSD
		if i < stormTraces {
			storm.Traces = append(storm.Traces, e.Traces[0])
		}
	}
	b.touch(storm)
}
