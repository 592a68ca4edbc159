//go:build chaos

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"spanledger/internal/teststack"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

func TestOverloadIsRefusedInBoundedMemory(t *testing.T) {
	r, traffic := newRig(t), teststack.Generate(t, *seed, 4000)
	service := r.start("up", "otlp: {timeout: 1s}\n")
	accept := r.refuseInserts("spans")

	const senders, offered, bound = 128, 3 << 30, 900 << 20
	large := bytes.Join(traffic.Requests, nil)
	var flood sync.WaitGroup
	var sent atomic.Int64
	for range senders {
		flood.Go(func() {
			for sent.Add(int64(len(large))) < offered {
				if err := teststack.Post(t.Context(), service.OTLP, large); !errors.Is(err, teststack.ErrRetry) {
					t.Errorf("while nothing can be stored, a request got %v", err)
				}
			}
		})
	}
	var peak float64
	for sent.Load() < offered {
		peak = max(peak, service.Metric("process_resident_memory_bytes"))
		time.Sleep(50 * time.Millisecond)
	}
	flood.Wait()
	t.Logf("%d MiB resident at most, while %d MiB were offered in requests of %d MiB", int(peak)>>20, offered>>20, len(large)>>20)
	if peak == 0 || peak > bound {
		t.Errorf("the limit is %d MiB", bound>>20)
	}
	if status, body := service.Get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(body, "waiting for ClickHouse") {
		t.Errorf("/readyz answered %d: %s", status, body)
	}
	accept()
	teststack.Send(t, traffic.Requests, service)
	must(t, service.Exact(traffic.Totals))
}

func TestSIGTERMStoresAndAcknowledgesWhatWasTaken(t *testing.T) {
	r, traffic := newRig(t), teststack.Generate(t, *seed, 2000)
	ingester, accept := r.start("ingester", ""), r.refuseInserts("traces")
	answers := make(chan error)
	for _, request := range traffic.Requests {
		go func() { answers <- teststack.Post(t.Context(), ingester.OTLP, request) }()
	}
	r.awaitMetric(ingester, "spanledger_spans_received_total", float64(traffic.AllSpans-1))
	stopped := make(chan error, 1)
	go func() { stopped <- ingester.Stop() }()
	awaitOutput(t, ingester, "stopping")
	accept()
	for range traffic.Requests {
		if err := <-answers; err != nil {
			t.Error(err)
		}
	}
	must(t, <-stopped)
	api := r.start("api", "")
	must(t, api.Exact(traffic.Totals))

	var report struct{ Total schema.SpanCounts }
	must(t, api.JSON("ingestion", &report))
	want := schema.SpanCounts{Received: traffic.AllSpans, Stored: report.Total.Stored, Held: traffic.AllSpans - report.Total.Stored}
	if report.Total != want || want.Stored == 0 || want.Held == 0 {
		t.Errorf("REST counts %+v of %d spans", report.Total, traffic.AllSpans)
	}
}

func awaitOutput(t *testing.T, service *teststack.Service, text string) {
	t.Helper()
	teststack.Eventually(t, func() error {
		if !strings.Contains(service.Output(), text) {
			return fmt.Errorf("the log does not say %q", text)
		}
		return nil
	})
}

// wildSpans has a model call on every ninth day from 1970 to 2069, and at the ends of time.
func wildSpans() (requests [][]byte, count int) {
	starts := []int64{-1, math.MinInt64, math.MaxInt64 - 1}
	for day := int64(0); day < 36_500; day += 9 {
		starts = append(starts, day*24*int64(time.Hour))
	}
	var request otlp.Request
	for i, start := range starts {
		request.AddSpan(&schema.Span{
			Origin: &schema.Origin{}, TraceID: schema.TraceID{1, byte(i >> 8), byte(i)}, SpanID: schema.SpanID{1}, Name: "chat",
			Start: start, End: start + 1, Attrs: []schema.Attr{{Key: "gen_ai.operation.name", Value: schema.String("chat")}},
		})
	}
	return request.Take(), len(starts)
}

