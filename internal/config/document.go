package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

const (
	maxMistakes = 20
	// maxNodes bounds what aliases of aliases can expand to.
	maxNodes = 1_000_000
)

var (
	variablePattern = regexp.MustCompile(`\$\$\{|\$\{(?:env:)?([A-Za-z_]\w*)(:-[^}]*)?\}`)
	falseSpace      = regexp.MustCompile(`(?m)^ *\t|\x{a0}`)
)

// document is one YAML text being read, and the mistakes found in it.
type document struct {
	source   string
	env      map[string]string
	anchors  map[string]anchor
	nodes    int
	mistakes []error
}

type anchor struct {
	node ast.Node
	size int
}

func decodeDocument(source, text string, into reflect.Value, env map[string]string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", source)
	}
	d := &document{source: source, env: env, anchors: map[string]anchor{}}
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		return fmt.Errorf("%w%s", d.located(err), invisibleCause(text))
	}
	var root ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			d.fail(doc.Body, "a second YAML document starts here: remove the --- line")
			break
		}
		root = d.resolve(doc.Body)
	}
	if root != nil && len(d.mistakes) == 0 {
		d.decode(root, into, "")
	}
	return errors.Join(d.mistakes[:min(len(d.mistakes), maxMistakes)]...)
}

// invisibleCause points at what breaks YAML and looks like a space.
func invisibleCause(text string) string {
	at := falseSpace.FindStringIndex(text)
	if at == nil {
		return ""
	}
	return fmt.Sprintf(" (line %d has a tab or a no-break space: use plain spaces)", 1+strings.Count(text[:at[0]], "\n"))
}

func (d *document) fail(at ast.Node, format string, args ...any) {
	d.mistakes = append(d.mistakes, fmt.Errorf("%s:%d: %s", d.source, at.GetToken().Position.Line, fmt.Sprintf(format, args...)))
}

// located names the source, and drops the lines that the YAML library quotes: they may hold secrets.
func (d *document) located(err error) error {
	var yamlErr yaml.Error
	if errors.As(err, &yamlErr) && yamlErr.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s", d.source, yamlErr.GetToken().Position.Line, yamlErr.GetMessage())
	}
	return fmt.Errorf("%s: %w", d.source, err)
}

// resolve returns the tree without anchors, aliases, merge keys and variables, so that any part of
// it can be read alone.
func (d *document) resolve(node ast.Node) ast.Node {
	d.nodes++
	switch n := node.(type) {
	case *ast.AnchorNode:
		before := d.nodes
		value := d.resolve(n.Value)
		d.anchors[n.Name.GetToken().Value] = anchor{value, d.nodes - before}
		return value
	case *ast.AliasNode:
		return d.follow(n)
	case *ast.TagNode:
		if n.Start.Value != "!!str" {
			d.fail(n, "a value that starts with ! needs quotes")
		}
		return d.resolve(n.Value)
	case *ast.MappingNode:
		d.resolveMapping(n)
	case *ast.SequenceNode:
		for i, item := range n.Values {
			n.Values[i] = d.resolve(item)
		}
	case *ast.LiteralNode:
		d.expand(n.Value)
	case *ast.StringNode:
		d.expand(n)
	}
	return node
}

func (d *document) follow(alias *ast.AliasNode) ast.Node {
	target, ok := d.anchors[alias.Value.GetToken().Value]
	switch {
	case !ok:
		d.fail(alias, "this alias has no anchor; a value that starts with * needs quotes")
	case d.nodes+target.size > maxNodes:
		d.fail(alias, "aliases expand to over %d values", maxNodes)
	default:
		d.nodes += target.size
		return target.node
	}
	return alias
}

// resolveMapping puts the entries that << brings after the mapping's own, which win.
func (d *document) resolveMapping(mapping *ast.MappingNode) {
	var own, merged []*ast.MappingValueNode
	for _, entry := range mapping.Values {
		entry.Value = d.resolve(entry.Value)
		if !entry.Key.IsMergeKey() {
			d.checkSecret(entry)
			own = append(own, entry)
			continue
		}
		for _, source := range items(entry.Value) {
			if m, ok := source.(*ast.MappingNode); ok {
				merged = append(merged, m.Values...)
			} else {
				d.fail(entry.Key, "<< takes an alias of a mapping")
			}
		}
	}
	mapping.Values = nil
	seen := map[string]bool{}
	for _, entry := range append(own, merged...) {
		if key := entry.Key.GetToken().Value; !seen[key] {
			seen[key] = true
			mapping.Values = append(mapping.Values, entry)
		}
	}
}

// checkSecret keeps an empty variable from switching signing off, unless ${NAME:-} allows for that.
func (d *document) checkSecret(entry *ast.MappingValueNode) {
	node, ok := entry.Value.(*ast.StringNode)
	if !ok || entry.Key.GetToken().Value != "secret" || strings.TrimSpace(node.Value) != "" {
		return
	}
	for _, parts := range variablePattern.FindAllStringSubmatch(node.Token.Origin, -1) {
		if _, set := d.env[parts[1]]; set && parts[2] == "" {
			d.fail(node, "secret: environment variable %s is empty", parts[1])
		}
	}
}

// expand substitutes variables after parsing, so that no value can change the document's shape.
func (d *document) expand(node *ast.StringNode) {
	node.Value = variablePattern.ReplaceAllStringFunc(node.Value, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := variablePattern.FindStringSubmatch(match)
		value, set := d.env[parts[1]]
		if value == "" && parts[2] != "" {
			return parts[2][len(":-"):]
		}
		if !set {
			d.fail(node, "environment variable %s is not set", parts[1])
		}
		return value
	})
	node.Token.Value = node.Value
}

// items returns a list's items, or any other node as a list of one.
func items(node ast.Node) []ast.Node {
	if list, ok := node.(*ast.SequenceNode); ok {
		return list.Values
	}
	return []ast.Node{node}
}
