package store

import (
	"context"
	"fmt"
	"time"

	"spanledger/internal/database"
)

// Prices is one revision of the price list and the team's own prices.
type Prices struct {
	Digest    uint64
	List, Own []byte
}

// PriceRevision is the number of the current revision, or zero before the first.
func (s *Store) PriceRevision(ctx context.Context) (revision uint32, err error) {
	if err := s.conn.QueryRow(ctx, "SELECT max(revision) FROM price_revisions").Scan(&revision); err != nil {
		return 0, fmt.Errorf("read the price revision: %w", err)
	}
	return revision, nil
}

// Prices reads a revision.
func (s *Store) Prices(ctx context.Context, revision uint32) (prices Prices, err error) {
	const query = "SELECT digest, list, own FROM price_revisions WHERE revision = ? ORDER BY digest LIMIT 1"
	if err := s.conn.QueryRow(ctx, query, revision).Scan(&prices.Digest, &prices.List, &prices.Own); err != nil {
		return Prices{}, fmt.Errorf("read price revision %d: %w", revision, err)
	}
	return prices, nil
}

// PublishPrices makes the prices current for every ingester, unless they are already.
func (s *Store) PublishPrices(ctx context.Context, prices Prices) error {
	err := database.WithLock(ctx, s.conn, "prices", func() error {
		var revision uint32
		var digest uint64
		const query = "SELECT max(revision), argMax(digest, revision) FROM price_revisions"
		if err := s.conn.QueryRow(ctx, query).Scan(&revision, &digest); err != nil || digest == prices.Digest {
			return err
		}
		return s.insertValues(ctx, "price_revisions", []any{revision + 1, prices.Digest, time.Now(), prices.List, prices.Own})
	})
	if err != nil {
		return fmt.Errorf("publish prices: %w", err)
	}
	return nil
}
