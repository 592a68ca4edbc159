// Package memo remembers the results of a function of borrowed strings, in fixed memory.
package memo

import (
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	sets = 1 << 11
	// maxKeyBytes keeps a sender's huge strings from being held.
	maxKeyBytes = 1024
)

// Cache is a two-way set-associative table. The write path asks several for every attribute, and this is quicker
// than a map. It is not safe for concurrent use.
type Cache[V any] struct {
	compute func(string) V
	table   *[sets][2]entry[V]
	// ofEmpty is the result for the commonest key, a missing value.
	ofEmpty V
}

type entry[V any] struct {
	key   string
	value V
}

// New makes a cache of compute, which is given a string that it may keep.
func New[V any](compute func(string) V) Cache[V] {
	return Cache[V]{compute, new([sets][2]entry[V]), compute("")}
}

// Get returns the function's result for key, which is not kept.
func (c *Cache[V]) Get(key string) V {
	if key == "" {
		return c.ofEmpty
	}
	return c.lookUp(key)
}

func (c *Cache[V]) lookUp(key string) V {
	set := &c.table[xxh3.HashString(key)%sets]
	if set[0].key == key {
		return set[0].value
	}
	if set[1].key == key {
		set[0], set[1] = set[1], set[0]
		return set[0].value
	}
	key = strings.Clone(key)
	value := c.compute(key)
	if len(key) <= maxKeyBytes {
		set[0], set[1] = entry[V]{key, value}, set[0]
	}
	return value
}
