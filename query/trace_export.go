package query

import (
	"context"
	"io"
	"slices"
	"strings"

	"spanledger/query/otlpjson"
	"spanledger/schema"
)

// TraceExport is all that is stored of a trace. It holds each message once, however large its output is.
type TraceExport struct {
	id       schema.TraceID
	spans    []*TreeSpan
	logs     []exportedLog
	contents map[uint64]string
	scores   []schema.Score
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
	stored, err := r.readTrace(ctx, project, id, TreeNone)
	if err != nil {
		return nil, err
	}
	var args params
	where := placeOf(project, id).where(&args)
	rows, err := selectAll(ctx, r, func(row *spanRow) selection { return row.fields(TreeFull) }, "FROM spans WHERE "+where, &args)
	if err != nil {
		return nil, err
	}
	export := &TraceExport{id: id, spans: depthFirst(latestCopies(rows)), contents: map[uint64]string{}, scores: stored.summary.Scores}
	slices.SortStableFunc(export.spans, func(a, b *TreeSpan) int { return strings.Compare(a.row.origin, b.row.origin) })
	from := "FROM span_logs WHERE " + where + " ORDER BY origin, time, hash LIMIT 1 BY span_id, time, hash"
	if export.logs, err = selectAll(ctx, r, (*exportedLog).fields, from, &args); err != nil {
		return nil, err
	}
	return export, r.readContents(ctx, where, &args, func(string) map[uint64]string { return export.contents })
}

// Write writes OTLP/JSON requests, one to a line: the spans, and then the log records, with one for each posted score.
func (x *TraceExport) Write(out io.Writer) error {
	w, told := otlpjson.NewWriter(out), toldScores{}
	for _, stored := range x.spans {
		span, err := stored.row.sent(x.contents)
		if err != nil {
			return err
		}
		span.TraceID = x.id
		told.note(span.End, span.Attrs)
		for _, event := range span.Events {
			told.note(event.Time, event.Attrs)
		}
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
		told.note(record.Time, record.Attrs)
		if err := w.Log(stored.origin, &record); err != nil {
			return err
		}
	}
	for _, score := range x.scores {
		if told[scoreMoment{score.Time, score.Source}] {
			continue
		}
		if err := w.Log("{}", scoreRecord(x.id, score)); err != nil {
			return err
		}
	}
	return w.Flush()
}

// toldScores is the times and sources with which a score can have come from the spans and records written so far.
type toldScores map[scoreMoment]bool

type scoreMoment struct {
	time   int64
	source string
}

func (t toldScores) note(time int64, attrs []schema.Attr) {
	source := schema.SourceTelemetry
	if i := slices.IndexFunc(attrs, func(a schema.Attr) bool { return a.Key == schema.ScoreSourceAttr }); i >= 0 {
		source = attrs[i].Value.Text
	}
	t[scoreMoment{time, source}] = true
}

// scoreRecord is the log record that ingestion reads as the score.
func scoreRecord(id schema.TraceID, score schema.Score) *schema.LogRecord {
	record := &schema.LogRecord{TraceID: id, SpanID: score.SpanID, Time: score.Time, EventName: "gen_ai.evaluation.result"}
	add := func(key string, value schema.Value) {
		if value != schema.String("") {
			record.Attrs = append(record.Attrs, schema.Attr{Key: key, Value: value})
		}
	}
	add("gen_ai.evaluation.name", schema.String(score.Name))
	add(schema.ScoreSourceAttr, schema.String(score.Source))
	if score.Value != nil {
		add("gen_ai.evaluation.score.value", schema.Double(*score.Value))
	}
	if score.Passed != nil {
		add("gen_ai.evaluation.passed", schema.Bool(*score.Passed))
	}
	add("gen_ai.evaluation.score.label", schema.String(score.Label))
	add("gen_ai.evaluation.explanation", schema.String(score.Explanation))
	return record
}
