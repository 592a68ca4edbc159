package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/schema"
)

func TestSessionsEqualAPlainSumWhileTracesMove(t *testing.T) {
	conn := testdb.Open(t)
	mustExec(t, conn, "SYSTEM STOP MERGES traces")
	reader, ledger := New(conn, Options{}), tracetest.New(7, 120, time.Now().Add(-90*time.Hour), 80*time.Hour)
	assign := func(traces []*schema.Trace) {
		for _, trace := range traces {
			trace.SessionID = tracetest.Pick(ledger, "", tracetest.Awkward, "a/b+c", fmt.Sprint("s", ledger.IntN(20)))
		}
		ledger.Write(t, conn, schema.DefaultProject, traces)
	}
	assign(ledger.Traces)
	assign(ledger.Revise(60))

	bySession := map[string][]*schema.Trace{}
	for _, trace := range slices.SortedFunc(slices.Values(ledger.Traces), func(a, b *schema.Trace) int {
		return cmp.Or(cmp.Compare(a.Start/1000, b.Start/1000), cmp.Compare(a.ID.String(), b.ID.String()))
	}) {
		if trace.EvalRunID == "" {
			bySession[trace.SessionID] = append(bySession[trace.SessionID], trace)
		}
	}
	delete(bySession, "")
	last := func(id string) *schema.Trace { return bySession[id][len(bySession[id])-1] }
	want := slices.SortedFunc(maps.Keys(bySession), func(a, b string) int {
		return cmp.Or(cmp.Compare(last(b).Start/1000, last(a).Start/1000), cmp.Compare(last(b).ID.String(), last(a).ID.String()))
	})

	var listed []string
	req := SessionsRequest{Scope: allTime(), Limit: 4}
	for more := true; more; more = req.Cursor != "" {
		page := must(reader.Sessions(t.Context(), req))
		for _, session := range page.Sessions {
			listed = append(listed, session.SessionID)
			checkSessionTotals(t, session, bySession[session.SessionID])
		}
		req.Cursor = string(page.NextCursor)
	}
	if !slices.Equal(listed, want) {
		t.Errorf("the list is %q, want %q", listed, want)
	}

	var ids []schema.TraceID
	one := SessionRequest{Project: schema.DefaultProject, ID: tracetest.Awkward, Limit: 9}
	for more := true; more; more = one.Cursor != "" {
		session := must(reader.Session(t.Context(), one))
		checkSessionTotals(t, session.Totals, bySession[one.ID])
		for _, trace := range session.Traces {
			ids = append(ids, trace.TraceID)
		}
		one.Cursor = string(session.NextCursor)
	}
	if !slices.EqualFunc(ids, bySession[one.ID], func(id schema.TraceID, trace *schema.Trace) bool { return id == trace.ID }) {
		t.Errorf("the session's traces are %v", ids)
	}

	narrow := must(reader.Sessions(t.Context(), SessionsRequest{Scope: allTime(), Filter: fmt.Sprintf("trace_id == %q", ids[3])}))
	if len(narrow.Sessions) != 1 {
		t.Fatalf("a filter on one trace finds %d sessions", len(narrow.Sessions))
	}
	checkSessionTotals(t, narrow.Sessions[0], bySession[one.ID])
	for _, req := range []SessionRequest{{Project: "other", ID: one.ID}, {Project: one.Project}, {Project: one.Project, ID: "none"}} {
		if _, err := reader.Session(t.Context(), req); !errors.Is(err, ErrNoSession) {
			t.Errorf("%+v gives %v", req, err)
		}
	}
}

func checkSessionTotals(t *testing.T, got SessionSummary, traces []*schema.Trace) {
	t.Helper()
	var want schema.Totals
	for _, trace := range traces {
		for i := range trace.Calls {
			want.Add(&trace.Calls[i])
		}
	}
	if got.Traces != int64(len(traces)) || got.CostUSD != want.Cost.USD() || got.Steps != want.Steps || got.ToolErrors != want.ToolErrors ||
		got.TotalTokens != want.Usage.Input+want.Usage.Output || got.UnpricedCalls != want.UnpricedCalls || got.Start.UnixMicro() != traces[0].Start/1000 {
		t.Errorf("got %+v, want %d traces with %+v", got, len(traces), want)
	}
}
