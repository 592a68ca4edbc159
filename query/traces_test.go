package query

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

// crowdedReader has one-span traces spread evenly over the last 30 days, and returns the id of one of them.
func crowdedReader(t testing.TB, count int) (*Reader, schema.TraceID) {
	t.Helper()
	conn := testdb.Open(t)
	rows := fmt.Sprintf(`FROM (SELECT 'default' AS project, sipHash128(number) AS trace_id, number,
		toDateTime(%d - intDiv(number * 30 * 86400, %[2]d), 'UTC') AS start, toStartOfHour(start) AS hour, toStartOfFiveMinutes(start) AS slot FROM numbers(%[2]d))`,
		time.Now().Unix(), count)
	for _, insert := range []string{
		"traces (project, trace_id, hour, slot, start, last_end, cost_nanos) SELECT project, trace_id, hour, slot, start, start, cityHash64(number) % 1000000",
		"fragments (project, bucket, trace_id, first_slot, last_slot) SELECT project, toUInt32(xxh3(trace_id)), trace_id, slot, slot",
		"spans (project, trace_id, day, start, span_id, origin) SELECT project, trace_id, toDate(start), start, 'spanspan', '{}'",
	} {
		if err := conn.Exec(t.Context(), "INSERT INTO "+insert+" "+rows); err != nil {
			t.Fatal(err)
		}
	}
	reader := New(conn, Options{})
	page, err := reader.Traces(t.Context(), TracesRequest{Scope: Scope{Project: "default", To: time.Now().AddDate(0, 0, -10)}})
	if err != nil {
		t.Fatal(err)
	}
	return reader, page.Traces[0].TraceID
}

func traceReads(reader *Reader, id schema.TraceID) map[string]func(context.Context) error {
	list := func(order string, from time.Time) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := reader.Traces(ctx, TracesRequest{Scope: Scope{"default", from, time.Now()}, Order: order})
			return err
		}
	}
	return map[string]func(context.Context) error{
		"newest":           list("", time.Time{}),
		"dearest of a day": list("-cost_usd", time.Now().Add(-DefaultRange)),
		"by id": func(ctx context.Context) error {
			_, err := reader.Trace(ctx, "default", id, TreeFull)
			return err
		},
	}
}

func TestTracesAreReadByNarrowKeyRanges(t *testing.T) {
	const count = 100_000
	for name, read := range traceReads(crowdedReader(t, count)) {
		var rows atomic.Uint64
		err := read(clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { rows.Add(p.Rows) })))
		if err != nil || rows.Load() == 0 || rows.Load() > count/5 {
			t.Errorf("%s reads %d rows for %d traces (%v)", name, rows.Load(), count, err)
		}
	}
}

func BenchmarkTraceReads(b *testing.B) {
	for name, read := range traceReads(crowdedReader(b, 10_000_000)) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := read(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
