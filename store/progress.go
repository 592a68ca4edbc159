package store

import (
	"context"

	"github.com/ClickHouse/ch-go/proto"

	"spanledger/schema"
)

// WriteProgress replaces the last reports of the same sources. An unknown watermark is stored as the epoch.
func (s *Store) WriteProgress(ctx context.Context, reports []schema.SourceProgress) error {
	var (
		project, source, topic    dictionary
		instance                  text
		partition                 proto.ColInt32
		watermark, lag, heartbeat proto.ColInt64
	)
	rows := &block{table: "progress"}
	rows.add("project", &project)
	rows.add("source", &source)
	rows.add("topic", &topic)
	rows.add("partition", &partition)
	rows.add("instance", &instance)
	rows.add("watermark", millis(&watermark))
	rows.add("lag_records", &lag)
	rows.add("heartbeat", millis(&heartbeat))
	for _, report := range reports {
		project.Append(report.Project)
		source.Append(report.Source)
		topic.Append(report.Topic)
		partition.Append(report.Partition)
		instance.Append(report.Instance)
		watermark.Append(max(report.Watermark.UnixMilli(), 0))
		lag.Append(report.Lag)
		heartbeat.Append(report.Heartbeat.UnixMilli())
	}
	return s.Insert(ctx, rows)
}
