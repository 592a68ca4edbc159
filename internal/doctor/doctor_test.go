package doctor

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"spanledger/internal/chtest"
	"spanledger/internal/database"
	"spanledger/pipeline/intake/intaketest"
	"spanledger/pipeline/kafka"
	"spanledger/schema"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, options Options, failed bool, lines ...string) {
	t.Helper()
	report := Run(t.Context(), options)
	for _, line := range lines {
		if !strings.Contains(report.String(), line) {
			t.Errorf("no %q in:\n%s", line, report)
		}
	}
	for _, c := range report {
		if (c.Status == Warning || c.Status == Failure) != (c.Fix != "") {
			t.Errorf("a fix goes with a fault: %+v", c)
		}
	}
	if report.Failed() != failed {
		t.Errorf("failed is %t:\n%s", !failed, report)
	}
}

func TestClickHouse(t *testing.T) {
	dsn := chtest.DSN(t)
	for range 2 { // The first run has created nothing.
		expect(t, Options{ClickHouseDSN: dsn}, false, "ok    ClickHouse version", "which the first start will create", "skip  Kafka")
	}
	conn, err := database.Open(t.Context(), dsn)
	check(t, err)
	defer conn.Close()
	expect(t, Options{ClickHouseDSN: chtest.ReaderDSN(t, dsn)}, true, "lacks INSERT, ALTER", "fix: GRANT INSERT, ALTER", "is read-only")
	expect(t, Options{ClickHouseDSN: "nonsense"}, true, "DSN is not of the form")
}

func TestVersions(t *testing.T) {
	for version, want := range map[string]bool{"25.8.1.1": true, "25.10.1": true, "26.1": true, "25.7.9": false, "24.12": false} {
		if new(Report).checkVersion(version) != want {
			t.Errorf("%s: want %t", version, want)
		}
	}
}

func TestKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(2, "otlp_spans", "jaeger", "plain"))
	check(t, err)
	defer cluster.Close()
	check(t, cluster.CreateTopic("brief", 1, map[string]string{"retention.ms": "3600000", "cleanup.policy": "compact"}))
	options := Options{Kafka: kafka.DefaultConfig()}
	options.Kafka.Brokers = cluster.ListenAddrs()
	client, err := kafka.Dial(t.Context(), options.Kafka, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(t, err)
	defer client.Close()

	agent := intaketest.Span(0, 0)
	agent.Attrs = []schema.Attr{{Key: "gen_ai.operation.name", Value: schema.String("chat")}}
	check(t, client.ProduceSync(t.Context(),
		&kgo.Record{Topic: "otlp_spans", Key: []byte("k"), Value: intaketest.Traces(agent, intaketest.Span(1, 0))},
		&kgo.Record{Topic: "otlp_spans", Value: []byte(intaketest.TracesJSON(2))},
		&kgo.Record{Topic: "otlp_spans", Partition: 1, Value: []byte(intaketest.TracesJSON(3))},
		&kgo.Record{Topic: "plain", Value: []byte(intaketest.TracesJSON(4))},
		&kgo.Record{Topic: "jaeger", Value: []byte(`{"traceID":"a"}`)},
	).FirstErr())
	var offsets kadm.Offsets
	offsets.AddOffset("otlp_spans", 0, 1, -1)
	check(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), "spanledger", offsets))

	writes := cluster.Fault(kfake.Fault{Observe: true, Count: -1, Keys: []kmsg.Key{
		kmsg.JoinGroup, kmsg.ConsumerGroupHeartbeat, kmsg.OffsetCommit, kmsg.CreateTopics, kmsg.Produce,
	}})
	on := func(topic string) Options {
		changed := options
		changed.Kafka.Topic = topic
		return changed
	}
	expect(t, options, false, "OTLP protobuf: 1, OTLP JSON: 2, with a key: 1", "1 of 4 spans are AI spans (25%)", "lag: 2 records", "skip  topic otlp_logs")
	expect(t, on("plain"), false, "none of 1 spans is an AI span", "no commits yet")
	expect(t, on("jaeger"), true, "unreadable records: 1", "otlp_proto")
	expect(t, on("brief"), false, "it is empty", "compacted", "more than 1h")
	expect(t, on("typo"), false, "does not exist; among those that do: brief, jaeger, otlp_spans")
	if writes.Hits() > 0 {
		t.Errorf("%d requests that change something", writes.Hits())
	}
	cluster.Close()
	expect(t, options, true, "cannot reach Kafka")
}
