package assemble

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/price"
	"spanledger/schema"
)

const (
	// clockSkew is how far two instrumentations' clocks may differ.
	clockSkew = int64(20 * time.Millisecond)
	// maxAftermath is how long a framework may work on an answer before it ends its own span.
	maxAftermath = int64(100 * time.Millisecond)
	// maxCandidates bounds the search for one claim's twin among those that end about when it does.
	maxCandidates = 64
)

// candidate is a claim in search of a twin, which must have the same key.
type candidate struct {
	key uint64
	*claim
}

// pairLookalikes pairs claims of different instrumentations that share neither an id nor a branch. Exact
// matches go first, so that they cannot lose their twins to looser ones.
func (a *Assembler) pairLookalikes() {
	byOutput := func(c *claim) uint64 { return uint64(c.usage.Output) }
	anyKey := func(*claim) uint64 { return 0 }
	byName := func(c *claim) uint64 { return xxh3.HashString(a.nodes[c.shown].Tool) }
	for _, kind := range []schema.CallKind{schema.CallLLM, schema.CallEmbedding} {
		a.pairAcrossScopes(kind, byOutput, a.sameRequest)
		a.pairAcrossScopes(kind, anyKey, a.mayBeSameRequest)
	}
	a.pairAcrossScopes(schema.CallTool, byName, sameExecution)
}

// pairAcrossScopes takes the scopes in turn, and matches each one's claims one to one with those of the scopes
// before it.
func (a *Assembler) pairAcrossScopes(kind schema.CallKind, keyOf func(*claim) uint64, alike func(x, y *claim) bool) {
	isOpen := func(i int) bool {
		c := &a.claims[i]
		return c.kind == kind && c.into == int32(i) && !c.wrapper
	}
	var firstScopes uint64
	for i := range a.claims {
		if scopes := a.claims[i].scopes; isOpen(i) {
			firstScopes |= scopes & -scopes
		}
	}
	for rest := firstScopes & (firstScopes - 1); rest != 0; rest &= rest - 1 {
		a.pool, a.seekers = a.pool[:0], a.seekers[:0]
		for i := range a.claims {
			switch c := &a.claims[i]; {
			case !isOpen(i):
			case bits.TrailingZeros64(c.scopes) == bits.TrailingZeros64(rest):
				a.seekers = append(a.seekers, candidate{keyOf(c), c})
			case bits.TrailingZeros64(c.scopes) < bits.TrailingZeros64(rest) && c.scopes&rest&-rest == 0:
				a.pool = append(a.pool, candidate{keyOf(c), c})
			}
		}
		a.match(alike)
	}
}

func (a *Assembler) match(alike func(x, y *claim) bool) {
	byEnd := func(x, y candidate) int {
		return cmp.Or(cmp.Compare(x.key, y.key), cmp.Compare(x.end, y.end), cmp.Compare(x.node, y.node))
	}
	slices.SortFunc(a.pool, byEnd)
	slices.SortFunc(a.seekers, byEnd)
	pool := a.pool
	for at := 0; at < len(a.seekers); at++ {
		seeker := a.seekers[at]
		if at == 0 || seeker.key != a.seekers[at-1].key {
			for len(pool) > 0 && pool[0].key < seeker.key {
				pool = pool[1:]
			}
			if paired := a.matchInOrder(withKey(pool, seeker.key), withKey(a.seekers[at:], seeker.key), alike); paired > 0 {
				at, pool = at+paired-1, pool[paired:]
				continue
			}
		}
		for len(pool) > 0 && pool[0].key == seeker.key && pool[0].end < seeker.start-clockSkew {
			pool = pool[1:]
		}
		best := nothing
		for i, other := range pool[:min(len(pool), maxCandidates)] {
			if other.key != seeker.key {
				break
			}
			if other.scopes&seeker.scopes == 0 && alike(other.claim, seeker.claim) &&
				(best == nothing || distance(other.claim, seeker.claim) < distance(pool[best].claim, seeker.claim)) {
				best = i
			}
		}
		if best != nothing {
			a.merge(pool[best].claim, seeker.claim)
			copy(pool[1:best+1], pool[:best])
			pool = pool[1:]
		}
	}
}

