package main

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"spanledger/internal/workload"
)

const partitions = 6

// load is a workload at a size that takes the peer twenty CPU-seconds or more. Metadata and chat fill over twenty of our
// batches, since with fewer ClickHouse would merge none of their detail.
type load struct {
	shape workload.Shape
	spans int64
	// peerBatch is as large as the peer's memory allows.
	peerBatch int
}

var loads = []load{
	{workload.Metadata, 2_500_000, 50_000}, {workload.Chat, 1_000_000, 20_000}, {workload.Coding, 80_000, 20_000},
	{workload.Shared, 1_500_000, 50_000}, {workload.Research, 300_000, 20_000},
}

// topic is a backlog in Kafka.
type topic struct {
	load
	name, keys string
	plan       workload.Plan
	totals     workload.Totals
	bytes      int64
}

// eachTopic fills each chosen topic once. Each has its own hour and its own seed, so all fit in one database.
func (r *rig) eachTopic(ctx context.Context, use func(*topic) error) error {
	for i, load := range loads {
		for j, keys := range []string{"unkeyed", "keyed"} {
			if !slices.Contains(r.Shapes, load.shape.Name) || !slices.Contains(r.Keys, keys) {
				continue
			}
			name, slot := load.shape.Name+"-"+keys, 2*i+j+1
			if r.topics[name] == nil {
				r.topics[name] = &topic{load: load, name: name, keys: keys, plan: workload.Plan{
					Shape: load.shape, Seed: r.Seed*1000 + uint64(slot), Spans: int64(float64(load.spans) * r.Scale),
					Start: r.began.Add(-time.Duration(slot) * time.Hour), Keyed: keys == "keyed",
				}}
				if err := r.fill(ctx, r.topics[name]); err != nil {
					return err
				}
			}
			if err := use(r.topics[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// producer writes as the Collector's Kafka exporter does by default: uncompressed records of under 1 MB.
func (r *rig) producer(ctx context.Context, topic string) (*kgo.Client, error) {
	if err := r.kafka.CreateTopic(ctx, topic, partitions); err != nil {
		return nil, err
	}
	return kgo.NewClient(kgo.SeedBrokers(r.kafka.Addr), kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedBytes(64<<20))
}

func (r *rig) fill(ctx context.Context, t *topic) error {
	client, err := r.producer(ctx, t.name)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t.totals, err = workload.Generate(t.plan, func(record workload.Record) error {
		t.bytes += int64(len(record.Value))
		client.Produce(ctx, &kgo.Record{Key: record.Key, Value: record.Value}, func(_ *kgo.Record, err error) {
			if err != nil {
				fail(err)
			}
		})
		return context.Cause(ctx)
	})
	if err == nil && client.Flush(ctx) != nil {
		err = context.Cause(ctx)
	}
	return err
}
