package api_test

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/internal/tracetest"
	"spanledger/schema"
)

// pages returns the ids of all pages, and calls between after each.
func (s server) pages(between func(), params ...string) (ids []string) {
	s.t.Helper()
	for cursor := ""; ; between() {
		page := s.get("/traces", append(params, "cursor", cursor, "include_evals", "true")...)
		for _, trace := range page.list("traces") {
			ids = append(ids, trace["trace_id"].(string))
		}
		if cursor, _ = page["next_cursor"].(string); cursor == "" {
			return ids
		}
	}
}

func TestPagesHoldEveryMatchingTraceOnceAndInOrder(t *testing.T) {
	s := newServer(t)
	const length = 70 * 24 * time.Hour
	now := time.Now().Truncate(time.Hour)
	var all []*schema.Trace
	for seed, length := range []time.Duration{4 * time.Hour, length} {
		ledger := tracetest.New(uint64(seed), 60, now.Add(2*time.Hour-length), length)
		ledger.Write(t, s.conn, "default", ledger.Traces)
		ledger.Write(t, s.conn, "default", ledger.Revise(30))
		all = append(all, ledger.Traces...)
	}
	s.write("other", summary(1, now, schema.Context{Service: "shop"}))
	from, to := now.Add(-length/2), now.Add(-15*time.Minute)

	for name, rank := range map[string]func(*schema.Trace) int64{
		"start":        func(t *schema.Trace) int64 { return t.Start },
		"duration_ms":  func(t *schema.Trace) int64 { return t.End - t.Start },
		"cost_usd":     func(t *schema.Trace) int64 { return int64(t.Totals().Cost) },
		"steps":        func(t *schema.Trace) int64 { return t.Totals().Steps },
		"total_tokens": func(t *schema.Trace) int64 { return t.Totals().Usage.Input + t.Totals().Usage.Output },
	} {
		slices.SortFunc(all, func(a, b *schema.Trace) int {
			return cmp.Or(cmp.Compare(rank(a), rank(b)), bytes.Compare(a.ID[:], b.ID[:]))
		})
		var every, some []string
		for _, trace := range all {
			every = append(every, trace.ID.String())
			if trace.Service == "shop" && trace.Start >= from.UnixNano() && trace.Start < to.UnixNano() {
				some = append(some, trace.ID.String())
			}
		}
		for _, order := range []string{name, "-" + name} {
			if got := s.pages(func() {}, "order", order); !slices.Equal(got, every) {
				t.Errorf("order %s: got %v, want %v", order, got, every)
			}
			got := s.pages(func() {}, "order", order, "limit", "17", "filter", `service == "shop"`,
				"from", from.Format(time.RFC3339), "to", to.Format(time.RFC3339))
			if !slices.Equal(got, some) {
				t.Errorf("order %s, filtered: got %v, want %v", order, got, some)
			}
			slices.Reverse(every)
			slices.Reverse(some)
		}
	}
}

func TestNewTracesShiftNoPage(t *testing.T) {
	s := newServer(t)
	var want []string
	for id := byte(5); id > 0; id-- {
		trace := summary(id, time.Now().Add(-time.Hour).Truncate(time.Hour), schema.Context{})
		s.write("default", trace)
		want = append(want, trace.ID.String())
	}
	next := byte(100)
	arrive := func() { next++; s.write("default", summary(next, time.Now(), schema.Context{})) }
	if got := s.pages(arrive, "limit", "2"); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	cursor := s.get("/traces", "limit", "1")["next_cursor"].(string)
	answer := send(s.handler, http.MethodGet, route("/traces", "cursor", cursor, "order", "-steps"))
	if detail := decode(t, answer, http.StatusBadRequest)["detail"].(string); !strings.Contains(detail, "another search") {
		t.Errorf("a cursor of another order gives %q", detail)
	}
}

func TestASummaryHasTheMeasuresUnderTheirNames(t *testing.T) {
	s := newServer(t)
	ledger := tracetest.New(7, 30, time.Now().Add(-48*time.Hour).Truncate(time.Hour), time.Hour)
	ledger.Write(t, s.conn, "default", ledger.Traces)
	traces := s.get("/traces").list("traces")
	var names []string
	for _, m := range schema.Measures {
		if _, isNumber := traces[0][m.Name].(float64); isNumber {
			names = append(names, m.Name)
		}
	}
	if len(names) < 19 {
		t.Fatalf("a summary has only %v", names)
	}
	for _, trace := range traces {
		has(t, trace, s.get("/metrics", "metric", strings.Join(names, ","), "from", "now-3d", "to", "now+3d",
			"filter", `trace_id == "`+trace["trace_id"].(string)+`"`).at("total"))
	}
}
