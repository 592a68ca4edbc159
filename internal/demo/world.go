package demo

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"spanledger/schema"
)

const (
	seed = 0x5EED
	// longestSession bounds the time from the minute in which a session starts to the end of its last span.
	longestSession = 12 * time.Minute
	busiestHour    = 15
	// Outside the drift, only one session of an agent in this many minutes can trigger a guardrail. Left to
	// chance, triggers would now and then bunch up into a fourth incident.
	suspectEvery = 15
)

// world says what happens in each minute, as a pure function of the anchor.
type world struct {
	anchor time.Time
	agents []*agent
	incidents
}

func newWorld(anchor time.Time) (*world, error) {
	agents, err := loadAgents()
	// Whole seconds, so that the precision at which the anchor is stored does not matter.
	return &world{anchor: anchor.UTC().Truncate(time.Second), agents: agents, incidents: plant(anchor)}, err
}

func (w *world) agent(name string) *agent {
	return w.agents[slices.IndexFunc(w.agents, func(a *agent) bool { return a.Name == name })]
}

// appendMinute appends every span of the sessions that start in the minute.
func (w *world) appendMinute(spans []*schema.Span, minute time.Time) []*schema.Span {
	if minute.Before(w.anchor.Add(-week)) {
		return spans
	}
	// The anchor is in the seed, so that demos with different anchors share no ids.
	random := rand.New(rand.NewPCG(seed^uint64(w.anchor.UnixNano()), uint64(minute.Unix())))
	for _, a := range w.agents {
		// Arrivals are a Poisson process, with time in minutes.
		perMinute := a.SessionsPerHour / 60 * rhythm(minute, a.OfficeHours)
		suspect := minute.Minute()%suspectEvery == 0
		for at := random.ExpFloat64() / perMinute; at < 1; at += random.ExpFloat64() / perMinute {
			s := w.newSession(a, random, minute.Add(time.Duration(at*float64(time.Minute))))
			s.suspect, suspect = suspect, false
			s.converse()
			spans = append(spans, s.spans...)
		}
	}
	if w.startsRunaway(minute) {
		s := w.newSession(w.agent(w.runaway.Agent), random, minute)
		s.runAway()
		spans = append(spans, s.spans...)
	}
	return w.appendEvalRun(spans, minute)
}

func (w *world) startsRunaway(minute time.Time) bool {
	since := minute.Sub(w.anchor.Add(firstLiveRunaway).Truncate(time.Minute))
	return minute.Equal(w.runaway.From) || since >= 0 && since%runawayEvery == 0
}

// rhythm is how busy a time is, about 1 on average. Shoppers never quite stop, and staff nearly do.
func rhythm(at time.Time, officeHours bool) float64 {
	hour := at.Sub(at.Truncate(day)).Hours()
	wave := math.Cos((hour - busiestHour) / 24 * 2 * math.Pi)
	switch weekend := at.Weekday() == time.Saturday || at.Weekday() == time.Sunday; {
	case !officeHours:
		return 1 + 0.55*wave
	case weekend:
		return 0.5 + 0.3*wave
	default:
		return 1.2 + 0.95*wave
	}
}

func (w *world) origin(a *agent, at time.Time) *schema.Origin {
	version := a.Version
	if a.Name == w.drift.Agent && !at.Before(w.drift.From) {
		if version = mendedVersion; at.Before(w.drift.To) {
			version = driftingVersion
		}
	}
	return &schema.Origin{ScopeName: "spanledger.demo", Resource: []schema.Attr{
		text("service.name", a.Service), text("service.version", version), text("deployment.environment.name", "production"),
	}}
}
