package otlp

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"spanledger/schema"
)

// values reads attribute values, and owns the JSON text of arrays and maps.
type values struct {
	json jx.Writer
}

func (v *values) reset() { v.json.Buf = v.json.Buf[:0] }

// addAttr appends a KeyValue.
func (v *values) addAttr(attrs *[]schema.Attr, message string) fault {
	if len(*attrs) == MaxSpanItems {
		return faultItems
	}
	key, value, found := splitAttr(message)
	*attrs = append(*attrs, schema.Attr{Key: key})
	return found.or(v.read(&(*attrs)[len(*attrs)-1].Value, value))
}

func splitAttr(message string) (key, value string, found fault) {
	// Nearly every attribute is a short key and then a short value.
	if len(message) >= 4 && message[0] == attrKey && message[1] < 0x80 {
		at := 2 + int(message[1])
		if at+2 <= len(message) && message[at] == attrValue && isRest(message, at+1) {
			return message[2:at], message[at+2:], sound
		}
	}
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case attrKey:
			key = f.text()
		case attrValue:
			value = f.text()
		}
	}
	return key, value, f.fault
}

// isRest reports whether the byte at an offset is the size of all that follows it.
func isRest(message string, at int) bool {
	return message[at] < 0x80 && at+1+int(message[at]) == len(message)
}

// read reads an AnyValue.
func (v *values) read(value *schema.Value, message string) fault {
	if len(message) >= 2 && message[0] == valueString && isRest(message, 1) {
		*value = schema.String(message[2:])
		return sound
	}
	found := readShallow(value, message)
	if value.Type != schema.TypeArray && value.Type != schema.TypeMap {
		return found
	}
	start := len(v.json.Buf)
	found = found.or(v.writeJSON(*value, 1))
	value.Text = stringOf(v.json.Buf[start:])
	return found
}

// readShallow leaves an array or a map in Text as protobuf.
func readShallow(value *schema.Value, message string) fault {
	*value = schema.Value{Type: schema.TypeEmpty}
	f := fields{message: message}
	for f.next() {
		switch f.tag {
		case valueString:
			*value = schema.String(f.text())
		case valueBool:
			*value = schema.Bool(f.number != 0)
		case valueInt:
			*value = schema.Int(int64(f.number))
		case valueDouble:
			*value = schema.Double(math.Float64frombits(f.number))
		case valueArray:
			*value = schema.Value{Type: schema.TypeArray, Text: f.text()}
		case valueMap:
			*value = schema.Value{Type: schema.TypeMap, Text: f.text()}
		case valueBytes:
			*value = schema.Value{Type: schema.TypeBytes, Text: f.text()}
		}
	}
	return f.fault
}

// writeJSON writes what readShallow read.
func (v *values) writeJSON(value schema.Value, depth int) fault {
	switch value.Type {
	case schema.TypeArray:
		return v.writeList(value, '[', ']', depth)
	case schema.TypeMap:
		return v.writeList(value, '{', '}', depth)
	case schema.TypeString:
		v.json.Str(value.Text)
	case schema.TypeBytes:
		if value.Text == "" {
			v.json.Str("")
		} else {
			v.json.Base64(bytesOf(value.Text))
		}
	case schema.TypeDouble:
		v.writeDouble(value.Double())
	case schema.TypeInt, schema.TypeBool:
		v.json.Buf = value.AppendText(v.json.Buf)
	default:
		v.json.Null()
	}
	return sound
}

func (v *values) writeList(list schema.Value, opener, closer byte, depth int) fault {
	if depth > MaxDepth {
		return faultDepth
	}
	v.json.Buf = append(v.json.Buf, opener)
	empty := len(v.json.Buf)
	f := fields{message: list.Text}
	for f.fault == sound && f.next() {
		if f.tag != listItem {
			continue
		}
		if len(v.json.Buf) > empty {
			v.json.Comma()
		}
		message := f.text()
		if list.Type == schema.TypeMap {
			var key string
			key, message, f.fault = splitAttr(message)
			v.json.FieldStart(key)
		}
		var item schema.Value
		f.note(readShallow(&item, message))
		f.note(v.writeJSON(item, depth+1))
	}
	v.json.Buf = append(v.json.Buf, closer)
	return f.fault
}

// writeDouble keeps a decimal point or an exponent, so that the number reads back as a double.
func (v *values) writeDouble(f float64) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		v.json.Str("NaN")
	case math.IsInf(f, 1):
		v.json.Str("Infinity")
	case math.IsInf(f, -1):
		v.json.Str("-Infinity")
	case size != 0 && (size < 1e-6 || size >= 1e21):
		v.json.Buf = strconv.AppendFloat(v.json.Buf, f, 'e', -1, 64)
	default:
		start := len(v.json.Buf)
		v.json.Buf = strconv.AppendFloat(v.json.Buf, f, 'f', -1, 64)
		if bytes.IndexByte(v.json.Buf[start:], '.') < 0 {
			v.json.RawStr(".0")
		}
	}
}
