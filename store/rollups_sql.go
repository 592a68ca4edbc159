package store

import (
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

// rebuildStatement writes one row of the cube for each of the hours, an empty one where no trace is left.
func rebuildStatement(cube schema.Cube) string {
	names, values := []string{"hour"}, []string{"toDateTime(group_hour * 3600, 'UTC')"}
	keys := []string{"t.hour", fmt.Sprintf("toUInt32(intDiv(%s, 3600000000)) AS group_hour", cube.Grain.MicrosSQL())}
	for _, field := range cube.Fields {
		sql := field.SQL(cube.Grain)
		names, values = append(names, field.Name), append(values, sql)
		// Grouping by the packed labels unpacks them once for each group.
		if elements, _ := schema.CallElements.Used(sql); elements != nil {
			sql = elements[0]
		}
		if !slices.Contains(keys, sql) {
			keys = append(keys, sql)
		}
	}
	for _, column := range cube.Columns {
		names, values = append(names, column.Name), append(values, column.RollupSQL())
	}
	var targets, arrays []string
	for i, name := range names {
		targets, arrays = append(targets, "`groups."+name+"`"), append(arrays, fmt.Sprintf("built.groups.%d", i+1))
	}
	where := "t.project = {project:String} AND t.hour IN {hours:Array(DateTime('UTC'))}"
	if cube.Grain == schema.GrainScore {
		// Hours without a score cost one narrow column, and no FINAL. Replaced rows can only add hours.
		where += " AND t.hour GLOBAL IN (SELECT t.hour FROM traces AS t WHERE " + where + " AND notEmpty(" + schema.ScoresSQL + "))"
	}
	group, grouping := strings.Join(values, ",\n      "), strings.Join(keys, ", ")
	return fmt.Sprintf(`INSERT INTO rollups (project, cube, hour, marks, group_ends, %s)
SELECT {project:String}, '%s', wanted.hour, wanted.marks, built.ends, %s
FROM (SELECT hour, marks FROM system.one ARRAY JOIN {hours:Array(UInt32)} AS hour, {marks:Array(UInt64)} AS marks) AS wanted
LEFT JOIN (
  SELECT toUInt32(start_hour) AS hour, groupArray(one) AS groups, maxMap([one.1], [last]).2 AS ends FROM (
    SELECT t.hour AS start_hour, (%s) AS one, max(%s) AS last
    %s
    WHERE %s
    GROUP BY %s)
  GROUP BY start_hour) AS built ON built.hour = wanted.hour`,
		strings.Join(targets, ", "), cube.Name, strings.Join(arrays, ", "), group, cube.Grain.MicrosSQL(),
		cube.Grain.FromSQL(group, grouping), where, grouping)
}
