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
