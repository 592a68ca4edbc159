package dashboards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"spanledger/query"
	"spanledger/schema"
)

const (
	maxTableRows = 100
	maxSeries    = 20
)

// question is measures of one subject, by some dimensions.
type question struct {
	measures []schema.Measure
	by       []schema.Dimension
	look     look
	// evals says that it is about evaluation runs, in place of production.
	evals bool
}

// ask makes a panel from lists of measures and dimensions. Where there is room, a cost comes with its caveats.
func ask(l look, width uint32, title, measures, by string) panel {
	return (&question{look: l}).panel(width, title, measures, by)
}

// askOfEvals is ask for the traces of evaluation runs.
func askOfEvals(l look, width uint32, title, measures, by string) panel {
	return (&question{look: l, evals: true}).panel(width, title, measures, by)
}

func (q *question) panel(width uint32, title, measures, by string) panel {
	l := q.look
	for _, name := range query.SplitList(measures) {
		q.measures = append(q.measures, must(schema.FindMeasure(name)))
	}
	for _, name := range query.SplitList(by) {
		q.by = append(q.by, must(schema.FindDimension(name)))
	}
	if l == lookStat || l == lookTable {
		q.measures = append(q.measures, q.measures[0].Caveats()...)
	}
	p := panel{look: l, title: title, width: width, question: q, description: q.description(), sql: q.sql(), unit: unitOf(q.measures[0].Unit)}
	for _, m := range q.measures {
		if unitOf(m.Unit) != p.unit {
			p.columns = append(p.columns, column{name: titleOf(m.Name), unit: unitOf(m.Unit)})
		}
	}
	for _, d := range q.by {
		if l.overTime() {
			p.seriesName = "${__field.labels" + member(titleOf(d.Name)) + "}"
		} else {
			p.columns = append(p.columns, column{name: titleOf(d.Name), unit: unitText})
		}
	}
	p.links = []cog.Builder[dashboard.DashboardLink]{tracesLink("Show traces", q.drillDown()...)}
	return p
}

// member picks a field in one of Grafana's templates, where a name with a space needs brackets.
func member(name string) string {
	if strings.Contains(name, " ") {
		return `["` + name + `"]`
	}
	return "." + name
}

// must stops the generator at a name that the catalog lacks.
func must[T any](found T, ok bool) T {
	if !ok {
		panic("a dashboard asks for something that the catalog or the views lack")
	}
	return found
}

func (q *question) description() string {
	var lines []string
	for _, m := range q.measures {
		lines = append(lines, "**"+titleOf(m.Name)+"**: "+m.Description)
	}
	for _, name := range listed {
		if !slices.Contains(q.filters(), name) {
			lines = append(lines, fmt.Sprintf("The %s variable does not apply to %s.", name, q.measures[0].Subject))
		}
	}
	switch {
	case q.look.overTime() && q.by != nil:
		lines = append(lines, fmt.Sprintf("Each interval shows its %d highest series.", maxSeries))
	case q.by != nil:
		lines = append(lines, fmt.Sprintf("At most %d groups are shown.", maxTableRows))
	}
	return strings.Join(lines, "\n\n")
}

// filters names the variables that apply.
func (q *question) filters() []string {
	return slices.DeleteFunc(slices.Clone(listed), func(name string) bool {
		return !must(schema.FindDimension(name)).AppliesTo(q.measures[0].Subject)
	})
}

// drillDown sets the Traces dashboard's text boxes to the group that was clicked.
func (q *question) drillDown() (settings []string) {
	for _, d := range q.by {
		field := map[bool]string{true: "__field.labels.", false: "__data.fields."}[q.look.overTime()] + titleOf(d.Name)
		if i := slices.IndexFunc(traceFilters(), func(f traceFilter) bool { return f.dimension == d.Name }); i >= 0 {
			settings = append(settings, traceFilters()[i].name+"=${"+field+":percentencode}")
		}
	}
	if slices.Contains(schema.DimensionNames(q.by), "eval_run_id") {
		settings = append(settings, evalRunBox+"=${__data.fields"+member(titleOf("eval_run_id"))+":percentencode}")
	} else if q.evals {
		settings = append(settings, evalRunBox+"="+everyEvalRun)
	}
	if outcome := map[string]string{"error_rate": "error", "failure_rate": "failed", "running": "running"}[q.measures[0].Name]; outcome != "" {
		settings = append(settings, "outcome="+outcome)
	}
	return settings
}

