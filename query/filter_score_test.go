package query

import (
	"slices"
	"strings"
	"testing"

	"spanledger/schema"
)

func TestFiltersTestAnyScore(t *testing.T) {
	reader, pipe := piped(t, Options{})
	scored := func(trace, number int, name string, value float64, label string) *schema.Span {
		span := sentSpan(trace, number, number-1, lastMidnight(), "chat")
		span.Events = []schema.Event{{Time: span.End, Name: "gen_ai.evaluation.result", Attrs: []schema.Attr{
			{Key: "gen_ai.evaluation.name", Value: schema.String(name)},
			{Key: "gen_ai.evaluation.score.value", Value: schema.Double(value)},
			{Key: "gen_ai.evaluation.score.label", Value: schema.String(label)},
		}}}
		return span
	}
	pipe.Spans(
		scored(1, 1, "help", 0, "fail"), scored(1, 2, "help", 0.9, "pass"), scored(2, 1, "help", 0.5, "pass"),
		scored(3, 1, `<тон> 'a"`, -1e-7, "rude"), sentSpan(4, 1, 0, lastMidnight(), "chat"))
	for filter, want := range map[string][]int{
		`score["help"] < 0.5`:                           {1},
		`score.help >= 0.5`:                             {2, 1},
		`score["help"] == 0`:                            {1},
		`not (score["help"] < 0.5)`:                     {4, 3, 2},
		`score["help"] == false`:                        {1},
		`score["help"] == nil`:                          {4, 3},
		`score["help"] != nil and span_name == "chat"`:  {2, 1},
		`score["help"] == "rude" or score["other"] < 1`: nil,
		`score["<тон> 'a\""] == "rude"`:                 {3},
		`score["<тон> 'a\""] < 0`:                       {3},
	} {
		page, err := reader.Traces(t.Context(), TracesRequest{Scope: allTime(), Filter: filter})
		if err != nil {
			t.Errorf("%s: %.500v", filter, err)
		} else if got := traceNumbers(page); !slices.Equal(got, want) {
			t.Errorf("%s finds %v, want %v", filter, got, want)
		}
	}
	for filter, want := range map[string]string{`score == "good"`: "is a number", `call.score["help"] < 1`: "whole trace"} {
		if err := ValidateFilter(filter); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", filter, err)
		}
	}
}
