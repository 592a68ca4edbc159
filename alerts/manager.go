// Package alerts evaluates rules against the ledger, and sees their notifications delivered.
package alerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"spanledger/alerts/notify"
	"spanledger/internal/lease"
	"spanledger/query"
	"spanledger/schema"
	"spanledger/store"
)

// Options is what a Manager works with. Config, Store and Reader are required.
type Options struct {
	Config Config
	// ConfigPath is the file that Config came from, and Reload reads it again, returning what it could beside an
	// error. With both set, the file is watched.
	ConfigPath string
	Reload     func() (Config, error)

	Store  *store.Store
	Reader *query.Reader

	// DefaultProject is watched by the rules that name none.
	DefaultProject string
	// PublicURL leads every link in a notification.
	PublicURL string
	// DefaultPack turns the default rules on, unless the settings say otherwise.
	DefaultPack bool

	// Lease is how long a silent replica keeps the lead, 10 seconds if zero.
	Lease      time.Duration
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Manager runs alerting in one API replica. Every replica answers questions about alerts, and one of them at a time
// evaluates and delivers.
type Manager struct {
	options    Options
	links      links
	metrics    *metrics
	journal    journal
	lease      *lease.Lease
	outbox     *outbox
	failureLog rate.Sometimes

	set       atomic.Pointer[ruleSet]
	reloadErr atomic.Pointer[string]

	// evaluating guards memory and cache.
	evaluating sync.Mutex
	// memory is nil whenever it may differ from what is stored.
	memory *memory
	cache  *cache
}

// New checks the settings, and reports all their mistakes with line numbers.
func New(options Options) (*Manager, error) {
	options.DefaultProject = cmp.Or(options.DefaultProject, schema.DefaultProject)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	m := &Manager{
		options: options, links: links{options.PublicURL}, cache: newCache(options.Reader),
		failureLog: rate.Sometimes{First: 10, Interval: time.Minute},
	}
	if err := m.apply(options.Config); err != nil {
		return nil, err
	}
	m.journal = journal{options.Store, options.Reader, func() time.Duration { return m.set.Load().History }}
	m.lease = lease.New(options.Store, "alerts", options.Lease)
	m.outbox = newOutbox(m)
	m.metrics = newMetrics(options.Registerer, m)
	return m, nil
}

func (m *Manager) apply(config Config) error {
	set, problems := config.compile(m.options.DefaultProject, m.options.DefaultPack)
	if len(problems) > 0 {
		return problems.Locate(m.options.ConfigPath, "alerts")
	}
	m.set.Store(set)
	return nil
}

func (m *Manager) receiver(name string) (notify.Config, bool) {
	config, ok := m.set.Load().receivers[name]
	return config, ok
}

func (m *Manager) warn(message string, args ...any) {
	m.failureLog.Do(func() { m.options.Logger.Warn(message, args...) })
}

// Run evaluates and delivers until ctx ends. It outlasts any failure of the database or of a receiver.
func (m *Manager) Run(ctx context.Context) error {
	var background sync.WaitGroup
	watch := newOutageWatch(m)
	m.lease.Renew(ctx)
	background.Go(func() { m.lease.Keep(ctx) })
	background.Go(func() { m.watchConfig(ctx) })
	background.Go(func() { m.outbox.keepSaved(ctx) })
	background.Go(func() { watch.dispatcher.Run(ctx) })
	for ctx.Err() == nil {
		interval := m.set.Load().Interval
		at := time.Now().Truncate(interval).UTC()
		if err := m.tick(ctx, at); ctx.Err() == nil {
			watch.step(at, err)
		}
		select {
		case <-ctx.Done():
		case <-m.lease.Won():
		case <-time.After(time.Until(at.Add(interval))):
		}
	}
	m.outbox.close()
	background.Wait()

	// Outcomes are stored before the next replica may take over, so that it repeats no delivery.
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := errors.Join(m.outbox.save(parting), m.lease.Resign(parting)); err != nil {
		m.warn("alerts: could not hand over cleanly", "error", err)
	}
	return nil
}

// tick evaluates if this replica leads. While the database cannot say who does, deliveries go on as they were.
func (m *Manager) tick(ctx context.Context, at time.Time) error {
	standing := m.lease.Current()
	if standing.Err != nil {
		m.warn("alerts: cannot reach the database", "error", standing.Err)
		return standing.Err
	}
	if !standing.Leads {
		m.outbox.close()
		m.forget()
		return nil
	}
	err := m.lead(ctx, standing.Replica, at)
	if err != nil && ctx.Err() == nil {
		m.warn("alerts: evaluation failed", "error", err)
	}
	return err
}

func (m *Manager) lead(ctx context.Context, replica string, at time.Time) error {
	leading, release := m.lease.Bound(ctx, replica)
	defer release()
	// An erasure cleans the stored records, so it starts a new term: what is in memory would bring the user back.
	erased, err := m.options.Reader.LastErasure(leading)
	if err != nil {
		return fmt.Errorf("look for erasures: %w", err)
	}
	if m.outbox.open(ctx, fmt.Sprint(replica, " ", erased)) {
		m.forget()
	}
	return m.Evaluate(leading, at)
}

func (m *Manager) forget() {
	m.evaluating.Lock()
	defer m.evaluating.Unlock()
	m.memory = nil
}
