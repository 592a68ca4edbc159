package assemble

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// selectEvents lists the distinct events by time, and counts them.
func (a *Assembler) selectEvents(events []facts.Event) int {
	a.events = a.events[:0]
	for i := range events {
		a.events = append(a.events, &events[i])
	}
	slices.SortFunc(a.events, a.codec.CompareEvents)
	a.events = slices.CompactFunc(a.events, func(x, y *facts.Event) bool { return a.codec.CompareEvents(x, y) == 0 })
	return len(a.events)
}

// selectScores starts the list of scores with the distinct ones that were sent on their own, and counts them.
func (a *Assembler) selectScores(scores []schema.Score) int {
	a.scores = append(a.scores[:0], scores...)
	a.sortScores()
	a.scores = slices.CompactFunc(a.scores, func(x, y schema.Score) bool { return a.compareScores(x, y) == 0 })
	return len(a.scores)
}

func compareIdentity(x, y *schema.Score) int {
	return cmp.Or(strings.Compare(x.Name, y.Name), bytes.Compare(x.SpanID[:], y.SpanID[:]), strings.Compare(x.Source, y.Source))
}

func (a *Assembler) compareScores(x, y schema.Score) int {
	if order := compareIdentity(&x, &y); order != 0 {
		return order
	}
	return a.codec.CompareScores(new(x), new(y))
}

func (a *Assembler) sortScores() { slices.SortFunc(a.scores, a.compareScores) }

// listScores keeps the last score of each name, span and source, unless that withdraws the others.
func (a *Assembler) listScores() {
	for i := range a.nodes {
		a.scores = append(a.scores, a.nodes[i].Scores...)
	}
	a.sortScores()
	for i := range a.scores {
		last := i+1 == len(a.scores) || compareIdentity(&a.scores[i], &a.scores[i+1]) != 0
		if last && !a.scores[i].Blank() {
			if !facts.HasExplanation(&a.scores[i]) {
				a.scores[i].Explanation = ""
			}
			a.out.Scores = append(a.out.Scores, a.scores[i])
		}
	}
}

// attachEvents lets log events fill in what their spans leave out. They never make a call of their own, since
// they repeat their spans more often than not.
func (a *Assembler) attachEvents() {
	if len(a.events) == 0 {
		return
	}
	a.indexResponses()
	for _, event := range a.events {
		at := a.subjectOf(event)
		for _, score := range event.Scores {
			if at != nothing {
				score.SpanID = a.nodes[at].ID
			}
			a.scores = append(a.scores, score)
		}
		if at == nothing {
			continue
		}
		n := &a.nodes[at]
		describes := n.Flags.Has(facts.Request) && (event.Flags.Has(facts.Request) || event.Prompt != "")
		if !describes && len(event.Checks) == 0 {
			continue
		}
		amended := &a.amended.Make(1)[0]
		*amended = *n.Span
		n.Span = amended
		if describes {
			complete(&n.Details, &event.Details)
		}
		addChecks(n.Span, event.Checks)
	}
}

func (a *Assembler) indexResponses() {
	a.keys = a.keys[:0]
	for i := range a.nodes {
		if id := a.nodes[i].ResponseID; id != 0 {
			a.keys = append(a.keys, sortKey{key: int64(id), id: uint64(i), index: int32(i)})
		}
	}
	sortKeys(a.keys)
}

// subjectOf returns the span that an event is about: its own if that is a request, else the one with its
// response id, else its own.
func (a *Assembler) subjectOf(event *facts.Event) int32 {
	own := a.find(event.SpanID)
	if own != nothing && a.nodes[own].Flags.Has(facts.Request) {
		return own
	}
	byResponse := func(k sortKey, id facts.ID) int { return cmp.Compare(k.key, int64(id)) }
	if i, ok := slices.BinarySearchFunc(a.keys, event.ResponseID, byResponse); ok {
		return a.keys[i].index
	}
	return own
}

func complete(span, event *facts.Details) {
	if !span.HasUsage() && event.HasUsage() {
		span.Usage = event.Usage
		span.Flags |= event.Flags & facts.CacheReported
	}
	if len(span.ToolRequests) == 0 {
		span.ToolRequests = event.ToolRequests
	}
	span.Model, span.Provider = cmp.Or(span.Model, event.Model), cmp.Or(span.Provider, event.Provider)
	span.FinishReason, span.ResponseID = cmp.Or(span.FinishReason, event.FinishReason), cmp.Or(span.ResponseID, event.ResponseID)
	span.Tools, span.Prompt = cmp.Or(span.Tools, event.Tools), cmp.Or(span.Prompt, event.Prompt)
}

// addChecks takes an event's verdict as a guardrail span's own, and on any other span as a check that the
// span may have recorded already.
func addChecks(span *facts.Span, checks []facts.Check) {
	const maxChecks = 256
	for _, check := range checks {
		switch {
		case span.Kind == schema.KindGuardrail && len(span.Checks) > 0:
			span.Checks = slices.Clone(span.Checks)
			span.Checks[0].Verdict = max(span.Checks[0].Verdict, check.Verdict)
		case len(span.Checks) < maxChecks && !slices.Contains(span.Checks, check):
			span.Checks = append(slices.Clip(span.Checks), check)
		}
	}
}
