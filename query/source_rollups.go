package query

import (
	"fmt"

	"spanledger/schema"
)

// hourSplit shares out the hours in which traces start, between a cube and their rows.
type hourSplit struct {
	// with defines what the conditions refer to, if anything.
	with string
	// ofRollups is a condition on `rollups AS r`, and ofRows one on `traces AS t`. One of them may be empty, for no hour.
	ofRollups, ofRows string
}

// fromRollups reads the traces that started in some hours from the cube, and those of all other hours from
// their rows. The rows come first: ClickHouse takes its snapshots in the order of the text, and since writers
// mark an hour before they change it, marks that are read later cover every change that was seen.
func (s source) fromRollups(cube schema.Cube, split hourSplit) string {
	var branches []string
	if split.ofRows != "" {
		branches = append(branches, s.fromTraces(split.ofRows))
	}
	if split.ofRollups != "" {
		selection := s.selection(rollupRows, "toInt64(g_hour)", s.gives, func(c schema.Column) string { return schema.GroupElements.Prefix + c.Name })
		where := allOf([]string{rollupsOf(s.project, cube), split.ofRollups, s.holds("toInt64(g_hour) * 1000000"), s.filter(rollupRows)})
		branches = append(branches, selection+"\nFROM rollups AS r FINAL "+schema.GroupElements.ArrayJoin(selection, where)+"\nWHERE "+where)
	}
	return "(" + split.with + unionAll(branches...) + ")"
}

func rollupsOf(project string, cube schema.Cube) string {
	return fmt.Sprintf("r.project = %s AND r.cube = '%s'", project, cube.Name)
}

// hourStates gives each hour's sum of marks, whether the cube's rollup is current, and that rollup's group_ends.
func hourStates(project string, cube schema.Cube) string {
	return fmt.Sprintf(`SELECT hour, sum(marked) AS marks, max(built) = marks AS current, argMax(group_ends, built) AS ends FROM (
      SELECT m.hour AS hour, toUInt64(m.marks) AS marked, toUInt64(0) AS built, emptyArrayInt64() AS group_ends
      FROM hour_marks AS m WHERE m.project = %s
      UNION ALL
      SELECT r.hour, 0, r.marks, r.group_ends FROM rollups AS r WHERE %s)
    GROUP BY hour`, project, rollupsOf(project, cube))
}

// splitInSQL decides within the statement, in a scalar subquery that ClickHouse evaluates once however often it appears.
// A current rollup serves unless the range or a bucket cuts through what it has of some hour.
func (s source) splitInSQL(cube schema.Cube) hourSplit {
	const hour = "intDiv(e, 3600000000) * 3600"
	cut := fmt.Sprintf("arrayExists(e -> e >= %[1]s AND %[3]s * 1000000 < %[2]s AND (%[3]s * 1000000 < %[1]s OR e >= %[2]s OR %[4]s != %[5]s), ends)",
		s.fromMicros, s.toMicros, hour, s.bucket("("+hour+")"), s.bucket("("+hour+" + 3599)"))
	return hourSplit{ofRollups: "r.hour IN split.1", ofRows: "t.hour IN split.2", with: fmt.Sprintf(`WITH (
  SELECT (groupArrayIf(hour, (current AND NOT %s AS serves) AND ends[-1] >= %s), groupArrayIf(hour, NOT serves)) FROM (
    %s) WHERE hour < %s) AS split
`, cut, s.fromMicros, hourStates(s.project, cube), s.toKey)}
}
