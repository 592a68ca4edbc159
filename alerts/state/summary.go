package state

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"spanledger/alerts/rule"
)

// Summarize says in one line what the entry's numbers are. It holds no text from spans.
func (e *Entry) Summarize() string {
	value, threshold := e.Numbers()
	reading := e.Metric + " has no data"
	if e.Value != nil {
		reading = fmt.Sprintf("%s is %s", e.Metric, value)
	}
	if e.Op != "" {
		reading += fmt.Sprintf(" (threshold %s %s)", e.Op, threshold)
	}
	switch {
	case e.Rule == rule.NameDatabaseDown && e.State == Resolved:
		return "ClickHouse answers again"
	case e.Rule == rule.NameDatabaseDown:
		return "ClickHouse does not answer, so no rule is evaluated"
	case e.Rule == rule.NameRuleFailing && e.State == Resolved:
		return "the rule no longer fails"
	case e.Rule == rule.NameRuleFailing:
		return "the rule's query fails, so it can raise no alert"
	case e.Storm != nil && e.Metric == truthMetric:
		return fmt.Sprintf("%d runs matched, costing $%s", e.Count, Number(e.Storm.Cost))
	case e.Run != nil && e.Metric == truthMetric:
		return fmt.Sprintf("a run of %s matched, costing $%s", e.Traces[0].StepsText(), Number(e.Traces[0].CostUSD))
	case e.Storm != nil:
		return fmt.Sprintf("%d runs matched, costing $%s; in the costliest, %s", e.Count, Number(e.Storm.Cost), reading)
	case e.Run != nil:
		run := e.Traces[0]
		return fmt.Sprintf("%s in a run of %s, costing $%s", reading, run.StepsText(), Number(run.CostUSD))
	case e.Baseline != nil:
		return fmt.Sprintf("%s against a baseline of %s", reading, Number(*e.Baseline))
	default:
		return reading
	}
}

// StepsText is the run's number of steps, in words.
func (t TraceRef) StepsText() string {
	return fmt.Sprintf("%d %s", t.Steps, english.PluralWord(int(t.Steps), "step", ""))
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

// Numbers writes the value and the threshold, with as many digits as it takes to tell them apart.
func (a *Alert) Numbers() (value, threshold string) {
	if a.Value == nil {
		return "no data", Number(a.Threshold)
	}
	for digits := leastDigits; ; digits++ {
		value, threshold = significant(*a.Value, digits), significant(a.Threshold, digits)
		if value != threshold || *a.Value == a.Threshold || digits == mostDigits {
			return value, threshold
		}
	}
}

// Numbers for people have four significant digits. Past fifteen, a float's are noise.
const leastDigits, mostDigits = 4, 15

// Number writes a value for people: four significant digits or its whole part, and no exponent.
func Number(value float64) string { return significant(value, leastDigits) }

func significant(value float64, digits int) string {
	if math.Abs(value) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
