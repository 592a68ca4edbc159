package query

import (
	"context"

	"spanledger/schema"
)

// Keys lists the keys of every project, revoked ones too, oldest first. No route may serve it.
func (r *Reader) Keys(ctx context.Context) ([]schema.Key, error) {
	return selectAll(ctx, r, func(k *schema.Key) selection {
		return selection{
			{"project", &k.Project}, {"id", &k.ID}, {"name", &k.Name}, {"scopes", &k.Scopes}, {"hash", &k.Hash},
			{"created_at", &k.Created}, {"toBool(revoked)", &k.Revoked},
		}
	}, "FROM api_keys FINAL ORDER BY created_at, id", &params{})
}
