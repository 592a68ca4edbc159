package query

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// stampSQL changes with a trace's spans and cost, and not with its scores. So writing a score makes nothing due.
const stampSQL = "cityHash64(t.spans, t.start, t.last_end, t.running, t.failed, t.steps, t.tool_calls, t.input_tokens, t.output_tokens, t.cost_nanos, t.unpriced_calls)"

// DueRequest selects the finished traces that an evaluator has yet to deal with.
type DueRequest struct {
	Project, Evaluator string
	Revision           uint64
	Filter             string
	// Sample is the share of production traces. Those of eval runs are all in it.
	Sample float64
	// Settle is the quiet after which a trace counts as finished, and Idle is that for one with no root.
	Settle, Idle time.Duration

	// From and To bound the time at which a trace came to count as finished or, in a Past range, its start.
	From, To time.Time
	Past     bool
	// HistoryEnd leaves out the traces that had ended by then.
	HistoryEnd time.Time
	// RetryBefore takes in the traces whose judgement ended in an error before then.
	RetryBefore time.Time
	Limit       int
}

// DueTrace is a trace that is due.
type DueTrace struct {
	ID schema.TraceID
	// At is the time that the request's range applies to. A later score can put it past the range's end.
	At                time.Time
	Stamp, RowVersion uint64
	// Last is the evaluator's last judgement of the trace, or zero.
	Last schema.Judgement

	slot  int64
	rawID string
}

func (d *DueTrace) fields() selection {
	return selection{
		{"c.trace_id", &d.rawID}, {"c.at", &d.At}, intField("c.slot", &d.slot), {"c.stamp", &d.Stamp}, {"c.row_version", &d.RowVersion},
		{"j.version", &d.Last.Version}, {"j.revision", &d.Last.Revision}, {"j.stamp", &d.Last.Stamp}, {"j.row_version", &d.Last.RowVersion},
		{"j.digest", &d.Last.Digest}, {"j.outcome", (*string)(&d.Last.Outcome)}, {"j.value", &d.Last.Value}, {"j.reason", &d.Last.Reason},
		{"j.attempts", &d.Last.Attempts}, {"j.done", &d.Last.Done}, {"j.judged_at", &d.Last.Time},
	}
}

// DueTraces lists the earliest traces that are due.
func (r *Reader) DueTraces(ctx context.Context, req DueRequest) ([]DueTrace, error) {
	var args params
	from, err := r.dueSQL(req, &args)
	if err != nil {
		return nil, err
	}
	due, err := selectAll(ctx, r, (*DueTrace).fields, fmt.Sprintf("%s ORDER BY c.at, c.trace_id LIMIT %d", from, req.Limit), &args)
	for i := range due {
		copy(due[i].ID[:], due[i].rawID)
		due[i].Last.TraceID = due[i].ID
	}
	return due, err
}

// CountDue counts the traces that are due, whatever the request's limit.
func (r *Reader) CountDue(ctx context.Context, req DueRequest) (count int64, err error) {
	var args params
	from, err := r.dueSQL(req, &args)
	if err != nil {
		return 0, err
	}
	fields := selection{intField("count()", &count)}
	return count, r.each(ctx, fields.sql()+from, &args, fields.scan)
}

func (r *Reader) dueSQL(req DueRequest, args *params) (string, error) {
	filter, err := r.traceFilter(req.Filter, args)
	if err != nil {
		return "", err
	}
	project := args.text(req.Project)
	at, inRange := req.rangeSQL(args)
	if !req.Past {
		inRange += " AND " + inSlotsWith(project, inRange)
	}
	candidates := fmt.Sprintf("FROM traces AS t FINAL WHERE t.project = %s AND %s AND (%s OR t.eval_run_id != '') AND (%s)",
		project, inRange, inShareSQL(req.Sample), filter)
	current := fmt.Sprintf("j.done AND j.revision = %d AND j.stamp = c.stamp", req.Revision)
	if !req.Past {
		current += fmt.Sprintf(" AND (j.outcome != '%s' OR j.row_version = c.row_version)", schema.OutcomeSkipped)
	}
	if !req.RetryBefore.IsZero() {
		current += fmt.Sprintf(" AND (j.outcome != '%s' OR j.judged_at >= %s)", schema.OutcomeError, args.time(req.RetryBefore))
	}
	return fmt.Sprintf(`FROM (SELECT t.trace_id AS trace_id, t.slot AS slot, t.row_version AS row_version, %[1]s AS at, %[2]s AS stamp %[3]s) AS c
GLOBAL LEFT JOIN (SELECT * FROM judgements FINAL WHERE project = %[4]s AND evaluator = %[5]s AND trace_id GLOBAL IN (SELECT t.trace_id %[3]s)) AS j
  ON c.trace_id = j.trace_id
WHERE NOT (%[6]s) AND c.trace_id GLOBAL NOT IN (SELECT trace_id FROM erased_traces WHERE project = %[4]s)`,
		at, stampSQL, candidates, project, args.text(req.Evaluator), current), nil
}

func (req DueRequest) rangeSQL(args *params) (at, test string) {
	within := func(column string, from, to time.Time) string {
		return fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", column, args.time(from), args.time(to))
	}
	quiet := func(test func(wait time.Duration) string) string {
		return fmt.Sprintf("(NOT t.running AND %s OR t.running AND %s)", test(req.Settle), test(req.Idle))
	}
	if req.Past {
		// An import has just written its traces, so here quiet counts from the last span.
		ended := quiet(func(wait time.Duration) string { return "t.last_end <= " + args.time(time.Now().Add(-wait)) })
		return "t.start", allOf([]string{within("t.hour", req.From.Truncate(time.Hour), req.To), within("t.start", req.From, req.To), ended})
	}
	// A score does not restart the wait. It does bring the trace up again, since the filter may now hold.
	at = fmt.Sprintf("greatest(t.changed_at + toIntervalMillisecond(if(t.running, %d, %d)), t.updated_at)", req.Idle.Milliseconds(), req.Settle.Milliseconds())
	written := quiet(func(wait time.Duration) string {
		return fmt.Sprintf("t.changed_at < %s AND (t.changed_at >= %s OR t.updated_at >= %s)",
			args.time(req.To.Add(-wait)), args.time(req.From.Add(-wait)), args.time(req.From))
	})
	return at, written + " AND t.last_end > " + args.time(req.HistoryEnd)
}

// Outline is what a trace's row alone says, which outlasts its spans.
type Outline struct {
	Summary
	Calls []SpanCall
}

// Outlines reads the rows of due traces with one statement. A trace whose row has since moved is left out.
func (r *Reader) Outlines(ctx context.Context, project string, due []DueTrace) (map[schema.TraceID]*Outline, error) {
	keys := make([]traceKey, len(due))
	for i, d := range due {
		keys[i] = traceKey{slot: d.slot, hexID: d.ID.String()}
	}
	var args params
	var row summaryRow
	var calls callArrays
	sql := append(row.fields(), calls.fields()...).sql() + fromRows(project, keys, &args)
	outlines := map[schema.TraceID]*Outline{}
	return outlines, r.each(ctx, sql, &args, func(rows driver.Rows) error {
		row, calls = summaryRow{}, callArrays{}
		if err := row.scan(rows, calls.fields()...); err != nil {
			return err
		}
		outline := &Outline{Summary: row.Summary}
		for _, call := range calls.all() {
			outline.Calls = append(outline.Calls, call)
		}
		outlines[row.TraceID] = outline
		return nil
	})
}
