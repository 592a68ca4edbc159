package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"spanledger/pipeline/intake"
)

const sourceKafka = "kafka"

// Consumer feeds a sink from the topics, as a member of the group, and commits only what is durable.
//
// Polling never holds up a rebalance, so an outage of the sink, however long, does not cost the member its
// place. Records that two members both read are harmless, since every write is idempotent.
type Consumer struct {
	config Config
	routes map[string]Route
	// topics are those that may be read.
	topics []string
	sink   intake.Sink
	log    *slog.Logger

	// drainTimeout is how long a revoke or a shutdown waits for records in flight. Those that miss it are read again.
	drainTimeout time.Duration
	// groupOptions are the group's timings.
	groupOptions []kgo.Opt

	assignment assignment
	metrics    consumerMetrics
	errorLogs  rate.Sometimes
}

// NewConsumer makes a consumer from a valid Config.
func NewConsumer(config Config, sink intake.Sink, log *slog.Logger, metrics prometheus.Registerer) *Consumer {
	c := &Consumer{
		config:       config,
		routes:       map[string]Route{},
		sink:         sink,
		log:          log,
		drainTimeout: 10 * time.Second,
		groupOptions: []kgo.Opt{
			// A member that crashed holds its partitions for the session timeout.
			kgo.SessionTimeout(10 * time.Second), kgo.HeartbeatInterval(time.Second), kgo.AutoCommitInterval(time.Second),
		},
		assignment: assignment{partitions: map[partitionID]*partition{}},
		metrics:    newConsumerMetrics(metrics),
		errorLogs:  rate.Sometimes{Interval: 10 * time.Second},
	}
	for _, route := range config.Routes() {
		c.routes[route.Topic] = route
	}
	return c
}

// Run consumes until ctx ends, then drains, commits and leaves the group. The sink must outlive it.
// It fails at once if no broker answers; later outages are waited out.
func (c *Consumer) Run(ctx context.Context) error {
	// This client also lends its decompressor, which is bounded where the exported one is not.
	admin, err := Dial(ctx, c.config, kgo.MaxDecompressBatchBytes(maxBatchBytes))
	if err != nil {
		return unlessEnded(ctx, err)
	}
	defer admin.Close()
	if err := c.prepare(ctx, kadm.NewClient(admin)); err != nil {
		return unlessEnded(ctx, err)
	}
	for {
		if err := c.runSession(ctx, admin); !errors.Is(err, errTopicRecreated) {
			return unlessEnded(ctx, err)
		}
		c.log.Warn("a Kafka topic was deleted; joining the group afresh")
	}
}

func unlessEnded(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// prepare finds at once what retrying would never mend, and places a new group.
func (c *Consumer) prepare(ctx context.Context, admin *kadm.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	for _, route := range c.config.Routes() {
		switch err := findTopic(ctx, admin, route.Topic); {
		case errors.Is(err, kerr.TopicAuthorizationFailed) && route.Signal == intake.Logs:
			c.log.Warn("not reading OTLP logs: this Kafka user may not read their topic", "topic", route.Topic)
			continue
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			return fmt.Errorf("this Kafka user may not read topic %s", route.Topic)
		case errors.Is(err, kerr.UnknownTopicOrPartition) && route.Signal == intake.Traces:
			c.log.Warn("waiting for the Kafka topic, which does not exist yet", "topic", route.Topic)
		}
		c.topics = append(c.topics, route.Topic)
	}
	committed, err := admin.FetchOffsets(ctx, c.config.Group)
	if errors.Is(err, kerr.GroupAuthorizationFailed) {
		return fmt.Errorf("this Kafka user may not use group %s: grant Read on it, or set kafka.group", c.config.Group)
	}
	if c.config.Start != StartLatest || len(committed[c.config.Topic]) > 0 {
		return nil
	}
	if err == nil || errors.Is(err, kerr.GroupIDNotFound) {
		err = c.startAtEnd(ctx, admin, committed)
	}
	if err != nil {
		return fmt.Errorf("starting Kafka group %s at the latest offsets: %w", c.config.Group, err)
	}
	return nil
}

// startAtEnd commits the end offsets for a group that is new to the span topic. Resetting to the end would
// instead skip records at each restart before a partition's first commit, and in each partition added later.
func (c *Consumer) startAtEnd(ctx context.Context, admin *kadm.Client, committed kadm.OffsetResponses) error {
	ends, err := admin.ListEndOffsets(ctx, c.topics...)
	if err != nil {
		return err
	}
	var offsets kadm.Offsets
	ends.Each(func(end kadm.ListedOffset) {
		if end.Err == nil && len(committed[end.Topic]) == 0 {
			offsets.AddOffset(end.Topic, end.Partition, end.Offset, -1)
		}
	})
	if len(offsets) == 0 {
		return nil
	}
	// A group with members refuses the commit, and the first of them has placed it.
	if err := admin.CommitAllOffsets(ctx, c.config.Group, offsets); !errors.Is(err, kerr.UnknownMemberID) {
		return err
	}
	return nil
}

// report counts a recurring error, and logs it now and then.
func (c *Consumer) report(operation string, err error, attrs ...any) {
	c.metrics.errors.WithLabelValues(operation).Inc()
	c.errorLogs.Do(func() {
		c.log.Warn("Kafka request failed; retrying", append(attrs, "operation", operation, "cause", err)...)
	})
}
