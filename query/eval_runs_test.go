package query

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/schema"
)

// amongProduction stores 30 days of traces, in which an eval run of 100 starts after each 100,000.
func amongProduction(t testing.TB, count int) driver.Conn {
	conn := testdb.Open(t)
	err := conn.Exec(t.Context(), fmt.Sprintf(`INSERT INTO traces (project, trace_id, hour, slot, start, last_end, eval_run_id)
		SELECT 'default', sipHash128(number), toStartOfHour(start), toStartOfFiveMinutes(start), start, start, if(number %% 100000 < 100, toString(intDiv(number, 100000)), '')
		FROM (SELECT number, toDateTime(%d - intDiv(number * 30 * 86400, %[2]d), 'UTC') AS start FROM numbers(%[2]d))`, lastMidnight().Unix(), count))
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestEvalRunsAreFoundWithoutReadingProduction(t *testing.T) {
	const count = 300_000
	reader := New(amongProduction(t, count), Options{})
	for name, find := range map[string]func(context.Context) bool{
		"one run": func(ctx context.Context) bool {
			return must(reader.EvalRun(ctx, schema.DefaultProject, "1", nil)).Totals.WithoutScenario.Trials == 100
		},
		"the list": func(ctx context.Context) bool {
			return len(must(reader.EvalRuns(ctx, EvalRunsRequest{Project: schema.DefaultProject})).Runs) == 3
		},
	} {
		var read atomic.Uint64
		found := find(clickhouse.Context(t.Context(), clickhouse.WithProgress(func(p *clickhouse.Progress) { read.Add(p.Rows) })))
		if !found || read.Load() == 0 || read.Load() > count/5 {
			t.Errorf("%s: found is %t, after reading %d rows", name, found, read.Load())
		}
		t.Log(name, read.Load())
	}
}

func BenchmarkEvalRunsAmongTenMillionTraces(b *testing.B) {
	reader := New(amongProduction(b, 10_000_000), Options{})
	b.Run("one", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(reader.EvalRun(b.Context(), schema.DefaultProject, "50", nil))
		}
	})
	b.Run("list", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(reader.EvalRuns(b.Context(), EvalRunsRequest{Project: schema.DefaultProject}))
		}
	})
}
