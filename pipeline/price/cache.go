package price

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

const (
	cacheSets = 1024
	cacheWays = 4
	// maxNameBytes is well above the longest Bedrock ARN in use. A longer name is on no list.
	maxNameBytes = 512
)

// matchCache is a set-associative cache of fixed size, which is read without a lock.
type matchCache [cacheSets][cacheWays]atomic.Pointer[match]

func hashNames(provider, model string) uint64 {
	return xxh3.HashString(model) + 31*xxh3.HashString(provider)
}

func (c *matchCache) get(hash uint64, provider, model string) *match {
	set := &c[hash%cacheSets]
	for i := range set {
		if m := set[i].Load(); m != nil && m.model == model && m.provider == provider {
			return m
		}
	}
	return nil
}

func (c *matchCache) put(hash uint64, m *match) {
	set := &c[hash%cacheSets]
	for i := range set {
		if set[i].CompareAndSwap(nil, m) {
			return
		}
	}
	set[rand.IntN(cacheWays)].Store(m)
}