func (q *question) sql() string {
	var list, keys []string
	if q.look.overTime() {
		list, keys = append(list, "time"), append(keys, "time")
	}
	for _, d := range q.by {
		list, keys = append(list, fmt.Sprintf("%s AS %q", q.label(d), titleOf(d.Name))), append(keys, strconv.Quote(titleOf(d.Name)))
	}
	for _, m := range q.measures {
		list = append(list, fmt.Sprintf("%s AS %q", m.SQL, titleOf(m.Name)))
	}
	sql := "SELECT " + strings.Join(list, ",\n  ") + "\nFROM " + q.rows()
	if keys == nil {
		return sql
	}
	return sql + "\nGROUP BY " + strings.Join(keys, ", ") + "\nORDER BY " + q.order(keys)
}

func (q *question) label(d schema.Dimension) string {
	switch {
	case d.Type == schema.FieldTexts && (d.ScoreSQL == "" || q.measures[0].Subject != schema.SubjectScore):
		return "arrayJoin(" + query.ViewColumn(d) + ")"
	case d.Type == schema.FieldNumber:
		return "toString(" + d.Name + ")"
	default:
		return shown(d.Name)
	}
}

func (q *question) order(keys []string) string {
	highest := fmt.Sprintf("%q DESC", titleOf(q.measures[0].Name))
	switch {
	case q.look.overTime() && q.by == nil:
		return "time"
	case q.look.overTime():
		return fmt.Sprintf("time, %s LIMIT %d BY time", highest, maxSeries)
	case q.by[0].Type == schema.FieldNumber:
		return fmt.Sprintf("toUInt64(%s) LIMIT %d", keys[0], maxTableRows)
	default:
		return fmt.Sprintf("%s, %s LIMIT %d", highest, strings.Join(keys, ", "), maxTableRows)
	}
}

// rows reads the fastest view that can answer. If a faster one could but for the variables, it is read while all
// of them are All.
func (q *question) rows() string {
	populated := query.PopulatedSQL(q.measures) + map[bool]string{true: " AND eval", false: " AND NOT eval"}[q.evals]
	conditions, unset := []string{populated}, []string(nil)
	for _, name := range q.filters() {
		conditions, unset = append(conditions, ifSet(name, chosen(name, name))), append(unset, ifSet(name, "0"))
	}
	filtered, unfiltered := q.view(q.filters()), q.view(nil)
	rows := q.call(filtered) + "\nWHERE " + strings.Join(conditions, "\n  AND ")
	if filtered.Name == unfiltered.Name {
		return rows
	}
	list := schema.DimensionNames(q.by)
	for _, m := range q.measures {
		list = append(list, m.Columns...)
	}
	slices.Sort(list)
	return fmt.Sprintf("(\nSELECT %[1]s FROM %[2]s\nWHERE %[5]s AND %[4]s\nUNION ALL\nSELECT %[1]s FROM %[3]s\n  AND NOT (%[4]s))",
		strings.Join(slices.Compact(list), ", "), q.call(unfiltered), rows, strings.Join(unset, " AND "), populated)
}

func (q *question) view(filters []string) query.View {
	views := query.ViewCatalog()
	i := slices.IndexFunc(views, func(v query.View) bool {
		offered := schema.DimensionNames(v.Dimensions)
		for _, c := range v.Columns() {
			offered = append(offered, "column "+c.Name)
		}
		needed := append(schema.DimensionNames(q.by), filters...)
		for _, m := range q.measures {
			for _, name := range m.Columns {
				needed = append(needed, "column "+name)
			}
		}
		return !slices.ContainsFunc(needed, func(name string) bool { return !slices.Contains(offered, name) })
	})
	return views[must(i, i >= 0)]
}

func (q *question) call(v query.View) string {
	switch {
	case q.look.overTime():
		return overRange(v.Name, "step = "+seriesStep)
	case strings.HasSuffix(v.Parameters, "step"):
		return overRange(v.Name, "step = 0")
	default:
		return overRange(v.Name)
	}
}
