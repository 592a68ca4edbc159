package query

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/query/otlpjson"
	"spanledger/schema"
)

// TraceExport is all that is stored of a trace. It holds each message once, however large its output is.
type TraceExport struct {
	id       schema.TraceID
	spans    []*TreeSpan
	logs     []exportedLog
	contents map[uint64]string
}

type exportedLog struct {
	logRow
	origin string
}

func (l *exportedLog) fields() selection {
	return append(l.logRow.fields(), selected{"origin", &l.origin})
}

// Export reads a trace for writing as OTLP, or returns ErrNoTrace. It looks in every day, since a log record that
// scores a run can come long after it.
func (r *Reader) Export(ctx context.Context, project string, id schema.TraceID) (*TraceExport, error) {
	if _, err := r.readTrace(ctx, project, id, TreeNone); err != nil {
		return nil, err
	}
	var args params
	where := " WHERE " + tracePlace{project: project, id: id}.where(&args)
	rows, err := selectAll(ctx, r, func(row *spanRow) selection { return row.fields(TreeFull) }, "FROM spans"+where, &args)
	if err != nil {
		return nil, err
	}
	export := &TraceExport{id: id, spans: depthFirst(latestCopies(rows)), contents: map[uint64]string{}}
	slices.SortStableFunc(export.spans, func(a, b *TreeSpan) int { return strings.Compare(a.row.origin, b.row.origin) })
	from := "FROM span_logs" + where + " ORDER BY origin, time, hash LIMIT 1 BY span_id, time, hash"
	if export.logs, err = selectAll(ctx, r, (*exportedLog).fields, from, &args); err != nil {
		return nil, err
	}
	return export, r.each(ctx, "SELECT hash, text FROM contents"+where, &args, scanContents(export.contents))
}

func scanContents(into map[uint64]string) func(driver.Rows) error {
	return func(rows driver.Rows) error {
		var hash uint64
		var text string
		err := rows.Scan(&hash, &text)
		into[hash] = text
		return err
	}
}

// Write writes OTLP/JSON requests, one to a line: the spans, and then the log records.
func (x *TraceExport) Write(out io.Writer) error {
	w := otlpjson.NewWriter(out)
	for _, stored := range x.spans {
		span, err := stored.row.sent(x.contents)
		if err != nil {
			return err
		}
		span.TraceID = x.id
		if err := w.Span(stored.row.origin, &span); err != nil {
			return err
		}
	}
	for _, stored := range x.logs {
		attrs, err := schema.ParseAttrs(stored.shape, stored.values, x.contents)
		if err != nil {
			return err
		}
		record := schema.LogRecord{TraceID: x.id, SpanID: spanIDOf(stored.spanID), Time: stored.time, EventName: stored.name, Attrs: attrs}
		if len(attrs) > 0 && attrs[0].Key == "" {
			record.Body, record.Attrs = attrs[0].Value, attrs[1:]
		}
		if err := w.Log(stored.origin, &record); err != nil {
			return err
		}
	}
	return w.Flush()
}
