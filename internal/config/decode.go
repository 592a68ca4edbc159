package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"spanledger/internal/suggest"
)

// plainKey is a key that is safe to print; anything else may be a value that lost its place.
var plainKey = regexp.MustCompile(`^[\w.-]{1,64}$`)

// decode walks the tree itself because the library's decoder zeroes a section that has no keys,
// reads the password 007 as "7", and stops at the first mistake.
func (d *document) decode(node ast.Node, into reflect.Value, path string) {
	if node.Type() == ast.NullType {
		return
	}
	into = allocate(into)
	switch {
	case decodesItself(into.Type()):
		d.delegate(node, into)
	case isScalar(into.Type()):
		d.decodeScalar(node, into, path)
	case into.Kind() == reflect.Struct:
		d.decodeStruct(node, into, path)
	case into.Kind() == reflect.Map:
		d.decodeMap(node, into, path)
	case into.Kind() == reflect.Slice:
		d.decodeList(node, into, path)
	default:
		d.delegate(node, into)
	}
}

func decodesItself(t reflect.Type) bool {
	_, has := reflect.PointerTo(t).MethodByName("UnmarshalYAML")
	return has
}

func (d *document) delegate(node ast.Node, into reflect.Value) {
	if err := yaml.NodeToValue(node, into.Addr().Interface(), yaml.Strict()); err != nil {
		d.mistakes = append(d.mistakes, d.located(err))
	}
}

func (d *document) decodeScalar(node ast.Node, into reflect.Value, path string) {
	text, ok := scalarText(node)
	if !ok {
		d.fail(node, "%s: expected a single value; text that starts with [ or { needs quotes", path)
	} else if err := setText(into, text); err != nil {
		d.fail(node, "%s: %v", path, err)
	}
}

func scalarText(node ast.Node) (string, bool) {
	if literal, ok := node.(*ast.LiteralNode); ok {
		return literal.Value.Value, true
	}
	_, ok := node.(ast.ScalarNode)
	return node.GetToken().Value, ok
}

func (d *document) decodeStruct(node ast.Node, into reflect.Value, path string) {
	known := fieldsOf(into.Type())
	for _, entry := range d.entries(node, path) {
		key := entry.Key.GetToken().Value
		if f, ok := known.named(key); ok {
			d.decode(entry.Value, into.FieldByIndex(f.Index), join(path, key))
		} else {
			d.unknownKey(entry.Key, path, known.keys())
		}
	}
}

func (d *document) unknownKey(node ast.Node, path string, known []string) {
	key := node.GetToken().Value
	if !plainKey.MatchString(key) {
		d.fail(node, "this is not a key: write key: value, with a space after the colon")
		return
	}
	hint := suggest.Hint(key, known)
	if hint == "" {
		hint = " (known here: " + strings.Join(known, ", ") + ")"
	}
	d.fail(node, "unknown key %q%s", join(path, key), hint)
}

func (d *document) decodeMap(node ast.Node, into reflect.Value, path string) {
	decoded := reflect.MakeMap(into.Type())
	for _, entry := range d.entries(node, path) {
		key, value := reflect.New(into.Type().Key()).Elem(), reflect.New(into.Type().Elem()).Elem()
		d.decodeScalar(entry.Key, key, path)
		d.decode(entry.Value, value, join(path, entry.Key.GetToken().Value))
		decoded.SetMapIndex(key, value)
	}
	into.Set(decoded)
}

func (d *document) entries(node ast.Node, path string) []*ast.MappingValueNode {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		d.fail(node, "%s", strings.TrimPrefix(path+": expected lines of key: value", ": "))
		return nil
	}
	return mapping.Values
}

// decodeList also takes a list of plain values as comma-separated text, which ${NAME} can supply.
func (d *document) decodeList(node ast.Node, into reflect.Value, path string) {
	if _, scalar := scalarText(node); scalar && isTextual(into.Type()) {
		d.decodeScalar(node, into, path)
		return
	}
	list, ok := node.(*ast.SequenceNode)
	if !ok {
		d.fail(node, "%s: expected a list, each item starting with -", path)
		return
	}
	decoded := reflect.MakeSlice(into.Type(), 0, len(list.Values))
	for i, item := range list.Values {
		if item.Type() != ast.NullType {
			value := reflect.New(into.Type().Elem()).Elem()
			d.decode(item, value, fmt.Sprintf("%s[%d]", path, i))
			decoded = reflect.Append(decoded, value)
		}
	}
	into.Set(decoded)
}
