package otlp

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"
)

const byteOrderMark = "\xef\xbb\xbf"

var errShape = errors.New("the JSON is not an OTLP request: an object or a list that leads to its spans or " +
	"log records has another type")

// syntaxError says where the text goes wrong. The parsers' own errors quote the input, so none is passed on.
func syntaxError(text []byte) error {
	if syntax, ok := errors.AsType[*stdjson.SyntaxError](stdjson.Unmarshal(text, &struct{}{})); ok {
		return fmt.Errorf("the request is not valid JSON at byte %d of %d", syntax.Offset, len(text))
	}
	return errors.New("the request's JSON nests too deeply")
}

// Transcoder turns OTLP/JSON into protobuf in one pass. A span that it cannot read is marked, and the
// Decoder rejects that span alone. The zero value is ready; use one per goroutine.
type Transcoder struct {
	json    jx.Decoder
	out     []byte
	scratch []byte
	depth   int
	// fault is the first in the span, log record, resource or scope that is being read.
	fault fault
}

// Traces transcodes an ExportTraceServiceRequest. The result is valid until the next call.
func (t *Transcoder) Traces(json []byte) ([]byte, error) { return t.request(json, formTraces) }

// Logs transcodes an ExportLogsServiceRequest. The result is valid until the next call.
func (t *Transcoder) Logs(json []byte) ([]byte, error) { return t.request(json, formLogs) }

func (t *Transcoder) request(json []byte, request form) ([]byte, error) {
	if len(json) > MaxRequestBytes {
		return nil, ErrTooLarge
	}
	json = bytes.TrimPrefix(json, []byte(byteOrderMark))
	t.json.ResetBytes(json)
	defer t.json.ResetBytes(nil)
	t.out, t.depth, t.fault = t.out[:0], 0, sound
	if next := t.json.Next(); next != jx.Object && next != jx.Invalid {
		return nil, errShape
	}
	switch err := t.fields(request); {
	case errors.Is(err, errShape):
		return nil, errShape
	case err != nil || t.json.Skip() != io.EOF: //nolint:errorlint // A wrapped EOF is a second value, cut short.
		return nil, syntaxError(json)
	default:
		return t.out, nil
	}
}

func (t *Transcoder) fields(message form) error {
	members, err := t.json.ObjIter()
	for err == nil && members.Next() {
		field := t.lookup(message, members.Key())
		switch next := t.json.Next(); {
		case field.form == formUnknown || next == jx.Null:
			err = t.json.Skip()
		case !field.repeated:
			err = t.value(field, next)
		case next == jx.Array:
			err = t.list(field)
		case message.isFraming():
			err = errShape
		default:
			err = t.skip(faultType)
		}
	}
	if err != nil {
		return err
	}
	return members.Err()
}

// lookup also takes a field's snake_case name.
func (t *Transcoder) lookup(message form, key []byte) jsonField {
	field := fieldOf(message, stringOf(key))
	if field.form != formUnknown || bytes.IndexByte(key, '_') < 0 {
		return field
	}
	t.scratch = appendCamelCase(t.scratch[:0], key)
	return fieldOf(message, stringOf(t.scratch))
}

func appendCamelCase(dst, snake []byte) []byte {
	for i := 0; i < len(snake); i++ {
		c := snake[i]
		if c == '_' && i+1 < len(snake) && 'a' <= snake[i+1] && snake[i+1] <= 'z' {
			i++
			c = snake[i] - 'a' + 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

func (t *Transcoder) list(field jsonField) error {
	items, err := t.json.ArrIter()
	for err == nil && items.Next() {
		next := t.json.Next()
		if next != jx.Null {
			err = t.value(field, next)
			continue
		}
		if field.form == formValue {
			t.out = append(t.out, field.tag, 0)
		}
		err = t.json.Null()
	}
	if err != nil {
		return err
	}
	return items.Err()
}

func (t *Transcoder) value(field jsonField, next jx.Type) error {
	if field.form < formTraces {
		return t.scalar(field, next)
	}
	var start int
	t.out, start = begin(t.out, field.tag)
	if err := t.message(field.form, next); err != nil {
		return err
	}
	if field.form.ownsFaults() && t.fault != sound {
		t.out, t.fault = appendVarint(t.out, faultMark, uint64(t.fault)), sound
	}
	t.out = finish(t.out, start)
	return nil
}

func (t *Transcoder) message(message form, next jx.Type) error {
	switch {
	case next != jx.Object && next != jx.Invalid && message.isFraming():
		return errShape
	case next != jx.Object:
		return t.skip(faultType)
	case message != formArray && message != formMap:
		return t.fields(message)
	case t.depth == MaxDepth:
		return t.skip(faultDepth)
	}
	t.depth++
	err := t.fields(message)
	t.depth--
	return err
}

func (t *Transcoder) skip(found fault) error {
	t.fault = t.fault.or(found)
	return t.json.Skip()
}
