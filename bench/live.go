package main

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"spanledger/internal/workload"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

const (
	// warmUp lets runs overlap as they will from then on.
	warmUp       = 12 * time.Second
	probeEvery   = 200 * time.Millisecond
	probePolling = 25 * time.Millisecond
	probes       = 200
)

// live is the full database while chat traffic arrives through Kafka at 5,000 spans a second.
type live struct {
	api, ingester service
	producer      *kgo.Client
	start         time.Time
}

func (r *rig) whileIngesting(ctx context.Context, topic string, work func(context.Context, live) error) (err error) {
	var l live
	if l.start, err = r.loadHistory(ctx, wholeHistory); err != nil {
		return err
	}
	if l.producer, err = r.producer(ctx, topic); err != nil {
		return err
	}
	defer l.producer.Close()
	if l.ingester, err = r.startConsumer(ctx, ourHistory, topic); err != nil {
		return err
	}
	defer l.ingester.Kill()
	if l.api, err = r.start(ctx, "api", ourHistory, nil); err != nil {
		return err
	}
	defer l.api.Kill()

	traffic, stop := context.WithCancel(ctx)
	var sending errgroup.Group
	sending.Go(func() error {
		plan := workload.Plan{Shape: workload.Chat, Seed: uint64(time.Now().UnixNano()), Spans: math.MaxInt64, Start: time.Now()}
		_, err := workload.Generate(plan, func(record workload.Record) error {
			time.Sleep(time.Until(record.Sent))
			l.producer.Produce(traffic, &kgo.Record{Value: record.Value}, nil)
			return traffic.Err()
		})
		return err
	})
	time.Sleep(warmUp)
	err = work(ctx, l)
	stop()
	if ended := sending.Wait(); !errors.Is(ended, context.Canceled) {
		return errors.Join(err, ended)
	}
	return err
}

func (r *rig) latency(ctx context.Context) error {
	return r.whileIngesting(ctx, "latency", func(ctx context.Context, l live) error {
		table("Kafka append to visible over REST, at 5,000 spans a second", "Beside", "Probes", "p50", "p99")
		for _, giant := range []bool{false, true} {
			took, err := l.probeMany(ctx, giant)
			if err != nil {
				return err
			}
			beside := map[bool]string{false: "Chat traffic", true: "And a trace of 10,000 spans in 1,000 pieces"}[giant]
			row(beside, strconv.Itoa(len(took)), millis(took.percentile(50)), millis(took.percentile(99)))
		}
		return nil
	})
}

func (l live) probeMany(ctx context.Context, giant bool) (took timings, err error) {
	var (
		probing errgroup.Group
		mutex   sync.Mutex
		giantID = newTraceID()
	)
	for range probes {
		for piece := 0; giant && piece < 1000/probes; piece++ {
			l.producer.Produce(ctx, chatRecord(giantID, 10), nil)
		}
		probing.Go(func() error {
			one, err := l.probe(ctx)
			mutex.Lock()
			defer mutex.Unlock()
			took = append(took, one)
			return err
		})
		time.Sleep(probeEvery)
	}
	err = probing.Wait()
	return took, err
}

// probe times a new trace from its append until REST shows it.
func (l live) probe(ctx context.Context) (time.Duration, error) {
	id, began := newTraceID(), time.Now()
	if err := l.producer.ProduceSync(ctx, chatRecord(id, 1)).FirstErr(); err != nil {
		return 0, err
	}
	for {
		time.Sleep(max(probePolling, time.Since(began)/8))
		if err := l.api.get(ctx, "traces/"+id.String()+"?tree=none", nil); !errors.Is(err, statusError(http.StatusNotFound)) {
			return time.Since(began), err
		}
	}
}

func newTraceID() (id schema.TraceID) {
	_, _ = rand.Read(id[:])
	return id
}

func chatRecord(id schema.TraceID, spans int) *kgo.Record {
	var request otlp.Request
	for range spans {
		request.AddSpan(new(chatSpan(id, time.Now())))
	}
	return &kgo.Record{Value: request.Take()[0]}
}

func chatSpan(id schema.TraceID, end time.Time) schema.Span {
	span := schema.Span{TraceID: id, Name: "chat gpt-4o", Start: end.UnixNano() - 1000, End: end.UnixNano(), Attrs: []schema.Attr{
		{Key: "gen_ai.operation.name", Value: schema.String("chat")},
		{Key: "gen_ai.request.model", Value: schema.String("gpt-4o")},
		{Key: "gen_ai.usage.input_tokens", Value: schema.Int(1000)},
	}}
	_, _ = rand.Read(span.SpanID[:])
	return span
}