// withKey returns the candidates at the start of the list that have the key.
func withKey(list []candidate, key uint64) []candidate {
	if end := slices.IndexFunc(list, func(c candidate) bool { return c.key != key }); end >= 0 {
		return list[:end]
	}
	return list
}

// matchInOrder pairs two accounts of one series of calls, or pairs nothing. Where calls follow each other faster
// than clocks differ, the nearest in time is not the twin.
func (a *Assembler) matchInOrder(xs, ys []candidate, alike func(x, y *claim) bool) (paired int) {
	if len(xs) != len(ys) {
		return 0
	}
	for i, x := range xs {
		if x.scopes&ys[i].scopes != 0 || i > 0 && x.start < xs[i-1].end || !alike(x.claim, ys[i].claim) {
			return 0
		}
	}
	for i, x := range xs {
		a.merge(x.claim, ys[i].claim)
	}
	return len(xs)
}

func distance(x, y *claim) int64 { return abs(x.start-y.start) + abs(x.end-y.end) }

// byLength returns the longer claim first.
func byLength(x, y *claim) (longer, shorter *claim) {
	if x.end-x.start < y.end-y.start {
		return y, x
	}
	return x, y
}

func (c *claim) contains(other *claim) bool {
	return other.start >= c.start-clockSkew && other.end <= c.end+clockSkew
}

// slack is how much of a span may be a framework's own work before or after the call.
func (c *claim) slack() int64 { return clockSkew + (c.end-c.start)/4 }

// sameRequest needs equal usage, and one span within the other. They end together, unless the longer one
// goes on to run the tools; a framework may take any time before it sends the request.
func (a *Assembler) sameRequest(x, y *claim) bool {
	longer, shorter := byLength(x, y)
	return sameUsage(&x.usage, &y.usage) && longer.contains(shorter) &&
		(longer.endsWith(shorter) || a.nodes[longer.shown].toolBeneath) &&
		!x.responseID.Contradicts(y.responseID) && (a.modelsAgree(x, y) || a.differByAlias(x, y))
}

func (c *claim) endsWith(shorter *claim) bool {
	return c.end-shorter.end <= min(c.slack(), clockSkew+maxAftermath)
}

// differByAlias reports whether one side knows only a deployment's or a gateway's name for the model: all else
// is equal, and only one of the two names has a price.
func (a *Assembler) differByAlias(x, y *claim) bool {
	isPriced := func(c *claim) bool {
		n := &a.nodes[c.shown]
		_, applied := a.prices.Cost(price.Call{Provider: n.Provider, Model: n.Model, Time: c.end, Usage: c.usage})
		return applied != nil
	}
	return x.usage.Input == y.usage.Input && x.usage.Output == y.usage.Output &&
		abs(x.start-y.start) <= clockSkew && abs(x.end-y.end) <= clockSkew && isPriced(x) != isPriced(y)
}

// mayBeSameRequest also accepts a claim with no usage, if the times are close at both ends.
func (a *Assembler) mayBeSameRequest(x, y *claim) bool {
	if hasTokens(&x.usage) && hasTokens(&y.usage) {
		return a.sameRequest(x, y)
	}
	longer, shorter := byLength(x, y)
	return longer.contains(shorter) && longer.endsWith(shorter) &&
		shorter.start-longer.start <= 2*longer.slack() && x.failed() == y.failed() &&
		!x.responseID.Contradicts(y.responseID) && a.modelsAgree(x, y)
}

func sameExecution(x, y *claim) bool {
	longer, shorter := byLength(x, y)
	bothNamed := x.arguments.Shape != "" && y.arguments.Shape != ""
	return longer.contains(shorter) && distance(x, y) <= 2*longer.slack() && !x.callID.Contradicts(y.callID) &&
		(!bothNamed || x.arguments.Hash == y.arguments.Hash)
}
