package query

import (
	"slices"
	"testing"

	"spanledger/query/diff"
	"spanledger/schema"
)

func TestAnAgentsFailureFollowsItsSteps(t *testing.T) {
	agent := func(depth int, name string, failed bool) *TreeSpan {
		return &TreeSpan{Depth: depth, Name: name, Kind: schema.KindAgent, Failed: failed}
	}
	tool := func(depth int, name string) *TreeSpan {
		return &TreeSpan{Depth: depth, Kind: schema.KindTool, Calls: []SpanCall{{Kind: "tool", Tool: name}}}
	}
	healthy := stepsOf([]*TreeSpan{agent(0, "lead", false), tool(1, "plan"), agent(1, "aide", false), tool(2, "read"), tool(1, "post")})
	failed := stepsOf([]*TreeSpan{
		agent(0, "lead", true), tool(1, "plan"), agent(1, "aide", true), tool(2, "read"), tool(2, "poll"),
		agent(1, "idle", true), tool(1, "post"), agent(1, "last", true), tool(2, "wait"),
	})
	var names []string
	for _, step := range failed {
		names = append(names, step.Name)
	}
	if want := []string{"plan", "read", "poll", "aide", "idle", "post", "wait", "last", "lead"}; !slices.Equal(names, want) {
		t.Errorf("the steps are %v, want %v", names, want)
	}
	alignment := diff.Align(healthy, failed)
	if got := alignment.Pairs[*alignment.Divergence].Step().Name; got != "poll" {
		t.Errorf("the runs part at %s, want poll", got)
	}
}
