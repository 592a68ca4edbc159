package store

import (
	"context"
	"fmt"

	"spanledger/schema"
)

// WriteAlertRecords stores all of the records or none.
func (s *Store) WriteAlertRecords(ctx context.Context, records []schema.AlertRecord) error {
	if len(records) == 0 {
		return nil
	}
	batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO alert_records (project, kind, id, version, rule, status, time, expires, body)")
	if err != nil {
		return fmt.Errorf("insert into alert_records: %w", err)
	}
	defer func() { _ = batch.Close() }()
	for _, r := range records {
		if err := batch.Append(r.Project, string(r.Kind), r.ID, r.Version, r.Rule, r.Status, r.Time, r.Expires, r.Body); err != nil {
			return fmt.Errorf("alert record %s: %w", r.ID, err)
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("insert into alert_records: %w", err)
	}
	return nil
}
