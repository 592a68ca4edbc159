package query

import "fmt"

// rowKeySQL is the key of a row of `traces AS t` within its project.
const rowKeySQL = "t.hour, t.slot, t.trace_id"

// traceKey is where a trace is in a list, and in the table.
type traceKey struct {
	rank, slot int64
	hexID      string
}

// fromRows is the FROM clause for the current rows of `traces AS t` with the given keys.
func fromRows(project string, keys []traceKey, args *params) string {
	slots, ids := make([]int64, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		slots[i], ids[i] = key.slot, key.hexID
	}
	return fromRowsAmong(args.text(project), fmt.Sprintf(
		"SELECT toStartOfHour(toDateTime(s, 'UTC')), toDateTime(s, 'UTC'), toFixedString(unhex(id), 16) FROM system.one ARRAY JOIN %s AS s, %s AS id",
		args.bind("Array(Int64)", slots), args.bind("Array(String)", ids)))
}

// fromRowsWith is the FROM and WHERE clauses for the traces with one of the values in an indexed column. The index finds
// every row that ever had one, and FINAL reads only those keys, so a trace whose value has changed is left out.
func fromRowsWith(project, column string, values []string, args *params) string {
	project, wanted := args.text(project), args.bind("Array(String)", values)
	keys := fmt.Sprintf("SELECT %s FROM traces AS t WHERE project = %s AND %s != '' AND %[3]s IN %s", rowKeySQL, project, column, wanted)
	return fmt.Sprintf("%s\nWHERE indexOf(%s, t.%s) > 0", fromRowsAmong(project, keys), wanted, column)
}

func fromRowsAmong(project, keys string) string {
	return "FROM traces AS t FINAL " + amongKeys(project, keys)
}

func amongKeys(project, keys string) string {
	return fmt.Sprintf("PREWHERE t.project = %s AND (%s) IN (\n  %s)", project, rowKeySQL, keys)
}
