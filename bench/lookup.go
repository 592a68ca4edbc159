package main

import (
	"context"
	"errors"
	"fmt"

	"spanledger/internal/database"
	"spanledger/migrations"
	"spanledger/schema"
	"spanledger/store"
)

// lookup times step 3 of a batch where fragments has one row for each of History traces: ten times what the full
// database holds. The rows are made in SQL, with short facts, since a lookup reads the facts of its matches alone.
func (r *rig) lookup(ctx context.Context) error {
	const name, parts = "spanledger_lookup", 10
	if err := errors.Join(r.drop(ctx, name), migrations.Apply(ctx, r.dsn(name))); err != nil {
		return err
	}
	conn, err := database.Open(ctx, r.dsn(name))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if err := conn.Exec(ctx, "SYSTEM STOP MERGES fragments"); err != nil {
		return err
	}
	for range parts {
		err := conn.Exec(ctx, fmt.Sprintf(`INSERT INTO fragments SELECT 'default', rand32(), randomFixedString(16), rand64(), now(), now(), false, 'facts'
			FROM numbers(%[1]d) SETTINGS min_insert_block_size_rows = %[1]d, min_insert_block_size_bytes = 0, optimize_on_insert = 0`, r.History/parts))
		if err != nil {
			return err
		}
	}
	table(fmt.Sprintf("The fragment lookup among %d traces in %d parts", r.History, parts), "Traces in the batch", "p50", "p95")
	for _, size := range []int{100, 1000, 10_000} {
		err := timeRow(fmt.Sprint(size), func(int) error {
			keys := make([]store.FragmentKey, size)
			for i := range keys {
				keys[i].TraceID = newTraceID()
			}
			return store.New(conn).Fragments(ctx, schema.DefaultProject, keys, func(store.FragmentKey, string) error { return nil })
		})
		if err != nil {
			return err
		}
	}
	return r.drop(ctx, name)
}
