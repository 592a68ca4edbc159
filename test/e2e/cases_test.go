package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"spanledger/internal/cases"
	"spanledger/internal/testpipe"
	"spanledger/internal/testrig"
	"spanledger/internal/workload"
	"spanledger/pipeline/intake"
)

const summedMeasures = "metric=spans,traces,llm_calls,tool_calls,tool_errors,input_tokens,output_tokens,guardrail_triggers,cost_usd"

type export struct {
	route, topic, contentType string
	body                      []byte
}

// exports is every case's requests, in one encoding.
func exports(t *testing.T, asJSON bool) (all []export) {
	for _, c := range cases.All(t) {
		for signal, bodies := range [][][]byte{intake.Traces: c.Spans, intake.Logs: c.Logs} {
			e := export{route: []string{"traces", "logs"}[signal], topic: []string{"otlp_spans", "otlp_logs"}[signal], contentType: "application/json"}
			if !asJSON {
				e.contentType, bodies = "application/x-protobuf", testpipe.Protobuf(t, intake.Signal(signal), bodies)
			}
			for _, e.body = range bodies {
				all = append(all, e)
			}
		}
	}
	return all
}

func (s server) export(t *testing.T, all []export) {
	var sends errgroup.Group
	sends.SetLimit(32)
	for _, e := range all {
		sends.Go(func() error {
			_, err := request(t.Context(), http.MethodPost, s.otlp+"/v1/"+e.route, e.contentType, e.body)
			return err
		})
	}
	must(t, sends.Wait())
}

func (s server) expectCases(t *testing.T) {
	t.Helper()
	sums := map[string]float64{}
	for _, c := range cases.All(t) {
		for id, want := range c.Traces {
			var got map[string]any
			must(t, s.get(t.Context(), "traces/"+id, &got))
			if faults := want.Diff(got); faults != nil {
				t.Errorf("%s: %s", c.Name, strings.Join(faults, "; "))
			}
			got["traces"] = 1.0
			for name := range strings.SplitSeq(strings.TrimPrefix(summedMeasures, "metric="), ",") {
				sums[name] += got[name].(float64)
			}
		}
	}
	totals := s.totals(t, summedMeasures)
	for name, sum := range sums {
		if faults := (cases.Values{name: sum}).Diff(map[string]any{name: totals[name]}); faults != nil {
			t.Errorf("metrics differ from the traces' sums: %s", faults)
		}
	}
}

type broker struct {
	*kgo.Client
	addr string
}

func newBroker(t *testing.T) broker {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "otlp_spans", "otlp_logs"),
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": "4000000"}))
	must(t, err)
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ProducerBatchMaxBytes(4_000_000),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	must(t, err)
	t.Cleanup(client.Close)
	return broker{client, cluster.ListenAddrs()[0]}
}

// awaitCommits returns once the group has committed every record.
func (b broker) awaitCommits(t *testing.T, s server, group string) {
	t.Helper()
	admin := kadm.NewClient(b.Client)
	must(t, s.Await(t.Context(), func(ctx context.Context) error {
		ends, endErr := admin.ListEndOffsets(ctx, "otlp_spans", "otlp_logs")
		committed, err := admin.FetchOffsets(ctx, group)
		ends.Each(func(end kadm.ListedOffset) {
			if at, _ := committed.Lookup(end.Topic, end.Partition); max(at.At, 0) < end.Offset {
				err = fmt.Errorf("%s/%d is at %d of %d", end.Topic, end.Partition, at.At, end.Offset)
			}
		})
		return errors.Join(endErr, err)
	}))
}

func TestEveryCaseThroughOTLP(t *testing.T) {
	t.Parallel()
	for _, asJSON := range []bool{false, true} {
		s := up(t, t.TempDir())
		s.export(t, exports(t, asJSON))
		s.expectCases(t)
		must(t, s.Stop())
	}
}

func TestEveryCaseThroughKafkaAndAgainFromOffsetZero(t *testing.T) {
	t.Parallel()
	for _, asJSON := range []bool{false, true} {
		b, data := newBroker(t), t.TempDir()
		records := []*kgo.Record{{Topic: "otlp_spans", Value: []byte("neither protobuf nor JSON")}}
		for _, e := range exports(t, asJSON) {
			records = append(records, &kgo.Record{Topic: e.topic, Value: e.body})
		}
		_, err := workload.Generate(workload.Plan{Shape: workload.Shape{Ordinary: 1, Rate: 100}, Spans: 200, Start: time.Now().Add(-time.Hour)},
			func(record workload.Record) error {
				records = append(records, &kgo.Record{Topic: "otlp_spans", Value: record.Value})
				return nil
			})
		must(t, errors.Join(err, b.ProduceSync(t.Context(), records...).FirstErr()))

		var before map[string]float64
		for _, group := range []string{"first", "replay"} {
			s := up(t, data, "--kafka", b.addr, "--config", writeFile(t, "group.yaml", "kafka: {group: "+group+"}"))
			b.awaitCommits(t, s, group)
			if totals := s.totals(t, summedMeasures); before == nil {
				before = totals
				s.expectCases(t)
			} else if !maps.Equal(totals, before) {
				t.Errorf("a replay changed %v to %v", before, totals)
			}
			var listed struct{ Rejections []map[string]any }
			if must(t, s.get(t.Context(), "rejections", &listed)); len(listed.Rejections) != 1 || listed.Rejections[0]["topic"] != "otlp_spans" {
				t.Errorf("the rejections are %v", listed)
			}
			must(t, s.Stop())
		}
	}
}

func TestTheReceiverRedactsBeforeKafkaAndTheDemoStaysOut(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	s := up(t, t.TempDir(), "--kafka", b.addr, "--demo")
	s.send(t, oneCall(1, "gpt-4o"))
	b.awaitCommits(t, s, "spanledger")
	if sent, demo := s.totals(t, "metric=traces&project=default"), s.totals(t, "metric=traces"); sent["traces"] != 1 || demo["traces"] < 1000 {
		t.Errorf("the real project has %v, and the demo %v", sent, demo)
	}
	b.AddConsumeTopics("otlp_spans")
	ctx, cancel := context.WithTimeout(t.Context(), testrig.Patience)
	defer cancel()
	records := b.PollFetches(ctx).Records()
	if len(records) != 1 || strings.Contains(string(records[0].Value), "example.com") || !strings.Contains(string(records[0].Value), "[email:") {
		t.Errorf("the topic holds %d records, and not one redacted one", len(records))
	}
}
