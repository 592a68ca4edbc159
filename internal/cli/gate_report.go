package cli

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"

	"spanledger/evals/runs"
	"spanledger/internal/apiclient"
)

// maxListed is how many regressions the terminal and Markdown show. JUnit has all.
const maxListed = 50

// gateReport is a decision, and what it was made from.
type gateReport struct {
	runs.Decision
	Comparison runs.Comparison
	run        string
	baseline   *string
	client     *apiclient.Client
}

// title names the runs, given how to quote an id.
func (r gateReport) title(quote func(string) string) string {
	if r.baseline == nil {
		return "Eval run " + quote(r.run)
	}
	return "Eval run " + quote(r.run) + " against " + quote(*r.baseline)
}

func inQuotes(text string) string { return "“" + text + "”" }

// conclusion is the verdict and its first cause, on one line.
func (r gateReport) conclusion() string {
	verdict, causes := r.Verdict(), slices.Clone(r.Gaps)
	for _, check := range r.Checks {
		if check.Verdict == verdict && verdict != runs.Pass {
			causes = append(causes, check.Name+": "+check.Detail)
		}
	}
	words := map[runs.Verdict]string{runs.Pass: "passed", runs.Fail: "failed", runs.CannotTell: "cannot tell"}
	return apiclient.Printable(joinPresent(": ", append([]string{"the gate " + words[verdict]}, causes[:min(len(causes), 1)]...)...))
}

func (r gateReport) size() string {
	totals := r.Comparison.Run
	return counted(int64(totals.ScenarioCount), "scenario") + " in " + counted(int64(totals.Trials), "trial")
}

// page leads to the run, or to its comparison. It is empty if the run was never read.
func (r gateReport) page() string {
	if r.Comparison.Run.ID == "" {
		return ""
	}
	return r.client.Page("/evals/run", url.Values{"id": {r.run}, "baseline": {r.Comparison.Baseline.ID}})
}

func (r gateReport) diffPage(pair runs.ScenarioPair) string {
	if pair.Diff == nil {
		return ""
	}
	return r.client.Page(pair.Diff.Path, nil)
}

func (r gateReport) remarks() []string { return slices.Concat(r.Awaited, r.Notes) }

func (r gateReport) listed() (pairs []runs.ScenarioPair, more string) {
	pairs = r.Regressions[:min(len(r.Regressions), maxListed)]
	return pairs, when(len(pairs) < len(r.Regressions), fmt.Sprintf("And %d more.", len(r.Regressions)-len(pairs)))
}

func figureFormat(m runs.Measure) func(float64) string {
	switch {
	case m.IsRate():
		return runs.Percent
	case m.Kind == runs.Cost:
		return func(usd float64) string { return "$" + runs.Number(usd) }
	case m.Kind == runs.Duration:
		return elapsed
	default:
		return runs.Number
	}
}

// changeRows is a table of the measures, with its heading.
func (r gateReport) changeRows() (rows [][]string) {
	for _, c := range r.Comparison.Changes {
		if rows == nil {
			rows = [][]string{{"measure", "baseline", "run", "change", "95% interval", "scenarios"}}
		}
		format, interval := figureFormat(c.Measure), "none"
		if c.Interval != nil {
			interval = runs.Signed(c.Interval.Low, format) + " to " + runs.Signed(c.Interval.High, format)
		}
		rows = append(rows, []string{
			c.Title() + when(c.Uncosted, " (not all priced)"), format(c.Baseline), format(c.Run), runs.Signed(c.Delta, format), interval, fmt.Sprint(c.Scenarios),
		})
	}
	return rows
}

// scenarioLines says what moved in a scenario, why it failed, and where its traces part. No line starts with a user's
// text, which a CI runner might take for a command.
func scenarioLines(pair runs.ScenarioPair) (lines []string) {
	var moves []string
	for _, m := range runs.Measures(pair.Run.Figures) {
		if before, after := pair.Values(m); pair.Delta(m) != 0 && m.Kind != runs.Duration {
			moves = append(moves, m.Title()+" "+figureFormat(m)(*before)+" → "+figureFormat(m)(*after))
		}
	}
	lines = append(lines, joinPresent("; ", fmt.Sprintf("failed %d of %s", pair.Run.Failed, counted(int64(pair.Run.Trials), "trial")), strings.Join(moves, ", ")))
	for _, reason := range pair.Reasons {
		lines = append(lines, "why: "+reason)
	}
	if pair.Diff != nil && pair.Diff.FirstChange != nil {
		lines = append(lines, "first change: "+pair.Diff.FirstChange.String())
	}
	return lines
}

func (r gateReport) text() string {
	var s screen
	s.line("%s%s", r.title(inQuotes), when(r.page() != "", ": "+r.size()))
	s.table(r.changeRows())
	pairs, more := r.listed()
	for _, pair := range pairs {
		s.line("")
		s.line("%s %s", map[bool]string{false: "Regressed:", true: "Failed:"}[pair.Diff == nil], inQuotes(pair.Name))
		s.labelled("  ", append(scenarioLines(pair), r.diffPage(pair))...)
	}
	s.labelled("", more)
	s.line("")
	for _, check := range r.Checks {
		s.line("%s  %s: %s", r.standing(check), check.Name, check.Detail)
	}
	s.labelled("Incomplete: ", r.Gaps...)
	s.labelled("Note: ", r.remarks()...)
	s.labelled("", r.page())
	s.line("Verdict: %s", strings.ToUpper(string(r.Verdict())))
	return s.String()
}

// standing is a check's verdict. That on part of a run decides nothing, and must not read as if it did.
func (r gateReport) standing(check runs.Check) string {
	return string(check.Verdict) + when(len(r.Gaps) > 0, " so far")
}

func (s *screen) labelled(label string, texts ...string) {
	for _, text := range texts {
		if text != "" {
			s.line("%s%s", label, text)
		}
	}
}

func (s *screen) table(rows [][]string) {
	if len(rows) == 0 {
		return
	}
	s.line("")
	columns := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, apiclient.Printable(row[0])+"\t"+strings.Join(row[1:], "\t"))
	}
	_ = columns.Flush() // a screen takes every write
}
