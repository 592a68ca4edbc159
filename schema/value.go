package schema

import (
	"math"
	"strconv"
)

// ValueType is an attribute's OTLP type. The letters are stored.
type ValueType byte

// The types of an attribute value.
const (
	TypeEmpty  ValueType = 'n'
	TypeString ValueType = 's'
	TypeInt    ValueType = 'i'
	TypeDouble ValueType = 'd'
	TypeBool   ValueType = 'b'
	TypeBytes  ValueType = 'y'
	TypeArray  ValueType = 'a'
	TypeMap    ValueType = 'm'
)

// Value is an attribute's value. Arrays and maps are held as plain JSON, so that structured messages and
// messages sent as a JSON string are read, redacted and stored by the same code.
type Value struct {
	Type ValueType
	// Text holds a string, raw bytes, or the JSON of an array or a map.
	Text string
	bits uint64
}

// Attr is one attribute.
type Attr struct {
	Key   string
	Value Value
}

// String makes a string value.
func String(text string) Value { return Value{Type: TypeString, Text: text} }

// Int makes an integer value.
func Int(n int64) Value { return Value{Type: TypeInt, bits: uint64(n)} }

// Double makes a floating-point value.
func Double(f float64) Value { return Value{Type: TypeDouble, bits: math.Float64bits(f)} }

// Bool makes a boolean value.
func Bool(b bool) Value {
	if b {
		return Value{Type: TypeBool, bits: 1}
	}
	return Value{Type: TypeBool}
}

// Int returns a TypeInt's number.
func (v Value) Int() int64 { return int64(v.bits) }

// Double returns a TypeDouble's number.
func (v Value) Double() float64 { return math.Float64frombits(v.bits) }

// Bool returns a TypeBool's truth.
func (v Value) Bool() bool { return v.bits != 0 }

// HasText reports whether the value lives in Text.
func (v Value) HasText() bool {
	return v.Type == TypeString || v.Type == TypeArray || v.Type == TypeMap || v.Type == TypeBytes
}

// AppendText appends the value's stored form, which ParseValue reads back.
func (v Value) AppendText(dst []byte) []byte {
	switch v.Type {
	case TypeInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case TypeDouble:
		return strconv.AppendFloat(dst, v.Double(), 'g', -1, 64)
	case TypeBool:
		return strconv.AppendBool(dst, v.Bool())
	default:
		return append(dst, v.Text...)
	}
}

// ParseValue reads what AppendText wrote.
func ParseValue(typ ValueType, text string) (Value, error) {
	switch typ {
	case TypeInt:
		n, err := strconv.ParseInt(text, 10, 64)
		return Int(n), err
	case TypeDouble:
		f, err := strconv.ParseFloat(text, 64)
		return Double(f), err
	case TypeBool:
		b, err := strconv.ParseBool(text)
		return Bool(b), err
	default:
		return Value{Type: typ, Text: text}, nil
	}
}
