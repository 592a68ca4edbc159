package progress

import (
	"context"
	"time"

	"spanledger/schema"
)

// CountWriter stores counts.
type CountWriter interface {
	WriteCounts(ctx context.Context, counts []schema.IngesterCounts) error
}

// Counts stores an ingester's counts whenever they have changed, at most once a second.
type Counts struct {
	Instance string
	Writer   CountWriter
	Read     func() map[string]schema.SpanCounts
}

// Run reports until ctx ends, and once more then. The heartbeat logs it when ClickHouse cannot be written to.
func (c Counts) Run(ctx context.Context) error {
	started, stored := time.Now(), map[string]schema.SpanCounts{}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
		current := c.Read()
		var changed []schema.IngesterCounts
		for project, counts := range current {
			if counts != stored[project] {
				changed = append(changed, schema.IngesterCounts{
					Project: project, Instance: c.Instance, Started: started, Updated: time.Now(), SpanCounts: counts,
				})
			}
		}
		write, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		if len(changed) > 0 && c.Writer.WriteCounts(write, changed) == nil {
			stored = current
		}
		cancel()
	}
	return nil
}
