// Package online runs evaluators: on traces as they finish, and over a past range.
package online

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"spanledger/internal/lease"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// Source is the source of every score that an evaluator writes.
const Source = schema.SourceEvaluator

// Options is what a Manager works with. Config, Store, Reader and Scores are required.
type Options struct {
	Config Config
	Store  *store.Store
	Reader *query.Reader
	Scores *pipeline.ScoreWriter

	// DefaultProject is scored by the evaluators that name none.
	DefaultProject string
	// Lease is how long a silent replica keeps the lead, 10 seconds if zero.
	Lease time.Duration
	// Grace is how long a stop waits for requests that are being paid for, 10 seconds if zero.
	Grace      time.Duration
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Manager runs evaluators in one API replica. Every replica answers questions about them, and one at a time works.
type Manager struct {
	options    Options
	evaluators []*evaluator
	lease      *lease.Lease
	metrics    *metrics
	failureLog rate.Sometimes
}

// New checks the settings.
func New(options Options) (*Manager, error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.Grace = cmp.Or(options.Grace, 10*time.Second)
	evaluators, problems := options.Config.compile(cmp.Or(options.DefaultProject, schema.DefaultProject))
	if err := problems.Locate("", "evaluators"); err != nil {
		return nil, err
	}
	m := &Manager{
		options: options, evaluators: evaluators, lease: lease.New(options.Store, "evaluators", options.Lease),
		failureLog: rate.Sometimes{First: 10, Interval: time.Minute},
	}
	m.metrics = newMetrics(options.Registerer, m.lease)
	return m, nil
}

func (m *Manager) warn(message string, args ...any) {
	m.failureLog.Do(func() { m.options.Logger.Warn("evaluators: "+message, args...) })
}

// Run scores traces until ctx ends. It outlasts any failure of the database or of a model. A replica with no
// evaluators does nothing, and never takes the lead from one that has some.
func (m *Manager) Run(ctx context.Context) error {
	if len(m.evaluators) == 0 {
		return nil
	}
	// The lease outlives ctx, so that no other replica repeats a request that this one is finishing.
	holding, letGo := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	m.lease.Renew(ctx)
	keeper.Go(func() { m.lease.Keep(holding) })
	for ctx.Err() == nil {
		if standing := m.lease.Current(); standing.Err != nil {
			m.warn("cannot reach the database", "error", standing.Err)
		} else if standing.Leads {
			m.lead(ctx, standing.Replica)
		}
		select {
		case <-ctx.Done():
		case <-m.lease.Won():
		case <-time.After(m.options.Config.Interval):
		}
	}
	letGo()
	keeper.Wait()
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := m.lease.Resign(parting); err != nil {
		m.warn("could not hand over cleanly", "error", err)
	}
	return nil
}

func (m *Manager) lead(ctx context.Context, replica string) {
	leading, release := m.lease.Bound(ctx, replica)
	defer release()
	t, err := m.newTerm(leading)
	if err == nil {
		t.run(leading)
	} else if ctx.Err() == nil {
		m.warn("cannot read how far they had got", "error", err)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
