package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"spanledger/pipeline/intake/intaketest"
	"spanledger/schema"
)

const (
	spansTopic = "otlp_spans"
	partitions = 4
)

var eventually = intaketest.Eventually

type cluster struct {
	*kfake.Cluster
	t      *testing.T
	config Config
	// sent counts the spans that send has numbered.
	sent int
}

func newCluster(t *testing.T, options ...kfake.Opt) *cluster {
	t.Helper()
	t.Parallel()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.GroupMinSessionTimeout(time.Second)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	c := &cluster{Cluster: fake, t: t, config: DefaultConfig()}
	c.config.Brokers = fake.ListenAddrs()
	return c
}

func seededCluster(t *testing.T) *cluster {
	t.Helper()
	return newCluster(t, kfake.SeedTopics(partitions, spansTopic))
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := newClient(c.config, append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	c.check(err)
	c.t.Cleanup(client.Close)
	return client
}

func (c *cluster) produce(records []*kgo.Record, options ...kgo.Opt) {
	c.t.Helper()
	c.check(c.client(options...).ProduceSync(c.t.Context(), records...).FirstErr())
}

// send writes new spans, one to a record, to the partitions in turn.
func (c *cluster) send(count, textBytes int, options ...kgo.Opt) {
	c.t.Helper()
	var records []*kgo.Record
	for range count {
		value := intaketest.Traces(intaketest.Span(c.sent, textBytes))
		records = append(records, &kgo.Record{Topic: spansTopic, Partition: int32(c.sent % partitions), Value: value})
		c.sent++
	}
	c.produce(records, options...)
}

// committed is the sum of the group's offsets.
func (c *cluster) committed() (sum int64) {
	client := c.client()
	defer client.Close()
	offsets, _ := kadm.NewClient(client).FetchOffsets(c.t.Context(), c.config.Group)
	offsets.Each(func(o kadm.OffsetResponse) { sum += max(o.At, 0) })
	return sum
}

type member struct {
	*Consumer
	sink *intaketest.Sink
	stop func() error
}

func (c *cluster) join(sink *intaketest.Sink, adjust ...func(*Consumer)) member {
	consumer := NewConsumer(c.config, sink, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	consumer.groupOptions = append(consumer.groupOptions, kgo.HeartbeatInterval(100*time.Millisecond), kgo.AutoCommitInterval(100*time.Millisecond))
	for _, change := range adjust {
		change(consumer)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- consumer.Run(ctx) }()
	stop := sync.OnceValue(func() error { cancel(); return <-ended })
	c.t.Cleanup(func() { _ = stop() })
	return member{consumer, sink, stop}
}

func impatient(c *Consumer) { c.drainTimeout = 200 * time.Millisecond }

func (m member) awaitSpans(t *testing.T, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " spans are read"), func() bool { return len(m.sink.Seen().Spans) >= count })
}

func (m member) progress() schema.Progress { return schema.SumProgress(m.Progress()) }

func (m member) owned() int { return len(m.Progress()) - 1 }
