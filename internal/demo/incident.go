package demo

import "time"

// The kinds of incident.
const (
	ToolOutage     = "tool_outage"
	GuardrailDrift = "guardrail_drift"
	RunawayLoop    = "runaway_loop"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// The first live runaway starts soon after the anchor, so that someone trying the demo sees it happen.
	firstLiveRunaway, runawayEvery = 3 * time.Minute, 2 * time.Hour
	runawayPolls                   = 80

	// The drift comes with one release of the support agent, and goes with the next.
	driftingVersion, mendedVersion = "2.5.0", "2.5.1"
)

// Incident is a fault that is planted in the demo week.
type Incident struct {
	Kind string
	// Agent is where it happens, and Subject is the tool or the guardrail.
	Agent, Subject string
	// From and To enclose it.
	From, To    time.Time
	Description string
}

// Incidents returns the three faults in the week before the anchor, oldest first.
func Incidents(anchor time.Time) []Incident {
	p := plant(anchor)
	return []Incident{p.outage, p.drift, p.runaway}
}

type incidents struct{ outage, drift, runaway Incident }

// plant puts the outage and the drift in the busy hours, where rates have enough samples to stand out.
func plant(anchor time.Time) incidents {
	anchor = anchor.UTC()
	driftDay := anchor.Add(-19 * time.Hour).Truncate(day)
	outage := driftDay.Add(-2*day + 14*time.Hour)
	runaway := anchor.Add(-25 * time.Minute).Truncate(time.Minute)
	return incidents{
		outage: Incident{
			ToolOutage, "support-agent", "lookup_order", outage, outage.Add(70 * time.Minute),
			"The order service times out, and the support agent apologises instead of failing.",
		},
		drift: Incident{
			GuardrailDrift, "support-agent", "prompt-injection", driftDay.Add(12 * time.Hour), driftDay.Add(17 * time.Hour),
			"Release " + driftingVersion + " makes the prompt-injection guardrail block ordinary questions.",
		},
		runaway: Incident{
			RunawayLoop, "code-reviewer", "get_ci_status", runaway, runaway.Add(longestSession),
			"The code reviewer keeps polling a check that never starts.",
		},
	}
}

func (i *Incident) affects(agent, subject string, at time.Time) bool {
	return agent == i.Agent && subject == i.Subject && !at.Before(i.From) && at.Before(i.To)
}
