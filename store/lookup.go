package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"spanledger/schema"
)

// otherKeys tests the bucket first. Nearly every row that is read fails that test, and then no other column of it is read.
const otherKeys = " PREWHERE bucket IN (SELECT bucket FROM known) AND " + amongKnown + " AND hash NOT IN (SELECT hash FROM known) WHERE project = ?"

// lookUp reads the rows of the traces in known, except those that known names. Traces that the table's filter rules
// out are looked for only in the parts that it does not cover.
func (s *Store) lookUp(ctx context.Context, table *filteredTable, columns, project string, known []FragmentKey, into []any, each func(FragmentKey) error) error {
	var traceID string
	var hash uint64
	read := func(keys []FragmentKey, parts string) error {
		if len(keys) == 0 {
			return nil
		}
		wanted, err := keyTable(keys)
		if err != nil {
			return err
		}
		lookup := clickhouse.Context(ctx, clickhouse.WithExternalTable(wanted), clickhouse.WithSettings(clickhouse.Settings{
			// The text of the query is the same for every set of ids, so nothing about it may be cached.
			"use_query_condition_cache": 0, "use_query_cache": 0,
			// The reads are many and small, and come from the page cache.
			"local_filesystem_read_method": "pread",
		}))
		query := "SELECT trace_id, hash, " + columns + " FROM " + table.name + otherKeys + parts
		err = s.scan(lookup, query, []any{project}, append([]any{&traceID, &hash}, into...), func() error {
			return each(FragmentKey{TraceID: schema.TraceID([]byte(traceID)), Hash: hash})
		})
		if err != nil {
			return fmt.Errorf("read %s: %w", table.name, err)
		}
		return nil
	}
	filter := table.filter.Load()
	possible, ruledOut := filter.split(known)
	if err := read(possible, ""); err != nil || len(ruledOut) == 0 {
		return err
	}
	return read(ruledOut, " AND "+filter.otherPartsSQL())
}

// keyTable sends the keys as data, which ClickHouse reads far faster than a list of literals.
func keyTable(keys []FragmentKey) (*ext.Table, error) {
	table, err := ext.NewTable("known", ext.Column("bucket", "UInt32"), ext.Column("trace_id", "FixedString(16)"), ext.Column("hash", "UInt64"))
	if err != nil {
		return nil, err
	}
	buckets, ids, hashes := make([]uint32, len(keys)), make([][]byte, len(keys)), make([]uint64, len(keys))
	for i := range keys {
		buckets[i], ids[i], hashes[i] = keys[i].TraceID.Bucket(), keys[i].TraceID[:], keys[i].Hash
	}
	for i, values := range []any{buckets, ids, hashes} {
		if _, err := table.Block().Columns[i].Append(values); err != nil {
			return nil, err
		}
	}
	return table, nil
}
