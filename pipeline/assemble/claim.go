package assemble

import (
	"cmp"
	"iter"
	"slices"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// claim is a model or tool call as one span describes it. Claims about the same call are merged into one of
// them, which then speaks for all.
type claim struct {
	kind schema.CallKind
	// node makes the claim. shown is the member closest to the call itself, whose times are start and end.
	node, shown int32
	start, end  int64
	// into is the claim that this one was merged into, or itself. next lists the members, up to last.
	into, next, last int32
	// scopes has a bit for the instrumentation scope of each member.
	scopes uint64

	usage              schema.Usage
	responseID, callID facts.ID
	arguments          facts.Arguments
	// errored says that a member has an error, and answered that a member without one has usage.
	errored, answered bool
	// wrapper marks a span that stands around requests, and is none.
	wrapper bool
	// holdsTwin marks a tool span that has been paired with one beneath it.
	holdsTwin bool
}

func (c *claim) failed() bool { return c.errored && !c.answered }

func (a *Assembler) addClaim(at int32, kind schema.CallKind) int32 {
	n, index := &a.nodes[at], int32(len(a.claims))
	errored := n.Flags.Has(facts.Failed)
	a.claims = append(a.claims, claim{
		kind: kind, node: at, shown: at, start: n.Start, end: n.End, into: index, next: nothing, last: index,
		scopes: a.scopeBit(n.origin().Scope), usage: n.Usage, responseID: n.ResponseID, callID: n.CallID,
		arguments: n.Arguments, errored: errored, answered: !errored && n.HasUsage(),
	})
	return index
}

// scopeBit numbers the scopes of a trace. Past 63, they all count as one.
func (a *Assembler) scopeBit(scope string) uint64 {
	const lastBit = 63
	i := slices.Index(a.scopes, scope)
	if i < 0 {
		if i = len(a.scopes); i < lastBit {
			a.scopes = append(a.scopes, scope)
		}
	}
	return 1 << i
}

// leader returns the claim that speaks for this one.
func (a *Assembler) leader(index int32) *claim {
	for a.claims[index].into != index {
		c := &a.claims[index]
		c.into = a.claims[c.into].into
		index = c.into
	}
	return &a.claims[index]
}

// merge makes one call of two. Where they conflict, c is believed.
func (a *Assembler) merge(c, other *claim) {
	if c == other {
		return
	}
	if a.isCloser(other, c) {
		c.kind, c.shown, c.start, c.end = other.kind, other.shown, other.start, other.end
	}
	a.claims[c.last].next, c.last, other.into = other.into, other.last, c.into
	c.scopes |= other.scopes
	c.usage = fuller(c.usage, other.usage)
	c.responseID, c.callID = cmp.Or(c.responseID, other.responseID), cmp.Or(c.callID, other.callID)
	c.arguments = cmp.Or(c.arguments, other.arguments)
	c.errored, c.answered = c.errored || other.errored, c.answered || other.answered
}

// isCloser reports whether x's span is the better one to show a call on. The shortest span of a request has
// the least of a framework's own work in it, and the longest span of a tool is what the agent waited for.
func (a *Assembler) isCloser(x, y *claim) bool {
	if x.kind == schema.CallTool {
		return x.end-x.start > y.end-y.start
	}
	const indirect = facts.Inferred | facts.Overwritten
	if xs, ys := a.nodes[x.shown].Flags.Has(indirect), a.nodes[y.shown].Flags.Has(indirect); xs != ys {
		return ys
	}
	return x.end-x.start < y.end-y.start
}

// members yields the spans that describe a call, the one shown first.
func (a *Assembler) members(c *claim) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		if !yield(&a.nodes[c.shown]) {
			return
		}
		for i := c.into; i != nothing; i = a.claims[i].next {
			if at := a.claims[i].node; at != c.shown && !yield(&a.nodes[at]) {
				return
			}
		}
	}
}

// finishReason is the first that a member gives, except that a cut or filtered answer overrides any other.
func (a *Assembler) finishReason(c *claim) (reason string) {
	for n := range a.members(c) {
		if reason == "" || n.FinishReason == facts.FinishLength || n.FinishReason == facts.FinishContentFilter {
			reason = n.FinishReason
		}
	}
	return reason
}
