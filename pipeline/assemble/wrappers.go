package assemble

import (
	"cmp"
	"slices"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// usedAt is the running total of the requests that start no later than one of them.
type usedAt struct {
	start                  int64
	input, output, orphans int64
}

func (a *Assembler) markUsageBeneath() {
	a.used = a.used[:0]
	for _, at := range slices.Backward(a.order) {
		n := &a.nodes[at]
		if n.parent == nothing {
			continue
		}
		parent := &a.nodes[n.parent]
		parent.tokensBeneath = parent.tokensBeneath || n.tokensBeneath || a.carriesTokens(n)
		parent.costBeneath = parent.costBeneath || n.costBeneath || n.Flags.Has(facts.HasCost)
	}
}

// carriesTokens counts what a span's twins report as its own.
func (a *Assembler) carriesTokens(n *node) bool {
	return n.HasUsage() || n.request != nothing && hasTokens(&a.leader(n.request).usage)
}

// addWrapperUsage counts the usage of a span that is no request, if it is the only record of it.
func (a *Assembler) addWrapperUsage(at int32) {
	n := &a.nodes[at]
	hasCost := n.Flags.Has(facts.HasCost)
	if !n.HasUsage() && !hasCost && n.request == nothing {
		return
	}
	partOfRequest := n.isConduit() && n.outer != nothing && !a.claims[a.nodes[n.outer].request].wrapper &&
		a.carriesTokens(&a.nodes[n.outer])
	if n.tokensBeneath || partOfRequest || !n.HasUsage() && (n.costBeneath || !hasCost) || a.repeatsOtherBranch(n) ||
		a.repeatsOtherWrapper(n) {
		a.out.Uncounted = append(a.out.Uncounted, schema.Uncounted{SpanID: n.ID, Reason: schema.UncountedWrapper})
		return
	}
	call := a.addCall(at, schema.CallUsage, nil)
	call.Usage, call.Provider, call.Model = n.Usage, n.Provider, n.Model
	if call.Model == "" && n.requestBeneath != nothing {
		request := &a.nodes[n.requestBeneath]
		call.Provider, call.Model = cmp.Or(request.Provider, call.Provider), request.Model
	}
	var reported *schema.Money
	if hasCost {
		reported = &n.Cost
	}
	a.charge(call, n.RequestModel, reported)
}

// repeatsOtherBranch reports whether the requests that a wrapper sums are in the trace but not beneath it:
// those made while it ran add up to its usage, or have lost the spans that would lead to it.
func (a *Assembler) repeatsOtherBranch(n *node) bool {
	if !n.HasUsage() {
		return false
	}
	if len(a.used) == 0 {
		a.sumRequests()
	}
	before := func(t int64) usedAt {
		i, _ := slices.BinarySearchFunc(a.used[1:], t, func(u usedAt, t int64) int { return cmp.Compare(u.start, t) })
		return a.used[i]
	}
	first, last := before(n.Start-clockSkew), before(n.End+1)
	during := schema.Usage{Input: last.input - first.input, Output: last.output - first.output}
	return sameUsage(&n.Usage, &during) || last.orphans > first.orphans && n.depth < orphanDepth
}

// repeatsOtherWrapper reports whether another instrumentation's account of the same run has been counted.
func (a *Assembler) repeatsOtherWrapper(n *node) bool {
	calls := a.out.Calls
	for i := len(calls) - 1; i >= max(0, len(calls)-maxCandidates) && calls[i].Start >= n.Start-clockSkew; i-- {
		if c := &calls[i]; c.Kind == schema.CallUsage && c.Instrumentation != n.origin().Scope &&
			abs(c.End-n.End) <= clockSkew && sameUsage(&c.Usage, &n.Usage) && sameModel(c.Model, n.Model) {
			return true
		}
	}
	return false
}

func (a *Assembler) sumRequests() {
	var sum usedAt
	a.used = append(a.used, sum)
	for i := range a.nodes {
		n := &a.nodes[i]
		if n.request == nothing {
			continue
		}
		if c := a.leader(n.request); c.shown == int32(i) && c.kind == schema.CallLLM && !c.wrapper && hasTokens(&c.usage) {
			sum.start, sum.input, sum.output = n.Start, sum.input+c.usage.Input, sum.output+c.usage.Output
			if n.depth >= orphanDepth {
				sum.orphans++
			}
			a.used = append(a.used, sum)
		}
	}
}
