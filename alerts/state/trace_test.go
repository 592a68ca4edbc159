package state_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
)

const tick = 10 * time.Second

func runaway(t *testing.T) *bench {
	t.Helper()
	return newBench(t, rule.Spec{Trace: "steps > 20 or cost_usd > 2"})
}

func run(id int, steps int64, cost float64) state.Run {
	return state.Run{
		TraceRef: state.TraceRef{TraceID: strconv.Itoa(id), Agent: "support", Running: true, Steps: steps, CostUSD: cost},
		Spans:    steps, Matches: steps > 20 || cost > 2, Values: []float64{float64(steps), cost},
	}
}

func ended(r state.Run) state.Run {
	r.Running, r.Spans = false, r.Spans+1
	return r
}

func runs(from, to int, change func(state.Run) state.Run) (list []state.Run) {
	for id := from; id < to; id++ {
		list = append(list, change(run(id, 30, float64(id))))
	}
	return list
}

func running(r state.Run) state.Run { return r }

func TestTraceRuleLifeCycle(t *testing.T) {
	b := runaway(t)
	b.see(run(1, 20, 1)).want()
	fired := b.after(tick).see(run(1, 21, 1.1)).want("firing breached ops")
	summaryIs(t, fired, "steps is 21 (threshold > 20) in a run of 21 steps, costing $1.1")
	b.after(tick).see(run(1, 21, 1.1)).want()
	b.after(tick).see(run(1, 30, 2.1)).want()
	b.after(tick).see(run(1, 35, 2.2)).want("firing cost_doubled ops")
	b.after(tick).see(run(1, 40, 4.3)).want()
	b.after(tick).see(run(1, 50, 4.4)).want("firing cost_doubled ops")
	end := b.after(tick).see(ended(run(1, 51, 4.5))).want("resolved ended ops")
	if *end.Value != 51 || end.AlertID != fired.AlertID || end.Labels["trace_id"] != "1" {
		t.Errorf("got %+v", end.Alert)
	}
	b.after(tick).see(ended(run(1, 51, 4.5))).want()
	if b.after(2 * time.Hour).see().want(); len(b.stored) != 0 {
		t.Errorf("%d entries are left", len(b.stored))
	}
}

func TestTheValueIsThatOfTheComparisonThatHolds(t *testing.T) {
	summaryIs(t, runaway(t).see(run(1, 3, 2.5)).want("firing breached ops"), "cost_usd is 2.5 (threshold > 2) in a run of 3 steps, costing $2.5")
}

func TestIdleIsMeasuredInIngestedTime(t *testing.T) {
	b := runaway(t)
	b.see(run(1, 21, 1)).want("firing breached ops")
	b.after(9 * time.Minute).see(run(1, 21, 1)).want() // A replay is no sign of life.
	b.stalled = true
	b.after(20 * time.Minute).see().want()
	b.stalled = false
	b.after(tick).see().want("resolved idle ops")
	b.after(tick).see(run(1, 21, 1)).want()
	b.after(tick).see(run(1, 22, 1)).want("firing resumed ops")
	b.after(10 * time.Minute).see().want("resolved idle ops")
	b.after(tick).see(ended(run(1, 22, 1))).want()
}

func TestARunThatHadEndedFiresAndLingers(t *testing.T) {
	b := runaway(t)
	b.see(ended(run(1, 21, 1))).want("firing breached ops")
	b.after(50 * time.Second).see().want()
	b.after(tick).see().want("resolved ended ops")
}

func TestRepricingPagesNobody(t *testing.T) {
	b := runaway(t)
	b.see(run(1, 21, 1)).want("firing breached ops")
	b.after(tick).see(run(1, 21, 10)).want()
	b.after(tick).see(run(1, 22, 10.5)).want()
	b.after(tick).see(run(1, 40, 20)).want("firing cost_doubled ops")
	b.after(tick).see(ended(run(1, 40, 20))).want("resolved ended ops")
	b.after(tick).see(ended(run(1, 40, 200))).want()
}

func TestARunWithNoCostNeverDoubles(t *testing.T) {
	b := runaway(t)
	b.see(run(1, 21, 0)).want("firing breached ops")
	b.after(tick).see(run(1, 50, 0)).want()
	b.after(tick).see(run(1, 51, 0.1)).want()
	b.after(tick).see(run(1, 52, 0.2)).want("firing cost_doubled ops")
}

