package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"spanledger/internal/database"
)

// Remember returns the installation's value of that name. The first process to ask supplies it.
func (s *Store) Remember(ctx context.Context, name, fresh string) (string, error) {
	value, err := s.recall(ctx, name)
	if errors.Is(err, sql.ErrNoRows) {
		err = database.WithLock(ctx, s.conn, name, func() error {
			if value, err = s.recall(ctx, name); !errors.Is(err, sql.ErrNoRows) {
				return err
			}
			value = fresh
			return s.insertValues(ctx, "installation", []any{name, fresh})
		})
	}
	if err != nil {
		return "", fmt.Errorf("read the installation's %s: %w", name, err)
	}
	return value, nil
}

func (s *Store) recall(ctx context.Context, name string) (value string, err error) {
	err = s.conn.QueryRow(ctx, "SELECT value FROM installation WHERE name = ? ORDER BY value LIMIT 1", name).Scan(&value)
	return value, err
}
