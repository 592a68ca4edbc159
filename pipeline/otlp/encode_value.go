package otlp

import (
	"errors"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"spanledger/schema"
)

var errNotAValue = errors.New("not a JSON value within the nesting limit")

// appendValue appends the fields of an AnyValue.
func appendValue(dst []byte, value *schema.Value) []byte {
	switch value.Type {
	case schema.TypeString:
		return appendSized(dst, valueString, value.Text)
	case schema.TypeBytes:
		return appendSized(dst, valueBytes, value.Text)
	case schema.TypeInt:
		return appendVarint(dst, valueInt, uint64(value.Int()))
	case schema.TypeDouble:
		return appendFixed64(dst, valueDouble, math.Float64bits(value.Double()))
	case schema.TypeBool:
		return appendBool(dst, value.Bool())
	case schema.TypeArray, schema.TypeMap:
		return appendStructure(dst, value.Text)
	default:
		return dst
	}
}

func appendBool(dst []byte, truth bool) []byte {
	if truth {
		return append(dst, valueBool, 1)
	}
	return append(dst, valueBool, 0)
}

// appendStructure turns plain JSON back into an array or a map. Text that is not JSON is kept as a string.
func appendStructure(dst []byte, text string) []byte {
	json := jx.GetDecoder()
	defer jx.PutDecoder(json)
	json.ResetBytes(bytesOf(text))
	out, err := appendPlainJSON(dst, json, 1)
	if err != nil || json.Next() != jx.Invalid {
		return appendSized(dst, valueString, text)
	}
	return out
}

func appendPlainJSON(dst []byte, json *jx.Decoder, depth int) ([]byte, error) {
	switch next := json.Next(); {
	case next == jx.String:
		return appendJSONString(dst, json, valueString)
	case next == jx.Number:
		raw, err := json.Raw()
		out, _ := appendNumber(dst, stringOf(raw))
		return out, err
	case next == jx.Bool:
		truth, err := json.Bool()
		return appendBool(dst, truth), err
	case next == jx.Null:
		return dst, json.Null()
	case next == jx.Array && depth <= MaxDepth:
		return appendPlainArray(dst, json, depth)
	case next == jx.Object && depth <= MaxDepth:
		return appendPlainMap(dst, json, depth)
	default:
		return dst, errNotAValue
	}
}

func appendPlainArray(dst []byte, json *jx.Decoder, depth int) ([]byte, error) {
	dst, list := begin(dst, valueArray)
	err := json.Arr(func(json *jx.Decoder) (err error) {
		var item int
		dst, item = begin(dst, listItem)
		if dst, err = appendPlainJSON(dst, json, depth+1); err == nil {
			dst = finish(dst, item)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return finish(dst, list), nil
}

func appendPlainMap(dst []byte, json *jx.Decoder, depth int) ([]byte, error) {
	dst, list := begin(dst, valueMap)
	err := json.ObjBytes(func(json *jx.Decoder, key []byte) (err error) {
		var item, value int
		dst, item = begin(dst, listItem)
		dst, value = begin(appendSized(dst, attrKey, key), attrValue)
		if dst, err = appendPlainJSON(dst, json, depth+1); err == nil {
			dst = finish(finish(dst, value), item)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return finish(dst, list), nil
}

func appendJSONString(dst []byte, json *jx.Decoder, tag byte) ([]byte, error) {
	dst, start := begin(dst, tag)
	dst, err := json.StrAppend(dst)
	if err != nil {
		return nil, err
	}
	return finish(dst, start), nil
}

// appendNumber appends an integer where the text is one that fits, and otherwise a double.
func appendNumber(dst []byte, text string) ([]byte, bool) {
	if isInteger(text) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return appendVarint(dst, valueInt, uint64(n)), true
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	return appendFixed64(dst, valueDouble, math.Float64bits(f)), err == nil
}

// isInteger spares strconv the allocation of an error for every double.
func isInteger(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c < '0' || c > '9') && c != '-' {
			return false
		}
	}
	return true
}
