package toolspec

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// types is a set of JSON types. The bits are stored.
type types uint8

const (
	typeString types = 1 << iota
	typeInteger
	typeFraction
	typeBoolean
	typeArray
	typeObject
	typeNull
)

const maxPatternBytes = 256

// Schema is the part of a JSON schema that is checked. A nil Schema accepts anything.
type Schema struct {
	Types  types   `json:"t,omitempty"`
	Fields []Field `json:"f,omitempty"`
	// Closed says that fields beyond Fields are a fault.
	Closed bool      `json:"c,omitempty"`
	Items  *Schema   `json:"i,omitempty"`
	AnyOf  []*Schema `json:"a,omitempty"`
	// Enum holds the aliases of the strings allowed.
	Enum []string `json:"e,omitempty"`

	limits *limits
	// hasLimits is set on a tool's outermost schema if any part of it has limits.
	hasLimits bool
}

// Field is a property of an object.
type Field struct {
	// Name is an alias unless the property has a plain name.
	Name     string  `json:"n"`
	Required bool    `json:"r,omitempty"`
	Schema   *Schema `json:"s,omitempty"`
}

// limits can be checked only while the values are at hand.
type limits struct {
	min, max         float64
	minSize, maxSize float64
	numbers          []float64
	pattern          *regexp.Regexp
}

type compiler struct {
	root      gjson.Result
	nodes     *int
	hasLimits bool
}

func (c *compiler) compile(def gjson.Result, depth int) *Schema {
	if *c.nodes++; !def.IsObject() || depth >= maxDepth || *c.nodes > maxSchemaNodes {
		return nil
	}
	words := def.Map()
	if path, local := strings.CutPrefix(words["$ref"].Str, "#/"); local {
		target := c.root
		for part := range strings.SplitSeq(path, "/") {
			target = target.Get(gjson.Escape(part))
		}
		return c.compile(target, depth+1)
	}
	s := &Schema{Types: readTypes(words), limits: readLimits(words)}
	c.hasLimits = c.hasLimits || s.limits != nil
	if !words["prefixItems"].Exists() {
		s.Items = c.compile(words["items"], depth+1)
	}
	for _, choice := range slices.Concat(words["anyOf"].Array(), words["oneOf"].Array()) {
		s.AnyOf = append(s.AnyOf, c.compile(choice, depth+1))
	}
	for _, value := range allowedValues(words) {
		if value.Type == gjson.String {
			s.Enum = append(s.Enum, alias(value.Str))
		}
	}
	c.readFields(s, words, depth)
	return s
}

func (c *compiler) readFields(s *Schema, words map[string]gjson.Result, depth int) {
	required := words["required"].Array()
	properties := words["properties"]
	if !properties.IsObject() {
		return
	}
	properties.ForEach(func(key, def gjson.Result) bool {
		field := Field{Name: key.Str, Schema: c.compile(def, depth+1)}
		field.Required = slices.ContainsFunc(required, func(name gjson.Result) bool { return name.Str == key.Str })
		if !isName(key.Str) {
			field.Name = alias(key.Str)
		}
		s.Fields = append(s.Fields, field)
		return *c.nodes <= maxSchemaNodes
	})
	// A model that invents a field has made a mistake even where the schema is silent about further ones.
	extra := words["additionalProperties"]
	silent := !extra.Exists() && (depth == 0 || len(s.Fields) > 0)
	composed := len(s.AnyOf) > 0 || words["allOf"].Exists() || words["patternProperties"].Exists()
	s.Closed = (silent || extra.Type == gjson.False) && !composed && *c.nodes <= maxSchemaNodes
}

func allowedValues(words map[string]gjson.Result) []gjson.Result {
	return slices.Concat(words["enum"].Array(), words["const"].Array())
}

func readTypes(words map[string]gjson.Result) (allowed types) {
	for _, name := range words["type"].Array() {
		switch strings.ToLower(name.Str) {
		case "string":
			allowed |= typeString
		case "integer":
			allowed |= typeInteger
		case "number":
			allowed |= typeInteger | typeFraction
		case "boolean":
			allowed |= typeBoolean
		case "array":
			allowed |= typeArray
		case "object":
			allowed |= typeObject
		case "null":
			allowed |= typeNull
		default:
			return 0
		}
	}
	if allowed != 0 && words["nullable"].Bool() {
		allowed |= typeNull
	}
	return allowed
}

func readLimits(words map[string]gjson.Result) *limits {
	found := false
	number := func(fallback float64, names ...string) float64 {
		for _, name := range names {
			if word := words[name]; word.Type == gjson.Number {
				found = true
				return word.Num
			}
		}
		return fallback
	}
	inf := math.Inf(1)
	l := limits{
		min:     max(number(-inf, "minimum"), math.Nextafter(number(-inf, "exclusiveMinimum"), inf)),
		max:     min(number(inf, "maximum"), math.Nextafter(number(inf, "exclusiveMaximum"), -inf)),
		minSize: number(0, "minLength", "minItems"),
		maxSize: number(inf, "maxLength", "maxItems"),
	}
	for _, value := range allowedValues(words) {
		if value.Type == gjson.Number {
			l.numbers = append(l.numbers, value.Num)
		}
	}
	if pattern := words["pattern"].Str; pattern != "" && len(pattern) <= maxPatternBytes {
		l.pattern, _ = regexp.Compile(pattern) // a pattern that Go cannot read is not checked
	}
	if !found && l.numbers == nil && l.pattern == nil {
		return nil
	}
	return &l
}
