package state

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Summarize says in one line what the entry's numbers are. It holds no text from spans.
func (e *Entry) Summarize() string {
	reading := e.Metric + " has no data"
	if e.Value != nil {
		reading = fmt.Sprintf("%s is %s", e.Metric, Number(*e.Value))
	}
	if e.Op != "" {
		reading += fmt.Sprintf(" (threshold %s %s)", e.Op, Number(e.Threshold))
	}
	switch {
	case e.Storm != nil && e.Metric == truthMetric:
		return fmt.Sprintf("%d runs matched, costing $%s", e.Count, Number(e.Storm.Cost))
	case e.Run != nil && e.Metric == truthMetric:
		return fmt.Sprintf("a run of %d steps matched, costing $%s", e.Traces[0].Steps, Number(e.Traces[0].CostUSD))
	case e.Storm != nil:
		return fmt.Sprintf("%d runs matched, costing $%s; in the costliest, %s", e.Count, Number(e.Storm.Cost), reading)
	case e.Run != nil:
		run := e.Traces[0]
		return fmt.Sprintf("%s in a run of %d steps, costing $%s", reading, run.Steps, Number(run.CostUSD))
	case e.Baseline != nil:
		return fmt.Sprintf("%s against a baseline of %s", reading, Number(*e.Baseline))
	default:
		return reading
	}
}

// LabelText is the alert's labels on one line. Values are cut and quoted, so that none can add a line or pose as
// another label.
func (a *Alert) LabelText() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		if value := a.Labels[name]; value != "" {
			pairs = append(pairs, fmt.Sprintf("%s=%.200q", name, value))
		}
	}
	return strings.Join(pairs, " ")
}

// Number writes a value for people: four significant digits or its whole part, and no exponent.
func Number(value float64) string {
	if math.Abs(value) >= 1000 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
