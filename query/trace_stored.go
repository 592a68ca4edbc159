package query

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"spanledger/schema"
)

// storedTrace is what the tables hold of a trace.
type storedTrace struct {
	place    tracePlace
	summary  *summaryRow
	calls    callArrays
	spans    []spanRow
	logs     []logRow
	contents map[uint64]string
	removals *removals
}

// storedTraces holds the traces of one place, under the bytes of their ids.
type storedTraces map[string]*storedTrace

// tracePlace narrows each table to the keys that some traces can have.
type tracePlace struct {
	project string
	ids     []schema.TraceID
	// first and last are their earliest and latest start, or the slots of those, in Unix seconds.
	first, last int64
}

func placeOf(project string, id schema.TraceID) tracePlace {
	return tracePlace{project: project, ids: []schema.TraceID{id}}
}

func (p tracePlace) where(args *params) string {
	if len(p.ids) == 1 {
		return fmt.Sprintf("project = %s AND trace_id = %s", args.text(p.project), args.traceID(p.ids[0]))
	}
	ids := make([]string, len(p.ids))
	for i, id := range p.ids {
		ids[i] = id.String()
	}
	return fmt.Sprintf("project = %s AND trace_id IN %s", args.text(p.project), args.traceIDs(ids))
}

// whereDetail adds the days: those of the traces' starts, and the first of the month for what arrived very late.
func (p tracePlace) whereDetail(args *params) string {
	day := func(t time.Time) string { return args.bind("Date", t.UTC().Format(time.DateOnly)) }
	first, last := time.Unix(p.first, 0), time.Unix(p.last, 0)
	days := "day BETWEEN " + day(first) + " AND " + day(last)
	if schema.MayBeInMonthPartition(first, time.Now()) {
		days += " OR day = " + day(schema.EarliestPartitionDay(first))
	}
	return p.where(args) + " AND (" + days + ")"
}

func (r *Reader) readTrace(ctx context.Context, project string, id schema.TraceID, detail TreeDetail) (*storedTrace, error) {
	r = r.forPointReads()
	var searched *tracePlace
	// A span that arrives meanwhile can move the summary to an earlier slot, and then the search is repeated.
	for {
		place, found, err := r.locate(ctx, project, id)
		if err != nil {
			return nil, err
		}
		if !found || searched != nil && place.first == searched.first && place.last == searched.last {
			return nil, ErrNoTrace
		}
		stored, err := r.readPlace(ctx, place, detail)
		if trace := stored[string(id[:])]; err != nil || trace.summary != nil {
			return trace, err
		}
		searched = &place
	}
}

func (r *Reader) locate(ctx context.Context, project string, id schema.TraceID) (place tracePlace, found bool, err error) {
	place = placeOf(project, id)
	fields := selection{intField("min(first_slot)", &place.first), intField("max(last_slot)", &place.last), {"toBool(count())", &found}}
	var args params
	from := fmt.Sprintf("FROM fragments WHERE bucket = %d AND first_slot <= last_slot AND %s", id.Bucket(), place.where(&args))
	err = r.each(ctx, fields.sql()+from, &args, fields.scan)
	return place, found, err
}

// readPlace reads each table once, however many traces the place has. One that is not there has no summary.
func (r *Reader) readPlace(ctx context.Context, place tracePlace, detail TreeDetail) (storedTraces, error) {
	stored, removed := storedTraces{}, &removals{}
	for _, id := range place.ids {
		stored[string(id[:])] = &storedTrace{place: place, contents: map[uint64]string{}, removals: removed}
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error { return r.readSummaries(ctx, place, detail, stored) })
	reads.Go(func() error { return r.readRemovals(ctx, place, removed) })
	var args params
	where := place.whereDetail(&args)
	if detail != TreeNone {
		reads.Go(func() error {
			fields := func(row *spanRow) selection { return row.fields(detail) }
			return eachOwned(ctx, r, fields, "FROM spans WHERE "+where, &args, func(id string, row *spanRow) {
				stored[id].spans = append(stored[id].spans, *row)
			})
		})
	}
	if detail.hasContent() {
		reads.Go(func() error {
			return r.readContents(ctx, where, &args, func(id string) map[uint64]string { return stored[id].contents })
		})
		reads.Go(func() error { return r.readLogs(ctx, where, &args, stored) })
	}
	return stored, reads.Wait()
}

// eachOwned passes on each row of a statement, which is given from its FROM clause on, with the id of its trace.
func eachOwned[Row any](ctx context.Context, r *Reader, fields func(*Row) selection, from string, args *params, use func(id string, row *Row)) error {
	var id string
	owned := func(row *Row) selection { return append(fields(row), selected{"trace_id", &id}) }
	return r.each(ctx, owned(new(Row)).sql()+from, args, func(rows driver.Rows) error {
		row := new(Row)
		if err := owned(row).scan(rows); err != nil {
			return err
		}
		use(id, row)
		return nil
	})
}

// fillSpans reads the rest of some spans of an outline.
func (r *Reader) fillSpans(ctx context.Context, stored *storedTrace, spans []*TreeSpan) error {
	ids := make([]string, len(spans))
	for i, span := range spans {
		ids[i] = span.SpanID.String()
	}
	var args params
	whole := stored.place.whereDetail(&args)
	where := whole + " AND lower(hex(span_id)) IN " + args.bind("Array(String)", ids)
	reads, ctx := errgroup.WithContext(ctx)
	reads.Go(func() error {
		return r.readContents(ctx, whole, &args, func(string) map[uint64]string { return stored.contents })
	})
	reads.Go(func() error { return r.readLogs(ctx, where, &args, storedTraces{stored.summary.rawID: stored}) })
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

func (r *Reader) readLogs(ctx context.Context, where string, args *params, into storedTraces) error {
	from := "FROM span_logs WHERE " + where + " ORDER BY time, hash LIMIT 1 BY trace_id, span_id, time, hash"
	return eachOwned(ctx, r, (*logRow).fields, from, args, func(id string, row *logRow) { into[id].logs = append(into[id].logs, *row) })
}

func (r *Reader) readSummaries(ctx context.Context, place tracePlace, detail TreeDetail, into storedTraces) error {
	callFields := func(calls *callArrays) selection {
		if detail == TreeNone {
			return nil
		}
		return calls.fields()
	}
	var args params
	sql := append(new(summaryRow).fields(), callFields(new(callArrays))...).sql() + fmt.Sprintf(
		"FROM traces AS t FINAL PREWHERE %s AND hour > %[2]d - 3600 AND slot > %[2]d - %[4]d AND hour <= %[3]d AND slot <= %[3]d",
		place.where(&args), place.first, place.last, schema.SlotSeconds)
	return r.each(ctx, sql, &args, func(rows driver.Rows) error {
		var row summaryRow
		var calls callArrays
		if err := row.scan(rows, callFields(&calls)...); err != nil {
			return err
		}
		into[row.rawID].summary, into[row.rawID].calls = &row, calls
		return nil
	})
}

func (r *Reader) readContents(ctx context.Context, where string, args *params, contentsOf func(id string) map[uint64]string) error {
	type piece struct {
		hash uint64
		text string
	}
	fields := func(p *piece) selection { return selection{{"hash", &p.hash}, {"text", &p.text}} }
	return eachOwned(ctx, r, fields, "FROM contents WHERE "+where, args, func(id string, p *piece) { contentsOf(id)[p.hash] = p.text })
}
