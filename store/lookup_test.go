package store

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

func numberedKeys(from, to int, hash uint64) (keys []FragmentKey) {
	for n := from; n < to; n++ {
		key := FragmentKey{Hash: hash}
		binary.BigEndian.PutUint64(key.TraceID[8:], uint64(n))
		keys = append(keys, key)
	}
	return keys
}

func TestAFilteredLookupFindsEveryFragmentWhateverHappensToTheParts(t *testing.T) {
	const large, block = 5000, 10_000
	ctx, conn, random := t.Context(), testdb.Open(t), rand.New(rand.NewPCG(1, 2))
	s, stored, written := New(conn), map[schema.TraceID]int{}, uint64(0)
	s.fragments.minRows = large - 1
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(from, count int) {
		written++
		rows := NewFragmentRows()
		for _, key := range numberedKeys(from, from+count, written) {
			rows.Append("default", key, 0, 0, nil)
			stored[key.TraceID]++
		}
		check(s.Insert(ctx, rows))
	}
	steps := []func(){
		func() { write(random.IntN(4)*block, large) },
		func() { write(random.IntN(5*block), 100) },
		func() { check(conn.Exec(ctx, "OPTIMIZE TABLE fragments FINAL")) },
		func() { check(s.refilter(ctx, &s.fragments)) },
		func() { check(s.refilter(ctx, &s.fragments)) },
		func() {
			check(conn.Exec(ctx, "TRUNCATE TABLE fragments"))
			clear(stored)
			write(random.IntN(4)*block, large)
		},
	}
	filtered := 0
	for step := range 30 {
		steps[random.IntN(len(steps))]()
		var keys []FragmentKey
		for from := 0; from < 5*block; from += 10 {
			keys = append(keys, numberedKeys(from, from+1, 0)...)
		}
		if _, ruledOut := s.fragments.filter.Load().split(keys); len(ruledOut) > len(keys)/2 {
			filtered++
		}
		found := map[schema.TraceID]int{}
		check(s.Fragments(ctx, "default", keys, func(key FragmentKey, _ string) error { found[key.TraceID]++; return nil }))
		for _, key := range keys {
			if found[key.TraceID] != stored[key.TraceID] {
				t.Fatalf("after step %d, trace %s has %d fragments, and the lookup found %d", step, key.TraceID, stored[key.TraceID], found[key.TraceID])
			}
		}
	}
	if filtered < 10 {
		t.Errorf("the filter ruled out most traces in only %d lookups", filtered)
	}
}
