package app

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"spanledger/internal/access"
	"spanledger/pipeline"
	"spanledger/store"
)

// Process is the parts that one command runs. They start as they are added, and stop in reverse order, so that a
// source drains into a pipeline that is still running, and the pipeline into a database that is still up.
type Process struct {
	config  Config
	log     *slog.Logger
	metrics *prometheus.Registry

	conn  driver.Conn
	store *store.Store
	rules pipeline.Rules
	// keyring and apiGate are set in processes that serve.
	keyring *access.Keyring
	apiGate access.Gate
	// Where says which database the process uses, without its password.
	Where string

	stops    []func() error
	failed   chan struct{}
	draining atomic.Bool
	checks   []func(context.Context) error
}

// Run makes a process, passes it to work, and stops whatever work has started.
func Run(config Config, work func(*Process) error) error {
	log, err := config.Log.logger()
	if err != nil {
		return err
	}
	p := &Process{config: config, log: log, metrics: prometheus.NewRegistry(), failed: make(chan struct{}, 1)}
	p.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	err = work(p)
	p.draining.Store(true)
	for _, stop := range slices.Backward(p.stops) {
		err = errors.Join(err, stop())
	}
	return err
}

// Store is the database, once the process has connected.
func (p *Process) Store() *store.Store { return p.store }

// onStop adds a step to the shutdown.
func (p *Process) onStop(stop func() error) { p.stops = append(p.stops, stop) }

// start runs a part until the shutdown reaches it. If it fails before that, the process stops.
func (p *Process) start(run func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		err := run(ctx)
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			err = nil
		}
		if done <- err; err != nil {
			select {
			case p.failed <- struct{}{}:
			default:
			}
		}
	}()
	p.onStop(func() error { cancel(); return <-done })
}

// wait returns when ctx ends or a part fails. Run reports the failure.
func (p *Process) wait(ctx context.Context) {
	select {
	case <-ctx.Done():
		p.log.Info("stopping")
	case <-p.failed:
	}
}

// ready says why the process should get no traffic, or nil.
func (p *Process) ready(ctx context.Context) error {
	if p.draining.Load() {
		return errors.New("shutting down")
	}
	for _, check := range p.checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}
