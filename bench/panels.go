package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/dashboards"
	"spanledger/internal/grafanatest"
)

const (
	panelRuns   = 5
	panelTarget = 200 * time.Millisecond
	// panelPoints is the panels' own setting, from which Grafana derives the interval.
	panelPoints = 200
)

// panels runs every panel as Grafana's read-only user. It prints each dashboard, and each panel that is too slow.
func (r *rig) panels(ctx context.Context, bounds func(int) (time.Time, time.Time)) error {
	options, err := clickhouse.ParseDSN(inDatabase(r.engine.ReaderDSN(), ourHistory))
	if err != nil {
		return err
	}
	conn, err := clickhouse.Open(options)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	files, err := dashboards.Files()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var board struct {
			Title  string
			Panels []struct {
				Title   string
				Targets []struct{ RawSQL string }
			}
		}
		if err := json.Unmarshal(files[name], &board); err != nil {
			return err
		}
		var all timings
		for _, panel := range board.Panels {
			took, err := repeat(panelRuns, func(run int) error {
				macros := grafanatest.Macros{Interval: historyLength / panelPoints, Variables: map[string][]string{"project": {"default"}}}
				macros.From, macros.To = bounds(run)
				sql, err := macros.Expand(panel.Targets[0].RawSQL)
				if err != nil {
					return err
				}
				return conn.Exec(ctx, sql)
			})
			if err != nil {
				return fmt.Errorf("%s: %w", panel.Title, err)
			}
			if all = append(all, took...); took.percentile(50) > panelTarget {
				row("Panel: "+panel.Title, millis(took.percentile(50)), millis(took.percentile(95)))
			}
		}
		row(fmt.Sprintf("Dashboard: %s, all %d panels", board.Title, len(board.Panels)), millis(all.percentile(50)), millis(all.percentile(95)))
	}
	return nil
}
