package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"spanledger/pipeline/intake/intaketest"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

func TestReadsBothEncodingsAndMovesPastBadRecords(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, spansTopic, "otlp_logs", "team"))
	c.config.Projects = []ProjectTopics{{Project: "team", Topic: "team"}}
	record := func(topic string, value []byte) *kgo.Record { return &kgo.Record{Topic: topic, Value: value} }
	c.produce([]*kgo.Record{
		record(spansTopic, intaketest.Traces(intaketest.Span(0, 0))),
		record(spansTopic, []byte("garbage")),
		record(spansTopic, []byte(`{"other":1}`)),
		record(spansTopic, []byte("\n"+intaketest.TracesJSON(1))),
		record(spansTopic, nil),
		record("otlp_logs", intaketest.Logs("a")),
		record("otlp_logs", []byte(intaketest.LogsJSON("b"))),
		record("team", intaketest.Traces(intaketest.Span(2, 0))),
	})
	m := c.join(&intaketest.Sink{})
	eventually(t, "all is committed", func() bool { return c.committed() == 8 })
	seen := m.sink.Seen()
	if len(seen.Spans) != 3 || len(seen.Logs) != 2 || seen.Projects["team"] != 1 || len(seen.Rejections) != 2 ||
		seen.Rejections[1].Position != (schema.Position{Source: "kafka", Topic: spansTopic, Offset: 2}) {
		t.Errorf("stored %+v", seen)
	}
}

func TestCommitsOnlyWhatIsDurable(t *testing.T) {
	c := seededCluster(t)
	c.send(40, 0)
	sink := &intaketest.Sink{}
	sink.Storage.Shut()
	first := c.join(sink, impatient)
	first.awaitSpans(t, 40) // All are fed while no receipt has come.
	c.check(first.stop())
	if n := c.committed(); n != 0 {
		t.Fatalf("%d committed, none durable", n)
	}
	c.join(&intaketest.Sink{}).awaitSpans(t, 40)
}

func TestAFailedWriteIsNotCommittedAndEndsTheRun(t *testing.T) {
	c := seededCluster(t)
	c.send(8, 0)
	sink, broken := &intaketest.Sink{}, errors.New("broken")
	sink.Storage.Fail(broken)
	err := NewConsumer(c.config, sink, slog.New(slog.DiscardHandler), nil).Run(t.Context())
	if !errors.Is(err, broken) || c.committed() != 0 {
		t.Errorf("%v, %d committed", err, c.committed())
	}
}

func TestShutdownDrainsAndCommits(t *testing.T) {
	c := seededCluster(t)
	c.send(40, 0)
	sink := &intaketest.Sink{}
	sink.Storage.Shut()
	m := c.join(sink, func(c *Consumer) { c.groupOptions = append(c.groupOptions, kgo.AutoCommitInterval(time.Hour)) })
	m.awaitSpans(t, 40)
	time.AfterFunc(200*time.Millisecond, sink.Storage.Open)
	if err := m.stop(); err != nil || c.committed() != 40 {
		t.Errorf("%v, %d committed", err, c.committed())
	}
}

func TestARevokeDrainsSoNothingIsReadTwice(t *testing.T) {
	c := seededCluster(t)
	c.send(40, 0)
	sink := &intaketest.Sink{}
	sink.Storage.Shut()
	first := c.join(sink, func(c *Consumer) { c.drainTimeout = time.Minute })
	first.awaitSpans(t, 40)
	second := c.join(sink)
	eventually(t, "a revoke waits", func() bool {
		first.assignment.mutex.Lock()
		defer first.assignment.mutex.Unlock()
		for _, p := range first.assignment.partitions {
			if p.stopped.Load() {
				return true
			}
		}
		return false
	})
	sink.Storage.Open()
	eventually(t, "the partitions are shared", func() bool { return second.owned() == partitions/2 })
	c.send(40, 0)
	eventually(t, "all is committed", func() bool { return c.committed() == 80 })
	if seen := sink.Seen(); len(seen.Spans) != 80 || seen.Projects[schema.DefaultProject] != 80 {
		t.Errorf("%d spans read %d times", len(seen.Spans), seen.Projects[schema.DefaultProject])
	}
}

