package pipeline_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"spanledger/internal/testdb"
	"spanledger/internal/testpipe"
	"spanledger/pipeline"
	"spanledger/pipeline/price"
	"spanledger/schema"
	"spanledger/store"
)

// privatePrices charges 1.2 millidollars for each call that chat makes to the model "house".
func privatePrices(t *testing.T) *price.Sources {
	sources, err := price.ReadSources(price.DefaultConfig())
	if err != nil {
		t.Fatal(err)
	}
	sources.Own = []byte("models:\n  - {model: house, input: 1, output: 2}\n")
	return &sources
}

func TestRepriceCorrectsItsRangeAndKeepsARecord(t *testing.T) {
	conn := testdb.Open(t)
	outside := chat(2, "house")
	outside.TraceID[0], outside.Start, outside.End = 1, outside.Start-int64(5*time.Hour), outside.End-int64(5*time.Hour)
	testpipe.Start(t, conn).Spans(chat(2, "house"), chat(3, "gpt-4o"), outside)
	want := []store.Restatement{{Project: "default", Provider: "openai", Model: "house", Calls: 1, After: 1_200_000, UnpricedBefore: 1}}

	request := pipeline.Repricing{From: noon, To: noon.Add(time.Hour), Prices: privatePrices(t)}
	for _, step := range []struct {
		dryRun        bool
		totals, saved string
	}{{true, "(3500000,2)", "([])"}, {false, "(4700000,1)", "([('house',1200000,true,2)])"}} {
		request.DryRun = step.dryRun
		if changes, err := pipeline.Reprice(t.Context(), store.New(conn), request); err != nil || !slices.Equal(changes, want) {
			t.Fatalf("dry run %v: changes %+v, error %v", step.dryRun, changes, err)
		}
		expect(t, conn, "sum(cost_nanos), sum(unpriced_calls)", "traces FINAL", step.totals)
		expect(t, conn, "groupArray((model, after_nanos, finished, price_revision))", "restatements FINAL", step.saved)
	}
	request.DryRun = true
	if changes, err := pipeline.Reprice(t.Context(), store.New(conn), request); err != nil || len(changes) > 0 {
		t.Fatalf("a second run would change %+v, error %v", changes, err)
	}
}

func TestRepriceBesideLiveIngestionMissesNoCall(t *testing.T) {
	conn := testdb.Open(t)
	pipe := testpipe.Start(t, conn)
	round := func(n byte) {
		var spans []*schema.Span
		for trace := range n + 1 {
			spans = append(spans, chat(n+2, "house"))
			spans[trace].TraceID[0] = n - trace/2*3
		}
		pipe.Spans(spans...)
	}
	round(0)
	var live sync.WaitGroup
	live.Go(func() {
		for n := range byte(15) {
			round(n + 1)
		}
	})
	_, err := pipeline.Reprice(t.Context(), store.New(conn), pipeline.Repricing{From: noon, To: noon.Add(time.Hour), Prices: privatePrices(t)})
	live.Wait()
	if err != nil {
		t.Fatal(err)
	}
	expect(t, conn, "sum(unpriced_calls), sum(cost_nanos) = 1200000 * sum(llm_calls), sum(llm_calls) > 50", "traces FINAL", "(0,1,1)")
}
