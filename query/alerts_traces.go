package query

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/schema"
)

// Comparison is a test of a trace's number against a constant, such as steps > 20.
type Comparison struct {
	Field, Op string
	Threshold float64
}

// Comparisons lists the numeric tests that a filter asks to be true, in the order written.
func Comparisons(filter string) ([]Comparison, error) {
	parsed, err := parseFilter(filter)
	return parsed.comparisons(), err
}

func (c *condition) comparisons() (list []Comparison) {
	switch {
	case c == nil || c.operator == "not":
	case c.operands != nil:
		for _, operand := range c.operands {
			list = append(list, operand.comparisons()...)
		}
	case c.field.Type == schema.FieldNumber && !c.looksAtCalls() && len(c.numbers) == 1:
		list = append(list, Comparison{c.field.Name, strings.Replace(c.operator, "in", "==", 1), c.numbers[0]})
	}
	return list
}

// TraceBrief is the little that an alert says about a trace.
type TraceBrief struct {
	TraceID, Agent, UserID, SessionID string
	Running                           bool
	Steps                             int64
	Cost                              schema.Money
}

const briefSQL = "lower(hex(t.trace_id)), toString(t.agent), t.user_id, t.session_id, t.running, toInt64(t.steps), toInt64(t.cost_nanos)"

func (b *TraceBrief) targets() []any {
	return []any{&b.TraceID, &b.Agent, &b.UserID, &b.SessionID, &b.Running, &b.Steps, (*int64)(&b.Cost)}
}

// MatchRequest tests many filters on traces at once.
type MatchRequest struct {
	Project string
	Filters []string
	// Fields names the numeric trace fields to return.
	Fields []string
	// ChangedSince, if set, selects the traces written since then, no later than MaxAge after their last span ended
	// or, for a filter on scores, after the time of a score that it reads.
	// Otherwise the traces are those whose last span ended between From and To.
	ChangedSince time.Time
	MaxAge       time.Duration
	From, To     time.Time
	// Watched lists traces to return even if no filter matches.
	Watched []string
	// Limit is the most traces to return, costliest first.
	Limit int
}

// TraceMatch is a trace and the outcome of each filter on it.
type TraceMatch struct {
	TraceBrief
	Service, Environment string
	// LoopingTool lists the tools of the tool_loop findings, with commas between.
	LoopingTool        string
	Spans              int64
	LastEnd, UpdatedAt time.Time
	Matches            []bool
	Values             []float64
}

const loopingToolSQL = `arrayStringConcat(arraySort(arrayDistinct(arrayFilter(tool -> tool != '',
  arrayMap(f -> JSONExtractString(f, 'tool'), JSONExtractArrayRaw(t.details, 'findings'))))), ', ')`

// MatchTraces answers a request with one statement.
func (r *Reader) MatchTraces(ctx context.Context, req MatchRequest) (matches []TraceMatch, err error) {
	var args params
	tests, values := make([]string, len(req.Filters)), make([]string, len(req.Fields))
	within, lastEnd, c := req.rangeSQL(&args), "t.last_end", compiler{traceRows, &args, r.redact}
	var lateScores bool
	for i, filter := range req.Filters {
		parsed, err := parseFilter(filter)
		if err != nil {
			return nil, err
		}
		recent := within
		if scored := c.lastScored(parsed); scored != "" && !req.ChangedSince.IsZero() {
			lateScores = true
			recent = fmt.Sprintf("(%s OR %s - %s <= %d)", within, micros("t.updated_at"), scored, req.MaxAge.Microseconds())
		}
		tests[i] = allOf([]string{c.condition(parsed), evalsSQL(parsed.asksForEvals()), recent})
	}
	if lateScores {
		// A run is remembered for as long as its scores can bring it back.
		lastEnd = fmt.Sprintf("greatest(t.last_end, fromUnixTimestamp64Micro(least(%s, %s), 'UTC'))", schema.Dimension{}.LastScoredSQL(), micros("t.updated_at"))
		within = fmt.Sprintf("t.updated_at >= %s AND (%s OR notEmpty(%s))", args.time(req.ChangedSince), within, schema.ScoresSQL)
	}
	for i, name := range req.Fields {
		field, _ := schema.FindField(name)
		values[i] = "ifNull(toFloat64(" + field.TraceSQL + "), 0)"
	}
	project, wanted := args.text(req.Project), "has(matches, true)"
	if len(req.Watched) > 0 {
		wanted += " OR lower(hex(t.trace_id)) IN " + args.bind("Array(String)", req.Watched)
	}
	sql := fmt.Sprintf(`SELECT %s, toString(t.service), toString(t.environment), %s, toInt64(t.spans), %s, t.updated_at,
  CAST([%s], 'Array(Bool)') AS matches, CAST([%s], 'Array(Float64)')
FROM traces AS t FINAL
WHERE t.project = %s AND %s AND %s AND (%s)
ORDER BY t.cost_nanos DESC, t.trace_id LIMIT %d`,
		briefSQL, loopingToolSQL, lastEnd, strings.Join(tests, ", "), strings.Join(values, ", "), project, inSlotsWith(project, within), within, wanted, req.Limit)
	err = r.each(ctx, sql, &args, func(rows driver.Rows) error {
		var m TraceMatch
		err := rows.Scan(append(m.targets(), &m.Service, &m.Environment, &m.LoopingTool, &m.Spans, &m.LastEnd, &m.UpdatedAt, &m.Matches, &m.Values)...)
		matches = append(matches, m)
		return err
	})
	return matches, err
}

