package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"spanledger/pipeline/intake"
)

const (
	// largestBatchBytes is the max.message.bytes of a topic that we create, and the most that we use of any other.
	largestBatchBytes = 16 << 20
	// usualBatchBytes is Kafka's default, which is assumed where the setting may not be read.
	usualBatchBytes = 1 << 20
	minBatchBytes   = 1024
	// targetRecordBytes spreads a large request over partitions.
	targetRecordBytes = 512 << 10
	// recordOverhead covers the framing of a record and its batch.
	recordOverhead = 512

	maxMessageBytes = "max.message.bytes"
)

// findTopics fills p.limits. Only the span topics must be usable: logs without one are stored directly.
func (p *Producer) findTopics(ctx context.Context) error {
	client, err := Dial(ctx, p.config)
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	for _, route := range p.config.Routes() {
		limit, err := p.ensureTopic(ctx, admin, route.Topic)
		switch {
		case err == nil:
			p.limits[route.Topic] = min(max(limit, minBatchBytes), largestBatchBytes)
		case route.Signal == intake.Logs:
			p.log.Warn("logs received over OTLP will be stored without passing through Kafka", "cause", err)
		default:
			return err
		}
	}
	return nil
}

// ensureTopic returns the topic's largest batch.
func (p *Producer) ensureTopic(ctx context.Context, admin *kadm.Client, topic string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*requestTimeout)
	defer cancel()
	err := findTopic(ctx, admin, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		settings := map[string]*string{maxMessageBytes: new(strconv.Itoa(largestBatchBytes))}
		// A replication factor of -1 is the broker's default.
		if _, err = admin.CreateTopic(ctx, p.config.Partitions, -1, settings, topic); err == nil {
			p.log.Info("created a Kafka topic", "topic", topic, "partitions", p.config.Partitions)
			return largestBatchBytes, nil
		}
		if !errors.Is(err, kerr.TopicAlreadyExists) {
			return 0, fmt.Errorf("cannot create the missing Kafka topic %s: %w", topic, err)
		}
	} else if err != nil && !kerr.IsRetriable(err) {
		return 0, fmt.Errorf("cannot use Kafka topic %s: %w", topic, err)
	}
	if limit, err := strconv.Atoi(TopicSetting(ctx, admin, topic, maxMessageBytes)); err == nil {
		return limit, nil
	}
	return usualBatchBytes, nil
}

// findTopic returns nil if the topic exists and may be seen.
func findTopic(ctx context.Context, admin *kadm.Client, topic string) error {
	found, err := admin.ListTopics(ctx, topic)
	if err != nil {
		return err
	}
	return found.Error()
}

// recreate recovers from a topic's deletion, after which the client would refuse its name for good.
func (p *Producer) recreate(ctx context.Context, topic string) {
	p.client.PurgeTopicsFromClient(topic)
	if _, err := p.ensureTopic(ctx, kadm.NewClient(p.client), topic); err != nil {
		p.log.Error("a Kafka topic has gone", "cause", err)
	}
}

// TopicSetting returns one of a topic's settings, or nothing if it may not be read.
func TopicSetting(ctx context.Context, admin *kadm.Client, topic, key string) string {
	described, _ := admin.DescribeTopicConfigs(ctx, topic)
	for _, resource := range described {
		for _, setting := range resource.Configs {
			if setting.Key == key {
				return setting.MaybeValue()
			}
		}
	}
	return ""
}
