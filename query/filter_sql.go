package query

import (
	"fmt"
	"slices"
	"strings"

	"spanledger/schema"
)

// rowKind is the kind of row that a filter or a dimension is evaluated on.
type rowKind int

const (
	// traceRows are rows of `traces AS t`.
	traceRows rowKind = iota
	// callRows are the calls of those rows.
	callRows
	// scoreRows are their scores.
	scoreRows
	// rollupRows are the groups of a rollup.
	rollupRows
)

// compiler writes the SQL of filters and fields for one kind of row.
type compiler struct {
	rows   rowKind
	args   *params
	redact func(string) string
}

// traceFilter compiles a filter to a condition on `traces AS t`. There a field that only calls have, such as
// tool, matches when any call does. The empty filter gives "1".
func (r *Reader) traceFilter(filter string, args *params) (string, error) {
	parsed, err := parseFilter(filter)
	if err != nil {
		return "", err
	}
	return compiler{traceRows, args, r.redact}.condition(parsed), nil
}

func (c compiler) field(d schema.Dimension) string {
	var sql string
	switch c.rows {
	case rollupRows:
		return schema.GroupElements.Prefix + d.Name
	case callRows:
		sql = d.SQL(schema.GrainCall)
	case scoreRows:
		sql = d.SQL(schema.GrainScore)
	case traceRows:
		sql = d.TraceSQL
	}
	return c.withKey(d, sql)
}

func (c compiler) withKey(d schema.Dimension, sql string) string {
	if d.AttrKey != "" {
		return strings.ReplaceAll(sql, schema.AttrKeySQL, c.args.text(d.AttrKey))
	}
	return sql
}

func (c compiler) condition(node *condition) string {
	if node == nil {
		return "1"
	}
	if node.operands == nil {
		return c.test(node)
	}
	operands := make([]string, len(node.operands))
	for i, operand := range node.operands {
		operands[i] = c.condition(operand)
	}
	if node.operator == "not" {
		return "(NOT " + operands[0] + ")"
	}
	return "(" + strings.Join(operands, " "+strings.ToUpper(node.operator)+" ") + ")"
}

// owner is a test of the user or the session, against ids, that must hold for the filter to. It is nil if there is none.
func (c *condition) owner() *condition {
	for _, part := range c.conjuncts() {
		named := part.field.Inherited && part.field.AttrKey == "" && !part.anyCall
		if named && part.operator == "in" && !slices.Contains(part.texts, "") {
			return part
		}
	}
	return nil
}

// looksAtCalls reports whether, on a trace, the test is one of its calls.
func (c *condition) looksAtCalls() bool { return c.anyCall || c.field.TraceSQL == "" }

func (c compiler) test(node *condition) string {
	switch {
	case (c.rows == traceRows || c.rows == scoreRows) && node.looksAtCalls():
		c.rows = callRows
		value := c.field(node.field)
		names, arrays := schema.CallElements.Used(value)
		return c.testAny(node, value, func(test string) string {
			// Inside a lambda, the names hide those of an enclosing ARRAY JOIN.
			return fmt.Sprintf("arrayExists((%s) -> %s, %s)", strings.Join(names, ", "), test, strings.Join(arrays, ", "))
		})
	case node.field.Type == schema.FieldTexts:
		return c.testAny(node, "each", func(test string) string {
			return fmt.Sprintf("arrayExists(each -> %s, %s)", test, c.field(node.field))
		})
	case node.field.Name == "trace_id" && node.operator == "in":
		// Comparing the stored bytes lets the primary key help.
		return "(t.trace_id IN " + c.args.traceIDs(node.texts) + ")"
	case node.field.Type == schema.FieldBoolean && len(node.numbers) == 1:
		return fmt.Sprintf("(%s = %g)", c.field(node.field), node.numbers[0])
	default:
		return c.testValue(node, c.field(node.field))
	}
}

// testAny tests a field with several values. It is missing when none of them is present.
func (c compiler) testAny(node *condition, value string, exists func(test string) string) string {
	if node.operator != "in" || !slices.Contains(node.texts, "") {
		return exists(c.testValue(node, value))
	}
	present := *node
	present.texts = slices.DeleteFunc(slices.Clone(node.texts), func(text string) bool { return text == "" })
	return fmt.Sprintf("(%s OR NOT %s)", exists(c.testValue(&present, value)), exists(value+" != ''"))
}

// testValue is never null, so that `not` gives exactly the other rows.
func (c compiler) testValue(node *condition, value string) string {
	var tests []string
	if len(node.texts) > 0 {
		tests = append(tests, c.testText(node, value))
	}
	if len(node.numbers) > 0 {
		tests = append(tests, c.testNumber(node, value))
	}
	if tests == nil {
		return "0"
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

func (c compiler) testText(node *condition, value string) string {
	texts := slices.Clone(node.texts)
	if node.field.Name != "trace_id" {
		for i, text := range texts {
			texts[i] = c.redact(text)
		}
	}
	switch {
	case node.operator == "contains":
		return fmt.Sprintf("position(%s, %s) > 0", value, c.args.text(texts[0]))
	case node.operator != "in":
		return fmt.Sprintf("%s(%s, %s)", node.operator, value, c.args.text(texts[0]))
	case len(texts) == 1:
		return value + " = " + c.args.text(texts[0])
	default:
		return value + " IN " + c.args.bind("Array(String)", texts)
	}
}

func (c compiler) testNumber(node *condition, value string) string {
	convert := "toFloat64"
	if node.field.AttrKey != "" {
		convert = "toFloat64OrNull"
	}
	if node.operator == "in" {
		return fmt.Sprintf("ifNull(%s(%s) IN %s, 0)", convert, value, c.args.bind("Array(Float64)", node.numbers))
	}
	return fmt.Sprintf("ifNull(%s(%s) %s %s, 0)", convert, value, node.operator, c.args.bind("Float64", node.numbers[0]))
}
