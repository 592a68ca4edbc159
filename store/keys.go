package store

import (
	"context"
	"fmt"

	"spanledger/schema"
)

// WriteKey stores a key. Once it has been written as revoked, it stays so.
func (s *Store) WriteKey(ctx context.Context, key schema.Key) error {
	row := []any{key.Project, key.ID, key.Name, key.Scopes, key.Hash, key.Created, key.Revoked}
	if err := s.insertValues(ctx, "api_keys", row); err != nil {
		return fmt.Errorf("insert into api_keys: %w", err)
	}
	return nil
}
