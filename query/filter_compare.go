package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"spanledger/schema"
)

var (
	// mirrored gives the operator that means the same with its sides swapped. `"x" in finding` is an equality.
	mirrored    = map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<=", "in": "=="}
	orderings   = []string{"<", "<=", ">", ">="}
	textMatches = []string{"contains", "startsWith", "endsWith"}
)

func readComparison(operator string, left, right ast.Node) (*condition, error) {
	swapped, known := mirrored[operator]
	if !known && !slices.Contains(textMatches, operator) {
		return nil, badParam("filter", "the operator %q is not supported: use ==, !=, <, <=, >, >=, in, contains, startsWith or endsWith", operator)
	}
	if known && fieldPath(left) == nil && fieldPath(right) != nil {
		operator, left, right = swapped, right, left
	}
	if operator == "!=" {
		return negate(readComparison("==", left, right))
	}
	test, err := readField(left)
	if err != nil {
		return nil, err
	}
	test.operator = operator
	values := []ast.Node{right}
	switch list, isList := right.(*ast.ArrayNode); {
	case operator == "==":
		test.operator = "in"
	case operator == "in" && isList:
		values = list.Nodes
	case operator == "in":
		return nil, badParam("filter", `in needs a list, such as ["a", "b"]`)
	}
	for _, value := range values {
		if err := test.addValue(value); err != nil {
			return nil, err
		}
	}
	return test, nil
}

func (c *condition) addValue(node ast.Node) error {
	if number, ok := readNumber(node); ok {
		return c.addNumber(number)
	}
	switch node := node.(type) {
	case *ast.StringNode:
		return c.addText(node.Value)
	case *ast.BoolNode:
		return c.addBool(node.Value)
	case *ast.NilNode:
		return c.addMissing()
	case *ast.IdentifierNode:
		if node.Value == "null" {
			return c.addMissing()
		}
		problem := badParam("filter", "%s can only be compared with a value, and text needs quotes", c.field.Name)
		problem.Suggestion = strconv.Quote(node.Value)
		return problem
	default:
		return badParam("filter", "%s can only be compared with text, a number, true, false or nil", c.field.Name)
	}
}

func readNumber(node ast.Node) (number float64, ok bool) {
	switch node := node.(type) {
	case *ast.IntegerNode:
		return float64(node.Value), true
	case *ast.FloatNode:
		return node.Value, true
	case *ast.UnaryNode:
		number, ok = readNumber(node.Node)
		return -number, ok && node.Operator == "-"
	default:
		return 0, false
	}
}

func (c *condition) isText() bool {
	return c.field.Type == schema.FieldText || c.field.Type == schema.FieldTexts
}

func (c *condition) mismatch(value string) error {
	holds := map[schema.FieldType]string{schema.FieldNumber: "a number", schema.FieldBoolean: "true or false"}[c.field.Type]
	if c.isText() {
		holds = "text"
	}
	if c.operator == "in" {
		return badParam("filter", "%s is %s, and cannot be compared with %s", c.field.Name, holds, value)
	}
	return badParam("filter", "%s is %s, and `%s` cannot compare it with %s", c.field.Name, holds, c.operator, value)
}

// maxExactInteger is where a float64 stops telling neighbouring integers apart.
const maxExactInteger = 1 << 53

func (c *condition) addNumber(number float64) error {
	if c.field.Type != schema.FieldNumber && c.field.AttrKey == "" || slices.Contains(textMatches, c.operator) {
		return c.mismatch("a number")
	}
	if c.operator == "in" && max(number, -number) >= maxExactInteger {
		return badParam("filter", "%g is too large to compare exactly as a number: put an id in quotes", number)
	}
	c.numbers = append(c.numbers, number)
	return nil
}

func (c *condition) addText(text string) error {
	if !c.isText() || slices.Contains(orderings, c.operator) {
		return c.mismatch("text")
	}
	if c.field.Name == "trace_id" {
		text = strings.ToLower(text)
		if _, err := schema.ParseTraceID(text); err != nil && c.operator == "in" {
			return badParam("filter", "%v", err)
		}
	}
	if c.field.Name == "finding" && c.operator == "in" && text != "" && !slices.Contains(schema.FindingTypes, text) {
		return unknownName("filter", "finding", text, schema.FindingTypes)
	}
	c.texts = append(c.texts, text)
	return nil
}

func (c *condition) addBool(truth bool) error {
	switch {
	case c.operator == "in" && c.field.AttrKey != "":
		c.texts = append(c.texts, strconv.FormatBool(truth))
	case c.operator == "in" && c.field.Type == schema.FieldBoolean:
		c.numbers = append(c.numbers, map[bool]float64{true: 1}[truth])
	default:
		return c.mismatch("true or false")
	}
	return nil
}

func (c *condition) addMissing() error {
	if c.operator != "in" || !c.isText() {
		return c.mismatch("nil")
	}
	return c.addText("")
}
