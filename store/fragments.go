package store

import (
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// FragmentKey names one row of fragments or held_spans within a project.
type FragmentKey struct {
	TraceID schema.TraceID
	Hash    uint64
}

type fragmentKeyColumns struct {
	project dictionary
	traceID proto.ColFixedStr16
	hash    proto.ColUInt64
}

func (c *fragmentKeyColumns) addTo(b *block) {
	b.add("project", &c.project)
	b.add("trace_id", &c.traceID)
	b.add("hash", &c.hash)
}

func (c *fragmentKeyColumns) append(project string, key FragmentKey) {
	c.project.Append(project)
	c.traceID.Append(key.TraceID)
	c.hash.Append(key.Hash)
}

// FragmentRows is a block for the fragments table.
type FragmentRows struct {
	block
	key                 fragmentKeyColumns
	firstSlot, lastSlot proto.ColUInt32
	explained           proto.ColBool
	facts               text
}

// NewFragmentRows makes an empty block.
func NewFragmentRows() *FragmentRows {
	r := &FragmentRows{block: block{table: "fragments"}}
	r.key.addTo(&r.block)
	r.add("first_slot", seconds(&r.firstSlot))
	r.add("last_slot", seconds(&r.lastSlot))
	r.add("explained", &r.explained)
	r.add("facts", &r.facts)
	return r
}

// Append adds the encoded facts of spans and log records that start from one slot to another.
func (r *FragmentRows) Append(project string, key FragmentKey, first, last Slot, encoded []byte) {
	r.key.append(project, key)
	r.firstSlot.Append(uint32(first))
	r.lastSlot.Append(uint32(last))
	r.explained.Append(facts.Explained(encoded))
	r.facts.AppendBytes(encoded)
}

// otherKeys tests the bucket first. Nearly every row that is read fails that test, and then no other column of it is read.
var otherKeys = " PREWHERE bucket IN (SELECT " + schema.BucketSQL("trace_id") + " FROM known) AND " + amongKnown +
	" AND hash NOT IN (SELECT hash FROM known) WHERE project = ?"

// Fragments reads every fragment of the traces in known, whatever its age, except the very ones that known names.
// A key with a zero hash names only its trace.
func (s *Store) Fragments(ctx context.Context, project string, known []FragmentKey, each func(FragmentKey, string) error) error {
	var encoded string
	return s.lookUp(ctx, "facts FROM fragments", project, known, []any{&encoded}, func(key FragmentKey) error {
		return each(key, encoded)
	})
}

func (s *Store) lookUp(ctx context.Context, what, project string, known []FragmentKey, into []any, each func(FragmentKey) error) error {
	if len(known) == 0 {
		return nil
	}
	table, err := keyTable(known)
	if err != nil {
		return err
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithExternalTable(table), clickhouse.WithSettings(clickhouse.Settings{
		// The text of the query is the same for every set of ids, so nothing about it may be cached.
		"use_query_condition_cache": 0, "use_query_cache": 0,
		// The reads are many and small, and come from the page cache.
		"local_filesystem_read_method": "pread",
	}))
	var traceID string
	var hash uint64
	err = s.scan(ctx, "SELECT trace_id, hash, "+what+otherKeys, []any{project}, append([]any{&traceID, &hash}, into...), func() error {
		return each(FragmentKey{TraceID: schema.TraceID([]byte(traceID)), Hash: hash})
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", what, err)
	}
	return nil
}

// keyTable sends the keys as data, which ClickHouse reads far faster than a list of literals.
func keyTable(keys []FragmentKey) (*ext.Table, error) {
	table, err := ext.NewTable("known", ext.Column("trace_id", "FixedString(16)"), ext.Column("hash", "UInt64"))
	if err != nil {
		return nil, err
	}
	ids, hashes := make([][]byte, len(keys)), make([]uint64, len(keys))
	for i := range keys {
		ids[i], hashes[i] = keys[i].TraceID[:], keys[i].Hash
	}
	for i, values := range []any{ids, hashes} {
		if _, err := table.Block().Columns[i].Append(values); err != nil {
			return nil, err
		}
	}
	return table, nil
}
