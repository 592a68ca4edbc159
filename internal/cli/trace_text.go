package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/internal/apiclient"
	"spanledger/query"
	"spanledger/query/conversation"
	"spanledger/query/diff"
	"spanledger/schema"
)

const (
	// lineText is the most bytes of a message or a payload on one line.
	lineText = 160
	// maxIndent keeps a very deep tree from filling the screen with margin.
	maxIndent = 24
)

// screen gathers lines for a terminal. Everything goes through line, so no span can steer it.
type screen struct{ strings.Builder }

func (s *screen) line(format string, args ...any) {
	s.WriteString(strings.TrimRight(apiclient.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

func joinPresent(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func labelled[Text ~string](label string, value Text) string {
	return when(value != "", label+string(value))
}

func counted(n int64, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s")) }

func short(text string) string {
	text, _ = diff.Excerpts(text, text, lineText)
	return text
}

// usdText is exact to a billionth, as costs are.
func usdText(usd float64) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(max(usd, -usd), 'f', 9, 64), ".")
	return when(usd < 0, "-") + "$" + whole + "." + fraction[:2] + strings.TrimRight(fraction[2:], "0")
}

func elapsed(ms float64) string {
	d := time.Duration(ms * float64(time.Millisecond))
	if d.Abs() < time.Millisecond {
		return d.Round(time.Microsecond).String()
	}
	return d.Round(time.Millisecond).String()
}

// uncosted says what a cost leaves out.
func uncosted(spend query.Spend) string {
	return joinPresent(", ",
		when(spend.UnpricedCalls > 0, counted(spend.UnpricedCalls, "unpriced call")),
		when(spend.CallsWithoutUsage > 0, counted(spend.CallsWithoutUsage, "call")+" without usage"))
}

func traceText(trace *query.Trace) string {
	var s screen
	s.summary(&trace.Summary)
	s.line("")
	const row = "%-16s  %9s  %9s  %12s  %s"
	s.line(row, "span", "time", "tokens", "cost", "name")
	findings := findingsBySpan(trace.Findings)
	for i, margin := range margins(trace.Tree) {
		span, spend := trace.Tree[i], trace.Tree[i].Subtree
		s.line(row, span.SpanID, elapsed(span.DurationMS), when(spend.TotalTokens > 0, fmt.Sprint(spend.TotalTokens)),
			when(spend.TotalTokens > 0 || spend.CostUSD > 0, usdText(spend.CostUSD)+when(uncosted(spend) != "", "+")),
			margin.own+joinPresent("  ", span.Name, "["+span.Kind.String()+"]", spanNotes(span), strings.Join(findings[span.SpanID], ", ")))
		for _, text := range contentLines(span.Content) {
			s.line(row, "", "", "", "", margin.below+"  "+text)
		}
	}
	s.line("")
	s.line("Tokens and cost include the spans beneath.%s", when(uncosted(trace.Spend) != "", " A cost with + leaves out some calls."))
	return s.String()
}

func (s *screen) summary(t *query.Summary) {
	s.line("%s", joinPresent("  ", t.TraceID.String(), t.Name, when(t.Running, "RUNNING"), when(t.Truncated, "TRUNCATED"),
		when(t.Failed, "FAILED"+labelled(": ", t.ErrorType))))
	s.line("%s", joinPresent(", ", t.Start.Format(time.RFC3339), elapsed(t.DurationMS), labelled("service ", t.Service),
		labelled("agent ", t.Agent), labelled("user ", t.UserID), labelled("session ", t.SessionID)))
	failed := func(n int64) string { return when(n > 0, fmt.Sprintf(" (%d failed)", n)) }
	s.line("%s", joinPresent(", ", counted(t.Steps, "step"), counted(t.LLMCalls, "model call")+failed(t.LLMErrors),
		counted(t.ToolCalls, "tool call")+failed(t.ToolErrors), counted(t.TotalTokens, "token"), usdText(t.CostUSD), uncosted(t.Spend)))
	for _, finding := range t.Findings {
		s.line("! %s: %s", finding.Type, finding.Reason)
	}
	for _, score := range t.Scores {
		s.line("score %s: %s", score.Name, joinPresent("  ", score.Reading(), short(score.Explanation)))
	}
}

func findingsBySpan(findings []schema.Finding) map[schema.SpanID][]string {
	bySpan := map[schema.SpanID][]string{}
	for _, finding := range findings {
		for _, id := range finding.Spans {
			bySpan[id] = append(bySpan[id], "! "+finding.Type)
		}
	}
	return bySpan
}

// margin is the branches to the left of a span's line, and of the lines below it.
type margin struct{ own, below string }

func margins(tree []*query.TreeSpan) []margin {
	all := make([]margin, len(tree))
	// Going up the list, followed says for each depth whether a sibling comes later.
	var followed []bool
	for i, span := range slices.Backward(tree) {
		for len(followed) <= span.Depth+1 {
			followed = append(followed, false)
		}
		branch := func(depth int, more, last string) string { return cmp.Or(when(followed[depth], more), last) }
		for depth := max(span.Depth-maxIndent, 1); depth <= span.Depth; depth++ {
			all[i].own = all[i].below + branch(depth, "├─ ", "└─ ")
			all[i].below += branch(depth, "│  ", "   ")
		}
		all[i].below += branch(span.Depth+1, "│", " ")
		followed = append(followed[:span.Depth], true)
	}
	return all
}

func spanNotes(span *query.TreeSpan) string {
	var notes []string
	failure := when(span.Failed, "FAILED")
	for _, call := range span.Calls {
		notes = append(notes, when(call.Kind == "llm" && !call.Failed || call.Kind == "thought", fmt.Sprintf("step %d", call.Step)),
			when(call.Kind != "guardrail" && !strings.Contains(span.Name, call.Model), call.Model), when(!strings.Contains(span.Name, call.Tool), call.Tool),
			when(call.Kind == "guardrail", call.Verdict()), when(call.Empty, "empty result"), uncosted(call.Spend))
		failure = cmp.Or(when(call.Failed, "FAILED"+labelled(" ", call.ErrorType)), failure)
	}
	if u := span.Uncounted; u != nil {
		notes = append(notes, "not counted: "+u.Reason+when(!u.CountedOn.IsZero(), " of "+u.CountedOn.String()))
	}
	return joinPresent(", ", append(notes, span.Detached, when(failure != "", failure+labelled(": ", short(span.StatusMessage))))...)
}

func contentLines(c *conversation.Content) (lines []string) {
	if c == nil {
		return nil
	}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+": "+short(text))
		}
	}
	for _, message := range slices.Concat(c.Input, c.Output) {
		for _, part := range message.Parts {
			verb := map[string]string{conversation.PartReasoning: " thinks", conversation.PartToolCall: " calls", conversation.PartMedia: " attaches"}
			add(message.Role+verb[part.Type], joinPresent(" ", part.Tool, part.MediaType, part.Text))
		}
	}
	add("arguments", c.Arguments)
	add("query", c.Query)
	add("result", c.Result)
	for _, document := range c.Documents {
		add("found", joinPresent(" ", document.ID, document.Text))
	}
	add("exception", c.Exception)
	add("left out", when(c.Withheld, "the trace has too much text"))
	return lines
}
