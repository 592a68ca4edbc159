package query

import (
	"slices"
	"testing"

	"spanledger/query/conversation"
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

func TestTheConversationSuppliesWhatNoToolRecorded(t *testing.T) {
	says := func(partType string, idsAndTexts ...string) (messages []conversation.Message) {
		for pair := range slices.Chunk(idsAndTexts, 2) {
			messages = append(messages, conversation.Message{Parts: []conversation.Part{{Type: partType, Tool: "find", CallID: pair[0], Text: pair[1]}}})
		}
		return messages
	}
	call := func(kind string, content conversation.Content) *TreeSpan {
		return &TreeSpan{Calls: []SpanCall{{Kind: kind, Tool: "find"}}, Content: &content}
	}
	for name, test := range map[string]struct {
		ids   [2]string
		tools []conversation.Content
		want  []string
	}{
		"by id":         {[2]string{"1", "2"}, []conversation.Content{{CallID: "2"}, {CallID: "1"}}, []string{">", "b>B", "a>A", ">"}},
		"by order":      {[2]string{}, []conversation.Content{{}, {}}, []string{">", "a>A", "b>B", ">"}},
		"recorded":      {[2]string{"1", "2"}, []conversation.Content{{Arguments: "own"}, {}}, []string{">", "own>", "b>B", ">"}},
		"no tool spans": {[2]string{"1", "2"}, nil, []string{"a\nb>A\nB", ">"}},
	} {
		tree := []*TreeSpan{call("llm", conversation.Content{Output: says(conversation.PartToolCall, test.ids[0], "a", test.ids[1], "b")})}
		for _, content := range test.tools {
			tree = append(tree, call("tool", content))
		}
		tree = append(tree, call("llm", conversation.Content{Input: says(conversation.PartToolResult, test.ids[0], "A", test.ids[1], "B")}))
		var got []string
		for _, step := range stepsOf(tree) {
			got = append(got, step.Arguments+">"+step.Result)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: the steps have %q, want %q", name, got, test.want)
		}
	}
}
