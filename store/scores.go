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

// HighestPriceRevisions reads the highest revision under which each of the traces has been priced, looking only in
// the given hours.
func (s *Store) HighestPriceRevisions(ctx context.Context, project string, ids []schema.TraceID, hours []Hour) (map[schema.TraceID]uint32, error) {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return nil, err
	}
	query := fmt.Sprintf("SELECT trace_id, max(price_revision) FROM traces WHERE %s AND hour IN %s AND %s GROUP BY trace_id",
		ofProject(project), mustJSON(hours), amongKnown)
	id, revision, all := "", uint32(0), map[schema.TraceID]uint32{}
	return all, s.scan(known, query, nil, []any{&id, &revision}, func() error {
		all[schema.TraceID([]byte(id))] = revision
		return nil
	})
}
