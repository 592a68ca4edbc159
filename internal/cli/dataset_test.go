package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"spanledger/internal/cases"
	"spanledger/pipeline/intake"
	"spanledger/query"
	"spanledger/schema"
)

func (s *service) dataset(args ...string) (found []query.TestCase, log string) {
	stdout, stderr, _ := s.command(append([]string{"export", "dataset"}, args...)...)
	for line := range strings.Lines(stdout) {
		if found = append(found, query.TestCase{}); json.Unmarshal([]byte(line), &found[len(found)-1]) != nil {
			s.Fatalf("%q is no test case", line)
		}
	}
	return found, stderr
}

// Most captured traces are of one task, whatever framework ran it.
func TestADatasetReadsEveryFrameworkAlike(t *testing.T) {
	s := newService(t)
	var spans, logs [][]byte
	for _, c := range cases.All(t) {
		if strings.HasPrefix(c.Name, "captured/") {
			spans, logs = append(spans, c.Spans...), append(logs, c.Logs...)
		}
	}
	s.JSON(intake.Traces, spans...)
	s.JSON(intake.Logs, logs...)
	found, log := s.dataset("--text", "The refund failed, so I opened a ticket.")
	if len(found) < 40 {
		t.Errorf("only %d cases: %s", len(found), log)
	}
	for _, c := range found {
		if c.Input != "Check orders A-1042 and A-1043 and refund the first." || c.Output != "The refund failed, so I opened a ticket." ||
			len(c.ToolCalls) < 3 || c.ToolCalls[0].Name != "lookup_order" {
			t.Errorf("%s is %q, %q, %+v", c.TraceID, c.Input, c.Output, c.ToolCalls)
		}
	}
}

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

	search := query.CaseToolCall{Name: "search", Arguments: `{"q":"A-1"}`, Result: "pending"}
	found, log := s.dataset("--filter", `agent == "support"`)
	s.says(log, "skipped "+bare[0].TraceID.String()+": No input was recorded", "Wrote 203 test cases, and skipped 1 trace")
	for i, c := range found {
		if int(c.TraceID[15]) != len(found)-i || c.Input != "Where is A-1?" || c.Output != "It is <on> its way." || !slices.Equal(c.ToolCalls, []query.CaseToolCall{search}) {
			t.Fatalf("case %d is %+v", i, c)
		}
	}
	if found, _ = s.dataset("--limit", "2"); len(found) != 2 || !slices.Equal(found[0].ToolCalls, []query.CaseToolCall{search, search}) {
		t.Errorf("got %+v", found)
	}
	if found, _ = s.dataset("--filter", `eval_run_id == "main"`); len(found) != 1 || !found[0].Scores[0].Failed() {
		t.Errorf("got %+v", found)
	}
	_, log = s.dataset("--filter", "faild")
	s.says(log, `did you mean "failed"`)
}