func TestAStormIsOneAlert(t *testing.T) {
	b := runaway(t)
	storm := b.see(runs(1, 41, running)...).want("firing breached ops")
	summaryIs(t, storm, "40 runs matched, costing $820; in the costliest, steps is 30 (threshold > 20)")
	if len(storm.Traces) != 10 || storm.Traces[0].TraceID != "40" {
		t.Errorf("got the traces %+v", storm.Traces)
	}
	b.after(tick).see(runs(1, 50, running)...).want()
	if grown := b.after(tick).see(runs(50, 81, running)...).want("firing storm_grew ops"); grown.Count != 80 {
		t.Errorf("got a count of %d", grown.Count)
	}
	b.after(2 * time.Minute).see(runs(2, 81, ended)...).want()
	if end := b.after(tick).see(runs(1, 2, ended)...).want("resolved ended ops"); end.Count != 80 || len(end.Traces) != 10 {
		t.Errorf("got %+v", end.Alert)
	}
	b.after(tick).see(run(99, 21, 1)).want("firing breached ops")
}

func TestAStormDoesNotHideARunThatIsFarWorse(t *testing.T) {
	b := runaway(t)
	b.see(runs(1, 41, running)...).want("firing breached ops")
	b.after(tick).see(run(3, 31, 79)).want()
	if grown := b.after(tick).see(run(3, 32, 80)).want("firing storm_grew ops"); grown.Traces[0].TraceID != "3" {
		t.Errorf("got the traces %+v", grown.Traces)
	}
}

func TestATrickleBecomesAStorm(t *testing.T) {
	b := runaway(t)
	for id := range 5 {
		b.after(tick).see(run(id, 21, 1)).want("firing breached ops")
	}
	if storm := b.after(tick).see(run(5, 21, 1), run(6, 21, 1)).want("firing breached ops"); storm.Storm == nil {
		t.Error("the sixth run of a minute was announced alone")
	}
	b.after(tick).see(run(7, 21, 1)).want()
}

func TestSilencedRunsMakeNoStorm(t *testing.T) {
	b := runaway(t)
	b.silences = state.Silences{{Project: "default", Labels: map[string]string{"agent": "support"}, EndsAt: b.clock.Now.Add(time.Hour)}}
	for _, event := range b.see(runs(1, 20, running)...).events {
		if !event.Silenced || event.Entry.Storm != nil {
			t.Fatalf("got %+v", event)
		}
	}
}

func TestASilenceOfAllItsRunsMutesAStorm(t *testing.T) {
	b := runaway(t)
	b.see(runs(1, 41, running)...).want("firing breached ops")
	b.silences = state.Silences{{Project: "default", Labels: map[string]string{"agent": "support"}, EndsAt: b.clock.Now.Add(time.Hour)}}
	if events := b.after(tick).see(run(3, 32, 80)).events; len(events) != 1 || !events[0].Silenced {
		t.Errorf("got %+v", events)
	}
	b.silences[0].Labels = map[string]string{"trace_id": "3"}
	b.after(tick).see(run(3, 33, 160)).want("firing storm_grew ops")
}

func TestEveryAnnouncedAlertEndsExactlyOnce(t *testing.T) {
	for seed := range uint64(20) {
		random, b := rand.New(rand.NewPCG(seed, 0)), runaway(t)
		live, firing := map[int]state.Run{}, map[string]bool{}
		follow := func() {
			for _, event := range b.events {
				id, starts := event.Entry.AlertID, event.Entry.State == state.Firing
				if again := event.Entry.Reason == state.StormGrew || event.Entry.Reason == state.CostDoubled; firing[id] == starts && !again {
					t.Fatalf("seed %d: %s %s twice", seed, event.Entry.State, event.Entry.Reason)
				}
				firing[id] = starts
			}
		}
		for range 60 {
			var changed []state.Run
			for _, id := range random.Perm(25)[:random.IntN(8)] {
				r, known := live[id]
				if !known || r.Running && random.IntN(3) > 0 {
					r = run(id, r.Steps+random.Int64N(15)+1, r.CostUSD+random.Float64())
				} else if r.Running {
					r = ended(r)
				}
				live[id], changed = r, append(changed, r)
			}
			b.after(time.Duration(1+random.IntN(5)) * tick).see(changed...)
			follow()
		}
		b.after(time.Hour).see()
		follow()
		for id, still := range firing {
			if still {
				t.Fatalf("seed %d: %s never resolved", seed, id)
			}
		}
	}
}
