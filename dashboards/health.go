package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func health() board {
	const wholeProject = " Covers the whole project."
	sources, rejections := ofProject("ingestion_sources"), overRange("each_rejection")
	return board{slug: "health", title: "Pipeline health", description: "Whether the numbers are current and complete.", panels: []panel{
		{
			look: lookStat, width: 6, title: "Ingestion delay", unit: units.Seconds,
			description: "Everything that arrived longer ago than this is visible. It grows while ingestion stands still." + wholeProject,
			sql:         `SELECT dateDiff('millisecond', min(watermark), now64()) / 1000 AS "Delay" FROM ` + sources + " WHERE NOT retired",
		}, {
			look: lookStat, width: 6, title: "Kafka lag", unit: units.Short,
			description: "Kafka records that are not yet visible." + wholeProject,
			sql:         `SELECT sum(lag_records) AS "Records" FROM ` + sources + " WHERE NOT retired",
		}, {
			look: lookStat, width: 6, title: "Rejected", unit: units.Short,
			description: "Records and spans that could not be stored." + wholeProject,
			sql:         `SELECT count() AS "Rejected" FROM ` + rejections,
		}, {
			look: lookStat, width: 6, title: "Hours to roll up", unit: units.Short,
			description: "Past hours that queries read from trace rows. Answers stay exact, but are slower." + wholeProject,
			sql:         `SELECT countIf(NOT current AND hour <= now() - 3600) AS "Hours" FROM ` + ofProject("rollup_hours"),
		},
		ask(lookStackedBars, 8, "Spans by service", "spans", "service"),
		ask(lookStackedBars, 8, "Traces with no root yet", "running", "service"),
		{
			look: lookStackedBars, width: 8, title: "Rejections by reason", unit: units.Short, seriesName: "${__field.labels.Reason}",
			description: "Records and spans that could not be stored." + wholeProject,
			sql: `SELECT $__timeInterval(r.time) AS time, reason AS "Reason", count() AS "Rejected"` +
				"\nFROM " + rejections + " AS r\nGROUP BY time, \"Reason\" ORDER BY time",
		}, {
			look: lookTable, width: 12, title: "Sources", unit: units.NoUnit,
			description: "The latest report on each Kafka partition and receiver." + wholeProject,
			sql: `SELECT source AS "Source", topic AS "Topic", if(partition < 0, NULL, partition) AS "Partition", instance AS "Ingester",` +
				"\n  " + `lag_records AS "Lag", watermark AS "Visible up to", heartbeat AS "Reported"` +
				"\nFROM " + sources + "\nWHERE NOT retired ORDER BY source, topic, partition",
		},
		ask(lookTable, 12, "Missing usage by instrumentation", "calls_without_usage, unpriced_calls, llm_calls", "service, instrumentation"),
		{
			look: lookTable, width: 24, title: "Latest rejections", unit: unitText,
			description: "The latest 100, with where each came from." + wholeProject,
			sql: `SELECT time AS "Time", reason AS "Reason", detail AS "Detail", source AS "Source", topic AS "Topic",` +
				"\n  " + `partition AS "Partition", offset AS "Offset", trace_id AS "Trace"` +
				"\nFROM " + rejections + "\nORDER BY time DESC LIMIT 100",
		},
	}}
}
