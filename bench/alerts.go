package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spanledger/alerts"
	"spanledger/internal/config"
	"spanledger/internal/database"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// hundredRules is what eight teams would write: the same few kinds of rule, each for its own agent and limits.
func hundredRules() string {
	agents := []string{"support", "billing", "triage", "research", "coder", "reviewer", "planner", "sales"}
	kinds := []string{
		`trace: 'AGENT and steps > %d'`,
		`trace: 'AGENT and cost_usd > %d'`,
		`metric: tool_error_rate, filter: 'AGENT', group_by: [tool], window: 10m, above: 0.5, min_count: %d`,
		`metric: llm_latency_ms_p95, filter: 'AGENT', group_by: [model], window: 10m, above: %d000`,
		`metric: guardrail_trigger_rate, filter: 'AGENT', group_by: [guardrail], window: 1h, baseline: 7d, min_count: %d`,
		`metric: cost_usd, filter: 'AGENT', window: month, above: %d000000`,
	}
	var rules strings.Builder
	rules.WriteString("rules:\n")
	for i := range 100 {
		body := strings.ReplaceAll(kinds[i/len(agents)%len(kinds)], "AGENT", fmt.Sprintf("agent == %q", agents[i%len(agents)]))
		fmt.Fprintf(&rules, "  - {name: rule-%d, "+body+"}\n", i, 50+i)
	}
	return rules.String()
}

// alerts evaluates in this process, since an API evaluates on its own clock.
func (r *rig) alerts(ctx context.Context) error {
	path, settings := filepath.Join(r.scratch, "rules.yaml"), alerts.DefaultConfig()
	if err := os.WriteFile(path, []byte(hundredRules()), 0o600); err != nil {
		return err
	}
	if err := config.Load(path, &settings, nil); err != nil {
		return err
	}
	conn, err := database.Open(ctx, r.dsn(ourHistory))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	manager, err := alerts.New(alerts.Options{
		Config: settings, Store: store.New(conn), Reader: query.New(conn, query.Options{}),
		DefaultProject: schema.DefaultProject, Logger: slog.Default(),
	})
	if err != nil {
		return err
	}
	var took timings
	for range 6 {
		began := time.Now()
		if err := manager.Evaluate(ctx, began); err != nil {
			return err
		}
		took = append(took, time.Since(began))
		time.Sleep(time.Until(began.Add(settings.Interval)))
	}
	row("100 alert rules, the first evaluation", millis(took[0]), "")
	row("100 alert rules, the next five", millis(took[1:].percentile(50)), millis(took[1:].percentile(95)))
	return nil
}
