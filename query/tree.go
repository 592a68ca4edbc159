package query

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"spanledger/query/conversation"
	"spanledger/schema"
)

// TreeSpan is a span in its place in a trace. The tree is a flat list, so that no depth is too much for a client.
type TreeSpan struct {
	SpanID       schema.SpanID `json:"span_id"`
	ParentSpanID OptionalText  `json:"parent_span_id"`
	Depth        int           `json:"depth" doc:"Zero for a root. A span's parent is the nearest span before it that is less deep."`
	Detached     string        `json:"detached,omitempty" enum:"orphan,cycle" doc:"Why a span with a parent id is a root: the parent has not arrived, or it is the span's own descendant."`

	Name          string      `json:"name"`
	Kind          schema.Kind `json:"kind"`
	SpanKind      string      `json:"span_kind" doc:"OpenTelemetry's kind, such as client."`
	Start         time.Time   `json:"start"`
	End           time.Time   `json:"end"`
	DurationMS    float64     `json:"duration_ms"`
	Status        string      `json:"status" enum:"unset,ok,error" doc:"As it was sent."`
	StatusMessage string      `json:"status_message,omitempty"`
	Failed        bool        `json:"failed" doc:"It really failed, whatever its status says."`

	Calls     []SpanCall     `json:"calls,omitempty" doc:"What is counted on this span."`
	Uncounted *UncountedSpan `json:"uncounted,omitempty"`
	Own       Spend          `json:"own"`
	Subtree   Spend          `json:"subtree" doc:"Its own figures and those of all spans beneath it."`

	Content *conversation.Content `json:"content,omitempty" doc:"Its messages, arguments and results, in one form for every dialect."`
	*SpanDetail

	row    *spanRow
	parent *TreeSpan
	judges bool
}

// UncountedSpan says why a span that describes a call, or carries usage, adds nothing to the totals.
type UncountedSpan struct {
	Reason      string        `json:"reason"`
	Explanation string        `json:"explanation,omitempty"`
	CountedOn   schema.SpanID `json:"counted_on,omitzero" doc:"The span that the call is counted on."`
}

// The reasons for which a span with a parent id is a root.
const (
	detachedOrphan = "orphan"
	detachedCycle  = "cycle"
)

func (t *storedTrace) tree() []*TreeSpan {
	byID := latestCopies(t.spans)
	tree := depthFirst(byID)
	// A span can be missing: summary and spans are read apart, and may be kept for different times.
	on := func(id schema.SpanID) *TreeSpan {
		if span := byID[id]; span != nil {
			return span
		}
		return &TreeSpan{}
	}
	for id, call := range t.calls.all() {
		span := on(id)
		span.Calls = append(span.Calls, call)
		span.Own.add(call.Spend)
	}
	for _, id := range t.summary.details.Failures {
		on(id).Failed = true
	}
	for _, u := range t.summary.details.Uncounted {
		on(u.SpanID).Uncounted = &UncountedSpan{u.Reason, explainUncounted(u.Reason), u.CountedOn}
	}
	for _, span := range slices.Backward(tree) {
		span.Subtree.add(span.Own)
		if span.parent != nil {
			span.parent.Subtree.add(span.Subtree)
		}
	}
	return tree
}

func explainUncounted(reason string) string {
	switch reason {
	case schema.UncountedTwin:
		return "Another span describes the same call, which is counted there."
	case schema.UncountedWrapper:
		return "Its usage repeats what the spans beneath it report."
	default:
		return ""
	}
}

// latestCopies picks the copy of each span that assembly does.
func latestCopies(rows []spanRow) map[schema.SpanID]*TreeSpan {
	byID := make(map[schema.SpanID]*TreeSpan, len(rows))
	for i := range rows {
		row := &rows[i]
		id := spanIDOf(row.id)
		if other := byID[id]; other == nil || row.compare(other.row) > 0 {
			byID[id] = row.outline()
		}
	}
	return byID
}

func byStart(a, b *TreeSpan) int {
	return cmp.Or(a.Start.Compare(b.Start), bytes.Compare(a.SpanID[:], b.SpanID[:]))
}

// depthFirst links each span to its parent, and lists them all.
func depthFirst(byID map[schema.SpanID]*TreeSpan) []*TreeSpan {
	spans := make([]*TreeSpan, 0, len(byID))
	for _, span := range byID {
		if span.ParentSpanID != "" {
			if span.parent = byID[spanIDOf(span.row.parentID)]; span.parent == nil {
				span.Detached = detachedOrphan
			}
		}
		spans = append(spans, span)
	}
	breakCycles(spans)

	// Children are listed latest first, so that the earliest comes off the stack first.
	slices.SortFunc(spans, func(a, b *TreeSpan) int { return byStart(b, a) })
	children := map[*TreeSpan][]*TreeSpan{}
	for _, span := range spans {
		children[span.parent] = append(children[span.parent], span)
	}
	tree := make([]*TreeSpan, 0, len(spans))
	for stack := children[nil]; len(stack) > 0; {
		span := stack[len(stack)-1]
		stack = append(stack[:len(stack)-1], children[span]...)
		span.judges = span.Kind == schema.KindGuardrail || span.Kind == schema.KindEvaluation
		if span.parent != nil {
			span.Depth, span.judges = span.parent.Depth+1, span.judges || span.parent.judges
		}
		tree = append(tree, span)
	}
	return tree
}

// breakCycles makes a root of the earliest span of each cycle.
func breakCycles(spans []*TreeSpan) {
	reachedFrom := make(map[*TreeSpan]*TreeSpan, len(spans))
	for _, origin := range spans {
		span := origin
		for ; span != nil && reachedFrom[span] == nil; span = span.parent {
			reachedFrom[span] = origin
		}
		if span == nil || reachedFrom[span] != origin {
			continue
		}
		cycle := []*TreeSpan{span}
		for member := span.parent; member != span; member = member.parent {
			cycle = append(cycle, member)
		}
		earliest := slices.MinFunc(cycle, byStart)
		earliest.parent, earliest.Detached = nil, detachedCycle
	}
}

func spanIDOf(stored string) (id schema.SpanID) {
	copy(id[:], stored)
	return id
}

// optionalSpanID is the id's text, which is missing for the zero id.
func optionalSpanID(stored string) OptionalText {
	if id := spanIDOf(stored); !id.IsZero() {
		return OptionalText(id.String())
	}
	return ""
}

// Said is the span's content, which is empty where it has none.
func (s *TreeSpan) Said() *conversation.Content { return cmp.Or(s.Content, &conversation.Content{}) }

// Judges reports whether the span is a guardrail or an evaluation, or lies beneath one. Those are about a run, and not of it.
func (s *TreeSpan) Judges() bool { return s.judges }
