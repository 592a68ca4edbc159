package query

import (
	"fmt"
	"slices"

	"spanledger/schema"
)

// View is one view of the SQL interface, which docs/sql.md describes.
//
// There are many narrow views, because ClickHouse unfolds every array that a view names, whichever of them a
// query goes on to use.
type View struct {
	Name, Parameters, Description string
	// Measures lists those whose SQL works on the view, and Dimensions what it can be grouped by.
	Measures   []schema.Measure
	Dimensions []schema.Dimension

	sql string
}

// ViewCatalog lists the views. Of two that can answer a question, the earlier is faster.
func ViewCatalog() []View {
	return slices.Concat(totalsViews(), detailViews(), []View{scoresView()}, operationViews())
}

// Views returns the statements that create the views. Run them after the migrations.
func Views() (statements []string) {
	for _, v := range ViewCatalog() {
		statements = append(statements, "CREATE OR REPLACE VIEW "+v.Name+" AS\n"+v.sql)
	}
	return statements
}

// ViewColumn is the name that a dimension has in the views.
func ViewColumn(d schema.Dimension) string {
	if d.Type == schema.FieldTexts {
		return d.Name + "s"
	}
	return d.Name
}

// PopulatedSQL is a condition that keeps the rows of a view that bear on the measures, as the REST API does.
func PopulatedSQL(measures []schema.Measure) string { return populated(columnsOf(measures)) }

func totalsViews() []View {
	calls, callsByStep, traces, tracesBySteps := schema.Cubes[0], schema.Cubes[1], schema.Cubes[2], schema.Cubes[3]
	views := []View{
		rolledUp("model_totals", "Model calls, steps, tokens and cost.", calls, schema.SubjectModel, ""),
		rolledUp("tool_totals", "Tool calls and their outcomes.", calls, schema.SubjectTool, ""),
		rolledUp("guardrail_totals", "Guardrail checks and their verdicts.", calls, schema.SubjectGuardrail, ""),
		rolledUp("trace_totals", "Traces and their outcomes.", traces, schema.SubjectTrace, ""),
		rolledUp("model_totals_by_step", "Model totals, also by position in the run.", callsByStep, schema.SubjectModel, ""),
		rolledUp("trace_totals_by_steps", "Trace totals, also by the number of steps.", tracesBySteps, schema.SubjectTrace, ""),
		rolledUp("score_totals", "Scores, their values and their verdicts.", schema.Cubes[4], schema.SubjectScore, ""),
	}
	byUser := subjectView("model_totals_by_user", "Model totals by user, session and attributes.", schema.SubjectModel, "",
		func(d schema.Dimension) bool { return d.Inherited || isAboutEvals(d) })
	views = append(views, byUser.bucketed(byUser.source().fromTraceTotals()))
	for _, m := range schema.Measures {
		if m.Kind == schema.KindOfMaximum {
			cube := map[schema.Grain]schema.Cube{schema.GrainCall: calls, schema.GrainTrace: traces}[m.Grain()]
			views = append(views, rolledUp(m.Distribution+"_distribution", "The mean, maximum and percentiles of `"+m.Distribution+"`.", cube, m.Subject, m.Distribution))
		}
	}
	return views
}

func rolledUp(name, description string, cube schema.Cube, subject schema.Subject, distribution string) View {
	v := subjectView(name, description, subject, distribution, func(d schema.Dimension) bool { return d.AppliesTo(subject) && cube.HasField(d.Name) })
	v.Dimensions = append(v.Dimensions, keep(schema.TraceFields, func(d schema.Dimension) bool { return cube.HasField(d.Name) })...)
	s := v.source()
	return v.bucketed(s.fromRollups(cube, s.splitInSQL(cube)))
}

// subjectView describes a view of a subject's measures: those of one distribution, or else of none.
func subjectView(name, description string, subject schema.Subject, distribution string, accept func(schema.Dimension) bool) View {
	v := View{
		Name: name, Description: description, Dimensions: viewDimensions(accept),
		Measures: keep(schema.Measures, func(m schema.Measure) bool { return m.Subject == subject && m.Distribution == distribution }),
	}
	for i := range v.Dimensions {
		if d := &v.Dimensions[i]; subject == schema.SubjectScore && d.ScoreSQL != "" {
			d.Type = schema.FieldText
		}
	}
	return v
}

func scoresView() View {
	v := subjectView("each_score", "One row for each score, at its trace's start.", schema.SubjectScore, "",
		func(d schema.Dimension) bool { return d.AppliesTo(schema.SubjectScore) })
	v.Parameters = rangeParameters
	id, _ := schema.FindField("trace_id")
	scores := v.source(append([]schema.Dimension{{Name: "time", TraceSQL: "t.start"}, id}, schema.ScoreReadings()...)...)
	scores.bucket = func(string) string { return "0" }
	v.sql = fmt.Sprintf("SELECT * EXCEPT (bucket) FROM (\n%s)", scores.fromTraces())
	return v
}

// Columns lists the view's columns that measures are computed from.
func (v View) Columns() []schema.Column {
	measures := slices.Clone(v.Measures)
	for _, m := range v.Measures {
		measures = append(measures, m.Caveats()...)
	}
	return columnsOf(measures)
}

func (v View) source(extra ...schema.Dimension) source {
	return source{
		window: viewWindow(), grain: v.Measures[0].Grain(), columns: v.Columns(),
		labels: func(rows rowKind) []string { return namedFields(rows, slices.Concat(extra, v.Dimensions)) },
		filter: func(rowKind) string { return "1" },
	}
}

func (v View) bucketed(rows string) View {
	v.Parameters = rangeParameters + ", step"
	v.sql = fmt.Sprintf("SELECT toDateTime(bucket, 'UTC') AS time, * EXCEPT (bucket) FROM (\n%s)\nWHERE %s", rows, populated(v.Columns()))
	return v
}

// viewWindow takes the range from a view's parameters. Buckets are counted from the epoch, and with a step of
// zero the whole range is one.
func viewWindow() window {
	from, to := "{since:DateTime64(6)}", "{until:DateTime64(6)}"
	return window{
		long: true, project: "{project:String}", from: from, to: to, fromMicros: micros(from), toMicros: micros(to), fromKey: from, toKey: to,
		bucket: func(at string) string {
			return fmt.Sprintf("if({step:UInt32} = 0, %[1]s, %[2]s - %[2]s %% greatest({step:UInt32}, 1))", seconds(micros(from)), at)
		},
	}
}

func namedFields(rows rowKind, fields []schema.Dimension) (list []string) {
	for _, d := range fields {
		sql := compiler{rows: rows}.field(d)
		if d.ScoreSQL != "" && d.Type == schema.FieldText {
			sql += "[1]" // A score has one name and one source.
		}
		list = append(list, sql+" AS "+ViewColumn(d))
	}
	return list
}

// viewDimensions lists the accepted dimensions, with all business attributes as one map.
func viewDimensions(accept func(schema.Dimension) bool) []schema.Dimension {
	dimensions := keep(schema.Dimensions, accept)
	for i := range dimensions {
		if d := &dimensions[i]; d.Name == schema.AttrDimension {
			d.Name, d.TraceSQL = "attrs", "CAST(t.attrs, 'Map(String, String)')"
			d.CallSQL = "if(c_context = '', " + d.TraceSQL + ", JSONExtract(c_context, 'attrs', 'Map(String, String)'))"
		}
	}
	return dimensions
}
