package store

import (
	"context"

	"spanledger/schema"
)

// WriteCounts replaces the last counts of the same processes and projects.
func (s *Store) WriteCounts(ctx context.Context, counts []schema.IngesterCounts) error {
	rows := make([][]any, len(counts))
	for i, c := range counts {
		rows[i] = []any{c.Project, c.Instance, c.Started, c.Updated, c.Received, c.Stored, c.Held, c.Rejected}
	}
	return s.insertValues(ctx, "ingester_counts", rows...)
}
