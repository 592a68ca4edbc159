package query

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/schema"
)

func TestLongListsHoldTheCurrentRowsHoweverManyWereReplaced(t *testing.T) {
	conn, l := testdb.Open(t), tracetest.New(3, 400, ledgerStart, 10*24*time.Hour)
	reader := New(conn, Options{})
	useSmallGranules(t, conn)
	l.Write(t, conn, schema.DefaultProject, l.Traces)
	ranks := map[string]func(*schema.Trace) int64{
		"cost_usd": func(t *schema.Trace) int64 { return int64(t.Totals().Cost) },
		"start":    func(t *schema.Trace) int64 { return t.Start / 1000 },
	}
	for _, revised := range []int{0, 20, 400, 400} {
		l.Write(t, conn, schema.DefaultProject, l.Revise(revised))
		for name, rank := range ranks {
			sorted := slices.DeleteFunc(slices.Clone(l.Traces), func(t *schema.Trace) bool { return t.Failed })
			slices.SortFunc(sorted, func(a, b *schema.Trace) int {
				return cmp.Or(cmp.Compare(rank(a), rank(b)), bytes.Compare(a.ID[:], b.ID[:]))
			})
			for _, order := range []string{name, "-" + name} {
				req := TracesRequest{Scope: allTime(), Filter: "not failed", Order: order, Limit: tracetest.Pick(l, 3, 40, 100), IncludeEvals: true}
				for first := 0; first < 2*req.Limit; first += req.Limit {
					page := must(reader.Traces(t.Context(), req))
					if !slices.EqualFunc(page.Traces, sorted[first:first+req.Limit], func(got Summary, want *schema.Trace) bool { return got.TraceID == want.ID }) {
						t.Fatalf("after %d revisions, the %d traces from number %d by %s are not those wanted", revised, req.Limit, first, order)
					}
					req.Cursor = string(page.NextCursor)
				}
				slices.Reverse(sorted)
			}
		}
	}
}

func TestAListHasEveryTraceWhileTheyMoveToEarlierHours(t *testing.T) {
	conn, l := filledLedger(t, 60)
	reader := New(conn, Options{})
	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer func() { stop(); readers.Wait() }()
	for _, order := range []string{"-start", "-cost_usd"} {
		req := TracesRequest{Order: order, Limit: 100, IncludeEvals: true, Scope: Scope{schema.DefaultProject, ledgerStart.Add(-48 * time.Hour), ledgerStart.Add(ledgerLength)}}
		readers.Go(func() {
			for ctx.Err() == nil {
				page, err := reader.Traces(t.Context(), req)
				if err != nil {
					t.Error(err)
					return
				}
				distinct := map[schema.TraceID]bool{}
				for _, summary := range page.Traces {
					distinct[summary.TraceID] = true
				}
				if len(page.Traces) != len(l.Traces) || len(distinct) != len(l.Traces) {
					t.Errorf("by %s the list has %d rows of %d traces, and should have %d", order, len(page.Traces), len(distinct), len(l.Traces))
					return
				}
			}
		})
	}
	for i, trace := range l.Traces {
		trace.Start -= int64(tracetest.Pick(l, time.Hour, 30*time.Hour))
		l.Write(t, conn, schema.DefaultProject, l.Traces[i:i+1])
	}
}
