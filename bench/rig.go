package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/prometheus/procfs"

	"spanledger/internal/database"
	"spanledger/internal/engine"
	"spanledger/internal/testrig"
)

// quietAfterMerges is how long ClickHouse must go without a merge for its work to count as done.
const quietAfterMerges = 4 * time.Second

// rig is what both contenders share.
type rig struct {
	options
	scratch string
	engine  *engine.Engine
	admin   driver.Conn
	kafka   *testrig.Kafka
	// began is the start of the hour in which the run started. All traffic but the live one lies before it.
	began    time.Time
	topics   map[string]*topic
	cleanups []func()
}

func newRig(ctx context.Context, o options) (r *rig, err error) {
	r = &rig{options: o, began: time.Now().Truncate(time.Hour), topics: map[string]*topic{}}
	if r.scratch, err = os.MkdirTemp("", "spanledger-bench-"); err != nil {
		return r, err
	}
	r.later(func() { _ = os.RemoveAll(r.scratch) })
	if r.Dir == "" {
		r.Dir = filepath.Join(r.scratch, "clickhouse")
	}
	if err := testrig.Build(ctx, r.scratch); err != nil {
		return r, err
	}
	if r.engine, err = engine.Start(ctx, engine.Options{Dir: r.Dir, Progress: os.Stderr}); err != nil {
		return r, err
	}
	r.later(func() { _ = r.engine.Stop() })
	if r.admin, err = database.Open(ctx, r.engine.DSN()); err != nil {
		return r, err
	}
	r.later(func() { _ = r.admin.Close() })
	if r.kafka, err = testrig.StartKafka(ctx, testrig.KafkaOptions{Dir: r.scratch}); err != nil {
		return r, err
	}
	r.later(r.kafka.Kill)
	return r, nil
}

func (r *rig) later(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func (r *rig) close() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}

// inDatabase points one of the engine's DSNs at another database.
func inDatabase(dsn, name string) string { return strings.TrimSuffix(dsn, engine.Database) + name }

func (r *rig) dsn(name string) string { return inDatabase(r.engine.DSN(), name) }

func (r *rig) drop(ctx context.Context, name string) error {
	return r.admin.Exec(ctx, "DROP DATABASE IF EXISTS "+name+" SYNC")
}

func (r *rig) count(ctx context.Context, query string, args ...any) (n int64, err error) {
	err = r.admin.QueryRow(ctx, "SELECT toInt64(ifNull(("+query+"), 0))", args...).Scan(&n)
	return n, err
}

func (r *rig) diskBytes(ctx context.Context, name string) (int64, error) {
	return r.count(ctx, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = ?", name)
}

// awaitMerges returns once ClickHouse has stopped merging.
func (r *rig) awaitMerges(ctx context.Context) error {
	var parts int64
	for quietSince := time.Now(); time.Since(quietSince) < quietAfterMerges; time.Sleep(time.Second) {
		var now, merges uint64
		err := r.admin.QueryRow(ctx, `SELECT assumeNotNull((SELECT count() FROM system.parts WHERE active)), count() FROM system.merges`).Scan(&now, &merges)
		if err != nil {
			return err
		}
		if merges > 0 || int64(now) != parts {
			parts, quietSince = int64(now), time.Now()
		}
	}
	return nil
}

// usage is what a process has used so far.
type usage struct {
	cpuSeconds float64
	peakBytes  uint64
}

func usageOf(pid int) (usage, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	if err != nil {
		return usage{}, err
	}
	status, err := process.NewStatus()
	return usage{stat.CPUTime(), status.VmHWM}, err
}

// await polls until done says so. Unlike testrig.Poll it has no limit, since a large backlog takes its time.
func await(ctx context.Context, done func() (bool, error)) error {
	for {
		if finished, err := done(); err != nil || finished {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}
