package store

import (
	"context"

	"github.com/ClickHouse/ch-go/proto"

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
	bucket  proto.ColUInt32
	traceID proto.ColFixedStr16
	hash    proto.ColUInt64
}

func (c *fragmentKeyColumns) addTo(b *block) {
	b.add("project", &c.project)
	b.add("bucket", &c.bucket)
	b.add("trace_id", &c.traceID)
	b.add("hash", &c.hash)
}

func (c *fragmentKeyColumns) append(project string, key FragmentKey) {
	c.project.Append(project)
	c.bucket.Append(key.TraceID.Bucket())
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

// Fragments reads every fragment of the traces in known, whatever its age, except the very ones that known names.
// A key with a zero hash names only its trace.
func (s *Store) Fragments(ctx context.Context, project string, known []FragmentKey, each func(FragmentKey, string) error) error {
	var encoded string
	return s.lookUp(ctx, &s.fragments, "facts", project, known, []any{&encoded}, func(key FragmentKey) error {
		return each(key, encoded)
	})
}
