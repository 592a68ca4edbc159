package query

import (
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

const rangeParameters = "project, since, until"

func detailViews() []View {
	return []View{
		callsView("each_model_call", schema.SubjectModel), callsView("each_tool_call", schema.SubjectTool),
		callsView("each_guardrail_check", schema.SubjectGuardrail), tracesView(), spansView(),
	}
}

func callsView(name string, subject schema.Subject) View {
	v := subjectView(name, "One row for each of the "+string(subject)+", timed at its end.", subject, "",
		func(d schema.Dimension) bool { return d.AppliesTo(subject) && d.Name != "steps" })
	v.Parameters = rangeParameters
	calls := v.source(
		schema.Dimension{Name: "time", CallSQL: "fromUnixTimestamp64Micro(" + schema.GrainCall.MicrosSQL() + ", 'UTC')"},
		schema.Dimension{Name: "trace_id", CallSQL: "lower(hex(t.trace_id))"},
		schema.Dimension{Name: "span_id", CallSQL: "lower(hex(c_span_id))"},
		schema.Dimension{Name: "duration_ms", CallSQL: "c_duration_us / 1000"})
	calls.bucket = func(string) string { return "0" }
	v.sql = fmt.Sprintf("SELECT * EXCEPT (bucket) FROM (\n%s)\nWHERE %s", calls.fromTraces(), populated(calls.columns))
	return v
}

func tracesView() View {
	own := viewDimensions(func(d schema.Dimension) bool { return d.TraceSQL != "" })
	list := append([]string{"t.start AS time", "t.hour AS hour"}, namedFields(traceRows, slices.Concat(schema.TraceFields, own))...)
	for _, name := range []string{"agent", "model", "tool", "guardrail"} {
		d, _ := schema.FindDimension(name)
		list = append(list, fmt.Sprintf("arrayFilter(each -> each != '', arrayDistinct(arrayMap(c_labels -> %s, t.calls.labels))) AS call_%ss", d.CallSQL, name))
	}
	w := viewWindow()
	return View{
		Name: "each_trace", Parameters: rangeParameters, Description: "One row for each trace, at its start.",
		sql: fmt.Sprintf("SELECT %s\n%s\nWHERE %s AND %s",
			strings.Join(list, ",\n  "), schema.GrainTrace.FromSQL(), w.traces(schema.GrainTrace), w.holds(schema.GrainTrace.MicrosSQL())),
	}
}

// spansView reads attributes back as schema/attrs.go stores them.
func spansView() View {
	const trace = "project = {project:String} AND trace_id = toFixedString(unhex(if(match({trace_id:String}, '^[0-9a-fA-F]{32}$'), {trace_id:String}, '')), 16)"
	attributes := func(shape, values string) string {
		values = schema.SplitFieldsSQL(values)
		keys := fmt.Sprintf(`arrayResize(splitByChar('\x%x', %s), length(%s))`, schema.LabelSeparator, shape, values)
		return fmt.Sprintf(`mapFromArrays(arrayMap(key -> substring(key, 2), %[1]s), arrayMap((key, value) -> if(key >= 'a', value,
    arrayStringConcat(arrayMap(at -> transform(reinterpretAsUInt64(substring(value, at * %[3]d + 1, %[3]d)), texts.1, texts.2, ''),
      range(if(key >= 'a', 0, intDiv(length(value), %[3]d))))) || right(value, length(value) %% %[3]d)), %[1]s, %[2]s))`, keys, values, schema.ContentHashSize)
	}
	return View{Name: "each_span", Parameters: "project, trace_id", Description: "One row for each stored span of one trace.", sql: fmt.Sprintf(`WITH (SELECT (groupArray(hash), groupArray(text)) FROM contents WHERE %[1]s) AS texts
SELECT lower(hex(s.trace_id)) AS trace_id, lower(hex(s.span_id)) AS span_id,
  if(empty(s.parent_id), '', lower(hex(s.parent_id))) AS parent_id, s.name AS name,
  ['%[2]s'][s.kind + 1] AS kind, s.start AS time, s.duration_ns / 1e6 AS duration_ms,
  s.status AS status_code, s.status_message AS status_message,
  JSONExtractString(s.origin, 'resource', 'service.name') AS service, JSONExtractString(s.origin, 'scope') AS instrumentation,
  JSONExtract(s.origin, 'resource', 'Map(String, String)') AS resource,
  %[3]s AS attributes,
  arrayMap(note -> CAST((fromUnixTimestamp64Nano(toInt64(note[1])), note[2], %[4]s),
      'Tuple(time DateTime64(9), name String, attributes Map(String, String))'),
    arrayFilter(note -> note[3] = '', arraySplit((field, n) -> n %% %[6]d = 1, s.note_fields, arrayEnumerate(s.note_fields)))) AS events
FROM (SELECT *, %[5]s AS note_fields FROM spans WHERE %[1]s
  ORDER BY toUnixTimestamp64Nano(start) + duration_ns DESC, copy DESC LIMIT 1 BY span_id) AS s`,
		trace, strings.Join(schema.KindNames, "', '"), attributes("s.attr_shape", "s.attr_values"), attributes("note[4]", "note[5]"),
		schema.SplitFieldsSQL("notes"), schema.NoteFields)}
}

func operationViews() []View {
	w := viewWindow()
	return []View{{
		Name: "projects", Description: "The projects that have traces.",
		sql: "SELECT DISTINCT project FROM hour_marks",
	}, {
		Name: "ingestion_sources", Parameters: "project",
		Description: "How far each Kafka partition and receiver has got. A retired source has been replaced by another.",
		sql: fmt.Sprintf(`SELECT source, topic, partition, instance, lag_records, heartbeat,
  if(p.watermark = 0, NULL, p.watermark) AS watermark,
  dateDiff('millisecond', heartbeat, max(heartbeat) OVER ()) > if(partition = %d, %d, %d) AS retired
FROM progress AS p FINAL WHERE project IN (%s, '%s')`,
			schema.NoPartition, schema.ProcessRetiresAfter.Milliseconds(), schema.PartitionRetiresAfter.Milliseconds(), w.project, schema.EveryProject),
	}, {
		Name: "each_rejection", Parameters: rangeParameters, Description: "One row for each record or span that was not stored, with the reason.",
		sql: fmt.Sprintf(`SELECT rejected_at AS time, reason, detail, source, topic, partition, offset, position,
  if(empty(r.trace_id), '', lower(hex(r.trace_id))) AS trace_id
FROM rejections AS r FINAL WHERE project = %s AND %s`, w.project, w.holds(micros("rejected_at"))),
	}, {
		Name: "rollup_hours", Parameters: "project", Description: "Each hour with traces, and whether its rollups are current.",
		sql: fmt.Sprintf(`SELECT hour, toBool((hour, toUInt64(sum(marks))) GLOBAL IN (
  SELECT hour, marks FROM rollups WHERE project = %[1]s GROUP BY hour, marks HAVING uniqExact(cube) = %[2]d)) AS current
FROM hour_marks WHERE project = %[1]s GROUP BY hour`, w.project, len(schema.Cubes)),
	}}
}
