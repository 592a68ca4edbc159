package memo

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unsafe"
)

func TestAnswersAreTheFunctionsWhateverIsPushedOut(t *testing.T) {
	cache, random := New(func(key string) string { return "<" + key + ">" }), rand.New(rand.NewPCG(1, 1))
	var borrowed []byte
	for range 100_000 {
		borrowed = append(borrowed[:0], strings.Repeat(strconv.Itoa(random.IntN(10_000)), random.IntN(3))...)
		key := unsafe.String(unsafe.SliceData(borrowed), len(borrowed))
		if got := cache.Get(key); got != "<"+key+">" {
			t.Fatalf("%q gives %q", key, got)
		}
	}
}

func TestAKeyInUseOutlivesAStreamOfOthers(t *testing.T) {
	computed := map[string]int{}
	cache := New(func(key string) int { computed[key]++; return len(key) })
	for i := range 50_000 {
		cache.Get("hot")
		cache.Get(strconv.Itoa(i))
	}
	if computed["hot"] != 1 {
		t.Errorf("it was computed %d times", computed["hot"])
	}
}
