// Package progress writes down how far an ingester has got, so that readers can tell lag, or an ingester
// that has died, from silence.
package progress

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"spanledger/schema"
)

const (
	interval     = time.Second
	writeTimeout = 5 * time.Second
	// patience is how long a source may take to find its watermark. Until then its last report stands, so that
	// a restart or a rebalance does not make the watermark unknown.
	patience = 5 * time.Second
)

// Source reports its present state, without Instance and Heartbeat. kafka.Consumer's Progress is one.
type Source func() []schema.SourceProgress

// Direct is the source for OTLP that feeds the pipeline without Kafka. durableUntil returns a time such
// that every payload submitted before it is durable: the present, when none is waiting.
func Direct(durableUntil func() time.Time) Source {
	return func() []schema.SourceProgress {
		return []schema.SourceProgress{{
			Project: schema.EveryProject, Source: "otlp", Partition: schema.NoPartition, Watermark: durableUntil(),
		}}
	}
}

// Writer stores reports.
type Writer interface {
	WriteProgress(ctx context.Context, reports []schema.SourceProgress) error
}

// Heartbeat stores its sources' reports about once a second.
type Heartbeat struct {
	instance string
	writer   Writer
	sources  []Source
	log      *slog.Logger

	// unknownSince holds the sources that have no watermark yet.
	unknownSince map[schema.SourceProgress]time.Time
	failures     prometheus.Counter
	failureLogs  rate.Sometimes
}

// New makes a heartbeat. The instance should name this ingester alone, and stay the same over a restart.
func New(instance string, writer Writer, log *slog.Logger, metrics prometheus.Registerer, sources ...Source) *Heartbeat {
	return &Heartbeat{
		instance:    instance,
		writer:      writer,
		sources:     sources,
		log:         log,
		failureLogs: rate.Sometimes{Interval: time.Minute},
		failures: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "spanledger_heartbeat_failures_total",
			Help: "Reports of ingestion progress that could not be stored.",
		}),
	}
}

// Run beats until ctx ends. A beat that fails is not repeated, since the next says more.
func (h *Heartbeat) Run(ctx context.Context) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := h.beat(ctx, time.Now()); err != nil && ctx.Err() == nil {
			h.failures.Inc()
			h.failureLogs.Do(func() { h.log.Warn("cannot record ingestion progress", "cause", err) })
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func (h *Heartbeat) beat(ctx context.Context, now time.Time) error {
	reports := h.collect(now)
	if len(reports) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return h.writer.WriteProgress(ctx, reports)
}

// collect returns nothing while any source is finding its watermark: a partial beat would claim too much.
func (h *Heartbeat) collect(now time.Time) []schema.SourceProgress {
	var reports []schema.SourceProgress
	unknown, settled := map[schema.SourceProgress]time.Time{}, true
	for _, source := range h.sources {
		for _, report := range source() {
			if report.Watermark.IsZero() {
				key := schema.SourceProgress{Source: report.Source, Topic: report.Topic, Partition: report.Partition}
				since, seen := h.unknownSince[key]
				if !seen {
					since = now
				}
				unknown[key], settled = since, settled && now.Sub(since) >= patience
			}
			report.Instance, report.Heartbeat = h.instance, now
			reports = append(reports, report)
		}
	}
	if h.unknownSince = unknown; !settled {
		return nil
	}
	return reports
}
