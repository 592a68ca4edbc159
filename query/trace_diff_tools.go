package query

import (
	"cmp"
	"slices"
	"strings"

	"spanledger/query/conversation"
	"spanledger/query/diff"
)

// toolRequest is a model's call of a tool, with what the model was later told.
type toolRequest struct {
	conversation.Part
	result           string
	answered         bool
	asker, execution *diff.Step
}

// toolRequests follows the requests of a run, step by step.
type toolRequests struct {
	all []*toolRequest
	// latest holds those of the last model call that made any, for instrumentation that sends no ids.
	latest []*toolRequest
	byID   map[string]*toolRequest
}

// completeTools takes arguments and results from the conversation where no tool's span recorded them, so that a change
// in them still shows. Those of a tool that has no span go on the model call that asked for it.
func completeTools(steps []diff.Step, contents []*conversation.Content) {
	requests := toolRequests{byID: map[string]*toolRequest{}}
	for i := range steps {
		requests.follow(&steps[i], contents[i])
	}
	slices.SortStableFunc(requests.all, func(a, b *toolRequest) int { return strings.Compare(a.Tool, b.Tool) })
	for _, request := range requests.all {
		switch step := request.execution; {
		case step == nil && request.answered:
			request.asker.Arguments = strings.TrimSpace(request.asker.Arguments + "\n" + request.Text)
			request.asker.Result = strings.TrimSpace(request.asker.Result + "\n" + request.result)
		case step != nil && step.Arguments == "" && step.Result == "":
			if step.Arguments = request.Text; step.Error == "" {
				step.Result = request.result
			}
		}
	}
}

// follow takes in the run's next step.
func (t *toolRequests) follow(step *diff.Step, content *conversation.Content) {
	switch step.Kind {
	case "llm":
		t.readResults(content.Input)
		t.readCalls(step, content.Output)
	case "tool":
		if request := t.find(content.CallID, step.Name, func(r *toolRequest) bool { return r.execution == nil }); request != nil {
			request.execution = step
		}
	}
}

func (t *toolRequests) readCalls(step *diff.Step, output []conversation.Message) {
	before := len(t.all)
	for _, part := range partsOf(output, conversation.PartToolCall) {
		request := &toolRequest{Part: part, asker: step}
		t.all, t.byID[part.CallID] = append(t.all, request), request
	}
	if len(t.all) > before {
		t.latest = t.all[before:]
	}
}

func (t *toolRequests) readResults(input []conversation.Message) {
	for _, part := range partsOf(input, conversation.PartToolResult) {
		if request := t.find(part.CallID, part.Tool, func(r *toolRequest) bool { return !r.answered }); request != nil {
			request.result, request.answered = part.Text, true
		}
	}
}

// find gives the waiting request with the id or, if either side has no id, the first for the tool.
func (t *toolRequests) find(callID, tool string, waiting func(*toolRequest) bool) *toolRequest {
	if request := t.byID[callID]; callID != "" && request != nil && waiting(request) {
		return request
	}
	for _, request := range t.latest {
		if waiting(request) && (callID == "" || request.CallID == "") && cmp.Or(tool, request.Tool) == request.Tool {
			return request
		}
	}
	return nil
}

func partsOf(messages []conversation.Message, partType string) (parts []conversation.Part) {
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.Type == partType {
				parts = append(parts, part)
			}
		}
	}
	return parts
}
