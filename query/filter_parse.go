package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"spanledger/schema"
)

// The limits on a filter. A list of a thousand ids fits.
const (
	maxFilterBytes = 64 << 10
	maxFilterTests = 200
	maxFilterDepth = 32
)

// condition is a checked filter: a junction of conditions, or a test of one field. Nil matches everything.
type condition struct {
	// operator is "and", "or" or "not" with operands, or else a test: "in", an ordering or a text match.
	operator string
	operands []*condition

	field schema.Dimension
	// anyCall says that the field was written as call.field.
	anyCall bool
	// spanSource is set for a field that is read from spans, which only a search can do.
	spanSource string
	// texts and numbers hold what the field is compared with. A missing value is the empty text.
	texts   []string
	numbers []float64
}

// ValidateFilter reports what is wrong with a filter on traces, as a *ParamError.
func ValidateFilter(filter string) error {
	_, err := parseFilter(filter)
	return err
}

// parseFilter reads a filter on summaries.
func parseFilter(filter string) (*condition, error) {
	parsed, err := parseSearchFilter(filter)
	if err != nil {
		return nil, err
	}
	if test := parsed.spanTest(); test != nil {
		return nil, badParam("filter", "%s is read from stored spans, which only a search of traces does", test.field.Name)
	}
	return parsed, nil
}

// parseSearchFilter also reads the fields of spans.
func parseSearchFilter(filter string) (*condition, error) {
	if len(filter) > maxFilterBytes {
		return nil, badParam("filter", "it is longer than %d bytes", maxFilterBytes)
	}
	if strings.TrimSpace(filter) == "" {
		return nil, nil
	}
	tree, err := parser.Parse(filter)
	if err != nil {
		return nil, syntaxError(err)
	}
	root, err := readCondition(tree.Node, 0)
	if err == nil && len(root.tests()) > maxFilterTests {
		return nil, badParam("filter", "it has more than %d comparisons: use `in [...]` for lists", maxFilterTests)
	}
	return root, err
}

func syntaxError(err error) error {
	var syntax *file.Error
	if !errors.As(err, &syntax) {
		return badParam("filter", "%.200s", err)
	}
	problem := badParam("filter", "%.200s at character %d", syntax.Message, syntax.From+1)
	for wrong, right := range map[string]string{`Operator("=")`: "==", `("AND")`: "and", `("OR")`: "or", `("IN")`: "in"} {
		if strings.HasSuffix(syntax.Message, wrong) {
			problem.Suggestion = right
		}
	}
	return problem
}

// tests lists the condition's comparisons.
func (c *condition) tests() (tests []*condition) {
	if c == nil {
		return nil
	}
	if c.operands == nil {
		return []*condition{c}
	}
	for _, operand := range c.operands {
		tests = append(tests, operand.tests()...)
	}
	return tests
}

func negate(c *condition, err error) (*condition, error) {
	return &condition{operator: "not", operands: []*condition{c}}, err
}

func negated(node ast.Node) (inner ast.Node, ok bool) {
	if unary, ok := node.(*ast.UnaryNode); ok && (unary.Operator == "not" || unary.Operator == "!") {
		return unary.Node, true
	}
	return nil, false
}

func junctionOf(node ast.Node) string {
	if binary, ok := node.(*ast.BinaryNode); ok {
		return map[string]string{"and": "and", "&&": "and", "or": "or", "||": "or"}[binary.Operator]
	}
	return ""
}

func readCondition(node ast.Node, depth int) (*condition, error) {
	if depth > maxFilterDepth {
		return nil, badParam("filter", "it is nested more than %d levels deep", maxFilterDepth)
	}
	if inner, ok := negated(node); ok {
		return negate(readCondition(inner, depth+1))
	}
	binary, ok := node.(*ast.BinaryNode)
	if !ok {
		return readFlag(node)
	}
	if junctionOf(node) != "" {
		return readJunction(node, depth)
	}
	// The parser reads `not a == b` as `(not a) == b`, which nobody means.
	if inner, ok := negated(binary.Left); ok {
		return negate(readCondition(&ast.BinaryNode{Operator: binary.Operator, Left: inner, Right: binary.Right}, depth+1))
	}
	return readComparison(binary.Operator, binary.Left, binary.Right)
}

// readJunction reads a chain of one operator as a single level.
func readJunction(node ast.Node, depth int) (*condition, error) {
	junction := &condition{operator: junctionOf(node)}
	var nodes []ast.Node
	for ; junctionOf(node) == junction.operator; node = node.(*ast.BinaryNode).Left {
		nodes = append(nodes, node.(*ast.BinaryNode).Right)
	}
	for _, node := range slices.Backward(append(nodes, node)) {
		operand, err := readCondition(node, depth+1)
		if err != nil {
			return nil, err
		}
		junction.operands = append(junction.operands, operand)
	}
	return junction, nil
}

// readFlag reads a field that stands alone, such as `failed`.
func readFlag(node ast.Node) (*condition, error) {
	test, err := readField(node)
	if err != nil {
		return nil, err
	}
	if test.field.Type != schema.FieldBoolean {
		return nil, badParam("filter", "%s is no condition on its own: compare it with a value", test.field.Name)
	}
	test.operator, test.numbers = "in", []float64{1}
	return test, nil
}

// readField reads name, attr["key"] or score["name"], or one of them after "call.".
func readField(node ast.Node) (*condition, error) {
	path := fieldPath(node)
	test := &condition{anyCall: len(path) > 1 && path[0] == "call"}
	if test.anyCall {
		path = path[1:]
	}
	test.field, test.spanSource = spanField(path)
	switch {
	case test.spanSource != "":
	case len(path) == 0:
		return nil, badParam("filter", "expected a field at character %d: filters compare fields with values, and have no functions or arithmetic", node.Location().From+1)
	case path[0] == "attr" && len(path) > 1 && path[1] != "":
		test.field = schema.Attribute(strings.Join(path[1:], "."))
	case path[0] == "score" && len(path) > 1 && path[1] != "":
		test.field = schema.ScoreField(strings.Join(path[1:], "."))
	default:
		name, known := strings.Join(path, "."), false
		if test.field, known = schema.FindField(name); !known {
			return nil, unknownName("filter", "field", name, schema.DimensionNames(slices.Concat(schema.Dimensions, schema.TraceFields)))
		}
	}
	if test.anyCall && test.field.CallSQL == "" {
		return nil, badParam("filter", "%s belongs to the whole trace: write it without \"call.\"", test.field.Name)
	}
	return test, nil
}

func fieldPath(node ast.Node) []string {
	switch node := node.(type) {
	case *ast.IdentifierNode:
		return []string{node.Value}
	case *ast.MemberNode:
		if property, ok := node.Property.(*ast.StringNode); ok {
			if path := fieldPath(node.Node); path != nil {
				return append(path, property.Value)
			}
		}
	}
	return nil
}
