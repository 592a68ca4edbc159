package demo

import (
	"testing"
	"time"

	"spanledger/pipeline/assemble"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/facts"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

func TestThePipelineReadsEverythingAndFindsOneLoop(t *testing.T) {
	interpreter, err := dialect.New(dialect.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var assembler assemble.Assembler
	book, findings := price.Default(), map[string]int{}
	eachMinute(t, testAnchor.Add(-week), testAnchor, func(_ time.Time, spans []*schema.Span) {
		var set facts.Set
		for _, span := range spans {
			set.Spans = append(set.Spans, facts.Span{})
			if interpreter.Span(span, &set.Spans[len(set.Spans)-1]); !span.ParentID.IsZero() {
				continue
			}
			var trace schema.Trace
			assembler.Trace(span.TraceID, &set, book, &trace)
			sum := trace.Totals()
			if trace.Agent == "" || trace.UserID == "" || trace.SessionID == "" || len(trace.Attrs) == 0 || len(trace.Uncounted) > 0 ||
				sum.UnpricedCalls+sum.CallsWithoutUsage+sum.GuardrailUnknown > 0 {
				t.Fatalf("%+v", trace)
			}
			for _, finding := range trace.Findings {
				findings[finding.Type]++
			}
			set.Reset()
		}
	})
	if findings[schema.FindingToolLoop] != 1 || findings[schema.FindingInvalidToolArguments] > 0 || findings[schema.FindingSilentRetry] == 0 {
		t.Errorf("findings: %v", findings)
	}
	t.Log(findings)
}
