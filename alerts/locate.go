package alerts

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"spanledger/alerts/rule"
)

// locate joins mistakes into an error, each with its line in the file at path, in the order of the file.
func locate(path string, problems rule.Problems) error {
	if len(problems) == 0 {
		return nil
	}
	root := parseFile(path)
	line := func(p rule.Problem) int { return lineOf(root, "alerts."+p.Path) }
	slices.SortStableFunc(problems, func(a, b rule.Problem) int { return cmp.Compare(line(a), line(b)) })
	located := make([]error, len(problems))
	for i, p := range problems {
		located[i] = fmt.Errorf("alerts.%s: %s", p.Path, p.Message)
		if n := line(p); n > 0 {
			located[i] = fmt.Errorf("%s:%d: %w", path, n, located[i])
		}
	}
	return errors.Join(located...)
}

// parseFile returns nil for a file that cannot be read, whose mistakes then have no lines.
func parseFile(path string) ast.Node {
	data, _ := os.ReadFile(path)
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	file, err := parser.ParseBytes([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))), 0)
	if err != nil {
		return nil
	}
	for _, doc := range file.Docs {
		if mapping, ok := doc.Body.(*ast.MappingNode); ok {
			return mapping
		}
	}
	return nil
}

// lineOf follows a path such as rules[2].window as far as the file has it.
func lineOf(node ast.Node, path string) (line int) {
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		key, value := child(node, step)
		if key == nil {
			break
		}
		node, line = value, key.GetToken().Position.Line
	}
	return line
}

func child(node ast.Node, step string) (key, value ast.Node) {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return child(n.Value, step)
	case *ast.MappingNode:
		for _, entry := range n.Values {
			if entry.Key.GetToken().Value == step {
				return entry.Key, entry.Value
			}
		}
	case *ast.SequenceNode:
		items := slices.DeleteFunc(slices.Clone(n.Values), func(item ast.Node) bool { return item.Type() == ast.NullType })
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			return items[i], items[i]
		}
	}
	return nil, nil
}
