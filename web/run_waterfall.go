package web

import (
	"cmp"
	"fmt"
	"slices"

	"spanledger/query"
	"spanledger/schema"
)

const (
	maxRows     = 300
	maxStepBars = 120
	// A row is indented by indentWidth pixels for each level, up to maxIndents.
	indentWidth, maxIndents = 12, 12
	thinnestBar             = 0.006
)

type waterfall struct {
	Rows []spanRow
	window
	DurationMS float64
	// Collapsed says that deeper levels were left out, to keep within maxRows.
	Collapsed bool
}

type spanRow struct {
	*query.TreeSpan
	Indent int
	// Left and Width are shares of the waterfall's time.
	Left, Width float64
	// Hidden counts the spans beneath this one that are collapsed into it.
	Hidden int64
	// Tone is "bad" or "warn" if the span, or one collapsed into it, needs attention, and Note says why.
	Tone, Note string
}

// descendants counts the spans beneath the one at an index of a tree.
func descendants(tree []*query.TreeSpan, i int) int {
	below := tree[i+1:]
	if n := slices.IndexFunc(below, func(span *query.TreeSpan) bool { return span.Depth <= tree[i].Depth }); n >= 0 {
		return n
	}
	return len(below)
}

func waterfallOf(spans []*query.TreeSpan, flags flags, offset int) (w waterfall) {
	if len(spans) == 0 {
		return w
	}
	start := slices.MinFunc(spans, func(a, b *query.TreeSpan) int { return a.Start.Compare(b.Start) }).Start
	end := slices.MaxFunc(spans, func(a, b *query.TreeSpan) int { return a.End.Compare(b.End) }).End
	w.DurationMS = end.Sub(start).Seconds() * 1000
	length, top, levels := float64(max(end.Sub(start), 1)), spans[0].Depth, levelsThatFit(spans)
	for _, span := range spans {
		tone, note := attention(span, flags)
		if span.Depth-top >= levels {
			w.Rows[len(w.Rows)-1].collapse(tone, note)
			w.Collapsed = true
			continue
		}
		width := max(float64(span.End.Sub(span.Start))/length, thinnestBar)
		w.Rows = append(w.Rows, spanRow{
			TreeSpan: span, Indent: indentWidth * min(span.Depth-top, maxIndents), Tone: tone, Note: note,
			Left: min(float64(span.Start.Sub(start))/length, 1-width), Width: width,
		})
	}
	w.Rows, w.window = windowOf(w.Rows, offset, maxRows)
	return w
}

// levelsThatFit is at least two, so that zooming into a span always shows its children.
func levelsThatFit(spans []*query.TreeSpan) int {
	perLevel := map[int]int{}
	for _, span := range spans {
		perLevel[span.Depth-spans[0].Depth]++
	}
	levels, rows := 2, perLevel[0]+perLevel[1]
	for ; perLevel[levels] > 0 && rows+perLevel[levels] <= maxRows; levels++ {
		rows += perLevel[levels]
	}
	return levels
}

func (r *spanRow) collapse(tone, note string) {
	r.Hidden++
	if tone != "" && r.Tone != "bad" {
		r.Tone, r.Note = tone, note+" inside"
	}
}

func attention(span *query.TreeSpan, flags flags) (tone, note string) {
	switch {
	case span.Failed:
		return "bad", "failed"
	case flags[span.SpanID] != "":
		return "warn", label(flags[span.SpanID])
	case slices.ContainsFunc(span.Calls, func(call query.SpanCall) bool { return call.Triggered }):
		return "warn", "triggered"
	default:
		return "", ""
	}
}

// stepCost is a bar for one step or, in a long run, for several in a row.
type stepCost struct {
	first, last uint32
	query.Spend
	// Span is the first model call, and Failed says that any call did.
	Span   schema.SpanID
	Failed bool
	// Dearest marks the first of the highest bars.
	Dearest bool
	// Left, Width and Height are shares of the chart.
	Left, Width, Height float64
}

// Steps names the bar's steps.
func (c stepCost) Steps() string {
	if c.first == c.last {
		return fmt.Sprint("Step ", c.first)
	}
	return fmt.Sprintf("Steps %d–%d", c.first, c.last)
}

// Top is where the bar begins.
func (c stepCost) Top() float64 { return 1 - c.Height }

func stepCostsOf(tree []*query.TreeSpan) []stepCost {
	var steps uint32
	for _, span := range tree {
		for _, call := range span.Calls {
			steps = max(steps, call.Step)
		}
	}
	if steps < 2 {
		return nil
	}
	each := (steps + maxStepBars - 1) / maxStepBars
	bars := make([]stepCost, (steps+each-1)/each)
	for _, span := range tree {
		for _, call := range span.Calls {
			bars[(max(call.Step, 1)-1)/each].add(span, call)
		}
	}
	return placeBars(bars, each, steps)
}

func placeBars(bars []stepCost, each, steps uint32) []stepCost {
	highest := slices.MaxFunc(bars, func(a, b stepCost) int { return cmp.Compare(a.CostUSD, b.CostUSD) }).CostUSD
	if highest == 0 {
		return nil
	}
	bars[slices.IndexFunc(bars, func(bar stepCost) bool { return bar.CostUSD == highest })].Dearest = true
	slot := 1 / float64(max(len(bars), 12))
	for i := range bars {
		bar := &bars[i]
		bar.first, bar.last = uint32(i)*each+1, min(uint32(i+1)*each, steps)
		bar.Left, bar.Width, bar.Height = float64(i)*slot, 0.8*slot, max(bar.CostUSD/highest, 0.02)
	}
	return bars
}

func (c *stepCost) add(span *query.TreeSpan, call query.SpanCall) {
	addSpend(&c.Spend, call.Spend)
	if c.Span.IsZero() || call.Kind == "llm" && c.TotalTokens == call.TotalTokens {
		c.Span = span.SpanID
	}
	c.Failed = c.Failed || call.Failed
}

// addSpend sums what pages show of a spend, which they round far above a float's error.
func addSpend(sum *query.Spend, more query.Spend) {
	sum.CostUSD += more.CostUSD
	sum.TotalTokens += more.TotalTokens
	sum.UnpricedCalls += more.UnpricedCalls
	sum.CallsWithoutUsage += more.CallsWithoutUsage
}
