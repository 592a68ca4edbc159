package cli

import (
	"cmp"
	"fmt"
	"slices"

	"spanledger/query"
	"spanledger/query/diff"
)

func diffText(d *query.TraceDiff) string {
	var s screen
	s.line("a  %s  %s", d.A.TraceID, d.A.Name)
	s.line("b  %s  %s", d.B.TraceID, d.B.Name)
	s.line("")
	s.totals(d)
	s.line("")
	if d.Divergence == nil {
		s.line("The runs took the same steps.")
	} else {
		s.line("%d same, %d changed (~), %d only in b (+), %d only in a (-). The runs part at >.",
			d.Counts.Same, d.Counts.Changed, d.Counts.Added, d.Counts.Missing)
	}
	s.line("")
	s.line(stepRow, "", "", "a", "b", "")
	for i, pair := range d.Pairs {
		s.pair(pair, d.Divergence != nil && i == *d.Divergence)
	}
	if d.Omitted > 0 {
		s.line("%s left out: first equal ones, then the last.", counted(int64(d.Omitted), "more pair"))
	}
	if d.Approximate {
		s.line("The runs are so long that they were aligned piece by piece, or without some of their texts.")
	}
	return s.String()
}

func (s *screen) totals(d *query.TraceDiff) {
	const row = "%-12s  %12v  %12v  %12v"
	count := func(name string, a, b, delta int64) { s.line(row, name, a, b, when(delta > 0, "+")+fmt.Sprint(delta)) }
	s.line(row, "", "a", "b", "change")
	count("steps", d.A.Steps, d.B.Steps, d.Delta.Steps)
	count("tool calls", d.A.ToolCalls, d.B.ToolCalls, d.Delta.ToolCalls)
	count("tool errors", d.A.ToolErrors, d.B.ToolErrors, d.Delta.ToolErrors)
	count("tokens", d.A.TotalTokens, d.B.TotalTokens, d.Delta.TotalTokens)
	s.line(row, "cost", usdText(d.A.CostUSD), usdText(d.B.CostUSD), when(d.Delta.CostUSD > 0, "+")+usdText(d.Delta.CostUSD))
	s.line(row, "time", elapsed(d.A.DurationMS), elapsed(d.B.DurationMS), when(d.Delta.DurationMS > 0, "+")+elapsed(d.Delta.DurationMS))
	if left := joinPresent("; ", labelled("of a: ", uncosted(d.A.Spend)), labelled("of b: ", uncosted(d.B.Spend))); left != "" {
		s.line("Left out of the cost %s.", left)
	}
}

const stepRow = "%1s %1s %4s %4s  %s"

func (s *screen) pair(pair diff.Pair, divergence bool) {
	sign := map[string]string{diff.Changed: "~", diff.Added: "+", diff.Missing: "-"}[pair.Change]
	step, title := pair.Step(), ""
	if pair.Loop != nil {
		title = fmt.Sprintf("%d × ", pair.Loop.Rounds)
	}
	title += joinPresent(" ", step.Kind, cmp.Or(step.Name, step.Model), labelled("→ ", short(step.Action)))
	alone := pair.A == nil || pair.B == nil
	s.line(stepRow, when(divergence, ">"), sign, stepNumber(pair.A), stepNumber(pair.B), joinPresent("  ", title,
		when(pair.Loop != nil && pair.Loop.Varies, "(first of differing rounds)"),
		when(alone && step.Tokens > 0, counted(step.Tokens, "token")+"  "+cmp.Or(when(step.UnpricedCalls > 0, "unpriced"), usdText(step.CostUSD)))))

	detail := func(format string, args ...any) { s.line(stepRow, "", "", "", "", fmt.Sprintf(format, args...)) }
	for i, field := range step.Fields() {
		switch {
		case slices.Contains(pair.Changed, field.Name):
			a, b := diff.Excerpts(pair.A.Fields()[i].Text, field.Text, lineText)
			detail("  %-9s a: %s", field.Name, cmp.Or(a, "(none)"))
			detail("  %-9s b: %s", "", cmp.Or(b, "(none)"))
		case alone && field.Text != "" && field.Name != "model" && field.Name != "action":
			detail("  %-9s %s", field.Name, short(field.Text))
		}
	}
}

func stepNumber(step *diff.Step) string {
	if step == nil {
		return ""
	}
	return fmt.Sprint(step.Number)
}
