package pipeline

import (
	"context"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts"
	"spanledger/store"
)

// ExpireExplanations deletes the explanations of the scores of the days before a midnight. It changes no number, and
// can be repeated, and stopped at any point.
func ExpireExplanations(ctx context.Context, db *store.Store, project string, before time.Time) error {
	var codec facts.Codec
	var set facts.Set
	return db.ExpireExplanations(ctx, project, before, func(stored string) ([]byte, uint64, error) {
		set.Reset()
		if err := codec.Decode([]byte(stored), &set); err != nil {
			return nil, 0, err
		}
		set.ExpireExplanations()
		encoded := codec.Append(nil, &set)
		return encoded, xxh3.Hash(encoded), nil
	})
}
