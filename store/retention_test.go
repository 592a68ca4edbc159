package store_test

import (
	"encoding/binary"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/schema"
	"spanledger/store"
)

func TestThinningTakesMoreIdsThanOneStatementHolds(t *testing.T) {
	const stored, thinned = 30_000, 25_000
	conn, day := testdb.Open(t), time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)
	err := conn.Exec(t.Context(), `INSERT INTO contents (project, day, trace_id)
		SELECT 'shop', '2026-03-14', reinterpretAsFixedString(toUInt128(number + 1)) FROM numbers(?)`, stored)
	if err != nil {
		t.Fatal(err)
	}
	ids := make([]schema.TraceID, thinned)
	for i := range ids {
		binary.LittleEndian.PutUint64(ids[i][:], uint64(i+1))
	}
	if err := store.New(conn).Thin(t.Context(), "shop", ids, day, day); err != nil {
		t.Fatal(err)
	}
	var left, first uint64
	if err := conn.QueryRow(t.Context(), "SELECT count(), min(reinterpretAsUInt64(trace_id)) FROM contents").Scan(&left, &first); err != nil {
		t.Fatal(err)
	}
	if left != stored-thinned || first != thinned+1 {
		t.Errorf("%d traces are left, from number %d", left, first)
	}
}