func TestAnOutageOutlastsARebalance(t *testing.T) {
	c := seededCluster(t)
	c.send(400, 0)
	sink := &intaketest.Sink{}
	sink.Admission.Shut()
	hasty := func(c *Consumer) { c.groupOptions = append(c.groupOptions, kgo.RebalanceTimeout(2*time.Second)) }
	first := c.join(sink, impatient, hasty)
	eventually(t, "the sink holds it up", func() bool { return sink.Admission.Waiting() == 1 })
	second := c.join(sink, impatient, hasty)
	eventually(t, "the partitions are shared", func() bool { return first.owned() == 2 && second.owned() == 2 })
	eventually(t, "the lag shows", func() bool { return first.progress().Lag+second.progress().Lag == 400 })
	if watermark := first.progress().Watermark; !watermark.IsZero() {
		t.Errorf("watermark %s, with nothing stored", watermark)
	}
	sink.Admission.Open()
	first.awaitSpans(t, 400)
	eventually(t, "all is committed", func() bool { return c.committed() == 400 })
}

func TestBrokerFaultsAndChurnLoseNothing(t *testing.T) {
	c := seededCluster(t)
	sink := &intaketest.Sink{}
	steady := c.join(sink)
	for _, fault := range []kfake.Fault{
		{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.IllegalGeneration, Count: 2},
		{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.UnknownMemberID},
		{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.UnknownServerError, Count: 3},
	} {
		c.Fault(fault)
		passing := c.join(sink)
		c.send(100, 0)
		c.ShufflePartitionLeaders()
		steady.awaitSpans(t, c.sent)
		c.check(passing.stop())
	}
	eventually(t, "all is committed", func() bool { return c.committed() == 300 })
	if seen := sink.Seen(); seen.Rejections != nil {
		t.Errorf("rejections %+v", seen.Rejections)
	}
}

func TestLatestSkipsOnlyWhatCameBeforeTheGroup(t *testing.T) {
	c := seededCluster(t)
	c.config.Start = StartLatest
	c.send(6, 0)
	first := c.join(&intaketest.Sink{})
	eventually(t, "it has joined", func() bool { return first.owned() == partitions })
	c.check(first.stop())
	c.send(4, 0)
	second := c.join(first.sink)
	eventually(t, "all is committed", func() bool { return c.committed() == 10 })
	if got := second.sink.Seen().Spans; !maps.Equal(got, map[string]int{"span 6": 1, "span 7": 1, "span 8": 1, "span 9": 1}) {
		t.Errorf("read %v", got)
	}
}

func TestOffsetsLostToRetentionAreReported(t *testing.T) {
	c := seededCluster(t)
	c.send(partitions, 0)
	first := c.join(&intaketest.Sink{})
	first.awaitSpans(t, partitions)
	c.check(first.stop())
	c.send(9*partitions, 0)
	c.check(c.DeleteRecords(spansTopic, 0, 4))
	c.check(c.DeleteRecords(spansTopic, 1, 10))

	second := c.join(first.sink)
	eventually(t, "all is committed", func() bool { return c.committed() == 10*partitions })
	var got []string
	for _, r := range second.sink.Seen().Rejections {
		got = append(got, fmt.Sprint(r.Partition, " ", r.Reason, " ", r.Detail))
	}
	if all := strings.Join(got, "\n"); len(got) != 2 ||
		!strings.Contains(all, "0 offsets_lost Kafka deleted offsets 1 to 3 ") || !strings.Contains(all, "1 offsets_lost Kafka deleted offsets 1 to 9 ") {
		t.Errorf("reported %q", got)
	}
}

type largestFetch struct{ waiting, most atomic.Int64 }

func (l *largestFetch) OnFetchRecordBuffered(r *kgo.Record) {
	if now := l.waiting.Add(int64(len(r.Value))); now > l.most.Load() {
		l.most.Store(now)
	}
}

func (l *largestFetch) OnFetchRecordUnbuffered(r *kgo.Record, _ bool) {
	l.waiting.Add(-int64(len(r.Value)))
}

