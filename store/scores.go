package store

import (
	"context"
	"fmt"
	"slices"

	"spanledger/schema"
)

// LatestRevisions reads the revision of each trace's summary, which must be in one of the given slots. Its Prices is the highest
// under which the trace has been priced.
func (s *Store) LatestRevisions(ctx context.Context, project string, ids []schema.TraceID, slots []Slot) (map[schema.TraceID]Revision, error) {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return nil, err
	}
	hours := make([]Hour, len(slots))
	for i, slot := range slots {
		hours[i] = slot.Hour()
	}
	// Listing every slot could pass ClickHouse's limit on a statement's size.
	slices.Sort(hours)
	query := fmt.Sprintf(`SELECT trace_id, max(price_revision), toInt64(bitShiftRight(max(row_version), 32)), toUnixTimestamp64Milli(max(changed_at))
		FROM traces WHERE %s AND hour IN %s AND slot BETWEEN %d AND %d AND %s GROUP BY trace_id`,
		ofProject(project), mustJSON(slices.Compact(hours)), slices.Min(slots), slices.Max(slots), amongKnown)
	var (
		id     string
		facts  int64
		latest Revision
	)
	all := map[schema.TraceID]Revision{}
	return all, s.scan(known, query, nil, []any{&id, &latest.Prices, &facts, &latest.ChangedAt}, func() error {
		latest.Facts = int(facts)
		all[schema.TraceID([]byte(id))] = latest
		return nil
	})
}
