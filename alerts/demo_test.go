package alerts_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/internal/demo"
	"spanledger/internal/testpipe"
	"spanledger/schema"
)

func TestTheDefaultPackFindsTheDemosIncidentsAndNothingElse(t *testing.T) {
	checkDemoWeek(t, time.Date(2026, 6, 10, 9, 30, 0, 0, time.UTC))
}

func checkDemoWeek(t *testing.T, anchor time.Time) {
	t.Helper()
	l := newLedger(t, "")
	loading, loaded := context.WithCancel(t.Context())
	defer loaded()
	l.check(demo.Run(loading, testpipe.Start(t, l.conn), schema.DefaultProject, anchor, loaded))

	finders := map[string][]string{
		demo.ToolOutage:     {"tool-failure-rate"},
		demo.GuardrailDrift: {"guardrail-drift"},
		demo.RunawayLoop:    {"runaway-steps", "runaway-tokens", "runaway-cost", "tool-loop", "tokens-per-step-drift"},
	}
	incidents, found := demo.Incidents(anchor), map[string]int{}
	for _, spec := range rule.Pack() {
		if spec.Lag != "" {
			continue
		}
		for _, n := range must(l.Backtest(t.Context(), schema.DefaultProject, spec, anchor.AddDate(0, 0, -7), anchor)).Notifications {
			t.Log(n.Timestamp, n.Rule, n.State, n.Summary, n.LabelText())
			// An incident spoils the answers too, and stays in these rules' longer windows.
			if strings.HasSuffix(n.Rule, "-fall") && slices.ContainsFunc(incidents, func(i demo.Incident) bool {
				return n.Rule != "coverage-fall" && n.Labels["agent"] == i.Agent && n.StartedAt.After(i.From) && n.StartedAt.Before(i.To.Add(3*time.Hour))
			}) {
				continue
			}
			i := slices.IndexFunc(incidents, func(i demo.Incident) bool {
				during := n.StartedAt.After(i.From) && n.StartedAt.Before(i.To.Add(15*time.Minute))
				return during && slices.Contains(finders[i.Kind], n.Rule) && (n.Labels["agent"] == i.Agent || n.Labels["guardrail"] == i.Subject)
			})
			if i < 0 {
				t.Errorf("%s fired at %s, outside every incident", n.Rule, n.StartedAt)
			} else if n.State == state.Firing {
				found[incidents[i].Kind]++
			}
		}
	}
	if found[demo.ToolOutage] != 1 || found[demo.GuardrailDrift] != 1 || found[demo.RunawayLoop] == 0 {
		t.Errorf("the incidents were announced %v times", found)
	}
}
