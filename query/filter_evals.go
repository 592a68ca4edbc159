package query

import (
	"slices"

	"spanledger/schema"
)

// Traces of evaluation runs are no production traffic. They are left out of every list and sum that does not ask for them.

// productionSQL holds for the rows of `traces AS t` that belong to no evaluation run.
const productionSQL = "t.eval_run_id = ''"

func evalField() schema.Dimension {
	d, _ := schema.FindDimension("eval")
	return d
}

func isAboutEvals(d schema.Dimension) bool {
	return slices.Contains([]string{"eval", "eval_run_id", "eval_scenario"}, d.Name) || d.AttrKey == schema.ScenarioAttr
}

// asksForEvals reports whether the filter speaks of evaluation runs, or picks its traces by id.
func (c *condition) asksForEvals() bool {
	return slices.ContainsFunc(c.tests(), func(test *condition) bool { return isAboutEvals(test.field) }) ||
		slices.ContainsFunc(c.conjuncts(), func(part *condition) bool { return part.field.Name == "trace_id" })
}

// inProduction narrows the filter to the traces of no evaluation run.
func (c *condition) inProduction() *condition {
	return conjunction(c, &condition{operator: "in", field: evalField(), numbers: []float64{0}})
}

// conjuncts lists conditions that must all hold for the filter to.
func (c *condition) conjuncts() (parts []*condition) {
	if c == nil {
		return nil
	}
	if c.operator != "and" {
		return []*condition{c}
	}
	for _, operand := range c.operands {
		parts = append(parts, operand.conjuncts()...)
	}
	return parts
}

func conjunction(first, second *condition) *condition {
	if first == nil {
		return second
	}
	return &condition{operator: "and", operands: []*condition{first, second}}
}

// evalsSQL is the condition on `traces AS t` that leaves out evaluation runs, unless they are wanted.
func evalsSQL(wanted bool) string {
	if wanted {
		return "1"
	}
	return productionSQL
}
