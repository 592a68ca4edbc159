package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"spanledger/schema"
)

const (
	// hoursPerRebuild spreads a statement's fixed cost over many hours, and bounds its memory.
	hoursPerRebuild = 48
	// After a round, Run rests for restFactor times as long as it took, up to maxRest. So steady late spans cost a
	// bounded share of the database's time.
	restFactor = 20
	maxRest    = time.Minute
)

// RollupConfig says how eagerly rollups are rebuilt. Answers are exact whatever it says.
type RollupConfig struct {
	Quiet time.Duration `yaml:"quiet" help:"How long a past hour must go without new spans before its rollups are rebuilt."`
}

// DefaultRollupConfig returns the default settings.
func DefaultRollupConfig() RollupConfig { return RollupConfig{Quiet: 5 * time.Second} }

// Validate reports a setting that cannot work.
func (c RollupConfig) Validate() error {
	if c.Quiet <= 0 {
		return errors.New("quiet must be above zero")
	}
	return nil
}

// Rollups rebuilds the hourly rollups from trace rows. Any number may run at once: each row carries the marks that
// were read before its traces, so the rebuild that saw most wins.
type Rollups struct {
	store    *Store
	config   RollupConfig
	log      *slog.Logger
	dirty    prometheus.Gauge
	rebuilt  prometheus.Counter
	failures prometheus.Counter
}

// NewRollups makes a rebuilder. The registerer may be nil.
func NewRollups(conn driver.Conn, config RollupConfig, log *slog.Logger, registerer prometheus.Registerer) *Rollups {
	metrics := promauto.With(registerer)
	return &Rollups{
		store: New(conn), config: config, log: log,
		dirty: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "spanledger_rollup_dirty_hours", Help: "Past hours whose rollups are out of date, and which queries read from trace rows.",
		}),
		rebuilt: metrics.NewCounter(prometheus.CounterOpts{
			Name: "spanledger_rollup_rebuilt_hours_total", Help: "Hours whose rollups were rebuilt.",
		}),
		failures: metrics.NewCounter(prometheus.CounterOpts{
			Name: "spanledger_rollup_failures_total", Help: "Rounds of rebuilding that failed.",
		}),
	}
}

// dirtyHours holds the sum of the marks of each hour that some cube has not caught up with.
type dirtyHours map[projectHour]uint64

// Rebuild brings every hour up to date now, the current one too.
func (r *Rollups) Rebuild(ctx context.Context) error {
	dirty, err := r.findDirty(ctx)
	if err != nil {
		return err
	}
	return r.rebuild(ctx, dirty)
}

// Run rebuilds hours as they fall quiet, until the context ends. A failure is logged and tried again.
func (r *Rollups) Run(ctx context.Context) error {
	var earlier dirtyHours
	complaints := rate.Sometimes{Interval: time.Minute}
	for {
		began := time.Now()
		var err error
		if earlier, err = r.rebuildQuiet(ctx, earlier, began); err != nil && ctx.Err() == nil {
			r.failures.Inc()
			complaints.Do(func() { r.log.Warn("cannot rebuild rollups, so queries are slower", "error", err) })
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(r.config.Quiet, min(restFactor*time.Since(began), maxRest))):
		}
	}
}

// rebuildQuiet rebuilds the past hours that got no mark since the earlier look, and returns this look. An hour that
// is still being written is left alone, since its rollup would be stale before anyone read it.
func (r *Rollups) rebuildQuiet(ctx context.Context, earlier dirtyHours, now time.Time) (dirtyHours, error) {
	dirty, err := r.findDirty(ctx)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(dirty, func(at projectHour, _ uint64) bool { return at.hour >= SlotOf(now.UnixNano()).Hour() })
	r.dirty.Set(float64(len(dirty)))
	quiet := maps.Clone(dirty)
	maps.DeleteFunc(quiet, func(at projectHour, marks uint64) bool { return earlier[at] != marks })
	if err := r.rebuild(ctx, quiet); err != nil {
		return dirty, err
	}
	r.dirty.Sub(float64(len(quiet)))
	return dirty, nil
}

func (r *Rollups) findDirty(ctx context.Context) (dirtyHours, error) {
	const query = `SELECT project, toUInt32(hour), toUInt64(sum(marks)) AS total FROM hour_marks GROUP BY project, hour
		HAVING (project, hour, total) NOT IN (
			SELECT project, hour, marks FROM rollups GROUP BY project, hour, marks HAVING uniqExact(cube) = ?)`
	var (
		project string
		hour    uint32
		marks   uint64
	)
	dirty := dirtyHours{}
	err := r.store.scan(ctx, query, []any{len(schema.Cubes)}, []any{&project, &hour, &marks}, func() error {
		dirty[projectHour{project, Hour(hour)}] = marks
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("find the hours to roll up: %w", err)
	}
	return dirty, nil
}

// rebuild goes on past a failure, so that one overgrown project or day does not hold up the others.
func (r *Rollups) rebuild(ctx context.Context, dirty dirtyHours) error {
	byProject := map[string][]uint32{}
	for at := range dirty {
		byProject[at.project] = append(byProject[at.project], uint32(at.hour))
	}
	var failure error
	for project, hours := range byProject {
		slices.Sort(hours)
		for some := range slices.Chunk(hours, hoursPerRebuild) {
			if err := r.rebuildHours(ctx, project, some, dirty); err != nil {
				failure = err
			}
		}
	}
	return failure
}

func (r *Rollups) rebuildHours(ctx context.Context, project string, hours []uint32, dirty dirtyHours) error {
	marks := make([]uint64, len(hours))
	for i, hour := range hours {
		marks[i] = dirty[projectHour{project, Hour(hour)}]
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"max_threads": 2, "os_thread_priority": 10, "join_use_nulls": 0, "max_bytes_before_external_group_by": 512 << 20,
	}))
	for _, cube := range schema.Cubes {
		err := r.store.conn.Exec(ctx, rebuildStatement(cube),
			clickhouse.Named("project", project), clickhouse.Named("hours", hours), clickhouse.Named("marks", marks))
		if err != nil {
			return fmt.Errorf("rebuild the rollup %s: %w", cube.Name, err)
		}
	}
	r.rebuilt.Add(float64(len(hours)))
	return nil
}
