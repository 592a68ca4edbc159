package query

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/internal/testdb"
	"spanledger/internal/tracetest"
	"spanledger/schema"
)

var badFilters = []struct{ filter, message, suggestion string }{
	{`agnet == "x"`, `unknown field "agnet"`, "agent"},
	{`cost > 1`, `unknown field "cost"`, "cost_usd"},
	{`agent = "x"`, "at character 7", "=="},
	{`failed AND error`, "at character 8", "and"},
	{`agent == support`, "text needs quotes", `"support"`},
	{`finding == "toolloop"`, "unknown finding", "tool_loop"},
	{`agent == "x`, "not terminated", ""},
	{`agent == 5`, "agent is text", ""},
	{`agent > "a"`, "`>` cannot compare it with text", ""},
	{`steps == "5"`, "steps is a number", ""},
	{`steps contains 5`, "`contains` cannot", ""},
	{`steps == nil`, "steps is a number", ""},
	{`failed == 1`, "true or false", ""},
	{`agent`, "no condition on its own", ""},
	{`agent in "x"`, "needs a list", ""},
	{`agent in [["x"]]`, "can only be compared with", ""},
	{`agent matches "x"`, "not supported", ""},
	{`steps + 1 > 2`, "no functions or arithmetic", ""},
	{`len(agent) > 2`, "no functions or arithmetic", ""},
	{`attr[agent] == "x"`, "expected a field", ""},
	{`attr["order"] == 9007199254740993`, "put an id in quotes", ""},
	{`call.cost_usd > 1`, "belongs to the whole trace", ""},
	{`trace_id == "abc"`, "32 hex digits", ""},
	{`failed; error`, "expected a field", ""},
	{strings.Repeat("not ", 40) + "failed", "nested more than", ""},
	{strings.Repeat("(", 30_000) + "failed" + strings.Repeat(")", 30_000), "nesting", ""},
	{strings.Repeat("failed or ", 200) + "failed", "more than 200 comparisons", ""},
	{`agent == "` + strings.Repeat("x", maxFilterBytes) + `"`, "longer than", ""},
}

func TestABadFilterIsExplained(t *testing.T) {
	for _, test := range badFilters {
		problem, ok := errors.AsType[*ParamError](ValidateFilter(test.filter))
		if !ok || problem.Param != "filter" || !strings.Contains(problem.Message, test.message) || problem.Suggestion != test.suggestion {
			t.Errorf("%.60s: got %v, want %q and the suggestion %q", test.filter, problem, test.message, test.suggestion)
		}
	}
}

func TestFiltersSelectTraces(t *testing.T) {
	conn, l := testdb.Open(t), tracetest.New(4, 200, ledgerStart, time.Hour)
	first := l.Traces[0]
	first.UserID, first.Attrs = "user-7f3a", []schema.Label{{Key: "a.b 'c'", Value: "true"}, {Key: "note", Value: "tab\tline\nnul\x00 \xff"}}
	l.Write(t, conn, schema.DefaultProject, l.Traces)
	reader := New(conn, Options{Redact: strings.NewReplacer("ann@example.com", "user-7f3a").Replace})
	isFirst := func(e event) bool { return e.trace == first }
	ids := []string{strconv.Quote(strings.ToUpper(first.ID.String()))}
	for i := range 1000 {
		ids = append(ids, fmt.Sprintf(`"%032x"`, i))
	}
	for _, test := range append([]filterCase{
		{`user_id == "ann@example.com"`, isFirst},
		{`attr["a.b 'c'"] == true`, isFirst},
		{`attr.note in ["x", "tab\tline\nnul\x00 "] or attr.note startsWith "tab\tline\nnul\x00 "`, isFirst},
		{"trace_id in [" + strings.Join(ids, ", ") + "]", isFirst},
		{`trace_id startsWith "` + first.ID.String()[:12] + `"`, isFirst},
		{`agent in [] or trace_id in []`, func(event) bool { return false }},
		{`"tool_loop" in finding`, func(e event) bool { return slices.Contains(e.values("finding"), "tool_loop") }},
		{`tool == nil`, func(e event) bool { return e.trace.Totals().ToolCalls == 0 }},
		{`tool == "pay" && !(guardrail == "pii")`, func(e event) bool { return e.has("tool", "pay") && !e.has("guardrail", "pii") }},
		{`step >= 3 and spans > -1`, func(e event) bool { return e.trace.Totals().Steps >= 3 }},
		{strings.Repeat(`tool == "pay" or `, maxFilterTests-1) + "failed", func(e event) bool { return e.has("tool", "pay") || e.trace.Failed }},
	}, filterCases...) {
		var args params
		condition, err := reader.traceFilter(test.text, &args)
		if err != nil {
			t.Fatalf("%.100s: %v", test.text, err)
		}
		var got, want uint64
		if err := reader.each(t.Context(), "SELECT count() FROM traces AS t FINAL WHERE "+condition, &args, func(rows driver.Rows) error { return rows.Scan(&got) }); err != nil {
			t.Fatalf("%.100s: %.500v", test.text, err)
		}
		for _, trace := range l.Traces {
			want += uint64(ones(test.matches(event{trace: trace})))
		}
		if got != want {
			t.Errorf("%.100s: %d traces, want %d", test.text, got, want)
		}
	}
}

// ownLiterals are the only quoted texts that the catalog and the compiler write.
var ownLiterals = regexp.MustCompile(`'(|\\x1f|user_id|session_id|attrs|true|eval\.scenario)'`)

func FuzzFilter(f *testing.F) {
	for _, test := range filterCases {
		f.Add(test.text)
	}
	for _, test := range badFilters[:24] {
		f.Add(test.filter)
	}
	f.Fuzz(func(t *testing.T, filter string) {
		parsed, err := parseFilter(filter)
		if err != nil {
			if _, ok := errors.AsType[*ParamError](err); !ok {
				t.Fatalf("%v is no ParamError", err)
			}
			return
		}
		for _, rows := range []rowKind{traceRows, callRows} {
			sql := compiler{rows, &params{}, verbatim}.condition(parsed)
			if strings.ContainsAny(ownLiterals.ReplaceAllString(sql, ""), "'\"`\\;$#") || strings.Count(sql, "(") != strings.Count(sql, ")") {
				t.Fatalf("the filter's text reached the SQL: %s", sql)
			}
		}
	})
}
