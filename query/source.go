package query

import (
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

// window is the SQL of a project, a half-open range and its buckets. REST binds these, and a view takes them
// as parameters.
type window struct {
	project string
	// from and to are DateTime64 values, and fromMicros and toMicros the same as numbers. Planning takes time for
	// each function in a statement, and most of a quick statement's time is planning.
	from, to, fromMicros, toMicros string
	// fromKey and toKey are the bounds rounded outwards to whole seconds, to narrow keys by.
	fromKey, toKey string
	// bucket maps Unix seconds to the key of their bucket.
	bucket func(seconds string) string
	// long says that the range can span many of the table's parts.
	long bool
}

func micros(dateTime string) string { return "toUnixTimestamp64Micro(" + dateTime + ")" }
func seconds(micros string) string  { return "intDiv(" + micros + ", 1000000)" }

func (w window) holds(at string) string {
	return fmt.Sprintf("%[1]s >= %[2]s AND %[1]s < %[3]s", at, w.fromMicros, w.toMicros)
}

// traces narrows `traces AS t` to the rows that can hold something of the grain within the range.
func (w window) traces(grain schema.Grain) string {
	within := "t.last_end >= " + w.from
	if grain != schema.GrainCall {
		within = w.fromFirstSlot()
	}
	return fmt.Sprintf("t.project = %s AND t.hour < %[2]s AND t.slot < %[2]s AND %s", w.project, w.toKey, within)
}

func (w window) fromFirstSlot() string {
	return fmt.Sprintf("t.hour > %[1]s - 3600 AND t.slot > %[1]s - %d", w.fromKey, schema.SlotSeconds)
}

// reaching narrows `traces AS t` by its key to the slots whose traces can have a call within the range.
func (w window) reaching() string {
	earlier := fmt.Sprintf("t.hour < %[1]s AND t.slot <= %[1]s - %d AND t.last_end >= %s", w.fromKey, schema.SlotSeconds, w.from)
	return fmt.Sprintf("(%s OR %s)", w.fromFirstSlot(), inSlotsWith(w.project, earlier))
}

// inSlotsWith narrows `traces AS t` by its key to the slots with a row that meets a condition. A skip index alone will
// not do under FINAL, which also reads all that lies between the keys of a granule: weeks, after one late span.
// Without FINAL the subquery also sees replaced rows, which can only add slots.
func inSlotsWith(project, condition string) string {
	return fmt.Sprintf("(t.hour, t.slot) GLOBAL IN (SELECT t.hour, t.slot FROM traces AS t WHERE t.project = %s AND %s)", project, condition)
}

// scan makes a long read of `traces AS t FINAL` in two halves, mornings and afternoons. The statement must end in its
// WHERE clause. FINAL merges the whole of any range of a part that overlaps others at both ends, as nearly every part
// does. With the gaps it merges little but the shared hours, in a fifth of the time.
func (w window) scan(statement string) string {
	if !w.long {
		return statement
	}
	return unionAll(statement+"\n  AND toHour(t.hour) < 12", statement+"\n  AND toHour(t.hour) >= 12")
}

// source yields rows whose columns add up to the measures of one grain. Each call or trace of the window is in
// exactly one row, but how many share a row depends on where they were read from.
type source struct {
	window
	grain schema.Grain
	// columns may include those of other grains, which come out as nothing. So do those in withheld.
	columns, withheld []schema.Column
	// labels returns the SQL of the fields that rows are told apart by, each with its alias.
	labels func(rowKind) []string
	// filter returns a condition on rows.
	filter func(rowKind) string
	// owner, if set, is a test of a trace's user or session that the filter makes of every call.
	owner string
}

func (s source) gives(c schema.Column) bool {
	return c.Subject.Grain() == s.grain && !slices.Contains(s.withheld, c)
}

// selection lists a branch's output: the bucket of some Unix seconds, the labels, and the columns that it gives, as value has them.
func (s source) selection(rows rowKind, at string, gives func(schema.Column) bool, value func(schema.Column) string) string {
	list := append([]string{s.bucket(at) + " AS bucket"}, s.labels(rows)...)
	for _, column := range s.columns {
		sql := column.NothingSQL()
		if gives(column) {
			sql = value(column)
		}
		list = append(list, sql+" AS "+column.Name)
	}
	return "SELECT " + strings.Join(list, ",\n  ")
}

// fromTraces reads each call or trace from the rows of `traces` that meet the conditions. If there are any, they
// must narrow the key.
func (s source) fromTraces(conditions ...string) string {
	rows := map[schema.Grain]rowKind{schema.GrainCall: callRows, schema.GrainTrace: traceRows, schema.GrainScore: scoreRows}[s.grain]
	at := s.grain.MicrosSQL()
	selection := s.selection(rows, seconds(at), s.gives, schema.Column.SQL)
	if conditions == nil && s.grain == schema.GrainCall && s.owner == "" {
		conditions = []string{s.reaching()}
	}
	where := allOf(append(conditions, s.traces(s.grain), s.holds(at), s.filter(rows), s.ownersTraces()))
	return selection + "\n" + s.grain.FromSQL(selection, where) + "\nWHERE " + where
}

// ownersTraces narrows the calls to those that can be one user's or session's, since no index knows a call's own.
// Without FINAL the subqueries also see replaced rows, which can only add traces.
func (s source) ownersTraces() string {
	if s.owner == "" || s.grain != schema.GrainCall {
		return "1"
	}
	return fmt.Sprintf(`((%[3]s) GLOBAL IN (SELECT %[3]s FROM traces AS t WHERE %[1]s AND %[2]s)
  OR t.hour GLOBAL IN (SELECT t.hour FROM traces AS t WHERE t.mixed_context AND %[1]s))`, s.traces(s.grain), s.owner, rowKeySQL)
}

// fromTraceTotals reads calls without unfolding them wherever it can: a trace whose calls all share its
// context and lie in one bucket is read as its totals. It gives the columns of traces too, from the same scan.
func (s source) fromTraceTotals() string {
	start, end := micros("t.start"), micros("t.last_end")
	whole := fmt.Sprintf("(NOT t.mixed_context AND %s >= %s AND %s < %s AND %s = %s)",
		start, s.fromMicros, end, s.toMicros, s.bucket(seconds(start)), s.bucket(seconds(end)))
	traces := s
	traces.grain = schema.GrainTrace
	totals := s.selection(traceRows, seconds(start), func(c schema.Column) bool { return s.gives(c) || traces.gives(c) }, schema.Column.TraceSQL)
	others := inSlotsWith(s.project, s.traces(s.grain)+" AND NOT "+whole)
	branches := []string{
		s.scan(totals + "\n" + schema.GrainTrace.FromSQL() + "\nWHERE " + allOf([]string{s.traces(schema.GrainTrace), whole, s.filter(traceRows)})),
		s.fromTraces(others, "NOT "+whole),
	}
	if slices.ContainsFunc(s.columns, traces.gives) {
		branches = append(branches, traces.fromTraces(others, "NOT "+whole))
	}
	return unionAll(branches...)
}

// columnsOf lists what the measures are computed from, and the populations that tell whether a group exists.
func columnsOf(measures []schema.Measure) []schema.Column {
	var names []string
	for _, m := range measures {
		for _, name := range m.Columns {
			column, _ := schema.FindColumn(name)
			names = append(names, name, column.Population)
		}
	}
	return keep(schema.Columns, func(c schema.Column) bool { return slices.Contains(names, c.Name) })
}

// populated holds for the rows with something that the columns describe. It keeps a tool call, say, from making
// a group with no model and no cost.
func populated(columns []schema.Column) string {
	var tests []string
	for _, c := range columns {
		if c.Name == c.Population {
			tests = append(tests, c.Name+" > 0")
		}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

func allOf(conditions []string) string {
	return strings.Join(slices.DeleteFunc(conditions, func(sql string) bool { return sql == "1" }), "\n  AND ")
}

func unionAll(branches ...string) string { return strings.Join(branches, "\nUNION ALL\n") }
