package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"spanledger/schema"
)

// Registry makes and revokes keys.
type Registry struct {
	// List reads all keys, and Write stores one.
	List  func(context.Context) ([]schema.Key, error)
	Write func(context.Context, schema.Key) error
}

// Add stores a secret as a key with the project, name and scopes of want. Adding it again changes nothing, even after
// it has been revoked.
func (r Registry) Add(ctx context.Context, secret string, want schema.Key) (schema.Key, error) {
	want.Scopes = slices.Compact(slices.Sorted(slices.Values(want.Scopes)))
	if err := checkNew(secret, want); err != nil {
		return want, err
	}
	want.Hash, want.Created = hashOf(secret), time.Now()
	want.ID = want.Hash[:idLength]
	stored, found, err := r.find(ctx, want.ID)
	switch {
	case err != nil:
		return want, err
	case !found:
		return want, r.Write(ctx, want)
	case stored.Project != want.Project || !slices.Equal(stored.Scopes, want.Scopes):
		return want, fmt.Errorf("this key exists already, as %s, with another project or other scopes: use a new one", stored.ID)
	}
	return stored, nil
}

func checkNew(secret string, key schema.Key) error {
	if !secretForm.MatchString(secret) {
		return errors.New("a key is sl_ and then 26 to 128 random letters and digits")
	}
	if len(key.Scopes) == 0 {
		return errors.New("a key needs a scope: ingest, read, admin or monitor")
	}
	for _, scope := range key.Scopes {
		if !slices.Contains([]Scope{Ingest, Read, Admin, Monitor}, Scope(scope)) {
			return fmt.Errorf("%.40q is no scope: use ingest, read, admin or monitor", scope)
		}
	}
	return schema.CheckProject(key.Project)
}

// Revoke ends a key for good. It is named by its id or, as when one has leaked, by the key itself.
func (r Registry) Revoke(ctx context.Context, id string) (schema.Key, error) {
	if secretForm.MatchString(id) {
		id = hashOf(id)[:idLength]
	}
	key, found, err := r.find(ctx, id)
	if err != nil {
		return key, err
	}
	if !found {
		return key, errors.New("there is no such key: `spanledger keys list` shows the ids")
	}
	key.Revoked = true
	return key, r.Write(ctx, key)
}

func (r Registry) find(ctx context.Context, id string) (key schema.Key, found bool, err error) {
	keys, err := r.List(ctx)
	if i := slices.IndexFunc(keys, func(k schema.Key) bool { return k.ID == id }); i >= 0 {
		return keys[i], true, err
	}
	return key, false, err
}
