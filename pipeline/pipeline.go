// Package pipeline is the write path. It gathers OTLP payloads from every source into one batch while the batch
// before is being written, and holds no state that a crash could lose.
package pipeline

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"spanledger/pipeline/dialect"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/redact"
	"spanledger/store"
)

// drainTimeout is how long the last batches get once the pipeline has been told to stop.
const drainTimeout = 15 * time.Second

// Rules is everything that decides what is read from a span, and what is kept of it.
type Rules struct {
	Dialects  dialect.Config
	Redaction redact.Config
	// Key is the installation's secret. Redaction tags derive from it unless Redaction has its own.
	Key []byte
}

// Options is what a Pipeline is made of.
type Options struct {
	Config  Config
	Rules   Rules
	Store   *store.Store
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Pipeline is an intake.Sink that writes to ClickHouse.
type Pipeline struct {
	config  Config
	reader  *reader
	writer  *writer
	metrics *metrics

	// The open batch is the token that lets its holder use the reader. It waits in open, or in full until the
	// writer is free; meanwhile Submit blocks, which is the back pressure.
	open, full chan *batch
	arrived    chan struct{}
	stopped    chan struct{}
	batches    [2]*batch
	// awaited says that a sender is waiting for the open batch, as none does for records from Kafka.
	awaited atomic.Bool
}

// New makes a pipeline, which takes payloads while Run runs. Prices must have been published.
func New(options Options) (*Pipeline, error) {
	metrics := newMetrics(options.Metrics)
	reader, err := newReader(options.Rules)
	if err != nil {
		return nil, err
	}
	writer, err := newWriter(options, metrics)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{
		config: options.Config, reader: reader, writer: writer, metrics: metrics,
		open: make(chan *batch, 1), full: make(chan *batch, 1),
		arrived: make(chan struct{}, 1), stopped: make(chan struct{}),
		batches: [2]*batch{newBatch(), newBatch()},
	}
	p.open <- p.batches[0]
	return p, nil
}

// Submit reads a payload into the open batch.
func (p *Pipeline) Submit(ctx context.Context, payload intake.Payload) (intake.Receipt, error) {
	var b *batch
	select {
	case b = <-p.open:
	case <-p.stopped:
		return intake.Receipt{}, intake.ErrClosed
	case <-ctx.Done():
		return intake.Receipt{}, ctx.Err()
	}
	if b.opened.Load() == nil {
		p.openBatch(ctx, b)
	}
	if payload.Position.Topic == "" {
		p.awaited.Store(true)
	}
	receipt := p.reader.read(b, payload)
	p.metrics.countReceived(payload.Project, payload.Signal, receipt)
	if b.items >= p.config.BatchSpans || b.textBytes() >= p.config.BatchBytes {
		p.full <- b
	} else {
		p.open <- b
	}
	select {
	case p.arrived <- struct{}{}:
	default:
	}
	return receipt, nil
}

// Run writes batches until ctx ends, and then what is left. While ClickHouse is down it waits and tries again.
func (p *Pipeline) Run(ctx context.Context) error {
	defer close(p.stopped)
	writes, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTimeout, abandon) })()

	spare := p.batches[1]
	pace := pace{interval: p.config.FlushInterval}
	for {
		b := p.take(ctx, pace)
		p.awaited.Store(false)
		last := ctx.Err() != nil
		if !last {
			p.open <- spare
		}
		began := time.Now()
		err := p.writer.write(writes, b)
		if b.items > 0 {
			pace.began, pace.took = began, time.Since(began)
		}
		b.finish(err, p.config)
		if err != nil && !last {
			// The next batch may count on contents in the one that failed, so it must fail too.
			p.takeNow().finish(err, p.config)
		}
		if err != nil || last {
			return err
		}
		spare = b
	}
}

// take waits until the open batch is full, or has something in it at the due time, or ctx ends.
func (p *Pipeline) take(ctx context.Context, pace pace) *batch {
	select {
	case <-p.arrived:
	case <-ctx.Done():
	}
	if b := p.awaitFull(ctx, pace.due(true)); b != nil {
		return b
	}
	// Only now is it known whether a sender is waiting.
	if b := p.awaitFull(ctx, pace.due(p.awaited.Load())); b != nil {
		return b
	}
	return p.takeNow()
}

// awaitFull gives nil if no batch fills before the due time.
func (p *Pipeline) awaitFull(ctx context.Context, due time.Time) *batch {
	select {
	case b := <-p.full:
		return b
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
	}
	return nil
}

func (p *Pipeline) takeNow() *batch {
	select {
	case b := <-p.full:
		return b
	case b := <-p.open:
		return b
	}
}

// Watermark is a time before which everything that was submitted is visible.
func (p *Pipeline) Watermark() time.Time {
	oldest := time.Now()
	for _, b := range p.batches {
		if opened := b.opened.Load(); opened != nil && opened.Before(oldest) {
			oldest = *opened
		}
	}
	return oldest
}

// Stalled is the error that writes are waiting out, or nil.
func (p *Pipeline) Stalled() error { return p.writer.retrier.stalled() }

// outcome is how a batch ended, for those who wait on it after its memory has been reused.
type outcome struct {
	done   chan struct{}
	failed atomic.Bool
}

func (o *outcome) wait(ctx context.Context) error {
	select {
	case <-o.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if o.failed.Load() {
		return intake.ErrClosed
	}
	return nil
}
