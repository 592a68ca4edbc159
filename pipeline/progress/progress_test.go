package progress

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"spanledger/internal/chtest"
	"spanledger/internal/database"
	"spanledger/migrations"
	"spanledger/pipeline/intake/intaketest"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

func TestMain(m *testing.M) { chtest.Main(m) }

type ledger struct {
	t      *testing.T
	store  *store.Store
	reader *query.Reader
}

func newLedger(t *testing.T) ledger {
	t.Helper()
	dsn := chtest.DSN(t)
	if err := migrations.Apply(t.Context(), dsn); err != nil {
		t.Fatal(err)
	}
	conn, err := database.Open(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return ledger{t, store.New(conn), query.New(conn, query.Options{})}
}

func (l ledger) heartbeat(instance string, sources ...Source) *Heartbeat {
	return New(instance, l.store, slog.New(slog.DiscardHandler), nil, sources...)
}

func (l ledger) read(project string) schema.Progress {
	l.t.Helper()
	progress, err := l.reader.Progress(l.t.Context(), project)
	if err != nil {
		l.t.Fatal(err)
	}
	return progress
}

func partition(number int32, watermark time.Time, lag int64) Source {
	return func() []schema.SourceProgress {
		return []schema.SourceProgress{{Project: "a", Source: "kafka", Topic: "t", Partition: number, Watermark: watermark, Lag: lag}}
	}
}

func TestProgressFollowsItsSourcesAndForgetsRetiredOnes(t *testing.T) {
	l, epoch := newLedger(t), time.Now().Add(-time.Hour).Truncate(time.Second)
	at := func(second int) time.Time { return epoch.Add(time.Duration(second) * time.Second) }
	direct := func(second int) Source { return Direct(func() time.Time { return at(second) }) }
	if got := l.read("a"); !got.Watermark.IsZero() || !got.Heartbeat.IsZero() {
		t.Errorf("before any report: %+v", got)
	}
	for _, step := range []struct {
		what              string
		beat              *Heartbeat
		now               int
		project           string
		watermark, lag, n int
	}{
		{"the slowest source counts", l.heartbeat("one", partition(0, at(1), 7), partition(1, at(9), 1), direct(10)), 10, "a", 1, 8, 3},
		{"another project's lag does not", l.heartbeat("one", direct(11)), 11, "b", 11, 0, 1},
		{"a new owner replaces a report", l.heartbeat("two", partition(0, at(12), 0), direct(12)), 12, "a", 9, 1, 4},
		{"a silent process retires, its partition not yet", l.heartbeat("two", partition(0, at(60), 0), direct(60)), 60, "a", 9, 1, 3},
		{"a partition that nobody takes retires", l.heartbeat("two", partition(0, at(400), 0), direct(400)), 400, "a", 400, 0, 2},
	} {
		if err := step.beat.beat(t.Context(), at(step.now)); err != nil {
			t.Fatal(err)
		}
		got := l.read(step.project)
		if !got.Watermark.Equal(at(step.watermark)) || !got.Heartbeat.Equal(at(step.now)) || got.Lag != int64(step.lag) || len(got.Sources) != step.n {
			t.Errorf("%s: %+v", step.what, got)
		}
	}
}

func TestAnUnknownWatermarkIsReportedOnlyIfItLasts(t *testing.T) {
	l, now := newLedger(t), time.Now().Truncate(time.Second)
	restarted := l.heartbeat("one", partition(0, time.Time{}, 5))
	for _, step := range []struct {
		beat      *Heartbeat
		at, shown time.Time
	}{
		{l.heartbeat("one", partition(0, now, 0)), now, now},
		{restarted, now.Add(time.Second), now},
		{restarted, now.Add(time.Second + patience), time.Time{}},
	} {
		if err := step.beat.beat(t.Context(), step.at); err != nil || !l.read("a").Watermark.Equal(step.shown) {
			t.Errorf("at %s: %+v, %v", step.at, l.read("a"), err)
		}
	}
}

func TestRunKeepsBeating(t *testing.T) {
	l := newLedger(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- l.heartbeat("one", Direct(time.Now)).Run(ctx) }()
	for range 2 {
		since := time.Now()
		intaketest.Eventually(t, "the watermark moves", func() bool { return l.read("a").Watermark.After(since) })
	}
	cancel()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
