package assemble

import (
	"slices"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// pairTwins makes one claim of all the spans that describe one call: first those inside each other, then
// those with an id in common, then those of different instrumentations that look alike.
func (a *Assembler) pairTwins() {
	a.claims, a.scopes = a.claims[:0], a.scopes[:0]
	for i := range a.nodes {
		n := &a.nodes[i]
		switch {
		case n.Flags.Has(facts.Request) && n.Kind == schema.KindEmbedding:
			n.request = a.addClaim(int32(i), schema.CallEmbedding)
		case n.Flags.Has(facts.Request):
			n.request = a.addClaim(int32(i), schema.CallLLM)
		}
		if n.Kind == schema.KindTool {
			n.tool = a.addClaim(int32(i), schema.CallTool)
		}
	}
	a.pairNestedRequests()
	a.pairNestedTools()
	a.pairByID(func(n *node) facts.ID { return n.ResponseID })
	a.pairByID(func(n *node) facts.ID { return n.CallID })
	if len(a.scopes) > 1 {
		a.pairLookalikes()
	}
}

// isConduit reports whether a span can stand between two descriptions of one call.
func (n *node) isConduit() bool {
	return n.Kind == schema.KindOther || n.Kind == schema.KindWorkflow || n.Kind == schema.KindReasoning
}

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
		outer := &a.nodes[n.outer]
		if a.claims[outer.request].kind == a.claims[n.request].kind || outer.Flags.Has(facts.Overwritten) {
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
		if own.responseID != 0 && own.responseID == c.responseID || inner.match == nil && sameUsage(&own.usage, &c.usage) {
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
	if !hasTokens(&own.usage) && inner.count > 1 || sameUsage(&own.usage, &inner.sum) {
		return false
	}
	otherUsage := !inputsAgree(&own.usage, &inner.sum) && !outputsAgree(&own.usage, &inner.sum)
	otherModel := !a.modelsAgree(own, inner.last)
	if own.scopes&inner.last.scopes == 0 {
		return otherUsage && otherModel
	}
	return otherUsage || inner.count == 1 && (otherModel || own.responseID.Contradicts(inner.last.responseID))
}

func (a *Assembler) modelsAgree(x, y *claim) bool {
	m, n := &a.nodes[x.shown], &a.nodes[y.shown]
	return sameModel(m.Model, n.Model) || m.RequestModel != "" && sameModel(m.RequestModel, n.Model) ||
		n.RequestModel != "" && sameModel(m.Model, n.RequestModel)
}

// pairNestedTools pairs a tool with the same tool inside it: a framework's span, an MCP client's and its server's.
func (a *Assembler) pairNestedTools() {
	above := slices.Grow(a.places[:0], len(a.nodes))[:len(a.nodes)]
	a.places = above
	for _, at := range a.order {
		n := &a.nodes[at]
		if above[at] = nothing; n.parent == nothing {
			continue
		}
		if parent := &a.nodes[n.parent]; parent.tool != nothing {
			above[at] = n.parent
		} else if parent.isConduit() {
			above[at] = above[n.parent]
		}
		if n.tool == nothing || above[at] == nothing {
			continue
		}
		outer := &a.nodes[above[at]]
		outerClaim, innerClaim := &a.claims[outer.tool], &a.claims[n.tool]
		recursion := outer.origin().Scope == n.origin().Scope && argumentsDiffer(outer.Arguments, n.Arguments)
		if !outerClaim.holdsTwin && sameTool(outer.Tool, n.Tool) && !outer.CallID.Contradicts(n.CallID) && !recursion {
			outerClaim.holdsTwin = true
			a.merge(a.leader(outer.tool), innerClaim)
		}
	}
}

func argumentsDiffer(x, y facts.Arguments) bool {
	return x.Hash != 0 && y.Hash != 0 && x.Hash != y.Hash
}

// sameTool allows for the name of a server, which clients put before its tools' names.
func sameTool(outer, inner string) bool {
	server, ok := strings.CutSuffix(outer, inner)
	return ok && (server == "" || inner != "" && strings.ContainsAny(server[len(server)-1:], "_.-/:"))
}

// pairByID pairs claims that share an id, unless the sender evidently uses it again and again.
func (a *Assembler) pairByID(idOf func(*node) facts.ID) {
	a.keys = a.keys[:0]
	for i := range a.claims {
		c := &a.claims[i]
		if id := idOf(&a.nodes[c.node]); id != 0 && !c.wrapper {
			a.keys = append(a.keys, sortKey{key: int64(id), id: uint64(i), index: int32(i)})
		}
	}
	sortKeys(a.keys)
	// Parallel calls under one id, such as call_0, need not be next to their twins.
	const lookBack = 8
	for i, key := range a.keys {
		for j := i - 1; j >= max(0, i-lookBack) && a.keys[j].key == key.key; j-- {
			earlier, later := a.leader(a.keys[j].index), a.leader(key.index)
			if earlier == later || a.canShareID(earlier, later) {
				a.merge(earlier, later)
				break
			}
		}
	}
}

func (a *Assembler) canShareID(x, y *claim) bool {
	sameScope, overlap := x.scopes&y.scopes != 0, x.start < y.end && y.start < x.end || x.start == y.start
	switch {
	case (x.kind == schema.CallTool) != (y.kind == schema.CallTool):
		return false
	case x.kind == schema.CallTool:
		first, second := &a.nodes[x.shown], &a.nodes[y.shown]
		resumed := first.Flags.Has(facts.Paused)
		return !sameScope || (overlap || resumed) && first.Tool == second.Tool && !argumentsDiffer(x.arguments, y.arguments)
	case hasTokens(&x.usage) && hasTokens(&y.usage):
		return sameUsage(&x.usage, &y.usage) || overlap && (!sameScope || inputsAgree(&x.usage, &y.usage))
	default:
		// The attempts of one call share a gateway's id for it.
		return !sameScope || x.failed() == y.failed() && (overlap || !x.failed())
	}
}
