package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	filterInterval = 5 * time.Second
	// A part below minPartRows is cheap to search. Covering it would send its running traces to the large ones.
	minPartRows = 1 << 18
	// maxFilterRows bounds a filter to 24 MB. Every part costs a lookup about the same, so the smallest are covered first.
	maxFilterRows = 16_000_000
	bitsPerRow    = 12
	// At maxFill about one new trace in twenty passes for an old one, and the filter is made anew.
	maxFill = 0.45
)

// filteredTable is a table that is searched by bucket.
type filteredTable struct {
	name    string
	minRows int
	filter  atomic.Pointer[partFilter]
}

// partFilter is a Bloom filter of the buckets in some parts. A part never changes and its UUID is never reused, so the
// filter cannot go stale: what is written or merged later is a part that it does not cover.
type partFilter struct {
	// words is shared with later filters, which only set bits.
	words []atomic.Uint64
	parts []string
}

// place keeps a bucket's bits in one word, and words in the order of buckets, which is the order of a part's rows.
func (f *partFilter) place(bucket uint32) (word *atomic.Uint64, mask uint64) {
	mixed := uint64(bucket) * 0x9e3779b97f4a7c15
	return &f.words[uint64(bucket)*uint64(len(f.words))>>32], 1<<(mixed>>58) | 1<<(mixed>>52&63) | 1<<(mixed>>46&63) | 1<<(mixed>>40&63)
}

// split parts the keys whose traces may be in a covered part from the others.
func (f *partFilter) split(keys []FragmentKey) (possible, ruledOut []FragmentKey) {
	if f == nil || len(f.parts) == 0 {
		return keys, nil
	}
	ruledOut = make([]FragmentKey, 0, len(keys))
	for _, key := range keys {
		if word, mask := f.place(key.TraceID.Bucket()); word.Load()&mask == mask {
			possible = append(possible, key)
		} else {
			ruledOut = append(ruledOut, key)
		}
	}
	return possible, ruledOut
}

func (f *partFilter) otherPartsSQL() string {
	return "_part_uuid NOT IN ('" + strings.Join(f.parts, "', '") + "')"
}

func (f *partFilter) crowded() bool {
	set := 0
	for i := range f.words {
		set += bits.OnesCount64(f.words[i].Load())
	}
	return float64(set) > maxFill*64*float64(len(f.words))
}

// FilterParts keeps the filters up to date until the context ends. Lookups give the same rows without them.
func (s *Store) FilterParts(ctx context.Context, log *slog.Logger) error {
	complaints := rate.Sometimes{Interval: time.Minute}
	for {
		err := errors.Join(s.refilter(ctx, &s.fragments), s.refilter(ctx, &s.held))
		if err != nil && ctx.Err() == nil {
			complaints.Do(func() { log.Warn("cannot read the ids of stored traces, so batches are slower", "error", err) })
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(filterInterval):
		}
	}
}

// refilter covers the table's large parts that are new, and forgets those that are gone.
func (s *Store) refilter(ctx context.Context, table *filteredTable) error {
	ctx = unlogged(ctx)
	parts, rows, err := s.largeParts(ctx, table)
	if err != nil {
		return err
	}
	next := &partFilter{}
	if last := table.filter.Load(); last != nil && len(parts) > 0 {
		next.parts = slices.DeleteFunc(slices.Clone(last.parts), func(part string) bool { return !slices.Contains(parts, part) })
		next.words = last.words
	}
	if len(next.parts) == 0 || next.crowded() {
		next = &partFilter{words: make([]atomic.Uint64, rows*bitsPerRow/64)}
	}
	for _, part := range parts {
		if slices.Contains(next.parts, part) {
			continue
		}
		if err := s.cover(ctx, table.name, part, next); err != nil {
			return fmt.Errorf("read the buckets of %s: %w", table.name, err)
		}
	}
	table.filter.Store(next)
	return nil
}

// largeParts lists the parts to cover, and about how many rows they have. It probes for rows at growing offsets, since
// system.parts would need a grant of its own.
func (s *Store) largeParts(ctx context.Context, table *filteredTable) (parts []string, rows uint64, err error) {
	offsets := []int{table.minRows}
	for last := table.minRows; last <= maxFilterRows; offsets = append(offsets, last) {
		last += last / 4
	}
	query := fmt.Sprintf(`SELECT toString(_part_uuid), max(_part_offset) AS size FROM %s WHERE _part_offset IN %s AND notEmpty(_part_uuid)
		GROUP BY _part_uuid ORDER BY size`, table.name, mustJSON(offsets))
	var part string
	var size uint64
	err = s.scan(ctx, query, nil, []any{&part, &size}, func() error {
		if rows+size <= maxFilterRows {
			parts, rows = append(parts, part), rows+size
		}
		return nil
	})
	if err != nil {
		return nil, 0, fmt.Errorf("list the parts of %s: %w", table.name, err)
	}
	return parts, rows, nil
}

func (s *Store) cover(ctx context.Context, table, part string, f *partFilter) error {
	var bucket uint32
	found := false
	err := s.scan(ctx, "SELECT bucket FROM "+table+" WHERE _part_uuid = ?", []any{part}, []any{&bucket}, func() error {
		word, mask := f.place(bucket)
		word.Or(mask)
		found = true
		return nil
	})
	// A part that has just been merged away here may still be read on another replica.
	if err == nil && found {
		f.parts = append(f.parts, part)
	}
	return err
}