// lastScored is SQL for the time of the latest score that the filter reads, or empty if it reads none.
func (c compiler) lastScored(filter *condition) string {
	var times []string
	for _, test := range filter.tests() {
		if test.field.ReadsScores() {
			times = append(times, c.withKey(test.field, test.field.LastScoredSQL()))
		}
	}
	if times == nil {
		return ""
	}
	return "arrayMax([" + strings.Join(times, ", ") + "])"
}

func (req MatchRequest) rangeSQL(args *params) string {
	if req.ChangedSince.IsZero() {
		return fmt.Sprintf("t.hour < %[2]s AND t.last_end >= %[1]s AND t.last_end < %[2]s", args.time(req.From), args.time(req.To))
	}
	// The constant bound on last_end follows from the others, and lets its index skip what a backfill writes.
	return fmt.Sprintf("t.updated_at >= %s AND t.last_end >= %s AND %s - %s <= %d", args.time(req.ChangedSince),
		args.time(req.ChangedSince.Add(-req.MaxAge)), micros("t.updated_at"), micros("t.last_end"), req.MaxAge.Microseconds())
}

// WorstTraces finds, for each of some groups, the traces in which the request's first metric is highest or, if lowest
// is set, lowest. The request's Limit is the number of traces for a group.
func (r *Reader) WorstTraces(ctx context.Context, req MetricsRequest, groups [][]string, lowest bool) ([][]TraceBrief, error) {
	q, err := req.check()
	if err != nil {
		return nil, err
	}
	if q.coverage != nil {
		// A trace that lacks a score is in none of its groups.
		return make([][]TraceBrief, len(groups)), nil
	}
	position := map[string]int{}
	for i, group := range groups {
		position[fmt.Sprintf("%q", group)] = i
		if len(group) > 0 {
			q.only = append(q.only, MetricsRow{Group: group})
		}
	}
	var args params
	worst := make([][]TraceBrief, len(groups))
	return worst, r.each(ctx, q.withoutEvals().worstSQL(&args, r.redact, lowest), &args, func(rows driver.Rows) error {
		var brief TraceBrief
		var group []string
		if err := rows.Scan(append(brief.targets(), &group)...); err != nil {
			return err
		}
		i := position[fmt.Sprintf("%q", group)]
		worst[i] = append(worst[i], brief)
		return nil
	})
}

func (q metricsQuery) worstSQL(args *params, redact func(string) string, lowest bool) string {
	m := q.measures[0]
	rows := source{
		window: q.window(args), grain: m.Grain(), columns: columnsOf(q.measures),
		labels: func(rows rowKind) []string {
			return append(q.labels(compiler{rows, args, redact}), "tuple("+briefSQL+") AS brief")
		},
		filter: func(rows rowKind) string { return compiler{rows, args, redact}.condition(q.filter) },
	}.fromTraces()
	direction := "DESC"
	if lowest {
		direction = "ASC"
	}
	return fmt.Sprintf(`SELECT untuple(brief), CAST([%s], 'Array(String)') AS group_values
FROM (%s)
WHERE %[3]s > 0%[4]s
GROUP BY brief, group_values
ORDER BY %[5]s %[6]s, sum(%[3]s) DESC, brief.1
LIMIT %[7]d BY group_values`, q.groupTextsSQL(), rows, m.Samples, q.onlySQL(args), m.SQL, direction, q.Limit)
}

func (q metricsQuery) groupTextsSQL() string {
	texts := make([]string, len(q.dimensions))
	for i := range texts {
		texts[i] = "toString(" + dimensionAlias(i) + ")"
	}
	return strings.Join(texts, ", ")
}

// GroupFilter is a filter on traces that selects those behind one group of a measure.
func GroupFilter(metric, filter string, groupBy, group []string) string {
	m, _ := schema.FindMeasure(metric)
	var tests []string
	if strings.TrimSpace(filter) != "" {
		tests = append(tests, "("+filter+")")
	}
	for i, name := range groupBy {
		d, _ := schema.FindDimension(name)
		field, value := d.Name, group[i]
		if m.Grain() == schema.GrainCall && d.CallSQL != "" {
			field = "call." + field
		}
		if d.Type == schema.FieldText || d.Type == schema.FieldTexts {
			value = strconv.Quote(value)
		}
		operator := " == "
		if metric == schema.CoverageMeasure && d.Name == scoreName {
			operator = " != "
		}
		tests = append(tests, field+operator+value)
	}
	return strings.Join(tests, " and ")
}
