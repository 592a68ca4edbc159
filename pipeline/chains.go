package pipeline

import (
	"iter"
	"slices"
)

// chainPage is how many items are allocated at once. Pages never move, so growing copies nothing.
const chainPage = 256

// link is the newest item of a chain, counted from 1. Zero is the empty chain.
type link uint32

// chains keeps many short lists in shared pages, so that a batch allocates nothing for each trace.
type chains[T any] struct {
	pages []*[chainPage]T
	older []link
}

func (c *chains[T]) at(item link) *T { return &c.pages[(item-1)/chainPage][(item-1)%chainPage] }

// add puts a zero item at the head of a chain.
func (c *chains[T]) add(head *link) *T {
	if len(c.older) == len(c.pages)*chainPage {
		c.pages = append(c.pages, new([chainPage]T))
	}
	c.older = append(c.older, *head)
	*head = link(len(c.older))
	var zero T
	item := c.at(*head)
	*item = zero
	return item
}

// all walks a chain from its newest item.
func (c *chains[T]) all(head link) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for ; head != 0 && yield(c.at(head)); head = c.older[head-1] { //nolint:revive // The header does the work.
		}
	}
}

// appendTo appends a chain from its oldest item.
func (c *chains[T]) appendTo(dst []T, head link) []T {
	length := 0
	for item := head; item != 0; item = c.older[item-1] {
		length++
	}
	dst = slices.Grow(dst, length)[:len(dst)+length]
	for i := len(dst) - 1; head != 0; i, head = i-1, c.older[head-1] {
		dst[i] = *c.at(head)
	}
	return dst
}

func (c *chains[T]) reset() { c.older = c.older[:0] }
