package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// Locate joins the mistakes of a section into an error, each with its line in the file at path, in the order of the file.
func (p Problems) Locate(path, section string) error {
	if len(p) == 0 {
		return nil
	}
	root, problems := parseFile(path), slices.Clone(p)
	line := func(p Problem) int { return lineOf(root, section+"."+p.Path) }
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(line(a), line(b)) })
	located := make([]error, len(problems))
	for i, p := range problems {
		located[i] = fmt.Errorf("%s.%s: %s", section, p.Path, p.Message)
		if n := line(p); n > 0 {
			located[i] = fmt.Errorf("%s:%d: %w", path, n, located[i])
		}
	}
	return errors.Join(located...)
}

// parseFile returns nil for a file that cannot be read, whose mistakes then have no lines.
func parseFile(path string) ast.Node {
	text, _ := readText(path)
	file, err := parser.ParseBytes([]byte(text), 0)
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
