package web

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"spanledger/query"
	"spanledger/query/diff"
	"spanledger/schema"
)

type diffView struct {
	links
	*query.TraceDiff
	Figures []figure
	Rows    []pairRow
}

// figure is one number of both runs.
type figure struct {
	Name, A, B, Change string
	// More says that the second run has more of it.
	More bool
}

type pairRow struct {
	diff.Pair
	Diverges bool
	Sides    [2]*side
}

// side is one run's half of a pair.
type side struct {
	*diff.Step
	URL    string
	Spend  query.Spend
	Fields []sideField
}

type sideField struct {
	Name     string
	Segments []segment
}

// segment is a stretch of text that the other side has too, or has not.
type segment struct {
	Text    string
	Differs bool
}

func (s *site) diff(r request) (page, error) {
	a, errA := traceID(r.PathValue("id"))
	b, errB := traceID(r.PathValue("other"))
	if err := cmp.Or(errA, errB); err != nil {
		return page{}, err
	}
	found, err := s.Reader.Diff(r.Context(), r.Project, a, b)
	if err != nil {
		return page{}, err
	}
	view := diffView{links: r.links, TraceDiff: found, Figures: figuresOf(found)}
	for i, pair := range found.Pairs {
		view.Rows = append(view.Rows, pairRow{pair, found.Divergence != nil && i == *found.Divergence, r.sidesOf(pair, a, b)})
	}
	return page{template: "diff", Title: "Diff of " + found.B.Name, Section: "traces", View: view}, nil
}

func figuresOf(d *query.TraceDiff) []figure {
	counted := func(name string, a, b int64) figure { return figureOf(name, float64(a), float64(b), number) }
	spent := figureOf("Cost", d.A.CostUSD, d.B.CostUSD, usd)
	spent.A, spent.B = cost(d.A.Spend), cost(d.B.Spend)
	if gaps(d.A.Spend)+gaps(d.B.Spend) != "" {
		spent.Change, spent.More = "not all priced", false
	}
	return []figure{
		spent, counted("Steps", d.A.Steps, d.B.Steps), counted("Tokens", d.A.TotalTokens, d.B.TotalTokens),
		figureOf("Duration", d.A.DurationMS, d.B.DurationMS, millis), counted("Tool calls", d.A.ToolCalls, d.B.ToolCalls),
		counted("Failed calls", d.A.ToolErrors+d.A.LLMErrors, d.B.ToolErrors+d.B.LLMErrors),
	}
}

func figureOf(name string, a, b float64, format func(float64) string) figure {
	f := figure{Name: name, A: format(a), B: format(b), Change: "same", More: b > a}
	if b > a {
		f.Change = "+" + format(b-a)
	} else if b < a {
		f.Change = "−" + format(a-b)
	}
	return f
}

func (l links) sidesOf(pair diff.Pair, a, b schema.TraceID) [2]*side {
	sides := [2]*side{l.sideOf(pair.A, a), l.sideOf(pair.B, b)}
	fieldsA, fieldsB := cmp.Or(pair.A, &diff.Step{}).Fields(), cmp.Or(pair.B, &diff.Step{}).Fields()
	for i, field := range fieldsA {
		changed := slices.Contains(pair.Changed, field.Name)
		// A step's heading has its model, and what both runs share is one click away.
		if !changed && (field.Name == "model" || pair.A != nil && pair.B != nil && field.Name != "error" && field.Name != "action") {
			continue
		}
		texts := [2]string{field.Text, fieldsB[i].Text}
		segments := [2][]segment{{{Text: texts[0]}}, {{Text: texts[1]}}}
		if changed {
			segments = compareWords(texts[0], texts[1])
		}
		for j, side := range sides {
			if side != nil && (changed || texts[j] != "") {
				side.Fields = append(side.Fields, sideField{field.Name, segments[j]})
			}
		}
	}
	return sides
}

func (l links) sideOf(step *diff.Step, trace schema.TraceID) *side {
	if step == nil {
		return nil
	}
	return &side{Step: step, URL: l.Run(trace, "span", step.SpanID), Spend: query.Spend{CostUSD: step.CostUSD, UnpricedCalls: step.UnpricedCalls}}
}

var token = regexp.MustCompile(`(?s)[\pL\pN_]+\s*|.`)

// compareWords marks where two texts differ. Texts with little in common are left unmarked, as marks would be all there is.
func compareWords(a, b string) (sides [2][]segment) {
	words := [2][]string{token.FindAllString(a, -1), token.FindAllString(b, -1)}
	var done [2]int
	take := func(side, upTo int, differs bool) {
		if upTo > done[side] {
			sides[side] = append(sides[side], segment{strings.Join(words[side][done[side]:upTo], ""), differs})
		}
		done[side] = upTo
	}
	differing := 0
	for _, edit := range lcs.DiffLines(words[0], words[1]) {
		take(0, edit.Start, false)
		take(0, edit.End, true)
		take(1, edit.ReplStart, false)
		take(1, edit.ReplEnd, true)
		differing += edit.End - edit.Start + edit.ReplEnd - edit.ReplStart
	}
	take(0, len(words[0]), false)
	take(1, len(words[1]), false)
	if total := len(words[0]) + len(words[1]); total > 24 && differing > total*3/5 {
		return [2][]segment{{{Text: a}}, {{Text: b}}}
	}
	return sides
}
