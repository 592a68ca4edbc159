package query

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

func TestSearchesAndSessionsReadLittleOfTheStore(t *testing.T) {
	const count, textSize = 100_000, 1000
	conn := testdb.Open(t)
	rows := fmt.Sprintf(`FROM (SELECT 'default' AS project, sipHash128(number) AS trace_id, number,
		toDateTime(%d - intDiv(number * 20 * 86400, %[2]d) - 1, 'UTC') AS start FROM numbers(%[2]d))`, lastMidnight().Unix(), count)
	mustExec(t, conn, `INSERT INTO traces (project, trace_id, hour, slot, start, last_end, session_id)
		SELECT project, trace_id, toStartOfHour(start), toStartOfFiveMinutes(start), start, start, toString(intDiv(number, 5)) `+rows)
	mustExec(t, conn, fmt.Sprintf("INSERT INTO contents (project, trace_id, day, text) SELECT project, trace_id, toDate(start), repeat('x', %d) %s", textSize, rows))
	mustExec(t, conn, "INSERT INTO spans (project, trace_id, day, attr_shape, attr_values) SELECT project, trace_id, toDate(start), 'sroute', '/\\xff\\0' "+rows)

	reader, oneDay := New(conn, Options{}), Scope{schema.DefaultProject, lastMidnight().Add(-72 * time.Hour), lastMidnight().Add(-48 * time.Hour)}
	const textOfADay = count / 20 * textSize
	search := func(req TracesRequest) func(context.Context) {
		return func(ctx context.Context) { must(reader.Traces(ctx, req)) }
	}
	for name, test := range map[string]struct {
		read      func(context.Context)
		mostBytes uint64
	}{
		"text in one day":    {search(TracesRequest{Scope: oneDay, Text: "needle"}), textOfADay * 3 / 2},
		"common text":        {search(TracesRequest{Scope: allTime(), Text: "x"}), textOfADay * 2},
		"a span's attribute": {search(TracesRequest{Scope: oneDay, Filter: `span["route"] == "/a"`}), textOfADay / 2},
		"a session of no age": {func(ctx context.Context) {
			must(reader.Session(ctx, SessionRequest{Project: oneDay.Project, ID: "7000"}))
		}, count * 16},
	} {
		var read atomic.Uint64
		test.read(clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { read.Add(p.Bytes) })))
		if read.Load() == 0 || read.Load() > test.mostBytes {
			t.Errorf("%s reads %d bytes, and should read at most %d", name, read.Load(), test.mostBytes)
		}
	}
}

func TestALateSpanDoesNotMakeRecentReadsScanTheWeeksSince(t *testing.T) {
	const count = 200_000
	conn, now := testdb.Open(t), time.Now()
	insert := func(ages string) string {
		return fmt.Sprintf(`INSERT INTO traces (project, trace_id, hour, slot, start, last_end, updated_at, changed_at)
			SELECT 'default', sipHash128(age), toStartOfHour(start), toStartOfFiveMinutes(start), start, start, start, start
			FROM (SELECT age, toDateTime(%d - age, 'UTC') AS start FROM (%s))`, now.Unix(), ages)
	}
	mustExec(t, conn, "SYSTEM STOP MERGES traces",
		insert(fmt.Sprintf("SELECT 7200 + number * 10 AS age FROM numbers(%d)", count)), insert(fmt.Sprintf("SELECT arrayJoin([60, %d]) AS age", count*10+1)))

	reader, project, since := New(conn, Options{}), schema.DefaultProject, now.Add(-10*time.Minute)
	for name, read := range map[string]func(context.Context){
		"metrics": func(ctx context.Context) {
			must(reader.Metrics(ctx, MetricsRequest{Project: project, Metrics: []string{"llm_calls"}, From: since, To: now}))
		},
		"trace rules": func(ctx context.Context) {
			must(reader.MatchTraces(ctx, MatchRequest{Project: project, Filters: []string{"steps > 1"}, ChangedSince: since, MaxAge: time.Hour, Limit: 1}))
		},
		"evaluators": func(ctx context.Context) {
			must(reader.DueTraces(ctx, DueRequest{Project: project, Sample: 1, From: since, To: now, Limit: 1}))
		},
	} {
		var rows atomic.Uint64
		read(clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { rows.Add(p.Rows) })))
		if rows.Load() == 0 || rows.Load() > count/10 {
			t.Errorf("%s read %d rows", name, rows.Load())
		}
	}
}

// BenchmarkCodingRun reads 10,000 spans, in which each of 5,000 model calls is sent 50 KB.
func BenchmarkCodingRun(b *testing.B) {
	reader, pipe := piped(b, Options{})
	pipe.Spans(sentSpan(1, 1, 0, lastMidnight(), "invoke_agent"))
	var history []string
	var spans []*schema.Span
	for step := range 5000 {
		at, result := lastMidnight().Add(time.Duration(step)*2*time.Second), fmt.Sprint(step, strings.Repeat(" line", 200))
		history = append(history[max(len(history)-49, 0):], fmt.Sprintf(`{"role":"tool","content":%q}`, result))
		spans = append(spans, sentSpan(1, 2*step+2, 1, at, "execute_tool", "gen_ai.tool.call.result", result),
			sentSpan(1, 2*step+3, 1, at.Add(time.Second), "chat", "gen_ai.input.messages", "["+strings.Join(history, ",")+"]"))
		if len(spans) == 1000 {
			pipe.Spans(spans...)
			spans = nil
		}
	}
	id := numberedTrace(1)
	for name, read := range map[string]func(){
		"outline":      func() { must(reader.Trace(b.Context(), pipe.Project, id, TreeOutline)) },
		"conversation": func() { must(reader.Trace(b.Context(), pipe.Project, id, TreeConversation)) },
		"one span":     func() { must(reader.Span(b.Context(), pipe.Project, id, spanIDOf(storedSpanID(9001)))) },
		"diff":         func() { must(reader.Diff(b.Context(), pipe.Project, id, id)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
		})
	}
}
