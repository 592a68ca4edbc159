package assemble

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

const (
	maxFindingsOfType = 10
	maxFindingSpans   = 50

	// A loop is loopRepeats equal calls, with at most loopGap other tool calls between one and the next.
	loopRepeats = 3
	loopGap     = 4
)

// findFaults lists the findings, in the order of schema.FindingTypes.
func (a *Assembler) findFaults() {
	a.findInvalidArguments()
	a.findToolLoops()
	a.findEmptyResults()
	a.findTruncatedOutput()
	a.findCostlyPrompts()
	if a.out.Error && a.run != nothing && !a.out.Failed {
		a.findSilentRetries()
		a.findSilentSubagents()
	}
	slices.SortStableFunc(a.out.Findings, func(x, y schema.Finding) int {
		return cmp.Compare(slices.Index(schema.FindingTypes, x.Type), slices.Index(schema.FindingTypes, y.Type))
	})
}

// report adds a finding and returns its place, or nothing if the trace has enough of its type.
func (a *Assembler) report(kind string, spans []schema.SpanID, format string, args ...any) int {
	count := 0
	for i := range a.out.Findings {
		if a.out.Findings[i].Type == kind {
			count++
		}
	}
	if count == maxFindingsOfType {
		return nothing
	}
	a.out.Findings = append(a.out.Findings, schema.Finding{Type: kind, Reason: fmt.Sprintf(format, args...), Spans: spans})
	return len(a.out.Findings) - 1
}

func (a *Assembler) spansOf(calls []int32) []schema.SpanID {
	spans := make([]schema.SpanID, min(len(calls), maxFindingSpans))
	for i := range spans {
		spans[i] = a.out.Calls[calls[i]].SpanID
	}
	return spans
}

// selectCalls puts the places of the calls that fit in a.places.
func (a *Assembler) selectCalls(fits func(*schema.Call) bool) []int32 {
	a.places = a.places[:0]
	for i := range a.out.Calls {
		if fits(&a.out.Calls[i]) {
			a.places = append(a.places, int32(i))
		}
	}
	return a.places
}

// groupCalls yields the calls in a.places that compare equal, each group in the order of time.
func (a *Assembler) groupCalls(compare func(x, y int32) int) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		slices.SortFunc(a.places, func(x, y int32) int { return cmp.Or(compare(x, y), cmp.Compare(x, y)) })
		eachRun(a.places, func(x, y int32) bool { return compare(x, y) == 0 }, yield)
	}
}

