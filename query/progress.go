package query

import (
	"context"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// RecentProgress is Progress as of the last second, which numbers that are read afterwards have reached too.
func (r *Reader) RecentProgress(ctx context.Context, project string) (schema.Progress, error) {
	return r.progress.get(project, func() (schema.Progress, error) { return r.Progress(ctx, project) })
}

// Progress says how far the ingestion of a project has got.
func (r *Reader) Progress(ctx context.Context, project string) (schema.Progress, error) {
	var args params
	sql := `SELECT project, source, topic, partition, instance, watermark, lag_records, heartbeat
FROM progress FINAL
WHERE project IN (` + args.text(project) + `, ` + args.text(schema.EveryProject) + `)
ORDER BY source, topic, partition, instance`
	var reports []schema.SourceProgress
	err := r.each(ctx, sql, &args, func(rows driver.Rows) error {
		var p schema.SourceProgress
		err := rows.Scan(&p.Project, &p.Source, &p.Topic, &p.Partition, &p.Instance, &p.Watermark, &p.Lag, &p.Heartbeat)
		if p.Watermark.UnixMilli() == 0 {
			p.Watermark = time.Time{}
		}
		reports = append(reports, p)
		return err
	})
	return schema.SumProgress(reports), err
}
