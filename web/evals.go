package web

import (
	"cmp"
	"slices"
	"strconv"

	"spanledger/evals/runs"
	"spanledger/query"
)

const scenariosPerPage = 200

type evalRunsView struct {
	links
	Rows       []evalRunRow
	NextCursor query.OptionalText
}

type evalRunRow struct {
	query.ListedEvalRun
	Rate, Steps, Duration string
	Spend                 query.Spend
	// Before is the next run in the list.
	Before string
}

func (s *site) evalRuns(r request) (page, error) {
	found, err := s.Reader.EvalRuns(r.Context(), query.EvalRunsRequest{Project: r.Project, Cursor: r.param("cursor")})
	if err != nil {
		return page{}, err
	}
	view := evalRunsView{links: r.links, NextCursor: found.NextCursor}
	for i, run := range found.Runs {
		of := func(kind string) string { return reading(runs.Measure{Kind: kind}, &run.Result) }
		row := evalRunRow{ListedEvalRun: run, Rate: of(runs.PassRate), Steps: of(runs.Steps), Duration: of(runs.Duration)}
		if row.Spend = (query.Spend{CostUSD: run.SpentUSD, UnpricedCalls: run.UncostedCalls}); i+1 < len(found.Runs) {
			row.Before = found.Runs[i+1].ID
		}
		view.Rows = append(view.Rows, row)
	}
	return page{template: "evals", Title: "Eval runs", Section: "evals", View: view}, nil
}

// evalRunView shows a run beside its baseline or, if that is empty, alone.
type evalRunView struct {
	links
	runs.Comparison
	// Run is that of the comparison, which the method of links would otherwise hide.
	Run         runs.RunTotals
	Stats       []evalStat
	Regressions []runs.ScenarioPair
	// Columns heads the cells of Rows.
	Columns []runs.Measure
	Rows    []scenarioRow
	// Next is where the next page of scenarios starts, or zero.
	Next int
}

type evalStat struct {
	Name, Value, Tone string
	Details           []string
}

type scenarioRow struct {
	runs.ScenarioPair
	URL   string
	Cells []scenarioCell
}

// scenarioCell has Before only if that reads differently.
type scenarioCell struct{ Before, After, Tone string }

func (s *site) evalRun(r request) (page, error) {
	view, id := evalRunView{links: r.links}, r.param("id")
	if baseline := r.param("baseline"); baseline != "" {
		found, err := s.Reader.CompareEvalRuns(r.Context(), r.Project, id, baseline, nil)
		if err != nil {
			return page{}, err
		}
		view.Comparison, view.Stats = *found, changeStats(found.Changes)
	} else {
		found, err := s.Reader.EvalRun(r.Context(), r.Project, id, nil)
		if err != nil {
			return page{}, err
		}
		view.Comparison = runs.Compare(runs.Run{}, found.Run)
		slices.SortStableFunc(view.Scenarios, func(a, b runs.ScenarioPair) int { return b.Run.Failed - a.Run.Failed })
		for _, m := range runs.Measures(found.Totals.Figures) {
			view.Stats = append(view.Stats, evalStat{Name: m.Title(), Value: reading(m, &found.Totals.Result)})
		}
	}
	view.Run = view.Comparison.Run
	regressions := view.With(runs.Regressed)
	view.Regressions = regressions[:min(len(regressions), runs.MaxExplained)]
	skip, _ := strconv.Atoi(r.param("skip"))
	view.addRows(min(max(skip, 0), len(view.Scenarios)))
	return page{template: "eval_run", Title: "Eval run " + view.Run.ID, Section: "evals", View: view}, nil
}

func (v *evalRunView) addRows(skip int) {
	pairs := v.Scenarios[skip:]
	if len(pairs) > scenariosPerPage {
		pairs, v.Next = pairs[:scenariosPerPage], skip+scenariosPerPage
	}
	v.Columns = runs.Measures(v.Baseline.Figures, v.Run.Figures)
	for _, pair := range pairs {
		row, holder := scenarioRow{ScenarioPair: pair}, v.Run
		if pair.Run == nil {
			holder = v.Baseline
		}
		row.URL = v.To("traces", "filter", equals("eval_run_id", holder.ID)+" and "+equals("eval_scenario", pair.Name), "from", holder.Start)
		for _, m := range v.Columns {
			cell := scenarioCell{After: reading(m, pair.Run)}
			if before := reading(m, pair.Baseline); pair.Baseline != nil && before != cell.After {
				cell.Before = before
			}
			if m.IsRate() {
				cell.Tone = toneOf(m, pair.Delta(m))
			}
			row.Cells = append(row.Cells, cell)
		}
		v.Rows = append(v.Rows, row)
	}
}

// changeStats colours only the changes that chance does not explain.
func changeStats(changes []runs.Change) (stats []evalStat) {
	for _, c := range changes {
		format := measureFormat(c.Measure)
		signed := func(delta float64) string { return figureOf("", 0, delta, format).Change }
		stat := evalStat{Name: c.Title(), Value: signed(c.Delta), Details: []string{format(c.Baseline) + " → " + format(c.Run)}}
		switch {
		case c.Uncosted:
			stat.Value = "not all priced"
		case c.Interval == nil:
			stat.Details = append(stat.Details, "no interval")
		case c.Interval.Low == c.Interval.High:
			stat.Details = append(stat.Details, "alike in every scenario")
		default:
			stat.Details = append(stat.Details, "95%: "+signed(c.Interval.Low)+" to "+signed(c.Interval.High))
		}
		if c.Clear() && !c.Uncosted {
			stat.Tone = toneOf(c.Measure, c.Delta)
		}
		stats = append(stats, stat)
	}
	return stats
}

func toneOf(m runs.Measure, delta float64) string {
	if delta == 0 {
		return ""
	}
	if moreIsBetter := m.IsRate() || m.Kind == runs.ScoreValue; moreIsBetter == (delta > 0) {
		return "good"
	}
	return "bad"
}

func measureFormat(m runs.Measure) func(float64) string {
	if m.IsRate() {
		return percent
	}
	return map[string]func(float64) string{runs.ScoreValue: runs.Number, runs.Steps: number, runs.Cost: usd, runs.Duration: millis}[m.Kind]
}

// reading words one measure of a result, which may be nil.
func reading(m runs.Measure, result *runs.Result) string {
	value := m.Of(cmp.Or(result, &runs.Result{}).Figures)
	switch {
	case value == nil:
		return missing
	case m.Kind == runs.Cost:
		return cost(query.Spend{CostUSD: *value, UnpricedCalls: result.UncostedCalls})
	default:
		return measureFormat(m)(*value)
	}
}
