package query

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"spanledger/schema"
)

// The fields that a search can test on the spans themselves. A trace matches when any of its spans does.
const (
	spanAttribute     = "span"
	resourceAttribute = "resource"
	spanName          = "span_name"
)

// spanField reads span["key"], resource["key"] or span_name, and names the one that it was.
func spanField(path []string) (field schema.Dimension, source string) {
	switch key := strings.Join(path[min(len(path), 1):], "."); {
	case len(path) == 1 && path[0] == spanName:
		return schema.Dimension{Name: spanName, Type: schema.FieldText}, spanName
	case key != "" && (path[0] == spanAttribute || path[0] == resourceAttribute):
		return schema.Dimension{Name: path[0] + "[" + strconv.Quote(key) + "]", Type: schema.FieldText, AttrKey: key}, path[0]
	default:
		return field, ""
	}
}

// spanTest is the first of the condition's comparisons that reads spans, or nil.
func (c *condition) spanTest() *condition {
	for _, test := range c.tests() {
		if test.spanSource != "" {
			return test
		}
	}
	return nil
}

// detailCompiler writes the conditions on `traces AS t` that read spans and contents.
type detailCompiler struct {
	compiler
	project string
	// places is a subquery for the day and trace id of every row that is worth reading.
	places string
}

// rows is a subquery on a table of detail. PREWHERE keeps the wide columns of other traces from being read.
func (c detailCompiler) rows(columns, table, places, test string) string {
	return fmt.Sprintf("(SELECT %s FROM %s PREWHERE project = %s AND (day, trace_id) IN %s WHERE %s)", columns, table, c.project, places, test)
}

func (c detailCompiler) anyRow(table, test string) string {
	return "(t.trace_id IN " + c.rows("trace_id", table, c.places, test) + ")"
}

// resolve turns each test of spans into a test of the trace.
func (c detailCompiler) resolve(filter *condition) {
	for _, test := range filter.tests() {
		if test.spanSource != "" {
			sql := c.testSpans(test)
			*test = condition{operator: "in", numbers: []float64{1}, field: schema.Dimension{Type: schema.FieldBoolean, TraceSQL: sql}}
		}
	}
}

func (c detailCompiler) testSpans(node *condition) string {
	onSpans := func(test string) string { return c.anyRow("spans", test) }
	switch node.spanSource {
	case spanName:
		return c.testAny(node, "name", onSpans)
	case resourceAttribute:
		return c.testAny(node, "JSONExtractString(origin, 'resource', "+c.args.text(node.field.AttrKey)+")", onSpans)
	default:
		return c.testAny(node, "value", func(test string) string { return onSpans(c.testAttribute(node.field.AttrKey, test)) })
	}
}

// testAttribute applies a test of `value` to one attribute of a span. A value that is held in contents is tested piece
// by piece, each with and without the brackets that may have closed it.
func (c detailCompiler) testAttribute(key, test string) string {
	// The shape up to the key's type letter, or nothing. ClickHouse works this out once for each distinct shape.
	separator := regexp.QuoteMeta(schema.LabelSeparator)
	pattern := fmt.Sprintf("^((?:[^%[1]s]*%[1]s)*?.)%[2]s(?:%[1]s|$)", separator, regexp.QuoteMeta(key))
	before := "extract(attr_shape, " + c.args.text(pattern) + ")"
	stored := fmt.Sprintf("%s[countSubstrings(%s, %s) + 1]", schema.SplitFieldsSQL("attr_values"), before, c.args.text(schema.LabelSeparator))
	inPlace, held := "match("+before+", '[a-z]$')", "match("+before+", '[A-Z]$')"

	pieces := c.rows("trace_id, hash", "contents", c.rows("day, trace_id", "spans", c.places, held),
		"arrayExists(value -> "+test+", if(endsWith(text, '}'), [text, text || ']', text || ']}'], [text]))")
	hashes := fmt.Sprintf("arrayMap(i -> reinterpretAsUInt64(substring(%[1]s, i * %[2]d + 1, %[2]d)), range(if(%[3]s, intDiv(length(%[1]s), %[2]d), 0)))",
		stored, schema.ContentHashSize, held)
	return fmt.Sprintf("(%s AND arrayExists(value -> %s, [%s]) OR arrayExists(piece -> (trace_id, piece) IN %s, %s))",
		inPlace, test, stored, pieces, hashes)
}
