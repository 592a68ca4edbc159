package assemble

import (
	"cmp"
	"slices"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// check is a guardrail check that counts.
type check struct {
	facts.Check
	node int32
	// twinOf is the span on which this check is counted instead, or nothing.
	twinOf int32
}

// guarding is a span's part in guardrail checks, its own and those beneath it.
type guarding struct {
	// tripwire is the nearest span at or above this one that a guardrail stopped, and on that span culprit is
	// the guardrail's own span.
	tripwire, culprit int32
	// guardBeneath says that a guardrail span lies beneath, and undecided is one of their checks with no verdict.
	guardBeneath bool
	undecided    int32
	triggered    bool
	// blocked says that the span's error, if it has one, is a guardrail's verdict.
	blocked bool

	// These say when the last trigger or pause, and the last real failure, at or beneath the span ended.
	stoppedAt, failedAt int64
	// stoppedBy is the type of the exception that the trigger was raised as.
	stoppedBy string
}

// findChecks lists every check once, although a trigger is often repeated by the spans above it.
func (a *Assembler) findChecks() {
	a.checks = a.checks[:0]
	for _, at := range a.order {
		a.traceTripwire(at)
	}
	for _, at := range slices.Backward(a.order) {
		n := &a.nodes[at]
		a.addOwnChecks(at)
		if n.request != nothing {
			a.addContentFilter(at)
		}
		if n.parent != nothing {
			parent := &a.nodes[n.parent]
			parent.triggered = parent.triggered || n.triggered
			parent.guardBeneath = parent.guardBeneath || n.guardBeneath || n.Kind == schema.KindGuardrail
			if parent.undecided == nothing {
				parent.undecided = n.undecided
			}
		}
	}
	slices.SortStableFunc(a.checks, func(x, y check) int { return cmp.Compare(x.node, y.node) })
	a.pairChecks()
}

func tripwireName(n *node) (name string, ok bool) {
	for _, c := range n.Checks {
		if c.Verdict == facts.Tripwire {
			return c.Name, true
		}
	}
	return "", false
}

// traceTripwire finds the guardrail's own span where it looks like any other step, and only the run that it
// stopped names it.
func (a *Assembler) traceTripwire(at int32) {
	n := &a.nodes[at]
	n.tripwire, n.culprit, n.undecided = nothing, nothing, nothing
	if n.parent != nothing {
		n.tripwire = a.nodes[n.parent].tripwire
	}
	if _, ok := tripwireName(n); ok {
		n.tripwire = at
		return
	}
	if n.tripwire == nothing {
		return
	}
	stopped := &a.nodes[n.tripwire]
	name, _ := tripwireName(stopped)
	var isCulprit bool
	switch {
	case n.Flags.Has(facts.MayGuard):
		isCulprit = n.Flags.Has(facts.Failed)
	case n.Kind == schema.KindGuardrail && len(n.Checks) > 0:
		isCulprit = n.Checks[0].Name == name && n.Checks[0].Verdict != facts.Passed
	case n.Kind == schema.KindWorkflow && len(n.Checks) == 0:
		before, ok := strings.CutSuffix(n.Name, name)
		isCulprit = ok && (before == "" || strings.HasSuffix(before, " "))
	}
	if isCulprit {
		stopped.culprit = max(stopped.culprit, at)
	}
}

func (a *Assembler) addOwnChecks(at int32) {
	n := &a.nodes[at]
	checks := n.Checks
	if n.tripwire != nothing && a.nodes[n.tripwire].culprit == at {
		own := facts.Check{Verdict: facts.Triggered}
		own.Name, _ = tripwireName(&a.nodes[n.tripwire])
		if n.Kind == schema.KindGuardrail && len(checks) > 0 {
			own.Phase, checks = checks[0].Phase, checks[1:]
		}
		n.blocked = true
		a.addCheck(at, own)
	}
	for i, c := range checks {
		isOwn := i == 0 && n.Kind == schema.KindGuardrail && !n.blocked
		// A guardrail that runs others is their summary, and so is a verdict with no name above them.
		isSummary := c.Verdict == facts.Tripwire || n.guardBeneath && (isOwn || c.Name == "")
		switch {
		case !isSummary:
			a.addCheck(at, c)
		case c.Verdict < facts.Triggered || n.triggered:
		case n.undecided != nothing:
			a.checks[n.undecided].Verdict = facts.Triggered
			n.undecided, n.triggered = nothing, true
		default:
			a.addCheck(at, c)
		}
	}
}

func (a *Assembler) addCheck(at int32, c facts.Check) {
	n := &a.nodes[at]
	c.Verdict = min(c.Verdict, facts.Triggered)
	if c.Verdict == facts.Triggered {
		n.triggered = true
	} else if c.Verdict == facts.Unknown && !n.Flags.Has(facts.Failed) {
		n.undecided = int32(len(a.checks))
	}
	a.checks = append(a.checks, check{c, at, nothing})
}

// addContentFilter counts a provider's filter once for a call, unless one of its spans has the check already.
func (a *Assembler) addContentFilter(at int32) {
	c := a.leader(a.nodes[at].request)
	if c.shown != at || c.wrapper || a.finishReason(c) != facts.FinishContentFilter {
		return
	}
	counted := a.nodes[at].triggered
	for n := range a.members(c) {
		n.blocked = true
		counted = counted || slices.ContainsFunc(n.Checks, func(c facts.Check) bool { return c.Verdict == facts.Triggered })
	}
	if !counted {
		a.addCheck(at, facts.Check{Name: facts.FinishContentFilter, Verdict: facts.Triggered})
	}
}
