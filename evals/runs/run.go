// Package runs sums up eval runs, compares two of them scenario by scenario, and decides a release gate. It is pure.
package runs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"spanledger/schema"
)

// TrialCounts tells trials apart by their outcome.
type TrialCounts struct {
	Trials    int `json:"trials"`
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	NoVerdict int `json:"no_verdict"`
	Unscored  int `json:"unscored"`
	Running   int `json:"running"`
}

func (c *TrialCounts) add(outcome Outcome) {
	c.Trials++
	switch outcome {
	case Passed:
		c.Passed++
	case Failed:
		c.Failed++
	case NoVerdict:
		c.NoVerdict++
	case Unscored:
		c.Unscored++
	case Running:
		c.Running++
	}
}

// Pending is how many trials still lack their end or their scores.
func (c TrialCounts) Pending() int { return c.Unscored + c.Running }

// Result is how a scenario, or a whole run, went.
type Result struct {
	TrialCounts
	Figures
}

// Scenario is the trials that share a name, and their mean.
type Scenario struct {
	Name string `json:"name"`
	Result
	Traces []Trial `json:"traces" doc:"Its trials, in the order of their start."`
}

// RunTotals sums up a run. Its figures are means over scenarios, so each weighs the same however often it was tried.
type RunTotals struct {
	ID            string    `json:"id"`
	Start         time.Time `json:"start"`
	UpdatedAt     time.Time `json:"updated_at" doc:"When a span or a score last changed one of its traces."`
	ScenarioCount int       `json:"scenario_count"`
	Result
	SpentUSD        float64     `json:"spent_usd" doc:"The cost of all of its traces."`
	WithoutScenario TrialCounts `json:"without_scenario" doc:"Traces that name no scenario. They count only in spent_usd."`
}

// Run is a run's totals and its scenarios, by name.
type Run struct {
	Totals    RunTotals  `json:"totals"`
	Scenarios []Scenario `json:"scenarios"`
}

// Summarize groups a run's traces into scenarios. If only names scores, all others are ignored.
func Summarize(id string, traces []Trace, only []string) Run {
	traces = slices.SortedFunc(slices.Values(traces), func(a, b Trace) int {
		return cmp.Or(a.Start.Compare(b.Start), strings.Compare(string(a.ID[:]), string(b.ID[:])))
	})
	run, byName := Run{Totals: totalsOf(id, traces), Scenarios: []Scenario{}}, map[string][]Trial{}
	for _, trace := range traces {
		trial := trialOf(trace, only)
		if trace.Scenario == "" {
			run.Totals.WithoutScenario.add(trial.Outcome)
			continue
		}
		run.Totals.add(trial.Outcome)
		byName[trace.Scenario] = append(byName[trace.Scenario], trial)
	}
	var figures []Figures
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		scenario := scenarioOf(name, byName[name])
		run.Scenarios, figures = append(run.Scenarios, scenario), append(figures, scenario.Figures)
	}
	run.Totals.ScenarioCount, run.Totals.Figures = len(run.Scenarios), average(figures)
	return run
}

func totalsOf(id string, inOrder []Trace) RunTotals {
	totals, spent := RunTotals{ID: id}, schema.Money(0)
	for i, trace := range inOrder {
		if i == 0 {
			totals.Start = trace.Start
		}
		if trace.UpdatedAt.After(totals.UpdatedAt) {
			totals.UpdatedAt = trace.UpdatedAt
		}
		spent += trace.Cost
	}
	totals.SpentUSD = spent.USD()
	return totals
}

func scenarioOf(name string, trials []Trial) Scenario {
	scenario, figures := Scenario{Name: name, Traces: trials}, make([]Figures, len(trials))
	for i, trial := range trials {
		scenario.add(trial.Outcome)
		figures[i] = trial.Figures
	}
	scenario.Figures = average(figures)
	return scenario
}
