package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"spanledger/query"
	"spanledger/schema"
)

func TestADatasetHasEachTraceOnceOrSaysWhyNot(t *testing.T) {
	s := newService(t)
	var spans []*schema.Span
	for id := range byte(datasetPageSize + 3) {
		spans = append(spans, searchRun(id+1, 1, "support", "It is <on> its way.")...)
	}
	bare := searchRun(250, 1, "support", "")
	for _, span := range bare {
		span.Attrs = slices.DeleteFunc(span.Attrs, func(attr schema.Attr) bool { return strings.HasSuffix(attr.Key, ".messages") })
	}
	spanless := slices.DeleteFunc(searchRun(251, 2, "planner", "No."), func(span *schema.Span) bool { return strings.HasPrefix(span.Name, "execute_tool") })
	s.Spans(slices.Concat(spans, bare, spanless, trial(252, "main", "a", 1, "false"))...)
	export := func(args ...string) (cases []query.TestCase, log string) {
		stdout, stderr, _ := s.command(append([]string{"export", "dataset"}, args...)...)
		for line := range strings.Lines(stdout) {
			if cases = append(cases, query.TestCase{}); json.Unmarshal([]byte(line), &cases[len(cases)-1]) != nil {
				t.Fatalf("%q is no test case", line)
			}
		}
		return cases, stderr
	}

	search := query.CaseToolCall{Name: "search", Arguments: `{"q":"A-1"}`, Result: "pending"}
	cases, log := export("--filter", `agent == "support"`)
	s.says(log, "skipped "+bare[0].TraceID.String()+": No input was recorded", "Wrote 203 test cases, and skipped 1 trace")
	for i, c := range cases {
		if int(c.TraceID[15]) != len(cases)-i || c.Input != "Where is A-1?" || c.Output != "It is <on> its way." || !slices.Equal(c.ToolCalls, []query.CaseToolCall{search}) {
			t.Fatalf("case %d is %+v", i, c)
		}
	}
	if cases, _ = export("--limit", "2"); len(cases) != 2 || !slices.Equal(cases[0].ToolCalls, []query.CaseToolCall{search, search}) {
		t.Errorf("got %+v", cases)
	}
	if cases, _ = export("--filter", `eval_run_id == "main"`); len(cases) != 1 || !cases[0].Scores[0].Failed() {
		t.Errorf("got %+v", cases)
	}
	_, log = export("--filter", "faild")
	s.says(log, `did you mean "failed"`)
}
