package pipeline_test

import (
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/internal/workload"
	"spanledger/pipeline"
	"spanledger/pipeline/intake"
)

// BenchmarkIngest is for profiles of the Go side. `make bench` counts ClickHouse and Kafka too.
func BenchmarkIngest(b *testing.B) {
	for shape, spans := range map[workload.Shape]int64{
		workload.Metadata: 1_000_000, workload.Chat: 300_000, workload.Coding: 40_000, workload.Shared: 1_000_000,
	} {
		b.Run(shape.Name, func(b *testing.B) {
			var requests [][]byte
			totals, _ := workload.Generate(workload.Plan{Shape: shape, Spans: spans, Start: time.Now().Add(-time.Hour)},
				func(record workload.Record) error {
					requests = append(requests, record.Value)
					return nil
				})
			b.ReportAllocs()
			for b.Loop() {
				testpipe.Start(b, testdb.Open(b), func(options *pipeline.Options) {
					options.Config = pipeline.DefaultConfig()
				}).Send(intake.Traces, requests...)
			}
			b.ReportMetric(float64(totals.AllSpans)*float64(b.N)/b.Elapsed().Seconds(), "spans/s")
		})
	}
}
