package assemble

import (
	"cmp"
	"encoding/binary"
	"slices"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// nothing stands for no node, claim or check.
const nothing = -1

// orphanDepth puts spans whose parent is missing below all that hang from a root.
const orphanDepth = schema.MaxSpansPerTrace + 1

// node is a span in its trace.
type node struct {
	*facts.Span
	parent, depth int32
	context       int32
	// agent is the nearest agent span at or above this one.
	agent int32

	// request and tool are the claims that the span makes, if any.
	request, tool int32
	// outer is the nearest model request above, with no tool or agent in between. That request's inner, and
	// then each one's sibling, list such spans.
	outer, inner, sibling int32
	// requestBeneath is one of the model requests at any depth beneath.
	requestBeneath                          int32
	toolBeneath, tokensBeneath, costBeneath bool

	guarding
	// failed says that the span really failed.
	failed bool
}

// sortKey orders things by key, then by id, and remembers which they are.
type sortKey struct {
	key   int64
	id    uint64
	index int32
}

func sortKeys(keys []sortKey) {
	slices.SortFunc(keys, func(a, b sortKey) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Compare(a.id, b.id)
	})
}

func idNumber(id schema.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }

// selectSpans makes a node of the winning copy of each span, and counts the distinct copies.
func (a *Assembler) selectSpans(spans []facts.Span) (distinct int, agentRun bool) {
	all := a.byID[:0]
	for i := range spans {
		all = append(all, sortKey{id: idNumber(spans[i].ID), index: int32(i)})
	}
	compare := func(x, y sortKey) int {
		if x.id != y.id {
			return cmp.Compare(x.id, y.id)
		}
		return a.codec.CompareSpans(&spans[x.index], &spans[y.index])
	}
	slices.SortFunc(all, compare)
	all = slices.CompactFunc(all, func(x, y sortKey) bool { return compare(x, y) == 0 })

	a.byID = all[:0]
	for i, key := range all {
		if i+1 == len(all) || all[i+1].id != key.id {
			a.byID = append(a.byID, key)
			agentRun = agentRun || spans[key.index].Kind != schema.KindOther
		}
	}
	a.makeNodes(spans)
	return len(all), agentRun
}

// makeNodes orders the spans of byID by start, and points byID at their nodes.
func (a *Assembler) makeNodes(spans []facts.Span) {
	out := a.out
	a.keys = a.keys[:0]
	for i, key := range a.byID {
		a.keys = append(a.keys, sortKey{key: spans[key.index].Start, id: key.id, index: int32(i)})
	}
	sortKeys(a.keys)
	out.Spans, out.Running, out.Truncated = uint32(len(a.keys)), true, len(a.keys) > schema.MaxSpansPerTrace
	a.nodes = a.nodes[:0]
	for i, key := range a.keys {
		entry := &a.byID[key.index]
		span := &spans[entry.index]
		if i == 0 {
			out.Start = span.Start
		}
		out.End, out.Running = max(out.End, span.End), out.Running && !span.Parent.IsZero()
		if entry.index = nothing; i < schema.MaxSpansPerTrace {
			entry.index = int32(i)
			a.nodes = append(a.nodes, node{
				Span: span, depth: nothing, request: nothing, tool: nothing, outer: nothing, inner: nothing,
				sibling: nothing, requestBeneath: nothing,
			})
		}
	}
}

// find returns the node of a span, or nothing.
func (a *Assembler) find(id schema.SpanID) int32 {
	want := idNumber(id)
	low, high := 0, len(a.byID)
	for low < high {
		if middle := (low + high) / 2; a.byID[middle].id < want {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(a.byID) || a.byID[low].id != want || id.IsZero() {
		return nothing
	}
	return a.byID[low].index
}

// buildTree links spans to their parents, and cuts each cycle where it is first met.
func (a *Assembler) buildTree() {
	const onPath = -2
	for i := range a.nodes {
		a.nodes[i].parent = a.find(a.nodes[i].Parent)
	}
	a.order = a.order[:0]
	for i := range a.nodes {
		a.path = a.path[:0]
		for at := int32(i); at != nothing && a.nodes[at].depth == nothing; {
			n := &a.nodes[at]
			n.depth = onPath
			a.path = append(a.path, at)
			if n.parent != nothing && a.nodes[n.parent].depth == onPath {
				n.parent = nothing
			}
			at = n.parent
		}
		for _, at := range slices.Backward(a.path) {
			a.place(at)
		}
	}
}

func (a *Assembler) place(at int32) {
	n := &a.nodes[at]
	switch {
	case n.parent != nothing:
		n.depth, n.agent = a.nodes[n.parent].depth+1, a.nodes[n.parent].agent
	case n.Parent.IsZero():
		n.depth, n.agent = 0, nothing
	default:
		n.depth, n.agent = orphanDepth, nothing
	}
	if n.Kind == schema.KindAgent {
		n.agent = at
	}
	a.order = append(a.order, at)
}

// outermost returns the first of the spans nearest the root that fit, or nil.
func (a *Assembler) outermost(fits func(*node) bool) (found *node) {
	for i := range a.nodes {
		if n := &a.nodes[i]; (found == nil || n.depth < found.depth) && fits(n) {
			found = n
		}
	}
	return found
}

// origin is never nil.
func (n *node) origin() *facts.Origin {
	if n.Origin == nil {
		return &facts.Origin{}
	}
	return n.Origin
}
