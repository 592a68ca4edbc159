package store

import (
	"context"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

// HeldRows is a block for the held_spans table. A row is one trace's spans from one batch.
type HeldRows struct {
	block
	key     fragmentKeyColumns
	expires proto.ColUInt32
	held    proto.ColUInt64
	origin  dictionary
	span    text
}

// NewHeldRows makes an empty block.
func NewHeldRows() *HeldRows {
	r := &HeldRows{block: block{table: "held_spans"}}
	r.key.addTo(&r.block)
	r.add("expires", seconds(&r.expires))
	r.add("held.origin", array{&r.held, &r.origin})
	r.add("held.span", array{&r.held, &r.span})
	return r
}

// AddSpan adds a span and its origin, both as protobuf, to the row that will be appended next.
func (r *HeldRows) AddSpan(origin string, span []byte) {
	r.origin.Append(origin)
	r.span.AppendBytes(span)
}

// Append ends a row.
func (r *HeldRows) Append(project string, key FragmentKey, expires time.Time) {
	r.key.append(project, key)
	r.expires.Append(uint32(expires.Unix()))
	r.held.Append(uint64(r.span.Rows()))
}

// Held is a row of held_spans.
type Held struct {
	FragmentKey
	Origins, Spans []string
}

// HeldSpans reads the held spans of the traces in known, except the rows that known names.
func (s *Store) HeldSpans(ctx context.Context, project string, known []FragmentKey) ([]Held, error) {
	var all []Held
	var row Held
	err := s.lookUp(ctx, &s.held, "held.origin, held.span", project, known, []any{&row.Origins, &row.Spans},
		func(key FragmentKey) error {
			row.FragmentKey = key
			all, row = append(all, row), Held{}
			return nil
		})
	return all, err
}
