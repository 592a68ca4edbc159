//go:build interop

package cluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/teststack"
	"spanledger/store"
)

// checkFilteredLookup gives each of two shards a part that is large enough for the filter.
func checkFilteredLookup(t *testing.T, conn driver.Conn) {
	const stored, asked = 600_000, 1000
	key := func(n int) (key store.FragmentKey) {
		binary.BigEndian.PutUint64(key.TraceID[8:], uint64(n))
		return key
	}
	db, rows := store.New(conn), store.NewFragmentRows()
	for n := range stored {
		rows.Append("other", store.FragmentKey{TraceID: key(n).TraceID, Hash: 1}, 0, 0, nil)
	}
	must(t, db.Insert(t.Context(), rows))

	ctx, stop := context.WithCancel(t.Context())
	var filtering sync.WaitGroup
	defer filtering.Wait()
	defer stop()
	filtering.Go(func() { _ = db.FilterParts(ctx, slog.New(slog.NewTextHandler(t.Output(), nil))) })

	lookUp := func(from int) (found int, rowsRead uint64) {
		var read atomic.Uint64
		keys := make([]store.FragmentKey, asked)
		for i := range keys {
			keys[i] = key(from + i)
		}
		counting := clickhouse.Context(ctx, clickhouse.WithProgress(func(p *clickhouse.Progress) { read.Add(p.Rows) }))
		must(t, db.Fragments(counting, "other", keys, func(store.FragmentKey, string) error { found++; return nil }))
		return found, read.Load()
	}
	teststack.Eventually(t, func() error {
		if _, read := lookUp(stored); read > stored/4 {
			return fmt.Errorf("a lookup of new traces reads %d rows", read)
		}
		return nil
	})
	if found, _ := lookUp(stored - asked/2); found != asked/2 {
		t.Errorf("the lookup found %d of %d traces", found, asked/2)
	}
}
