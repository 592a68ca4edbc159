package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"spanledger/query/conversation"
	"spanledger/schema"
)

const (
	maxDatasetPage = 200
	// maxSpansTogether bounds the content that is in memory at once.
	maxSpansTogether = 2000
)

// TestCase is what a trace was asked, did and answered.
type TestCase struct {
	TraceID   schema.TraceID         `json:"trace_id"`
	Input     string                 `json:"input" doc:"The user's request."`
	Output    string                 `json:"output" doc:"The final answer. It is empty if there was none."`
	ToolCalls []CaseToolCall         `json:"tool_calls"`
	Messages  []conversation.Message `json:"messages" doc:"All that the first model call was sent: instructions, earlier turns and the request."`

	Start     time.Time      `json:"start"`
	Agent     OptionalText   `json:"agent"`
	Running   bool           `json:"running" doc:"The root span has not arrived, so more may follow."`
	Failed    bool           `json:"failed"`
	ErrorType OptionalText   `json:"error_type"`
	Findings  []string       `json:"findings" doc:"The types of its findings."`
	Scores    []schema.Score `json:"scores"`
}

// SkippedTrace is a trace that makes no test case.
type SkippedTrace struct {
	TraceID schema.TraceID `json:"trace_id"`
	Reason  string         `json:"reason"`
}

// DatasetPage has a test case, or the reason for none, for each trace of a page.
type DatasetPage struct {
	Cases      []TestCase     `json:"cases"`
	Skipped    []SkippedTrace `json:"skipped"`
	NextCursor OptionalText   `json:"next_cursor" doc:"Pass it as cursor for the next page. It is null on the last."`
}

// Dataset turns a page of traces into test cases.
func (r *Reader) Dataset(ctx context.Context, req TracesRequest) (*DatasetPage, error) {
	if req.Limit < 0 || req.Limit > maxDatasetPage {
		return nil, badParam("limit", "a page holds from 1 to %d traces", maxDatasetPage)
	}
	found, err := r.Traces(ctx, req)
	if err != nil {
		return nil, err
	}
	cases, reasons := make([]TestCase, len(found.Traces)), make([]string, len(found.Traces))
	if err := r.EachConversation(ctx, req.Project, found.Traces, func(i int, trace *Trace) { cases[i], reasons[i] = testCaseOf(trace) }); err != nil {
		return nil, err
	}
	page := &DatasetPage{Cases: []TestCase{}, Skipped: []SkippedTrace{}, NextCursor: found.NextCursor}
	for i, reason := range reasons {
		if reason == "" {
			page.Cases = append(page.Cases, cases[i])
		} else {
			page.Skipped = append(page.Skipped, SkippedTrace{found.Traces[i].TraceID, reason})
		}
	}
	return page, nil
}

// EachConversation reads some traces, a day's together, and hands each to use with its index. One that is gone is nil.
func (r *Reader) EachConversation(ctx context.Context, project string, traces []Summary, use func(int, *Trace)) error {
	for _, together := range readTogether(traces) {
		place := tracePlace{project: project, first: math.MaxInt64}
		for _, i := range together {
			place.ids = append(place.ids, traces[i].TraceID)
			place.first, place.last = min(place.first, traces[i].Start.Unix()), max(place.last, traces[i].End.Unix())
		}
		stored, err := r.readPlace(ctx, place, TreeConversation)
		if err != nil {
			return err
		}
		for _, i := range together {
			var trace *Trace
			if own := stored[string(traces[i].TraceID[:])]; own.summary != nil {
				if trace, err = r.unfold(ctx, own, TreeConversation); err != nil {
					return err
				}
			}
			use(i, trace)
		}
	}
	return nil
}

// readTogether groups the indexes of traces by the day of their start, as far as maxSpansTogether allows.
func readTogether(traces []Summary) (groups [][]int) {
	open, spans := map[int64]int{}, map[int64]int64{}
	for i := range traces {
		day := traces[i].Start.Unix() / schema.SecondsPerDay
		if _, found := open[day]; !found || spans[day]+traces[i].Spans > maxSpansTogether {
			open[day], spans[day], groups = len(groups), 0, append(groups, nil)
		}
		groups[open[day]], spans[day] = append(groups[open[day]], i), spans[day]+traces[i].Spans
	}
	return groups
}

// testCaseOf prefers what the outermost agent recorded as its task and its answer to what its model calls did.
func testCaseOf(t *Trace) (c TestCase, whyNot string) {
	switch {
	case t == nil:
		return c, "It was deleted during the export."
	case t.Removed != nil:
		return c, t.Removed.Message
	case t.Withholds():
		return c, "It has too much text for one answer."
	}
	own, first, last := endsOf(t.Tree)
	c = TestCase{
		TraceID: t.TraceID, ToolCalls: toolCallsOf(t.Tree), Messages: append([]conversation.Message{}, first.Input...),
		Input:  cmp.Or(requestOf(own.Input), requestOf(first.Input)),
		Output: cmp.Or(replyOf(own.Output), replyOf(last.Output)),
		Start:  t.Start, Agent: t.Agent, Running: t.Running, Failed: t.Failed, ErrorType: t.ErrorType, Findings: []string{}, Scores: t.Scores,
	}
	for _, finding := range t.Findings {
		if !slices.Contains(c.Findings, finding.Type) {
			c.Findings = append(c.Findings, finding.Type)
		}
	}
	if c.Input == "" && len(c.Messages) == 0 {
		return c, "No input was recorded: content capture may be off."
	}
	return c, ""
}

// endsOf finds the content of the span that stands for the whole run, and of the first and last model calls. Calls
// that a guardrail or an evaluator makes are not the agent's.
func endsOf(tree []*TreeSpan) (own, first, last *conversation.Content) {
	var calls []*TreeSpan
	for _, span := range tree {
		if span.counts("llm") && !span.Judges() {
			calls = append(calls, span)
		}
	}
	own, first, last = &conversation.Content{}, &conversation.Content{}, &conversation.Content{}
	if len(calls) == 0 {
		if len(tree) > 0 {
			own = tree[0].Said()
		}
		return own, first, last
	}
	opening := slices.MinFunc(calls, byStart)
	closing := slices.MaxFunc(calls, func(a, b *TreeSpan) int { return a.End.Compare(b.End) })
	for span := opening.parent; span != nil; span = span.parent {
		if span.Content != nil && len(span.Content.Input) > 0 && closing.within(span) {
			own = span.Content
		}
	}
	return own, opening.Said(), closing.Said()
}

func (s *TreeSpan) within(outer *TreeSpan) bool {
	return s != nil && (s == outer || s.parent.within(outer))
}

func requestOf(input []conversation.Message) string {
	for _, message := range slices.Backward(input) {
		if text := message.Text(conversation.PartText); message.Role == conversation.RoleUser && text != "" {
			return text
		}
	}
	return ""
}

func replyOf(output []conversation.Message) string {
	var texts []string
	for _, part := range partsOf(output, conversation.PartText) {
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, "\n")
}