func TestLostOffsetsAreLoudAndAWildClockStallsNothing(t *testing.T) {
	r, traffic := newRig(t), teststack.Generate(t, *seed, 1000)
	r.addKafka()
	must(t, r.kafka.CreateTopic(t.Context(), "otlp_spans", 1))
	client, err := kgo.NewClient(kgo.SeedBrokers(r.kafka.Addr), kgo.DefaultProduceTopic("otlp_spans"), kgo.ProducerBatchMaxBytes(8<<20))
	must(t, err)
	defer client.Close()
	produce := func(requests [][]byte) (next int64) {
		for _, request := range requests {
			record, err := client.ProduceSync(t.Context(), kgo.SliceRecord(request)).First()
			must(t, err)
			next = record.Offset + 1
		}
		return next
	}

	service := r.start("up", "")
	produce(traffic.Requests)
	teststack.Eventually(t, func() error { return service.Exact(traffic.Totals) })
	must(t, service.Stop())
	var cut kadm.Offsets
	cut.AddOffset("otlp_spans", 0, produce(traffic.Requests[:3]), -1)
	_, err = kadm.NewClient(client).DeleteRecords(t.Context(), cut)
	must(t, err)
	wild, count := wildSpans()
	produce(wild)

	service.Restart()
	awaitOutput(t, service, "DATA LOST")
	teststack.Eventually(t, func() error {
		stored := teststack.Count(t, r.conn, "SELECT count() FROM traces FINAL")
		rejected := teststack.Count(t, r.conn, "SELECT count() FROM rejections FINAL WHERE position >= 0")
		if seen := int(stored+rejected) - int(traffic.Traces); seen != count {
			return fmt.Errorf("%d of %d wild spans are stored or rejected", seen, count)
		}
		return nil
	})
	partitions := teststack.Count(t, r.conn, "SELECT uniqExact(_partition_id) FROM spans")
	if t.Logf("%d spans of a century are in %d partitions", count, partitions); partitions > 200 {
		t.Error("those are too many")
	}
	_, rejections := service.Get("/api/v1/rejections?reason=offsets_lost")
	if lost := service.Metric("spanledger_kafka_lost_records_total"); lost != 3 || !strings.Contains(rejections, "Kafka deleted offsets") {
		t.Errorf("%v records count as lost, and REST says %s", lost, rejections)
	}
}

func TestHeavyQueriesMeetTheirLimitsWhileIngestionGoesOn(t *testing.T) {
	r, traffic := newRig(t), teststack.Generate(t, *seed, 20_000)
	ingester, half := r.start("ingester", ""), len(traffic.Requests)/2
	teststack.Send(t, traffic.Requests[:half], ingester)

	const heavy = "/api/v1/metrics?metric=cost_usd,llm_latency_ms_p99&group_by=user_id,session_id,model,step&" + teststack.AllTime
	var readers sync.WaitGroup
	var ingested atomic.Bool
	for limit, answer := range map[string]string{
		"max_memory_mb: 1": "needs more than 1 MiB", "timeout: 1ms": "took more than 1ms", "max_rows: 5": `"cut":true`,
	} {
		api := r.start("api", "query: {"+limit+"}\n")
		for range 3 {
			readers.Go(func() {
				for again := true; again; again = !ingested.Load() {
					if status, body := api.Get(heavy); !strings.Contains(body, answer) {
						t.Errorf("with %s the answer is %d: %.300s", limit, status, body)
						return
					}
					time.Sleep(20 * time.Millisecond)
				}
			})
		}
	}
	sender := &teststack.Sender{To: []*teststack.Service{ingester}}
	err := sender.Send(t.Context(), traffic.Requests[half:], 0)
	ingested.Store(true)
	readers.Wait()
	must(t, err)
	if failed := ingester.Metric(writeErrors); failed > 0 {
		t.Errorf("%v writes failed", failed)
	}
	must(t, r.start("api", "").Exact(traffic.Totals))
}
