package store

import (
	"context"
	"fmt"
	"math"

	"spanledger/schema"
)

// NoHour is the first hour of a fragment that holds only scores. It lies after every last hour, which tells such a
// fragment from those that say where the trace's spans are.
const NoHour = Hour(math.MaxUint32)

// LatestRevisions reads the revision of each trace's summary, looking only in the given hours. Its Prices is the highest
// under which the trace has been priced.
func (s *Store) LatestRevisions(ctx context.Context, project string, ids []schema.TraceID, hours []Hour) (map[schema.TraceID]Revision, error) {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return nil, err
	}
	query := fmt.Sprintf(`SELECT trace_id, max(price_revision), toInt64(bitShiftRight(max(row_version), 32)), toUnixTimestamp64Milli(max(changed_at))
		FROM traces WHERE %s AND hour IN %s AND %s GROUP BY trace_id`, ofProject(project), mustJSON(hours), amongKnown)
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
