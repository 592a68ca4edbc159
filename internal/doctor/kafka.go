package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/kafka"
)

// shortRetention is less than an outage over one night.
const shortRetention = 12 * time.Hour

// kafkaChecks is the checks of one cluster.
type kafkaChecks struct {
	*Report
	Options
	admin *kadm.Client
}

func (r *Report) checkKafka(ctx context.Context, options Options) {
	const name = "Kafka"
	if !options.Kafka.Enabled() {
		r.add(Skipped, name, "no broker is set, so OTLP would feed the pipeline directly", "")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := kafka.Dial(ctx, options.Kafka)
	if err != nil {
		r.add(Failure, name, err.Error(), "check --kafka, and that kafka.tls and kafka.sasl match the listener")
		return
	}
	defer client.Close()
	k := kafkaChecks{Report: r, Options: options, admin: kadm.NewClient(client)}
	if k.checkBrokers(ctx) {
		for _, route := range options.Kafka.Routes() {
			k.checkTopic(ctx, route)
		}
	}
}

// checkBrokers tries each at the address that it advertises, which the seed's answer does not prove.
func (k kafkaChecks) checkBrokers(ctx context.Context) bool {
	const name, fix = "Kafka", "set the brokers' advertised.listeners to addresses that this machine can reach"
	brokers, err := k.admin.ApiVersions(ctx)
	if err != nil {
		k.add(Failure, name, "cannot list the brokers: "+err.Error(), fix)
		return false
	}
	var version string
	for _, broker := range brokers.Sorted() {
		if broker.Err != nil {
			k.add(Failure, name, fmt.Sprintf("cannot reach broker %d: %s", broker.NodeID, broker.Err), fix)
			return false
		}
		version = broker.VersionGuess()
	}
	k.ok(name, "reached all brokers (%d), protocol %s", len(brokers), version)
	return true
}

func (k kafkaChecks) checkTopic(ctx context.Context, route kafka.Route) {
	name := "topic " + route.Topic
	bounds, err := k.listBounds(ctx, route.Topic)
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition) && route.Signal == intake.Logs:
		k.add(Skipped, name, "does not exist, and is needed only for GenAI events sent as logs", "")
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		k.add(Warning, name, "does not exist"+k.otherTopics(ctx),
			"set --topic to the Collector's traces.topic; otherwise the first start creates it")
	case err != nil:
		status := Failure
		if route.Signal == intake.Logs {
			status = Warning
		}
		k.add(status, name, err.Error(), "grant this user Describe and Read on the topic, and Write if the receiver is used")
	default:
		k.ok(name, "partitions: %d, records: %d", len(bounds), bounds.records())
		k.checkRetention(ctx, route.Topic)
		k.checkContents(ctx, route, bounds)
		k.checkLag(ctx, route.Topic, bounds)
	}
}

func (k kafkaChecks) otherTopics(ctx context.Context) string {
	topics, _ := k.admin.ListTopics(ctx)
	if len(topics) == 0 {
		return ""
	}
	return "; among those that do: " + strings.Join(topics.Names()[:min(len(topics), 10)], ", ")
}

// topicBounds is each partition's first offset, and the one after its last.
type topicBounds map[int32]struct{ start, end int64 }

func (b topicBounds) records() (total int64) {
	for _, p := range b {
		total += p.end - p.start
	}
	return total
}

func (k kafkaChecks) listBounds(ctx context.Context, topic string) (topicBounds, error) {
	starts, err := k.admin.ListStartOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	ends, err := k.admin.ListCommittedOffsets(ctx, topic)
	if err != nil {
		return nil, err
	}
	if err := starts.Error(); err != nil {
		return nil, err
	}
	bounds := topicBounds{}
	for number, end := range ends[topic] {
		bounds[number] = struct{ start, end int64 }{starts[topic][number].Offset, end.Offset}
	}
	return bounds, ends.Error()
}

func (k kafkaChecks) checkRetention(ctx context.Context, topic string) {
	name := "topic " + topic + " retention"
	if strings.Contains(kafka.TopicSetting(ctx, k.admin, topic, "cleanup.policy"), "compact") {
		k.add(Warning, name, "the topic is compacted, which drops all but the last record of each trace", "set cleanup.policy=delete")
	}
	millis, err := strconv.ParseInt(kafka.TopicSetting(ctx, k.admin, topic, "retention.ms"), 10, 64)
	if err == nil && millis >= 0 && millis < shortRetention.Milliseconds() {
		k.add(Warning, name, fmt.Sprintf("an outage of more than %s loses spans", time.Duration(millis)*time.Millisecond),
			"raise retention.ms to a day or more")
	}
}

func (k kafkaChecks) checkLag(ctx context.Context, topic string, bounds topicBounds) {
	name := "group " + k.Kafka.Group + " on " + topic
	commits, err := k.admin.FetchOffsets(ctx, k.Kafka.Group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		k.add(Failure, name, err.Error(), "grant this user Read on the group")
		return
	}
	if len(commits[topic]) == 0 {
		k.ok(name, "no commits yet; a new group starts at the %s record", k.Kafka.Start)
		return
	}
	var lag, lost int64
	for number, p := range bounds {
		next := p.start
		if commit, found := commits.Lookup(topic, number); found && commit.At >= 0 {
			next, lost = max(commit.At, p.start), lost+max(p.start-commit.At, 0)
		}
		lag += max(p.end-next, 0)
	}
	if lost > 0 {
		k.add(Warning, name, fmt.Sprintf("lag: %d records, and %d more were deleted unread", lag, lost),
			"raise the topic's retention, and keep an ingester running")
		return
	}
	k.ok(name, "lag: %d records", lag)
}
