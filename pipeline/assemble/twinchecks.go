package assemble

import (
	"cmp"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// pairChecks makes one check of those that describe one run of a guardrail in separate branches. The first
// speaks for all, and each takes at most one twin from another scope.
func (a *Assembler) pairChecks() {
	for i := range a.checks {
		first := &a.checks[i]
		if first.twinOf != nothing {
			continue
		}
		scopes := a.scopeBit(a.nodes[first.node].origin().Scope)
		later := a.checks[i+1 : min(len(a.checks), i+1+maxCandidates)]
		for twin := a.nearestCheck(first, scopes, later); twin != nil; twin = a.nearestCheck(first, scopes, later) {
			scopes |= a.scopeBit(a.nodes[twin.node].origin().Scope)
			first.Verdict, first.Phase = max(first.Verdict, twin.Verdict), cmp.Or(first.Phase, twin.Phase)
			twin.Verdict, twin.twinOf = first.Verdict, first.node
			for _, at := range [...]int32{first.node, twin.node} {
				if n := &a.nodes[at]; n.Kind == schema.KindGuardrail && first.Verdict == facts.Triggered {
					n.blocked = true
				}
			}
		}
	}
}

func (a *Assembler) nearestCheck(first *check, scopes uint64, later []check) (nearest *check) {
	n := &a.nodes[first.node]
	own := claim{start: n.Start, end: n.End}
	var least int64
	for i := range later {
		c, m := &later[i], &a.nodes[later[i].node]
		if m.Start > n.End+clockSkew {
			break
		}
		// A filter on a model call is counted once with that call.
		if c.twinOf != nothing || m == n || n.request != nothing || m.request != nothing || !checksAgree(first, c) {
			continue
		}
		other := claim{start: m.Start, end: m.End}
		longer, shorter := byLength(&own, &other)
		// A run that a guardrail stopped reports it, and lasts longer than the check.
		lookalike := scopes&a.scopeBit(m.origin().Scope) == 0 && longer.contains(shorter) &&
			(distance(&own, &other) <= 2*longer.slack() || n.Kind == schema.KindAgent && first.Verdict == facts.Triggered)
		sameID := n.CallID != 0 && n.CallID == m.CallID && n.Kind == schema.KindGuardrail
		if d := distance(&own, &other); (sameID || lookalike) && (nearest == nil || d < least) {
			nearest, least = c, d
		}
	}
	return nearest
}

func checksAgree(x, y *check) bool {
	return strings.EqualFold(x.Name, y.Name) && (x.Phase == y.Phase || x.Phase == "" || y.Phase == "") &&
		(x.Verdict == y.Verdict || x.Verdict == facts.Unknown || y.Verdict == facts.Unknown)
}