// eachRun splits calls wherever one does not continue the one before.
func eachRun(calls []int32, continues func(before, next int32) bool, visit func([]int32) bool) {
	for start, end := 0, 1; start < len(calls); end++ {
		if end == len(calls) || !continues(calls[end-1], calls[end]) {
			if !visit(calls[start:end]) {
				return
			}
			start = end
		}
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

func toolOf(call *schema.Call) string  { return cmp.Or(call.Tool, "a tool") }
func modelOf(call *schema.Call) string { return cmp.Or(call.Model, "the model") }

func (a *Assembler) reportLoop(loop []int32) {
	call := &a.out.Calls[loop[0]]
	if at := a.report(schema.FindingToolLoop, a.spansOf(loop), "%s was called %d times with the same arguments", toolOf(call), len(loop)); at != nothing {
		a.out.Findings[at].Tool = call.Tool
	}
}

func (a *Assembler) findToolLoops() {
	calls, sources := a.out.Calls, a.sources
	if len(a.selectCalls(func(c *schema.Call) bool { return c.Kind == schema.CallTool })) < loopRepeats {
		return
	}
	// position numbers the tool calls, agent by agent.
	position := slices.Grow(a.path[:0], len(calls))[:len(calls)]
	a.path = position
	byAgent := func(x, y int32) int {
		return cmp.Compare(a.nodes[sources[x].node].agent, a.nodes[sources[y].node].agent)
	}
	slices.SortStableFunc(a.places, byAgent)
	for n, i := range a.places {
		position[i] = int32(n)
	}
	a.places = slices.DeleteFunc(a.places, func(i int32) bool { return sources[i].arguments == 0 })
	for same := range a.groupCalls(func(x, y int32) int {
		if sources[x].arguments != sources[y].arguments {
			return cmp.Compare(sources[x].arguments, sources[y].arguments)
		}
		return cmp.Or(byAgent(x, y), cmp.Compare(calls[x].Tool, calls[y].Tool))
	}) {
		eachRun(same, func(x, y int32) bool { return position[y]-position[x] <= loopGap+1 }, func(loop []int32) bool {
			if len(loop) >= loopRepeats {
				a.reportLoop(loop)
			}
			return true
		})
	}
}

func (a *Assembler) findEmptyResults() {
	calls := a.out.Calls
	a.selectCalls(func(c *schema.Call) bool { return c.Flags&schema.CallEmpty != 0 })
	for same := range a.groupCalls(func(x, y int32) int { return cmp.Compare(calls[x].Tool, calls[y].Tool) }) {
		a.report(schema.FindingEmptyToolResult, a.spansOf(same), "%s returned nothing %s", toolOf(&calls[same[0]]), times(len(same)))
	}
}

func (a *Assembler) findTruncatedOutput() {
	cut := a.selectCalls(func(c *schema.Call) bool { return c.FinishReason == facts.FinishLength })
	if len(cut) > 0 {
		a.report(schema.FindingTruncatedOutput, a.spansOf(cut), "%s stopped at its token limit %s",
			modelOf(&a.out.Calls[cut[0]]), times(len(cut)))
	}
}

// findSilentRetries looks for failed calls that a later one made good, and for failed attempts inside a call.
func (a *Assembler) findSilentRetries() {
	calls := a.out.Calls
	a.selectCalls(func(c *schema.Call) bool {
		return c.Kind == schema.CallTool || c.Kind == schema.CallLLM || c.Kind == schema.CallEmbedding
	})
	for attempts := range a.groupCalls(func(x, y int32) int {
		return cmp.Or(cmp.Compare(calls[x].Kind, calls[y].Kind), cmp.Compare(calls[x].Tool, calls[y].Tool))
	}) {
		a.reportRetried(attempts)
	}
	for i := range a.nodes {
		n := &a.nodes[i]
		if n.failed && n.Kind == schema.KindOther && n.outer != nothing && a.leader(a.nodes[n.outer].request).answered {
			outer := &a.nodes[n.outer]
			a.report(schema.FindingSilentRetry, []schema.SpanID{n.ID, outer.ID},
				"an attempt to reach %s failed (%s) inside a call that succeeded", cmp.Or(outer.Model, "the model"), n.ErrorType)
		}
	}
}

func (a *Assembler) reportRetried(attempts []int32) {
	calls := a.out.Calls
	var failed []int32
	for _, i := range attempts {
		call := &calls[i]
		switch {
		case call.Flags&schema.CallFailed != 0:
			if call.FinishReason != facts.FinishContentFilter {
				failed = append(failed, i)
			}
		case len(failed) > 0 && startsAfter(call, &calls[failed[0]]):
			first := &calls[failed[0]]
			a.report(schema.FindingSilentRetry, a.spansOf(append(failed, i)), "%s failed %s (%s) before a later attempt succeeded",
				cmp.Or(first.Tool, modelOf(first)), times(len(failed)), first.ErrorType)
			failed = failed[:0]
		}
	}
}

// startsAfter allows for clocks that round a span's start down to the millisecond.
func startsAfter(later, earlier *schema.Call) bool {
	const millisecond = 1e6
	return later.Start > earlier.Start && later.Start >= earlier.End-millisecond
}

func (a *Assembler) findSilentSubagents() {
	for i := range a.nodes {
		n := &a.nodes[i]
		if n.Kind != schema.KindAgent || !n.failed {
			continue
		}
		// The agent that passed a failure on is the one whose failure went unnoticed.
		if n.parent != nothing && a.nodes[n.parent].agent != nothing && a.nodes[a.nodes[n.parent].agent].failed {
			continue
		}
		a.report(schema.FindingSilentSubagentFailure, []schema.SpanID{n.ID}, "agent %s failed (%s), and the run ended well",
			cmp.Or(n.Agent, n.Name), n.ErrorType)
	}
}
