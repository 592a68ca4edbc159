package schema

import "slices"

// Cube is one kind of hourly rollup: some columns, grouped by some fields and by the hour of each call or trace.
type Cube struct {
	Name    string
	Grain   Grain
	Fields  []Dimension
	Columns []Column
}

// Cubes lists the rollups, smallest first. Steps multiply the number of groups, so they have cubes of their
// own, without histograms. No field may be one that can name a person, since erasure leaves rollups alone.
var Cubes = []Cube{
	cube("call_totals", GrainCall, true, append([]string{"eval"}, CallLabelNames...)),
	cube("call_totals_by_step", GrainCall, false, append([]string{"eval", "step"}, CallLabelNames...)),
	cube("trace_totals", GrainTrace, true, append([]string{"score_name"}, traceCubeFields...)),
	cube("trace_totals_by_steps", GrainTrace, false, append([]string{"steps"}, traceCubeFields...)),
	cube("score_totals", GrainScore, false, append([]string{"score_name"}, traceCubeFields...)),
}

var traceCubeFields = []string{
	"eval", "service", "environment", "version", "agent", "workflow", "provider", "model", "error_type", "finding",
	"error", "failed", "running",
}

func cube(name string, grain Grain, histograms bool, fields []string) Cube {
	c := Cube{Name: name, Grain: grain}
	for _, field := range fields {
		c.Fields = append(c.Fields, mustFind(FindField, field))
	}
	for _, column := range Columns {
		if column.Subject.Grain() == grain && (histograms || column.Merge == MergeSum) {
			c.Columns = append(c.Columns, column)
		}
	}
	return c
}

// HasField reports whether the cube is grouped by the field.
func (c Cube) HasField(name string) bool {
	return slices.ContainsFunc(c.Fields, func(d Dimension) bool { return d.Name == name })
}

// HasColumn reports whether the cube holds the column.
func (c Cube) HasColumn(name string) bool {
	return slices.ContainsFunc(c.Columns, func(column Column) bool { return column.Name == name })
}
