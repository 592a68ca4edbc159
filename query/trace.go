package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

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

// Trace reads one trace, or returns ErrNoTrace.
func (r *Reader) Trace(ctx context.Context, project string, id schema.TraceID, detail TreeDetail) (*Trace, error) {
	stored, err := r.readTrace(ctx, project, id, detail)
	if err != nil {
		return nil, err
	}
	trace := &Trace{Summary: stored.summary.Summary, Tree: stored.tree()}
	if trace.Retention, err = r.retentionOf(ctx, project, &trace.Summary); err != nil {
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

// storedTrace is what the tables hold of a trace.
type storedTrace struct {
	place    tracePlace
	summary  *summaryRow
	calls    callArrays
	spans    []spanRow
	logs     []logRow
	contents map[uint64]string
}

// tracePlace narrows each table to the keys that a trace can have.
type tracePlace struct {
	project string
	id      schema.TraceID
	// first and last are the hours of its earliest and latest start, in Unix seconds.
	first, last int64
}

func (p tracePlace) where(args *params) string {
	return fmt.Sprintf("project = %s AND trace_id = %s", args.text(p.project), args.traceID(p.id))
}

// whereDetail adds the days: those of the trace's starts, and the first of the month for what arrived very late.
func (p tracePlace) whereDetail(args *params) string {
	day := func(t time.Time) string { return args.bind("Date", t.UTC().Format(time.DateOnly)) }
	first, last := time.Unix(p.first, 0), time.Unix(p.last, 0)
	return fmt.Sprintf("%s AND (day BETWEEN %s AND %s OR day = %s)",
		p.where(args), day(first), day(last), day(schema.EarliestPartitionDay(first)))
}

func (r *Reader) readTrace(ctx context.Context, project string, id schema.TraceID, detail TreeDetail) (*storedTrace, error) {
	var searched tracePlace
	// A span that arrives meanwhile can move the summary to an earlier hour, and then the search is repeated.
	for {
		place, found, err := r.locate(ctx, project, id)
		if err != nil {
			return nil, err
		}
		if !found || place == searched {
			return nil, ErrNoTrace
		}
		stored, err := r.readPlace(ctx, place, detail)
		if err != nil || stored.summary != nil {
			return stored, err
		}
		searched = place
	}
}

func (r *Reader) locate(ctx context.Context, project string, id schema.TraceID) (place tracePlace, found bool, err error) {
	place = tracePlace{project: project, id: id}
	fields := selection{intField("min(first_hour)", &place.first), intField("max(last_hour)", &place.last), {"toBool(count())", &found}}
	var args params
	err = r.each(ctx, fields.sql()+"FROM fragments WHERE first_hour <= last_hour AND "+place.where(&args), &args, fields.scan)
	return place, found, err
}

func (r *Reader) readPlace(ctx context.Context, place tracePlace, detail TreeDetail) (*storedTrace, error) {
	stored := &storedTrace{place: place, contents: map[uint64]string{}}
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error { return r.readSummary(ctx, place, detail, stored) })
	if detail != TreeNone {
		reads.Go(func() (err error) {
			var args params
			fields := func(row *spanRow) selection { return row.fields(detail) }
			stored.spans, err = selectAll(ctx, r, fields, "FROM spans WHERE "+place.whereDetail(&args), &args)
			return err
		})
	}
	if detail.hasContent() {
		reads.Go(func() error { return r.readContents(ctx, place, stored.contents) })
		reads.Go(func() error {
			var args params
			return r.readLogs(ctx, place.whereDetail(&args), &args, stored)
		})
	}
	return stored, reads.Wait()
}

// fillSpans reads the rest of some spans of an outline.
func (r *Reader) fillSpans(ctx context.Context, stored *storedTrace, spans []*TreeSpan) error {
	ids := make([]string, len(spans))
	for i, span := range spans {
		ids[i] = span.SpanID.String()
	}
	var args params
	where := stored.place.whereDetail(&args) + " AND lower(hex(span_id)) IN " + args.bind("Array(String)", ids)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error { return r.readContents(ctx, stored.place, stored.contents) })
	reads.Go(func() error { return r.readLogs(ctx, where, &args, stored) })
	reads.Go(func() error {
		rows, err := selectAll(ctx, r, func(row *spanRow) selection { return row.fields(TreeFull) }, "FROM spans WHERE "+where, &args)
		filled := latestCopies(rows)
		for _, span := range spans {
			span.row = cmp.Or(filled[span.SpanID], span).row
		}
		return err
	})
	return reads.Wait()
}

func (r *Reader) readLogs(ctx context.Context, where string, args *params, into *storedTrace) (err error) {
	from := "FROM span_logs WHERE " + where + " ORDER BY time, hash LIMIT 1 BY span_id, time, hash"
	into.logs, err = selectAll(ctx, r, (*logRow).fields, from, args)
	return err
}

func (r *Reader) readSummary(ctx context.Context, place tracePlace, detail TreeDetail, into *storedTrace) error {
	var row summaryRow
	var calls selection
	if detail != TreeNone {
		calls = into.calls.fields()
	}
	var args params
	sql := append(row.fields(), calls...).sql() + fmt.Sprintf("FROM traces AS t FINAL PREWHERE %s AND hour BETWEEN toDateTime(%s) AND toDateTime(%s)",
		place.where(&args), args.bind("Int64", place.first), args.bind("Int64", place.last))
	return r.each(ctx, sql, &args, func(rows driver.Rows) error {
		into.summary = &row
		return row.scan(rows, calls...)
	})
}

func (r *Reader) readContents(ctx context.Context, place tracePlace, into map[uint64]string) error {
	var args params
	return r.each(ctx, "SELECT hash, text FROM contents WHERE "+place.whereDetail(&args), &args, scanContents(into))
}
