package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/zeebo/xxh3"

	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// unfinished is the fingerprint of a sweep that has more to do.
const unfinished = 0

// Options is what a Keeper works with. Registerer may be nil.
type Options struct {
	Config     Config
	Store      *store.Store
	Reader     *query.Reader
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Keeper applies the policies. Any number may run at once: they take turns, and every step can be repeated.
type Keeper struct {
	config   Config
	store    *store.Store
	reader   *query.Reader
	log      *slog.Logger
	failures prometheus.Counter
	lastRun  prometheus.Gauge
}

// New makes a Keeper.
func New(options Options) *Keeper {
	metrics := promauto.With(options.Registerer)
	return &Keeper{
		config: options.Config, store: options.Store, reader: options.Reader, log: options.Logger,
		failures: metrics.NewCounter(prometheus.CounterOpts{
			Name: "spanledger_retention_failures_total", Help: "Rounds of retention that failed. Each is tried again.",
		}),
		lastRun: metrics.NewGauge(prometheus.GaugeOpts{
			Name: "spanledger_retention_last_success_timestamp_seconds", Help: "When every policy was last applied in full.",
		}),
	}
}

// Run sweeps at the configured interval, until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	for {
		if err := k.Sweep(ctx, time.Now()); err == nil {
			k.lastRun.SetToCurrentTime()
		} else if ctx.Err() == nil {
			k.failures.Inc()
			k.log.Error("retention failed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(k.config.Interval):
		}
	}
}

// Sweep applies every policy as of now, and finishes any erasure that a crash cut short.
func (k *Keeper) Sweep(ctx context.Context, now time.Time) error {
	failure := recheckErasures(ctx, k.store, now)
	if len(k.config.Projects) == 0 {
		return failure
	}
	return errors.Join(failure, k.store.WithLock(ctx, "retention", func() error {
		projects, failure := k.store.Projects(ctx)
		for _, project := range projects {
			if err := k.sweepProject(ctx, project, now); err != nil {
				failure = errors.Join(failure, fmt.Errorf("project %s: %w", project, err))
			}
		}
		return failure
	}))
}

// round is one pass over one project.
type round struct {
	*Keeper
	project string
	now     time.Time
	// days is read before anything that it stands for, so a write that the round misses changes a fingerprint.
	days []store.DayMarks
	done map[store.Sweep]uint64
}

func (k *Keeper) sweepProject(ctx context.Context, project string, now time.Time) (err error) {
	policy, r := k.config.PolicyOf(project), &round{Keeper: k, project: project, now: now}
	if r.days, err = k.store.MarksByDay(ctx, project); err != nil {
		return err
	}
	if r.done, err = k.store.Sweeps(ctx, project); err != nil {
		return err
	}
	var noSpansBefore time.Time
	for _, l := range policy.limits() {
		if err := r.expire(ctx, l); err != nil {
			return fmt.Errorf("expire %s: %w", l.action, err)
		}
		if l.action == schema.SweepSpans {
			noSpansBefore = l.age.cutoff(now)
		}
	}
	for _, marked := range r.days {
		if after := policy.Sample.After; after > 0 && marked.Day.Before(after.cutoff(now)) && !marked.Day.Before(noSpansBefore) {
			// One day that cannot be judged must not hold up the others.
			if failure := r.sample(ctx, policy.Sample, marked); failure != nil {
				err = fmt.Errorf("sample %s: %w", marked.Day.Format(time.DateOnly), failure)
			}
		}
	}
	return err
}

func (r *round) expire(ctx context.Context, l limit) error {
	sweep := store.Sweep{Project: r.project, Action: l.action, Day: l.age.cutoff(r.now)}
	var marks uint64
	for _, marked := range r.days {
		if marked.Day.Before(sweep.Day) {
			marks += marked.Marks
		}
	}
	if marks == 0 || r.done[sweep] == marks {
		return nil
	}
	return r.record(ctx, sweep, marks, func() error {
		if l.action == schema.SweepContent || l.action == schema.SweepSpans {
			if err := pipeline.ExpireExplanations(ctx, r.store, r.project, sweep.Day); err != nil {
				return err
			}
		}
		switch l.action {
		case schema.SweepContent:
			return r.store.ExpireContent(ctx, r.project, sweep.Day)
		case schema.SweepSpans:
			return r.store.ExpireSpans(ctx, r.project, sweep.Day)
		default:
			return r.store.ExpireSummaries(ctx, r.project, sweep.Day, r.interrupted(l.action))
		}
	})
}

// interrupted reports whether the action's latest sweep was begun and never finished.
func (r *round) interrupted(action schema.SweepAction) (open bool) {
	var latest time.Time
	for sweep, fingerprint := range r.done {
		if sweep.Action == action && sweep.Day.After(latest) {
			latest, open = sweep.Day, fingerprint == unfinished
		}
	}
	return open
}

func (r *round) sample(ctx context.Context, sampling Sampling, marked store.DayMarks) error {
	sweep := store.Sweep{Project: r.project, Action: schema.SweepSample, Day: marked.Day}
	fingerprint := xxh3.HashString(fmt.Sprintf("%q %v %d", sampling.Keep, *sampling.Share, marked.Marks)) | 1
	if r.done[sweep] == fingerprint {
		return nil
	}
	unkept, err := r.reader.Unkept(ctx, sampling.request(r.project, r.now, r.config.Grace), marked.Day)
	if err != nil || unkept.Waiting > 0 && len(unkept.Due) == 0 {
		return err
	}
	if unkept.Waiting > 0 {
		fingerprint = unfinished
	}
	return r.record(ctx, sweep, fingerprint, func() error {
		return r.store.Thin(ctx, r.project, unkept.Due, marked.Day, unkept.LastEnd)
	})
}

// record notes a sweep before it deletes anything, so that a trace can always say why it has no detail. The note
// afterwards tells ingesters that content which they remember may be gone.
func (r *round) record(ctx context.Context, sweep store.Sweep, fingerprint uint64, remove func() error) error {
	if err := r.store.RecordSweep(ctx, sweep, unfinished); err != nil {
		return err
	}
	if err := remove(); err != nil {
		return err
	}
	if fingerprint != unfinished {
		r.log.Info("retention applied", "project", r.project, "action", sweep.Action, "day", sweep.Day.Format(time.DateOnly))
	}
	return r.store.RecordSweep(ctx, sweep, fingerprint)
}
