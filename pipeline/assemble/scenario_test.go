package assemble_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"spanledger/internal/cases"
	"spanledger/pipeline/facts"
	"spanledger/schema"
)

// scenario is spans as cases.Sketch reads them, with the shorthands of expand, and values as "name=value ...".
type scenario struct{ name, spans, want string }

var usageShorthand = regexp.MustCompile(`USED\((\d+),(\d+)\)`)

func expand(spans string) string {
	return strings.NewReplacer(
		"CHAT", "g.operation.name=chat | g.request.model=gpt-4o",
		"AGENT", "g.operation.name=invoke_agent",
		"TOOL=", "g.operation.name=execute_tool | g.tool.name=",
		"ARGS=", "g.tool.call.arguments=",
		"RESULT=", "g.tool.call.result=",
		"KIND=", "openinference.span.kind=",
	).Replace(usageShorthand.ReplaceAllString(spans, "g.usage.input_tokens=$1 | g.usage.output_tokens=$2"))
}

func sketchFacts(t testing.TB, spans string) *facts.Set {
	visitor := newCollector(t)
	for _, span := range cases.Sketch(t, expand(spans)) {
		visitor.Span(&span)
	}
	return visitor.set(schema.TraceID{})
}

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			want := cases.Values{}
			for _, pair := range strings.Fields(s.want) {
				name, text, _ := strings.Cut(pair, "=")
				var value any = text
				_ = json.Unmarshal([]byte(text), &value) // what is not JSON stays a string
				want[name] = value
			}
			trace := summarize(sketchFacts(t, s.spans))
			got := valuesOf(trace)
			var types []string
			for _, finding := range trace.Findings {
				types = append(types, finding.Type)
			}
			got["findings"] = strings.Join(types, ",")
			for _, fault := range want.Diff(got) {
				t.Errorf("%s (findings: %+v)", fault, trace.Findings)
			}
		})
	}
}
