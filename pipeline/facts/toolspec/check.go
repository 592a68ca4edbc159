package toolspec

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// fault is what is wrong, and the path of the field where. The zero value is no fault.
type fault struct{ field, problem string }

func (f fault) String() string {
	switch {
	case f.problem == "":
		return ""
	case f.field == "":
		return "the value " + f.problem
	default:
		return "field " + f.field + " " + f.problem
	}
}

func (f fault) under(name string) fault {
	if !isName(name) {
		name = "*"
	}
	f.field = strings.TrimSuffix(name+"."+f.field, ".")
	return f
}

func typeOf(value gjson.Result) (types, string) {
	switch {
	case value.Type == gjson.String:
		return typeString, "a string"
	case value.Type == gjson.Number && value.Num == math.Trunc(value.Num):
		return typeInteger, "a number"
	case value.Type == gjson.Number:
		return typeFraction, "a fraction"
	case value.IsBool():
		return typeBoolean, "a boolean"
	case value.IsArray():
		return typeArray, "an array"
	case value.IsObject():
		return typeObject, "an object"
	default:
		return typeNull, "null"
	}
}

// check holds a value against the schema. Unless exact, the value is a shape.
func (s *Schema) check(value gjson.Result, exact bool) (found fault) {
	if s == nil {
		return found
	}
	typ, name := typeOf(value)
	switch {
	case s.Types != 0 && s.Types&typ == 0:
		return fault{problem: "cannot be " + name}
	case len(s.AnyOf) > 0 && !slices.ContainsFunc(s.AnyOf, func(c *Schema) bool { return c.check(value, exact) == fault{} }):
		return fault{problem: "fits none of its alternatives"}
	case typ == typeString && !s.allows(value.Str, exact):
		return fault{problem: "is not one of the allowed values"}
	case exact && s.limits != nil && !s.limits.allow(value):
		return fault{problem: "is outside its declared limits"}
	case typ == typeObject:
		return s.checkFields(value, exact)
	case typ == typeArray:
		value.ForEach(func(_, item gjson.Result) bool {
			found = s.Items.check(item, exact)
			return found == fault{}
		})
	}
	return found
}

// mayBeRedacted reports whether a string may hold a placeholder in place of what the model wrote.
func mayBeRedacted(text string) bool { return strings.Contains(text, "[") }

func (s *Schema) allows(text string, exact bool) bool {
	switch {
	case len(s.Enum) == 0:
		return true
	case exact:
		return mayBeRedacted(text) || slices.Contains(s.Enum, alias(text))
	default:
		return text == unknownString || slices.Contains(s.Enum, text)
	}
}

func (s *Schema) checkFields(object gjson.Result, exact bool) (found fault) {
	// Only the first 64 fields can be missed.
	var seen uint64
	object.ForEach(func(key, value gjson.Result) bool {
		i := s.fieldIndex(key.Str)
		switch {
		case i >= 0:
			seen |= 1 << i
			// Strict modes make a model write null for an optional field that it leaves out.
			if field := &s.Fields[i]; field.Required || value.Type != gjson.Null {
				if found = field.Schema.check(value, exact); found != (fault{}) {
					found = found.under(field.Name)
				}
			}
		case s.Closed:
			found = fault{problem: "is not in the schema"}.under(key.Str)
		}
		return found == fault{}
	})
	for i, field := range s.Fields[:min(len(s.Fields), 64)] {
		if found == (fault{}) && field.Required && seen&(1<<i) == 0 {
			found = fault{problem: "is required and missing"}.under(field.Name)
		}
	}
	return found
}

// fieldIndex finds a field by its name or its alias.
func (s *Schema) fieldIndex(key string) int {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == key }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s.Fields, func(f Field) bool { return alias(f.Name) == key || f.Name == alias(key) })
}

func (l *limits) allow(value gjson.Result) bool {
	sized := func(size int) bool { return float64(size) >= l.minSize && float64(size) <= l.maxSize }
	switch {
	case value.Type == gjson.Number:
		return value.Num >= l.min && value.Num <= l.max && (l.numbers == nil || slices.Contains(l.numbers, value.Num))
	case value.Type == gjson.String && !mayBeRedacted(value.Str):
		return sized(utf8.RuneCountInString(value.Str)) && (l.pattern == nil || l.pattern.MatchString(value.Str))
	case value.IsArray():
		return sized(int(value.Get("#").Int()))
	default:
		return true
	}
}