func TestAWellCompressedBacklogIsFetchedInBoundedPieces(t *testing.T) {
	c := seededCluster(t)
	for range 5 {
		c.send(48, 512<<10, kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	}
	var fetched largestFetch
	m := c.join(&intaketest.Sink{}, func(c *Consumer) { c.groupOptions = append(c.groupOptions, kgo.WithHooks(&fetched)) })
	m.awaitSpans(t, 240)
	// A fetch that is being decompressed as the budget is renewed keeps its share, so three can meet. The backlog is 120 MiB.
	if most := fetched.most.Load(); most > 3*decompressBudget+8<<20 {
		t.Errorf("%d MiB waited at once", most>>20)
	}
	if times := m.sink.Seen().Projects[schema.DefaultProject]; times != 240 {
		t.Errorf("read %d times", times)
	}
}

func TestABatchThatInflatesPastTheLimitIsRejected(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, spansTopic))
	for _, value := range [][]byte{make([]byte, maxBatchBytes), intaketest.Traces(intaketest.Span(0, 0))} {
		c.produce([]*kgo.Record{{Topic: spansTopic, Value: value}},
			kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(80<<20))
	}
	m := c.join(&intaketest.Sink{})
	eventually(t, "all is committed", func() bool { return c.committed() == 2 })
	if seen := m.sink.Seen(); len(seen.Spans) != 1 || len(seen.Rejections) != 1 || !strings.Contains(seen.Rejections[0].Detail, otlp.ErrTooLarge.Error()) {
		t.Errorf("stored %+v", seen)
	}
}

// garbler claims a codec, and writes something else.
type garbler kgo.CompressionCodecType

func (g garbler) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return []byte("damaged"), kgo.CompressionCodecType(g)
}

func TestADamagedBatchIsRejectedAndCostsNoNeighbour(t *testing.T) {
	c := seededCluster(t)
	codecs := []kgo.CompressionCodecType{kgo.CodecGzip, kgo.CodecSnappy, kgo.CodecLz4, kgo.CodecZstd}
	for _, codec := range codecs {
		c.send(partitions, 500)
		c.produce([]*kgo.Record{{Topic: spansTopic, Value: make([]byte, 500)}}, kgo.WithCompressor(garbler(codec)))
	}
	c.send(partitions, 500)
	m := c.join(&intaketest.Sink{})
	eventually(t, "all is committed", func() bool { return c.committed() == int64(c.sent+len(codecs)) })
	if seen := m.sink.Seen(); len(seen.Spans) != c.sent || len(seen.Rejections) != len(codecs) {
		t.Errorf("%d spans, and the rejections %+v", len(seen.Spans), seen.Rejections)
	}
}

func TestTransactionsLeaveNoLag(t *testing.T) {
	c := newCluster(t, kfake.SeedTopics(1, spansTopic))
	producer := c.client(kgo.TransactionalID("t"))
	for n, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		c.check(producer.BeginTransaction())
		c.check(producer.ProduceSync(t.Context(), &kgo.Record{Topic: spansTopic, Value: intaketest.Traces(intaketest.Span(n, 0))}).FirstErr())
		c.check(producer.EndTransaction(t.Context(), outcome))
	}
	m := c.join(&intaketest.Sink{})
	eventually(t, "all is committed", func() bool { return c.committed() == 4 && m.progress().Lag == 0 })
	if seen := m.sink.Seen(); len(seen.Spans) != 1 || seen.Rejections != nil {
		t.Errorf("stored %+v", seen)
	}
}

func TestTheWatermarkMovesInSilenceAndStandsStillUnderLag(t *testing.T) {
	c := newCluster(t)
	m := c.join(&intaketest.Sink{})
	passes := func(at time.Time) func() bool { return func() bool { return m.progress().Watermark.After(at) } }
	eventually(t, "it moves with no topic", passes(time.Now()))
	c.check(c.CreateTopic(spansTopic, partitions, nil))
	eventually(t, "it has joined", func() bool { return m.owned() == partitions })
	eventually(t, "it moves with no records", passes(time.Now()))

	m.sink.Storage.Shut()
	c.send(3, 0)
	arrived := time.Now()
	eventually(t, "the ends are seen again", func() bool {
		reports := m.Progress()
		return reports[len(reports)-1].Watermark.After(arrived)
	})
	if p := m.progress(); p.Lag != 3 || p.Watermark.After(arrived) {
		t.Errorf("with three records waiting since %s: %+v", arrived, p)
	}
	m.sink.Storage.Open()
	eventually(t, "it moves again", passes(time.Now()))
}

