package store

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

func newRollups(t *testing.T) *Rollups {
	return NewRollups(testdb.Open(t), RollupConfig{Quiet: 10 * time.Millisecond}, slog.New(slog.DiscardHandler), nil)
}

// writeVersion stores a version of one trace, which starts at the first of the times and may have started at the others.
func writeVersion(t *testing.T, r *Rollups, id byte, version int, starts ...time.Time) {
	t.Helper()
	rows, revision := NewTraceRows(), Revision{Facts: version}
	for _, start := range starts {
		revision.StartSlots = append(revision.StartSlots, SlotOf(start.UnixNano()))
	}
	rows.Append("default", &schema.Trace{ID: schema.TraceID{id}, Start: starts[0].UnixNano(), End: starts[0].UnixNano(), Spans: uint32(version)}, revision)
	if err := r.store.WriteTraces(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
}

// rolledSpans is the number of spans in each hour that has a rollup.
func rolledSpans(t *testing.T, r *Rollups) (spans []uint64) {
	t.Helper()
	err := r.store.conn.QueryRow(t.Context(),
		"SELECT groupArray(spans) FROM (SELECT arraySum(groups.spans) AS spans FROM rollups FINAL WHERE cube = 'trace_totals' ORDER BY hour)").Scan(&spans)
	if err != nil {
		t.Fatal(err)
	}
	return spans
}

func TestOnlyQuietPastHoursAreRolledUp(t *testing.T) {
	r, now := newRollups(t), time.Date(2026, 1, 1, 12, 30, 0, 0, time.UTC)
	var seen dirtyHours
	look := func(want ...uint64) {
		t.Helper()
		var err error
		if seen, err = r.rebuildQuiet(t.Context(), seen, now); err != nil {
			t.Fatal(err)
		}
		if got := rolledSpans(t, r); !slices.Equal(got, want) {
			t.Fatalf("rolled up %v, want %v", got, want)
		}
	}
	writeVersion(t, r, 1, 1, now.Add(-2*time.Hour))
	writeVersion(t, r, 2, 2, now.Add(-time.Hour))
	writeVersion(t, r, 3, 3, now)
	look()
	writeVersion(t, r, 2, 4, now.Add(-time.Hour))
	look(1)
	look(1, 4)
	look(1, 4)
	if len(seen) > 0 {
		t.Fatalf("still dirty: %v", seen)
	}
}

func TestASlowRebuildLosesAndAnEmptiedHourIsClean(t *testing.T) {
	r, start := newRollups(t), time.Unix(1e9, 0)
	writeVersion(t, r, 1, 1, start)
	early, err := r.findDirty(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	writeVersion(t, r, 1, 2, start.Add(-time.Hour), start)
	if err := r.rebuild(t.Context(), early); err != nil {
		t.Fatal(err)
	}
	if dirty, err := r.findDirty(t.Context()); err != nil || len(dirty) != 2 {
		t.Fatalf("after a rebuild from old marks, the dirty hours are %v, error %v", slices.Collect(maps.Keys(dirty)), err)
	}
	if err := r.Rebuild(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := r.rebuild(t.Context(), early); err != nil {
		t.Fatal(err)
	}
	if dirty, err := r.findDirty(t.Context()); err != nil || len(dirty) > 0 || !slices.Equal(rolledSpans(t, r), []uint64{2, 0}) {
		t.Fatalf("dirty hours %v, spans %v, error %v", dirty, rolledSpans(t, r), err)
	}
}

func TestRunRollsUpUntilItIsStopped(t *testing.T) {
	r := newRollups(t)
	writeVersion(t, r, 1, 5, time.Unix(1e9, 0))
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	done := make(chan error)
	go func() { done <- r.Run(ctx) }()
	for ctx.Err() == nil && len(rolledSpans(t, r)) == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	stop()
	if err := <-done; err != nil || !slices.Equal(rolledSpans(t, r), []uint64{5}) {
		t.Fatalf("spans %v, error %v", rolledSpans(t, r), err)
	}
}
