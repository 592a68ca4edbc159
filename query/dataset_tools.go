package query

import (
	"cmp"
	"slices"

	"spanledger/query/diff"
)

// CaseToolCall is one use of a tool.
type CaseToolCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments" doc:"As text, which is usually JSON."`
	Result    string `json:"result"`
	Error     string `json:"error,omitempty"`
}

// toolCallsOf lists the tools that ran, and those that a model asked for and that have no span, in the order of time.
// What a tool's span did not record is taken from the conversation.
func toolCallsOf(tree []*TreeSpan) []CaseToolCall {
	requests := toolRequests{byID: map[string]*toolRequest{}}
	var executions []*diff.Step
	for _, span := range slices.SortedFunc(slices.Values(tree), byStart) {
		for _, call := range span.Calls {
			if step := new(stepOf(span, call, span.Said())); !span.Judges() {
				requests.follow(step, span.Said())
				executions = append(executions, step)
			}
		}
	}
	executions = slices.DeleteFunc(executions, func(step *diff.Step) bool { return step.Kind != "tool" })
	for _, request := range requests.all {
		step := request.execution
		if step == nil {
			step = &diff.Step{Name: request.Tool, Start: request.asker.Start}
			executions = append(executions, step)
		}
		step.Arguments, step.Result = cmp.Or(step.Arguments, request.Text), cmp.Or(step.Result, request.result)
	}
	slices.SortStableFunc(executions, func(a, b *diff.Step) int { return a.Start.Compare(b.Start) })
	calls := make([]CaseToolCall, len(executions))
	for i, step := range executions {
		calls[i] = CaseToolCall{step.Name, step.Arguments, step.Result, step.Error}
	}
	return calls
}
