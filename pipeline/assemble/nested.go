package assemble

import (
	"slices"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// pairNestedRequests links each request to the one around it, and settles them from the inside out.
func (a *Assembler) pairNestedRequests() {
	for _, at := range a.order {
		n := &a.nodes[at]
		if n.parent == nothing {
			continue
		}
		if parent := &a.nodes[n.parent]; parent.request != nothing {
			n.outer = n.parent
		} else if parent.isConduit() {
			n.outer = parent.outer
		}
		if n.request == nothing || n.outer == nothing {
			continue
		}
		if outer := &a.nodes[n.outer]; a.mayDescribe(outer, n) {
			n.sibling, outer.inner = outer.inner, at
		}
	}
	for _, at := range slices.Backward(a.order) {
		n := &a.nodes[at]
		if n.request != nothing && n.requestBeneath != nothing {
			a.resolveOuter(n)
		}
		if n.parent == nothing {
			continue
		}
		parent := &a.nodes[n.parent]
		parent.toolBeneath = parent.toolBeneath || n.toolBeneath || n.tool != nothing
		if n.request != nothing && (a.claims[n.request].kind == schema.CallLLM || parent.requestBeneath == nothing) {
			parent.requestBeneath = at
		} else if n.requestBeneath != nothing && !a.hasChatBeneath(parent) {
			parent.requestBeneath = n.requestBeneath
		}
	}
}

// mayDescribe reports whether an outer request can be an account of one beneath it. One instrumentation has one
// clock, so a request that it starts after the outer one has ended merely inherited a stale parent.
func (a *Assembler) mayDescribe(outer, inner *node) bool {
	x, y := &a.claims[outer.request], &a.claims[inner.request]
	stale := x.scopes == y.scopes && y.start >= x.end && y.start > x.start
	return outer.Flags.Has(facts.Overwritten) || x.kind == y.kind && !stale
}

// hasChatBeneath relies on requestBeneath being an embedding only where there is nothing else.
func (a *Assembler) hasChatBeneath(n *node) bool {
	return n.requestBeneath != nothing && a.nodes[n.requestBeneath].Kind != schema.KindEmbedding
}

// innerRequests sums up the requests directly inside another.
type innerRequests struct {
	// match has the outer request's id or usage, last is the latest, and succeeded is one that did not fail.
	match, last, succeeded *claim
	count, successes       int
	sum                    schema.Usage
}

func (a *Assembler) innerRequests(n *node) (inner innerRequests) {
	own := &a.claims[n.request]
	for at := n.inner; at != nothing; at = a.nodes[at].sibling {
		c := a.leader(a.nodes[at].request)
		inner.count++
		inner.sum.Input, inner.sum.Output = inner.sum.Input+c.usage.Input, inner.sum.Output+c.usage.Output
		if c.wrapper {
			inner.successes += 2
			continue
		}
		if inner.last == nil || c.start > inner.last.start {
			inner.last = c
		}
		if !c.failed() {
			inner.succeeded = c
			inner.successes++
		}
		distinct := own.scopes&c.scopes != 0 && own.responseID.Contradicts(c.responseID)
		if own.responseID != 0 && own.responseID == c.responseID ||
			inner.match == nil && !distinct && sameUsage(&own.usage, &c.usage) {
			inner.match = c
		}
	}
	return inner
}

// resolveOuter decides whether a request with others beneath it is the twin of one, a wrapper around several,
// or a request of its own during which others were made.
func (a *Assembler) resolveOuter(n *node) {
	own, inner := &a.claims[n.request], a.innerRequests(n)
	guessed := n.Flags.Has(facts.Inferred) && n.Kind != schema.KindReasoning
	switch {
	case inner.match != nil:
		a.merge(inner.match, own)
	case n.Flags.Has(facts.Overwritten) && inner.last != nil && !hasTokens(&inner.last.usage) && !inner.last.failed():
		a.merge(inner.last, own)
	case guessed && a.hasChatBeneath(n), n.Flags.Has(facts.Overwritten) && inner.count > 0:
		own.wrapper = true
	case inner.count == 0, inner.successes == 0 && own.answered:
		// The attempts that failed were traced, and the one that answered was not.
	case inner.last != nil && a.isAnotherRequest(own, &inner):
	case inner.successes == 1:
		a.merge(inner.succeeded, own)
	case inner.count == 1 && inner.last != nil:
		a.merge(inner.last, own)
	default:
		own.wrapper = true
	}
}

// isAnotherRequest reports whether an outer request cannot be an account of the inner ones. Across
// instrumentations it takes a different model as well, since either's usage may be an estimate.
func (a *Assembler) isAnotherRequest(own *claim, inner *innerRequests) bool {
	otherInput := !inputsAgree(&own.usage, &inner.sum)
	otherUsage := otherInput && !outputsAgree(&own.usage, &inner.sum)
	otherModel := !a.modelsAgree(own, inner.last)
	switch {
	case own.scopes&inner.last.scopes == 0:
		return otherUsage && otherModel
	case inner.count == 1:
		return otherInput || otherModel || own.responseID.Contradicts(inner.last.responseID)
	default:
		return otherUsage
	}
}

func (a *Assembler) modelsAgree(x, y *claim) bool {
	m, n := &a.nodes[x.shown], &a.nodes[y.shown]
	return sameModel(m.Model, n.Model) || m.RequestModel != "" && sameModel(m.RequestModel, n.Model) ||
		n.RequestModel != "" && sameModel(m.Model, n.RequestModel)
}
