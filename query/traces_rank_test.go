package query

import (
	"bytes"
	"cmp"
	"slices"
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
