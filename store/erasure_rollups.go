package store

import (
	"context"
	"fmt"
	"strings"

	"spanledger/schema"
)

// purgeRollups deletes the rollups of the hours in which the traces have a score with a sender's own source, the one
// field of a rollup that can name a person. Queries read such an hour from trace rows until it is rebuilt.
func (s *Store) purgeRollups(ctx context.Context, project string, ids []schema.TraceID) error {
	known, err := withKnown(ctx, ids)
	if err != nil {
		return err
	}
	sources, _ := schema.FindDimension("score_source")
	query := fmt.Sprintf("SELECT DISTINCT toString(toUInt32(t.hour)) FROM traces AS t WHERE %s AND %s AND NOT hasAll(['%s'], %s)",
		ofProject(project), amongKnown, strings.Join(schema.OwnSources(), "', '"), sources.TraceSQL)
	var hour string
	var hours []string
	err = s.scan(known, query, nil, []any{&hour}, func() error {
		hours = append(hours, hour)
		return nil
	})
	if err != nil || len(hours) == 0 {
		return err
	}
	return s.mutate(ctx, "rollups", fmt.Sprintf("DELETE WHERE %s AND toUInt32(hour) IN (%s)", ofProject(project), strings.Join(hours, ", ")))
}
