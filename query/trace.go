package query

import (
	"context"
	"errors"
	"slices"

	"spanledger/schema"
)

// The errors of a lookup by id.
var (
	ErrNoTrace = errors.New("no agent run has this trace id")
	ErrNoSpan  = errors.New("the trace has no stored span with this id")
)

// TreeDetail says how much of a trace's spans to read.
type TreeDetail string

// The levels of detail.
const (
	// TreeFull is everything that was stored.
	TreeFull TreeDetail = "full"
	// TreeConversation is the outline, and the content that is new at each span.
	TreeConversation TreeDetail = "conversation"
	// TreeOutline leaves out attributes, events, links, log records and resources.
	TreeOutline TreeDetail = "outline"
	// TreeNone is the summary alone.
	TreeNone TreeDetail = "none"
)

func (d TreeDetail) hasContent() bool { return d == TreeFull || d == TreeConversation }

// Trace is a summary and its spans.
type Trace struct {
	Summary
	Retention
	Tree           []*TreeSpan `json:"tree" doc:"The spans, depth first, with siblings in the order of their start."`
	UnattachedLogs []SpanLog   `json:"unattached_logs,omitempty" doc:"Log records whose span is not in the tree."`
}

// Withholds reports whether some content was left out, since there is too much for one answer.
func (t *Trace) Withholds() bool {
	return slices.ContainsFunc(t.Tree, func(span *TreeSpan) bool { return span.Content != nil && span.Content.Withheld })
}

// Trace reads one trace, or returns ErrNoTrace.
func (r *Reader) Trace(ctx context.Context, project string, id schema.TraceID, detail TreeDetail) (*Trace, error) {
	stored, err := r.readTrace(ctx, project, id, detail)
	if err != nil {
		return nil, err
	}
	return r.unfold(ctx, stored, detail)
}

func (r *Reader) unfold(ctx context.Context, stored *storedTrace, detail TreeDetail) (trace *Trace, err error) {
	trace = &Trace{Summary: stored.summary.Summary, Tree: stored.tree()}
	if trace.Retention, err = r.retentionOf(ctx, stored, detail); err != nil {
		return nil, err
	}
	if detail.hasContent() {
		if err := stored.narrator(trace.Tree).narrateTree(trace.Tree); err != nil {
			return nil, err
		}
	}
	if detail == TreeFull {
		trace.UnattachedLogs, err = stored.restorer().restoreTree(trace.Tree)
	}
	return trace, err
}

// Span reads one span in full, however large its trace is, or returns ErrNoTrace or ErrNoSpan.
func (r *Reader) Span(ctx context.Context, project string, id schema.TraceID, spanID schema.SpanID) (*TreeSpan, error) {
	stored, err := r.readTrace(ctx, project, id, TreeOutline)
	if err != nil {
		return nil, err
	}
	tree := stored.tree()
	i := slices.IndexFunc(tree, func(span *TreeSpan) bool { return span.SpanID == spanID })
	if i < 0 {
		return nil, ErrNoSpan
	}
	narrator := stored.narrator(tree)
	if err := r.fillSpans(ctx, stored, narrator.sources(tree[i])); err != nil {
		return nil, err
	}
	if err := narrator.narrateSpan(tree[i]); err != nil {
		return nil, err
	}
	return tree[i], stored.restorer().restore(tree[i])
}
