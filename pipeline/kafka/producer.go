package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"spanledger/pipeline/intake"
)

const (
	// unsentBytes bounds the records that wait for the brokers.
	unsentBytes = 64 << 20
	// deliveryTimeout outlasts a change of leader. After it the sender is told to retry.
	deliveryTimeout = 30 * time.Second
)

// Producer is a sink that scrubs payloads and writes them to the topics. What Kafka cannot take goes straight
// to a fallback sink: rejections, a span larger than the topic's limit, and payloads that have no topic.
//
// Unlike the pipeline's, one of its receipts says nothing about earlier ones.
type Producer struct {
	config    Config
	fallback  intake.Sink
	log       *slog.Logger
	splitters sync.Pool
	unsent    *semaphore.Weighted

	client *kgo.Client
	// limits holds each usable topic's largest batch. Connect fills it.
	limits  map[string]int
	records *prometheus.CounterVec
	repairs rate.Sometimes
}

// NewProducer makes a producer from a valid Config. Call Connect before Submit.
func NewProducer(
	config Config, newScrubber func() Scrubber, fallback intake.Sink, log *slog.Logger, metrics prometheus.Registerer,
) *Producer {
	return &Producer{
		config:    config,
		fallback:  fallback,
		log:       log,
		splitters: sync.Pool{New: func() any { return &splitter{scrubber: newScrubber()} }},
		unsent:    semaphore.NewWeighted(unsentBytes),
		limits:    map[string]int{},
		records:   counter(metrics, "produced_records", "Records made from OTLP requests, by what became of them.", "outcome"),
		repairs:   rate.Sometimes{Interval: 10 * time.Second},
	}
}

// Connect reaches the brokers, and creates the topics that are missing.
func (p *Producer) Connect(ctx context.Context) (err error) {
	if err := p.findTopics(ctx); err != nil {
		return err
	}
	p.client, err = newClient(p.config,
		kgo.RequiredAcks(kgo.AllISRAcks()),
		// Repeats and order do not matter, and an idempotent producer cannot give up on a record.
		kgo.DisableIdempotentWrite(),
		kgo.MaxProduceRequestsInflightPerBroker(4),
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.ProducerLinger(5*time.Millisecond),
		kgo.MaxBufferedRecords(unsentBytes), // Never met: unsent is the bound.
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return int32(max(p.limits[topic], minBatchBytes)) }),
	)
	return err
}

// Close fails the records that are still unsent. Stop the receiver first.
func (p *Producer) Close() {
	if p.client != nil {
		p.client.Close()
	}
}

// Submit implements intake.Sink.
func (p *Producer) Submit(ctx context.Context, payload intake.Payload) (intake.Receipt, error) {
	topic := p.topicOf(payload)
	if topic == "" || payload.Undecodable != nil {
		return p.fallback.Submit(ctx, payload)
	}
	splitter, _ := p.splitters.Get().(*splitter)
	parts, err := splitter.split(payload, min(p.limits[topic]-recordOverhead, targetRecordBytes))
	p.splitters.Put(splitter)
	payload.Data = nil
	if err != nil {
		payload.Undecodable = err
		return p.fallback.Submit(ctx, payload)
	}

	d := &delivery{producer: p, topic: topic, payload: payload, results: make(chan result, len(parts.records))}
	if err := d.start(ctx, parts); err != nil {
		return intake.Receipt{}, err
	}
	receipt := intake.Receipt{Accepted: parts.accepted, Rejected: len(parts.rejections), Wait: d.wait}
	if len(parts.rejections) > 0 {
		receipt.Reason = parts.rejections[0].Detail
	}
	return receipt, nil
}

// topicOf is empty if the payload has no usable topic.
func (p *Producer) topicOf(payload intake.Payload) string {
	for _, route := range p.config.Routes() {
		if route.Project == payload.Project && route.Signal == payload.Signal && p.limits[route.Topic] > 0 {
			return route.Topic
		}
	}
	return ""
}

// delivery is one payload on its way.
type delivery struct {
	producer *Producer
	topic    string
	// payload has no data: it is the pattern for what goes to the fallback.
	payload intake.Payload

	mutex   sync.Mutex
	results chan result
	pending int
	direct  []func(context.Context) error
	failure error
}

type result struct {
	// value is kept only for a record that failed.
	value []byte
	err   error
}

func (d *delivery) start(ctx context.Context, parts parts) error {
	for _, value := range parts.records {
		send := d.produce
		if len(value) > d.producer.limits[d.topic]-recordOverhead {
			send = d.bypass
		}
		if err := send(ctx, value); err != nil {
			return err
		}
	}
	rejected := d.payload
	rejected.Rejections = append(parts.rejections, rejected.Rejections...)
	if len(rejected.Rejections) == 0 {
		return nil
	}
	return d.submitDirect(ctx, rejected)
}

func (d *delivery) produce(ctx context.Context, value []byte) error {
	p := d.producer
	weight := int64(len(value) + recordOverhead)
	if err := p.unsent.Acquire(ctx, weight); err != nil {
		return err
	}
	d.pending++
	// A record's context would fail the other senders' records in its batch too.
	p.client.Produce(context.WithoutCancel(ctx), &kgo.Record{Topic: d.topic, Value: value}, func(record *kgo.Record, err error) {
		p.unsent.Release(weight)
		if err != nil {
			d.results <- result{record.Value, err}
			return
		}
		p.records.WithLabelValues("written").Inc()
		d.results <- result{}
	})
	return nil
}

func (d *delivery) bypass(ctx context.Context, value []byte) error {
	d.producer.records.WithLabelValues("too_large_stored_directly").Inc()
	payload := d.payload
	payload.Data, payload.Rejections = value, nil
	return d.submitDirect(ctx, payload)
}

func (d *delivery) submitDirect(ctx context.Context, payload intake.Payload) error {
	receipt, err := d.producer.fallback.Submit(ctx, payload)
	if err == nil {
		d.direct = append(d.direct, receipt.Wait)
	}
	return err
}

func (d *delivery) wait(ctx context.Context) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for ; d.pending > 0 && d.failure == nil; d.pending-- {
		select {
		case r := <-d.results:
			d.failure = d.handle(ctx, r)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if d.failure != nil {
		return d.failure
	}
	for _, wait := range d.direct {
		if err := wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *delivery) handle(ctx context.Context, r result) error {
	switch {
	case r.err == nil:
		return nil
	// The topic's limit was lowered, or could not be read. A retry would fail for ever.
	case errors.Is(r.err, kerr.MessageTooLarge), errors.Is(r.err, kerr.RecordListTooLarge):
		return d.bypass(ctx, r.value)
	case errors.Is(r.err, kerr.UnknownTopicID), errors.Is(r.err, kerr.UnknownTopicOrPartition):
		d.producer.repairs.Do(func() { d.producer.recreate(ctx, d.topic) })
	}
	d.producer.records.WithLabelValues("failed").Inc()
	return fmt.Errorf("writing to Kafka topic %s: %w", d.topic, r.err)
}
