package app

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"spanledger/pipeline"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/kafka"
	"spanledger/pipeline/price"
	"spanledger/pipeline/progress"
	"spanledger/pipeline/receiver"
	"spanledger/store"
)

// priceCheckInterval is how often the price files are read for changes.
const priceCheckInterval = 5 * time.Second

// gcPercent is low because the heap is mostly two long-lived batches, which as much garbage would otherwise match.
const gcPercent = 50

// StartPipeline runs the write path, with no source.
func (p *Process) StartPipeline(ctx context.Context) (*pipeline.Pipeline, error) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := pipeline.EnsurePrices(ctx, p.store, p.config.Prices); err != nil {
		return nil, err
	}
	pipe, err := pipeline.New(pipeline.Options{
		Config: p.config.Pipeline, Rules: p.rules, Store: p.store, Logger: p.log, Metrics: p.metrics,
	})
	if err != nil {
		return nil, err
	}
	p.start(func(ctx context.Context) error { return p.store.FilterParts(ctx, p.log) })
	p.start(pipe.Run)
	p.checks = append(p.checks, func(context.Context) error {
		if err := pipe.Stalled(); err != nil {
			return fmt.Errorf("ingestion is waiting for ClickHouse: %w", err)
		}
		return nil
	})
	return pipe, nil
}

// ingestion is the running write path.
type ingestion struct {
	pipeline *pipeline.Pipeline
	receiver *receiver.Receiver
}

// startIngestion runs the pipeline with its sources: OTLP directly, or OTLP into Kafka and Kafka into the pipeline.
func (p *Process) startIngestion(ctx context.Context) (ingestion, error) {
	gate, err := p.guardReceiver()
	if err != nil {
		return ingestion{}, err
	}
	if err := p.watchPrices(ctx); err != nil {
		return ingestion{}, err
	}
	pipe, err := p.StartPipeline(ctx)
	if err != nil {
		return ingestion{}, err
	}
	p.start(store.NewRollups(p.conn, p.config.Rollups, p.log, p.metrics).Run)
	if err := p.startRetention(); err != nil {
		return ingestion{}, err
	}
	host, _ := os.Hostname()
	instance := host + "/" + p.config.OTLP.HTTP + "/" + p.config.Ingester.Listen
	p.start(progress.Counts{Instance: instance, Writer: p.store, Read: pipe.Counts}.Run)
	var sink intake.Sink = pipe
	source := progress.Direct(pipe.Watermark)
	if p.config.Kafka.Enabled() {
		if sink, err = p.connectProducer(ctx, pipe); err != nil {
			return ingestion{}, err
		}
		consumer := kafka.NewConsumer(p.config.Kafka, pipe, p.log, p.metrics)
		p.start(consumer.Run)
		source = consumer.Progress
	}
	otlp := receiver.New(p.config.OTLP, sink, p.log, p.metrics)
	otlp.Gate = gate
	if err := otlp.Listen(); err != nil {
		return ingestion{}, err
	}
	p.start(otlp.Run)
	p.start(progress.New(instance, p.store, p.log, p.metrics, source).Run)
	return ingestion{pipe, otlp}, nil
}

func (p *Process) connectProducer(ctx context.Context, fallback intake.Sink) (intake.Sink, error) {
	if p.config.OTLP.HTTP == "" && p.config.OTLP.GRPC == "" {
		// A consumer alone needs no right to write, but an unreachable broker must still stop the start.
		client, err := kafka.Dial(ctx, p.config.Kafka)
		if err == nil {
			client.Close()
		}
		return fallback, err
	}
	producer := kafka.NewProducer(p.config.Kafka, func() kafka.Scrubber {
		// The pipeline has been made from the same rules, so they are valid.
		scrubber, _ := pipeline.NewScrubber(p.rules)
		return scrubber
	}, fallback, p.log, p.metrics)
	if err := producer.Connect(ctx); err != nil {
		return nil, err
	}
	p.onStop(func() error { producer.Close(); return nil })
	return producer, nil
}

// watchPrices publishes the configured prices, now and whenever their files change.
func (p *Process) watchPrices(ctx context.Context) error {
	var published uint64
	publish := func(ctx context.Context) error {
		sources, err := price.ReadSources(p.config.Prices)
		if err != nil || sources.Digest() == published {
			return err
		}
		if err := pipeline.PublishPrices(ctx, p.store, sources); err != nil {
			return err
		}
		if published != 0 {
			p.log.Info("new prices are in use; `spanledger reprice` applies them to the past")
		}
		published = sources.Digest()
		return nil
	}
	if err := publish(ctx); err != nil || p.config.Prices == price.DefaultConfig() {
		return err
	}
	p.start(func(ctx context.Context) error {
		var reported string
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(priceCheckInterval):
			}
			if err := publish(ctx); err == nil {
				reported = ""
			} else if ctx.Err() == nil && err.Error() != reported {
				reported = err.Error()
				p.log.Error("the old prices stay in use", "error", err)
			}
		}
	})
	return nil
}
