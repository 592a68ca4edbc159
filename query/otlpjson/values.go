package otlpjson

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"github.com/tidwall/gjson"

	"spanledger/schema"
)

// openOrigin starts the resource and the scope that the next items go under.
func (w *Writer) openOrigin(stored string) {
	e, origin := &w.json, gjson.Parse(stored)
	w.origin = stored
	e.ObjStart()
	object(e, "resource", func() { attributes(e, members(origin.Get("resource"))) })
	e.FieldStart(w.signal.scopes)
	e.ArrStart()
	e.ObjStart()
	object(e, "scope", func() {
		text(e, "name", origin.Get("scope").Str)
		text(e, "version", origin.Get("scope_version").Str)
		attributes(e, members(origin.Get("scope_attributes")))
	})
	e.FieldStart(w.signal.items)
	e.ArrStart()
}

func attributes(e *jx.Encoder, attrs []schema.Attr) { keyValues(e, "attributes", attrs) }

func keyValues(e *jx.Encoder, name string, attrs []schema.Attr) {
	objects(e, name, attrs, func(attr schema.Attr) {
		text(e, "key", attr.Key)
		object(e, "value", func() { value(e, attr.Value) })
	})
}

// value writes the fields of an AnyValue.
func value(e *jx.Encoder, v schema.Value) {
	switch v.Type {
	case schema.TypeString:
		e.FieldStart("stringValue")
		e.Str(v.Text)
	case schema.TypeBytes:
		e.FieldStart("bytesValue")
		e.Base64([]byte(v.Text))
	case schema.TypeInt:
		text(e, "intValue", strconv.FormatInt(v.Int(), 10))
	case schema.TypeDouble:
		e.FieldStart("doubleValue")
		double(e, v.Double())
	case schema.TypeBool:
		e.FieldStart("boolValue")
		e.Bool(v.Bool())
	case schema.TypeArray:
		object(e, "arrayValue", func() {
			objects(e, "values", members(gjson.Parse(v.Text)), func(item schema.Attr) { value(e, item.Value) })
		})
	case schema.TypeMap:
		object(e, "kvlistValue", func() { keyValues(e, "values", members(gjson.Parse(v.Text))) })
	}
}

func double(e *jx.Encoder, f float64) {
	switch {
	case math.IsNaN(f):
		e.Str("NaN")
	case math.IsInf(f, 1):
		e.Str("Infinity")
	case math.IsInf(f, -1):
		e.Str("-Infinity")
	default:
		e.Float64(f)
	}
}

// members types what a JSON object or array holds. A stored double always has a point or an exponent.
func members(container gjson.Result) (attrs []schema.Attr) {
	container.ForEach(func(key, member gjson.Result) bool {
		v := schema.Value{Type: schema.TypeEmpty}
		switch {
		case member.Type == gjson.String:
			v = schema.String(member.Str)
		case member.IsBool():
			v = schema.Bool(member.Bool())
		case member.Type == gjson.Number && strings.ContainsAny(member.Raw, ".eE"):
			v = schema.Double(member.Num)
		case member.Type == gjson.Number:
			v = schema.Int(member.Int())
		case member.IsArray():
			v = schema.Value{Type: schema.TypeArray, Text: member.Raw}
		case member.IsObject():
			v = schema.Value{Type: schema.TypeMap, Text: member.Raw}
		}
		attrs = append(attrs, schema.Attr{Key: key.Str, Value: v})
		return true
	})
	return attrs
}
