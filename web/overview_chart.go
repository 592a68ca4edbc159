package web

import (
	"fmt"
	"math"
	"strings"
	"time"

	"spanledger/query"
)

const (
	maxBuckets = 60
	day        = 24 * time.Hour
)

// plot says how a metric is drawn over time, and which runs are behind it.
type plot struct {
	title, metric string
	format        func(float64) string
	// line is for means and rates. Sums are bars.
	line          bool
	filter, order string
}

func plots() []plot {
	return []plot{
		{title: "Spend", metric: "cost_usd", format: usd, order: "-cost_usd"},
		{title: "Runs", metric: "traces", format: number},
		{title: "Steps per run", metric: "steps_avg", format: number, line: true, order: "-steps"},
		{title: "Tool success", metric: "tool_success_rate", format: percent, line: true, filter: "(tool_errors > 0 or tool_empty > 0)"},
		{title: "Guardrail trigger rate", metric: "guardrail_trigger_rate", format: percent, line: true, filter: "guardrail_triggers > 0"},
		{title: "Failed runs", metric: "failure_rate", format: percent, line: true, filter: "failed"},
	}
}

// axis divides a range into buckets. The first and the last may be cut by the range.
type axis struct {
	from, to time.Time
	step     time.Duration
}

func axisOf(scope query.Scope) axis {
	length := scope.To.Sub(scope.From)
	a := axis{scope.From, scope.To, (length/maxBuckets/day + 1) * day}
	for _, step := range []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 3 * time.Hour, 12 * time.Hour} {
		if length <= maxBuckets*step {
			a.step = step
			break
		}
	}
	return a
}

// bucket is the part of the range in the bucket that starts at a time.
func (a axis) bucket(start time.Time) (from, to time.Time) {
	from, to = start, start.Add(a.step)
	if from.Before(a.from) {
		from = a.from
	}
	if to.After(a.to) {
		to = a.to
	}
	return from, to
}

// place gives the bucket that starts at a time its share of the chart. Cut buckets are drawn as wide as the others.
func (a axis) place(start time.Time) (left, width float64) {
	before := math.Ceil(float64(start.Sub(a.from)) / float64(a.step))
	buckets := before + math.Ceil(float64(a.to.Sub(start))/float64(a.step))
	return before / buckets, 1 / buckets
}

type chart struct {
	Title, Total, URL, Scale, From, To string
	// Line is an SVG path in a box of 1 by 1, or empty for bars.
	Line   string
	Points []point
}

// point is one bucket, in shares of the chart.
type point struct {
	Left, Width, Top, Height float64
	Tip, URL                 string
}

func (p plot) text(result *query.MetricsResult, row query.MetricsRow) string {
	switch value := result.Value(row, p.metric); {
	case value.Null:
		return missing
	case p.metric == "cost_usd":
		return cost(spendOf(result, row))
	default:
		return p.format(value.Number)
	}
}

func (p plot) draw(chosen selection, a axis, result *query.MetricsResult) chart {
	const minutes = "Jan 2 15:04"
	c := chart{
		Title: p.title, Total: p.text(result, result.Total), URL: chosen.Runs(p.filter, p.order),
		From: a.from.UTC().Format(minutes), To: a.to.UTC().Format(minutes),
	}
	var highest float64
	for _, row := range result.Rows {
		highest = max(highest, result.Value(row, p.metric).Number)
	}
	ceiling := roundUp(highest)
	if highest > 0 {
		c.Scale = p.format(ceiling)
	}
	var line strings.Builder
	var lastEnd time.Time
	for _, row := range result.Rows {
		value := result.Value(row, p.metric)
		if value.Null {
			continue
		}
		from, to := a.bucket(row.Time)
		within := chosen
		within.From, within.To = from.UTC().Format(time.RFC3339Nano), to.UTC().Format(time.RFC3339Nano)
		at := point{
			Height: value.Number / ceiling, Top: 1 - value.Number/ceiling,
			Tip: from.UTC().Format(minutes) + " · " + p.text(result, row), URL: within.Runs(p.filter, p.order),
		}
		at.Left, at.Width = a.place(row.Time)
		if !from.Equal(lastEnd) { // a gap in the data is a gap in the line
			fmt.Fprintf(&line, "M%.4f %.4f", at.Left+at.Width/2, at.Top)
		}
		fmt.Fprintf(&line, "L%.4f %.4f", at.Left+at.Width/2, at.Top)
		c.Points, lastEnd = append(c.Points, at), to
	}
	if p.line {
		c.Line = line.String()
	}
	return c
}

// roundUp gives the top of a scale: a round number that is no less than n.
func roundUp(n float64) float64 {
	if n <= 0 {
		return 1
	}
	unit := math.Pow(10, math.Floor(math.Log10(n))) / 2
	return math.Ceil(n/unit) * unit
}
