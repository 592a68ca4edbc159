package assemble

import (
	"slices"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// findFailures tells real failures from the errors that a pause or a guardrail leaves on the spans above it.
func (a *Assembler) findFailures() {
	for _, c := range a.checks {
		if n := &a.nodes[c.node]; c.Verdict == facts.Triggered {
			n.stoppedAt, n.stoppedBy = n.End, n.ErrorType
			if n.Kind != schema.KindGuardrail && !n.blocked {
				n.stoppedBy = ""
			}
		}
	}
	for _, at := range slices.Backward(a.order) {
		n := &a.nodes[at]
		if n.Flags.Has(facts.Paused) {
			n.stoppedAt = n.End
		}
		if n.guardBeneath && n.triggered && n.Kind == schema.KindGuardrail && !n.Flags.Has(facts.Failed) && n.ErrorType != "" {
			n.stoppedAt, n.stoppedBy = n.End, n.ErrorType // it raised the verdict of the guardrails that it ran
		}
		if n.failed = n.Flags.Has(facts.Failed) && !a.isExcused(n); n.failed {
			n.failedAt = max(n.failedAt, n.End)
		}
		if n.parent != nothing {
			parent := &a.nodes[n.parent]
			parent.failedAt = max(parent.failedAt, n.failedAt)
			if n.stoppedAt > parent.stoppedAt {
				parent.stoppedAt, parent.stoppedBy = n.stoppedAt, n.stoppedBy
			}
		}
	}
	a.listFailures()
}

func (a *Assembler) isExcused(n *node) bool {
	vague := n.Flags.Has(facts.Vague)
	if n.blocked || vague && n.parent != nothing && a.nodes[n.parent].blocked {
		return true
	}
	passedOn := n.stoppedBy != "" && n.stoppedBy == n.ErrorType
	return n.stoppedAt != 0 && n.stoppedAt >= n.failedAt && (vague || passedOn)
}

func (a *Assembler) listFailures() {
	out := a.out
	for i := range a.nodes {
		if a.nodes[i].failed {
			out.Failures = append(out.Failures, a.nodes[i].ID)
		}
	}
	a.run = a.findRun()
	if out.Error = len(out.Failures) > 0; out.Error {
		out.ErrorType = a.outermost(func(n *node) bool { return n.failed }).ErrorType
		out.Failed = a.run != nothing && a.nodes[a.run].failed
	}
}

// findRun returns the outermost agent span, else the root, else an outermost workflow whose parent is missing.
// Of several it takes the last to end, which has the last word.
func (a *Assembler) findRun() int32 {
	rank := func(n *node) int {
		switch {
		case n.Kind == schema.KindAgent:
			return 3
		case n.Parent.IsZero():
			return 2
		case n.parent == nothing && n.Kind == schema.KindWorkflow:
			return 1
		default:
			return 0
		}
	}
	run, best := int32(nothing), 0
	for i := range a.nodes {
		n := &a.nodes[i]
		r := rank(n)
		if r == 0 || r < best {
			continue
		}
		if r > best || n.depth < a.nodes[run].depth || n.depth == a.nodes[run].depth && n.End > a.nodes[run].End {
			run, best = int32(i), r
		}
	}
	return run
}
