package query

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// shareSteps is how finely a share can be set.
const shareSteps = 1_000_000

// SampleRequest is a tail-sampling policy, at one moment.
type SampleRequest struct {
	Project string
	// Keep holds filters, and Share is the part of the other traces that is kept.
	Keep  []string
	Share float64
	// A trace is due once all three of these hold.
	StartedBefore, EndedBefore, UnchangedSince time.Time
}

// sampleSQL is a request as SQL on `traces AS t`. The verdict is the first that holds of: 0 for pinned, one number
// for each filter, one for the share, and thinned.
type sampleSQL struct {
	verdict, due, from string
	thinned            int
}

func (r *Reader) sampleSQL(req SampleRequest, args *params) (sampleSQL, error) {
	project := args.text(req.Project)
	tests := []string{"t.trace_id GLOBAL IN (SELECT trace_id FROM pins FINAL WHERE project = " + project + " AND pinned)"}
	for _, filter := range req.Keep {
		test, err := r.traceFilter(filter, args)
		if err != nil {
			return sampleSQL{}, err
		}
		tests = append(tests, test)
	}
	tests = append(tests, inShareSQL(req.Share))
	for i := range tests {
		tests[i] += fmt.Sprintf(", %d", i)
	}
	return sampleSQL{
		verdict: fmt.Sprintf("multiIf(%s, %d)", strings.Join(tests, ", "), len(tests)), thinned: len(tests),
		due: fmt.Sprintf("(t.start < %s AND t.last_end < %s AND t.updated_at <= %s)",
			args.time(req.StartedBefore), args.time(req.EndedBefore), args.time(req.UnchangedSince)),
		from: schema.GrainTrace.FromSQL() + " WHERE t.project = " + project,
	}, nil
}

// inShareSQL depends on a trace's id alone, so a larger share holds every smaller one.
func inShareSQL(share float64) string {
	return fmt.Sprintf("sipHash64(t.trace_id) %% %d < %d", shareSteps, int(math.Round(share*shareSteps)))
}

// Unkept is the traces of one day that a policy does not keep.
type Unkept struct {
	// Due may be thinned now, and LastEnd is the latest end among them.
	Due     []schema.TraceID
	LastEnd time.Time
	// Waiting counts those that are not due yet.
	Waiting int
}

// Unkept judges the traces that start in the 24 hours from day.
func (r *Reader) Unkept(ctx context.Context, req SampleRequest, day time.Time) (unkept Unkept, err error) {
	var args params
	sample, err := r.sampleSQL(req, &args)
	if err != nil {
		return unkept, err
	}
	sql := fmt.Sprintf("SELECT t.trace_id, t.last_end, toBool(%s) %s AND t.hour >= %s AND t.hour < %s AND %s = %d",
		sample.due, sample.from, args.time(day), args.time(day.Add(24*time.Hour)), sample.verdict, sample.thinned)
	err = r.each(ctx, sql, &args, func(rows driver.Rows) error {
		var id string
		var end time.Time
		var due bool
		if err := rows.Scan(&id, &end, &due); err != nil || !due {
			unkept.Waiting++
			return err
		}
		if unkept.Due = append(unkept.Due, schema.TraceID([]byte(id))); end.After(unkept.LastEnd) {
			unkept.LastEnd = end
		}
		return nil
	})
	return unkept, err
}

// Tally counts traces and their spans.
type Tally struct {
	Traces int64 `json:"traces"`
	Spans  int64 `json:"spans"`
}

// SampleTally counts the traces with one verdict.
type SampleTally struct {
	All Tally `json:"all" doc:"Of all traces, whatever their age."`
	Due Tally `json:"due" doc:"Of those that are old enough to be sampled now."`
}

// SampleTallies counts each trace under the first of these that holds: it is pinned, it meets each filter in turn,
// it is in the share, it is thinned.
func (r *Reader) SampleTallies(ctx context.Context, req SampleRequest) ([]SampleTally, error) {
	var args params
	sample, err := r.sampleSQL(req, &args)
	if err != nil {
		return nil, err
	}
	var verdict int64
	var row SampleTally
	fields := selection{
		{"toInt64(" + sample.verdict + ") AS verdict", &verdict}, intField("count()", &row.All.Traces), intField("sum(t.spans)", &row.All.Spans),
		intField("countIf("+sample.due+")", &row.Due.Traces), intField("sumIf(t.spans, "+sample.due+")", &row.Due.Spans),
	}
	tallies := make([]SampleTally, sample.thinned+1)
	return tallies, r.each(ctx, fields.sql()+sample.from+" GROUP BY verdict", &args, func(rows driver.Rows) error {
		err := fields.scan(rows)
		tallies[verdict] = row
		return err
	})
}

// TallyBefore counts the traces that started before a whole hour.
func (r *Reader) TallyBefore(ctx context.Context, project string, hour time.Time) (tally Tally, err error) {
	var args params
	fields := selection{intField("count()", &tally.Traces), intField("sum(t.spans)", &tally.Spans)}
	sql := fmt.Sprintf("%s%s WHERE t.project = %s AND t.hour < %s", fields.sql(), schema.GrainTrace.FromSQL(), args.text(project), args.time(hour))
	err = r.each(ctx, sql, &args, fields.scan)
	return tally, err
}

// Pin is a trace that sampling keeps.
type Pin struct {
	TraceID  string    `json:"trace_id"`
	PinnedAt time.Time `json:"pinned_at"`
}

// Pins lists a project's pins, latest first, and says whether there are more than fit in an answer.
func (r *Reader) Pins(ctx context.Context, project string) (pins []Pin, cut bool, err error) {
	var args params
	from := fmt.Sprintf("FROM pins FINAL WHERE project = %s AND pinned ORDER BY changed_at DESC LIMIT %d", args.text(project), r.config.MaxRows+1)
	pins, err = selectAll(ctx, r, func(p *Pin) selection {
		return selection{{"lower(hex(trace_id))", &p.TraceID}, {"changed_at", &p.PinnedAt}}
	}, from, &args)
	pins, cut = firstOf(pins, r.config.MaxRows)
	return pins, cut, err
}