func TestABacklogsWatermarkIgnoresWildClocks(t *testing.T) {
	var w watermark
	now := time.Now()
	w.observe(0, 100, now)
	w.advance(10, now.Add(-time.Hour))
	w.advance(20, now.Add(time.Hour))
	if !w.at.Equal(now.Add(-time.Hour)) {
		t.Errorf("in the backlog: %s", w.at)
	}
	for i := range 10 * maxSamples {
		w.observe(0, int64(101+i), now.Add(time.Duration(1+i)*time.Second))
	}
	w.advance(5000, time.Time{})
	if len(w.samples) > maxSamples || w.at.Before(now) || w.at.After(now.Add(4900*time.Second)) {
		t.Errorf("%d samples, watermark %s on", len(w.samples), w.at.Sub(now))
	}
}

func TestSignsInWithEachMechanism(t *testing.T) {
	mechanisms := []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}
	options := []kfake.Opt{kfake.EnableSASL()}
	for _, mechanism := range mechanisms {
		options = append(options, kfake.Superuser(mechanism, "user", "right"))
	}
	c := newCluster(t, options...)
	for _, mechanism := range mechanisms {
		c.config.SASL = SASL{strings.ToLower(mechanism), "user", "right"}
		client, err := Dial(t.Context(), c.config)
		c.check(err)
		client.Close()
	}
	c.config.SASL.Password = "wrong"
	if _, err := Dial(t.Context(), c.config); err == nil || !strings.Contains(err.Error(), "kafka.sasl") || strings.Contains(err.Error(), "wrong") {
		t.Errorf("with a wrong password: %v", err)
	}
}

func TestNeedsOnlyToReadItsTopicAndGroup(t *testing.T) {
	read := func(resource kmsg.ACLResourceType, name string) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationRead, Allow: true}
	}
	c := newCluster(t, kfake.SeedTopics(partitions, spansTopic), kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "admin", "p"),
		kfake.User("PLAIN", "reader", "p", read(kmsg.ACLResourceTypeTopic, spansTopic), read(kmsg.ACLResourceTypeGroup, "spanledger")))
	c.config.SASL = SASL{"PLAIN", "admin", "p"}
	c.send(4, 0)
	c.config.SASL.Username = "reader"
	c.join(&intaketest.Sink{}).awaitSpans(t, 4)
	c.producer()

	otherGroup, otherTopic := c.config, c.config
	otherGroup.Group, otherTopic.Topic = "other", "other"
	for want, config := range map[string]Config{"may not use group other": otherGroup, "may not read topic other": otherTopic} {
		if err := NewConsumer(config, nil, slog.New(slog.DiscardHandler), nil).Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}

func TestAnUnreachableBrokerIsOneLine(t *testing.T) {
	c := newCluster(t)
	c.Close()
	err := NewConsumer(c.config, nil, nil, nil).Run(context.Background())
	if err == nil || !strings.HasPrefix(err.Error(), "cannot reach Kafka at "+c.config.Brokers[0]) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v", err)
	}
}

func TestValidate(t *testing.T) {
	if err := DefaultConfig().Validate(); err != nil {
		t.Error(err)
	}
	for want, change := range map[string]func(*Config){
		"no scheme":      func(c *Config) { c.Brokers = []string{"a:9092, SSL://b:9093"} },
		"earliest":       func(c *Config) { c.Start = "oldest" },
		"no topic name":  func(c *Config) { c.Topic = "" },
		"twice":          func(c *Config) { c.LogsTopic = c.Topic },
		"sasl.mechanism": func(c *Config) { c.SASL = SASL{Username: "u", Password: "p"} },
	} {
		config := DefaultConfig()
		change(&config)
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
}
