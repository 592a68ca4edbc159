package store

import (
	"context"
	"fmt"
	"time"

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

// ClaimAlerting sends a replica's heartbeat, and reports whether it is the oldest of those heard from within ttl.
func (s *Store) ClaimAlerting(ctx context.Context, replica string, ttl time.Duration) (leads bool, err error) {
	if err := s.beatAlerting(ctx, replica, false); err != nil {
		return false, err
	}
	const oldest = `SELECT replica FROM alert_replicas GROUP BY replica
HAVING max(resigned) = 0 AND max(seen) > now64(6) - toIntervalMillisecond(?) ORDER BY min(joined), replica LIMIT 1`
	var leader string
	err = s.scan(ctx, oldest, []any{ttl.Milliseconds()}, []any{&leader}, func() error { return nil })
	return leader == replica, err
}

// ResignAlerting lets the next replica take over without waiting for this one's heartbeat to age.
func (s *Store) ResignAlerting(ctx context.Context, replica string) error {
	return s.beatAlerting(ctx, replica, true)
}

func (s *Store) beatAlerting(ctx context.Context, replica string, resigned bool) error {
	const beat = "INSERT INTO alert_replicas (replica, joined, seen, resigned) SELECT ?, now64(6), now64(6), ?"
	if err := s.conn.Exec(ctx, beat, replica, resigned); err != nil {
		return fmt.Errorf("insert into alert_replicas: %w", err)
	}
	return nil
}
