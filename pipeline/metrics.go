package pipeline

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"spanledger/pipeline/intake"
	"spanledger/schema"
)

// metrics reconcile: once batches are written, the spans received are those stored, held, erased or rejected.
type metrics struct {
	received, rejected    [2]prometheus.Counter
	undecodable, erased   prometheus.Counter
	stored, held, events  prometheus.Counter
	writeErrors           prometheus.Counter
	batchSeconds, batches prometheus.Histogram
	tally                 tally
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Namespace: "spanledger", Name: name, Help: help})
	}
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Namespace: "spanledger", Name: name, Help: help, Buckets: buckets})
	}
	return &metrics{
		received: [...]prometheus.Counter{
			intake.Traces: counter("spans_received_total", "Spans read from payloads, repeats and invalid ones included."),
			intake.Logs:   counter("log_records_received_total", "Log records read from payloads."),
		},
		rejected: [...]prometheus.Counter{
			intake.Traces: counter("spans_rejected_total", "Invalid spans."),
			intake.Logs:   counter("log_records_rejected_total", "Invalid log records."),
		},
		undecodable:  counter("payloads_undecodable_total", "Records and requests that could not be read at all."),
		stored:       counter("spans_stored_total", "Spans of agent runs that were written."),
		held:         counter("spans_held_total", "Ordinary spans that were written in case an AI span joins them."),
		erased:       counter("spans_erased_total", "Spans that were dropped because their trace has been erased."),
		events:       counter("log_records_stored_total", "GenAI log records that were written. Other log records are ignored."),
		writeErrors:  counter("write_errors_total", "Failed attempts at a step of a batch. Each is tried again."),
		batchSeconds: histogram("batch_write_seconds", "Time to write a batch.", prometheus.ExponentialBuckets(0.01, 2, 12)),
		batches:      histogram("batch_items", "Spans and log records in a batch.", prometheus.ExponentialBuckets(1, 4, 10)),
	}
}

func (m *metrics) countReceived(project string, signal intake.Signal, receipt intake.Receipt) {
	if receipt.Undecodable != nil {
		m.undecodable.Inc()
		return
	}
	m.received[signal].Add(float64(receipt.Accepted + receipt.Rejected))
	m.rejected[signal].Add(float64(receipt.Rejected))
	if signal == intake.Traces {
		m.tally.add(project, schema.SpanCounts{Received: int64(receipt.Accepted + receipt.Rejected), Rejected: int64(receipt.Rejected)})
	}
}

func (m *metrics) countWritten(b *batch, held int, took time.Duration) {
	m.tally.addWritten(b)
	m.stored.Add(float64(b.spans.Len()))
	m.held.Add(float64(held))
	m.erased.Add(float64(b.erased))
	m.events.Add(float64(b.logs.Len()))
	m.batches.Observe(float64(b.items))
	m.batchSeconds.Observe(took.Seconds())
}
