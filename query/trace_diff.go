package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"spanledger/query/conversation"
	"spanledger/query/diff"
	"spanledger/schema"
)

// TraceDiff is how run b differs from run a.
type TraceDiff struct {
	A     Summary `json:"a"`
	B     Summary `json:"b"`
	Delta Delta   `json:"delta" doc:"The figures of b, less those of a."`
	// Thinned keeps what is no longer stored from being read as a change.
	Thinned bool `json:"thinned,omitempty" doc:"One of the traces has lost its spans or its content to retention or erasure."`
	diff.Alignment
}

// Delta is the change in a run's figures.
type Delta struct {
	DurationMS float64 `json:"duration_ms"`
	Steps      int64   `json:"steps"`
	LLMCalls   int64   `json:"llm_calls"`
	LLMErrors  int64   `json:"llm_errors"`
	ToolCalls  int64   `json:"tool_calls"`
	ToolErrors int64   `json:"tool_errors"`
	Spend
}

// Diff compares two traces, or returns an error that wraps ErrNoTrace.
func (r *Reader) Diff(ctx context.Context, project string, a, b schema.TraceID) (*TraceDiff, error) {
	var sides [2]diffSide
	reads, ctx := errgroup.WithContext(ctx)
	for i, id := range []schema.TraceID{a, b} {
		reads.Go(func() error {
			trace, err := r.Trace(ctx, project, id, TreeConversation)
			if err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
			sides[i] = sideOf(trace)
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return sides[0].against(sides[1]), nil
}

// diffSide is what a diff needs of one trace.
type diffSide struct {
	Summary
	steps             []diff.Step
	withheld, thinned bool
}

func sideOf(trace *Trace) diffSide {
	return diffSide{trace.Summary, stepsOf(trace.Tree), trace.Withholds(), trace.Removed != nil}
}

func (a diffSide) against(b diffSide) *TraceDiff {
	alignment := diff.Align(a.steps, b.steps)
	alignment.Approximate = alignment.Approximate || a.withheld || b.withheld
	return &TraceDiff{a.Summary, b.Summary, deltaOf(a.Summary, b.Summary), a.thinned || b.thinned, alignment}
}

func deltaOf(a, b Summary) Delta {
	delta := Delta{
		DurationMS: milliseconds(b.End.Sub(b.Start) - a.End.Sub(a.Start)), Steps: b.Steps - a.Steps,
		LLMCalls: b.LLMCalls - a.LLMCalls, LLMErrors: b.LLMErrors - a.LLMErrors,
		ToolCalls: b.ToolCalls - a.ToolCalls, ToolErrors: b.ToolErrors - a.ToolErrors, Spend: b.Spend,
	}
	delta.add(Spend{
		InputTokens: -a.InputTokens, OutputTokens: -a.OutputTokens, CacheReadTokens: -a.CacheReadTokens,
		CacheWriteTokens: -a.CacheWriteTokens, ReasoningTokens: -a.ReasoningTokens,
		UnpricedCalls: -a.UnpricedCalls, CallsWithoutUsage: -a.CallsWithoutUsage, cost: -a.cost,
	})
	return delta
}

// stepsOf lists what a run did: its counted calls, its retrievals and memories, and the agents that failed.
// An agent's failure is how its work ended, so it follows the steps beneath it.
func stepsOf(tree []*TreeSpan) (steps []diff.Step) {
	var latest SpanCall
	var contents []*conversation.Content
	add := func(span *TreeSpan) {
		calls, content := span.Calls, span.Said()
		if len(calls) == 0 {
			calls = []SpanCall{{Kind: span.Kind.String(), Step: latest.Step, Agent: latest.Agent, DurationMS: span.DurationMS, Failed: span.Failed}}
		}
		for _, call := range calls {
			steps, contents, latest = append(steps, stepOf(span, call, content)), append(contents, content), call
		}
	}
	var failing []*TreeSpan
	endAgentsFrom := func(depth int) {
		for ; len(failing) > 0 && failing[len(failing)-1].Depth >= depth; failing = failing[:len(failing)-1] {
			add(failing[len(failing)-1])
		}
	}
	for _, span := range tree {
		endAgentsFrom(span.Depth)
		switch {
		case len(span.Calls) > 0 || span.Kind == schema.KindRetrieval || span.Kind == schema.KindMemory:
			add(span)
		case span.Kind == schema.KindAgent && span.Failed:
			failing = append(failing, span)
		}
	}
	endAgentsFrom(0)
	completeTools(steps, contents)
	return steps
}

func stepOf(span *TreeSpan, call SpanCall, content *conversation.Content) diff.Step {
	step := diff.Step{
		SpanID: span.SpanID, Number: call.Step, Kind: call.Kind, Agent: call.Agent, Model: call.Model,
		Tokens: call.TotalTokens, Cost: call.cost, UnpricedCalls: call.UnpricedCalls, DurationMS: call.DurationMS, Start: span.Start,
	}
	if call.Failed {
		causes := slices.DeleteFunc([]string{call.ErrorType, cmp.Or(span.StatusMessage, content.Exception)}, func(s string) bool { return s == "" })
		step.Error = cmp.Or(strings.Join(causes, ": "), "failed")
	}
	switch call.Kind {
	case "tool":
		step.Name, step.Arguments, step.Result = call.Tool, content.Arguments, content.Result
	case "guardrail":
		step.Name, step.Action = call.Guardrail, call.Verdict()
	case "retrieval", "memory":
		found := []string{content.Result}
		for _, document := range content.Documents {
			found = append(found, cmp.Or(document.Text, document.ID))
		}
		step.Name, step.Arguments, step.Result = span.Name, content.Query, strings.TrimSpace(strings.Join(found, "\n"))
	case "agent":
		step.Name = span.Name
	default:
		step.Prompt, step.Action, step.Answer = promptOf(content.Input), toolsAskedFor(content.Output), answerOf(content.Output)
	}
	return step
}

// Verdict is what a guardrail found: "triggered", "passed" or "no verdict".
func (c SpanCall) Verdict() string {
	switch {
	case c.Triggered:
		return "triggered"
	case c.NoVerdict:
		return "no verdict"
	default:
		return "passed"
	}
}

func promptOf(input []conversation.Message) string {
	var texts []string
	for _, message := range input {
		if message.Role == conversation.RoleSystem || message.Role == conversation.RoleUser {
			texts = append(texts, message.Text(conversation.PartText))
		}
	}
	return strings.Join(texts, "\n")
}

func answerOf(output []conversation.Message) string {
	var texts []string
	for _, message := range output {
		texts = append(texts, cmp.Or(message.Text(conversation.PartText), message.Text(conversation.PartReasoning)))
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func toolsAskedFor(output []conversation.Message) string {
	var tools []string
	for _, part := range partsOf(output, conversation.PartToolCall) {
		tools = append(tools, part.Tool)
	}
	slices.Sort(tools)
	return strings.Join(tools, ", ")
}
