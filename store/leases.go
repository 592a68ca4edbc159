package store

import (
	"context"
	"fmt"
	"time"
)

// Claim sends a replica's heartbeat, and reports whether it is the oldest of the job's that were heard from within ttl.
func (s *Store) Claim(ctx context.Context, job, replica string, ttl time.Duration) (leads bool, err error) {
	if err := s.beat(ctx, job, replica, false); err != nil {
		return false, err
	}
	const oldest = `SELECT replica FROM leases WHERE job = ? GROUP BY replica
HAVING max(resigned) = 0 AND max(seen) > now64(6) - toIntervalMillisecond(?) ORDER BY min(joined), replica LIMIT 1`
	var leader string
	err = s.scan(ctx, oldest, []any{job, ttl.Milliseconds()}, []any{&leader}, func() error { return nil })
	return leader == replica, err
}

// Resign lets the next replica take over without waiting for this one's heartbeat to age.
func (s *Store) Resign(ctx context.Context, job, replica string) error {
	return s.beat(ctx, job, replica, true)
}

func (s *Store) beat(ctx context.Context, job, replica string, resigned bool) error {
	const beat = "INSERT INTO leases (job, replica, joined, seen, resigned) SELECT ?, ?, now64(6), now64(6), ?"
	if err := s.conn.Exec(ctx, beat, job, replica, resigned); err != nil {
		return fmt.Errorf("insert into leases: %w", err)
	}
	return nil
}
