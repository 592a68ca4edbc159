package rule

import (
	"strings"
	"testing"

	"spanledger/evals/transcript"
	"spanledger/query"
)

func TestVerdicts(t *testing.T) {
	called := func(tools ...string) (run query.Outline) {
		for _, tool := range tools {
			run.Calls = append(run.Calls, query.SpanCall{Kind: "tool", Tool: tool})
		}
		return run
	}
	costing := func(spend query.Spend) query.Outline { return query.Outline{Summary: query.Summary{Spend: spend}} }
	shape := Spec{JSONSchema: `{"type": "object", "required": ["total"], "properties": {"total": {"minimum": 0}}}`}
	cheap, short := Spec{MaxCostUSD: new(0.1)}, Spec{MaxSteps: new(int64(2))}
	for name, c := range map[string]struct {
		spec         Spec
		run          query.Outline
		answer, want string
	}{
		"fits":                   {spec: shape, answer: `{"total": 3}`, want: "passed"},
		"does not fit":           {spec: shape, answer: `{"total": -3}`, want: "failed The answer does not fit the schema: at '/total'"},
		"fenced":                 {spec: shape, answer: "```json\n{\"total\": 3}\n```", want: "failed The answer is not JSON"},
		"words after the JSON":   {spec: shape, answer: `{"total": 3} there`, want: "failed"},
		"no answer":              {spec: shape, want: "skipped"},
		"no answer to forbid in": {spec: Spec{ForbiddenPattern: "x"}, want: "skipped"},
		"pattern":                {spec: Spec{Pattern: `A-\d+`, ForbiddenPattern: "(?i)sorry"}, answer: "Order A-1.", want: "passed"},
		"forbidden pattern":      {spec: Spec{ForbiddenPattern: "(?i)sorry"}, answer: "Sorry!", want: "failed"},
		"required tools":         {spec: Spec{RequiredTools: []string{"a", "b"}}, run: called("a"), want: "failed The run never called b."},
		"forbidden tools":        {spec: Spec{ForbiddenTools: []string{"a", "b"}}, run: called("b"), want: "failed The run called b,"},
		"allowed tools":          {spec: Spec{RequiredTools: []string{"a"}, ForbiddenTools: []string{"b"}}, run: called("a", "c"), want: "passed"},
		"tools with no spans": {
			spec: Spec{ForbiddenTools: []string{"a"}}, run: query.Outline{Calls: []query.SpanCall{{Kind: "llm", FinishReason: "tool_calls"}}}, want: "skipped",
		},
		"at the step limit":       {spec: short, run: query.Outline{Summary: query.Summary{Steps: 2}}, want: "passed"},
		"steps not all counted":   {spec: short, run: query.Outline{Summary: query.Summary{Truncated: true}}, want: "skipped"},
		"at the cost limit":       {spec: cheap, run: costing(query.Spend{CostUSD: 0.1}), want: "passed"},
		"cheap but unpriced":      {spec: cheap, run: costing(query.Spend{UnpricedCalls: 1}), want: "skipped"},
		"dear though unpriced":    {spec: cheap, run: costing(query.Spend{CostUSD: 0.2, UnpricedCalls: 1}), want: "failed The run cost $0.2"},
		"a fail outweighs a skip": {spec: Spec{Pattern: "x", RequiredTools: []string{"a"}}, want: "failed"},
		"a skip outweighs a pass": {spec: Spec{Pattern: "x", RequiredTools: []string{"a"}}, run: called("a"), want: "skipped"},
	} {
		r, problems := Compile(c.spec)
		var told transcript.Transcript
		if c.answer != "" {
			told.Entries = []transcript.Entry{{Kind: transcript.Answer, Text: c.answer}}
		}
		verdict := r.Check(&c.run, &told)
		if got := string(verdict.Outcome) + " " + verdict.Reason; len(problems) > 0 || !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q and %v, want %q", name, got, problems, c.want)
		}
	}
}
