package otlp

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"spanledger/schema"
)

var (
	spanKindNames   = []string{"UNSPECIFIED", "INTERNAL", "SERVER", "CLIENT", "PRODUCER", "CONSUMER"}
	statusCodeNames = []string{"UNSET", "OK", "ERROR"}
)

func (t *Transcoder) scalar(field jsonField, next jx.Type) (err error) {
	var text []byte
	switch {
	case field.form == formString && next == jx.String:
		t.out, err = appendJSONString(t.out, &t.json, field.tag)
		return err
	case next == jx.String:
		text, err = t.json.StrBytes()
	case next == jx.Number && field.form.takesNumber(), next == jx.Bool && field.form == formBool:
		text, err = t.json.Raw()
	default:
		return t.skip(faultType)
	}
	if err == nil && !t.appendScalar(field, stringOf(text)) {
		t.fault = t.fault.or(faultType)
	}
	return err
}

func (f form) takesNumber() bool {
	return formInt <= f && f <= formFlags || f == formSpanKind || f == formStatusCode
}

// appendScalar reports whether the text was readable.
func (t *Transcoder) appendScalar(field jsonField, text string) (ok bool) {
	var n uint64
	switch field.form {
	case formTraceID:
		t.appendID(field.tag, text, len(schema.TraceID{}))
		return true
	case formSpanID:
		t.appendID(field.tag, text, len(schema.SpanID{}))
		return true
	case formBytes:
		t.scratch, ok = appendBase64(t.scratch[:0], text)
		t.out = appendSized(t.out, field.tag, t.scratch)
	case formBool:
		t.out, ok = appendBool(t.out, text == "true"), text == "true" || text == "false"
	case formInt:
		t.out, ok = appendInteger(t.out, text)
	case formDouble:
		f, err := strconv.ParseFloat(text, 64)
		t.out, ok = appendFixed64(t.out, field.tag, math.Float64bits(f)), err == nil
	case formTime:
		n, ok = parseUnsigned(text)
		t.out = appendFixed64(t.out, field.tag, n)
	case formFlags:
		n, ok = parseUnsigned(text)
		t.out = binary.LittleEndian.AppendUint32(binary.AppendUvarint(t.out, spanFlags), uint32(n))
	case formSpanKind:
		n, ok = parseEnum(text, "SPAN_KIND_", spanKindNames)
		t.out = appendVarint(t.out, spanKind, n)
	default:
		n, ok = parseEnum(text, "STATUS_CODE_", statusCodeNames)
		t.out = appendVarint(t.out, statusCode, n)
	}
	return ok
}

// appendID reads hex, as OTLP says, or base64, as generic protobuf encoders write. Other text becomes an id
// of the wrong size, which the decoder deals with as it does in protobuf.
func (t *Transcoder) appendID(tag byte, text string, size int) {
	id, err := hex.AppendDecode(t.scratch[:0], bytesOf(text))
	if err != nil && err != hex.ErrLength { //nolint:errorlint // The package returns it bare.
		id, _ = appendBase64(id[:0], text)
	}
	if text != "" && (len(id) != size || len(text) > 2*size) {
		id = append(id[:0], 0)
	}
	t.scratch, t.out = id, appendSized(t.out, tag, id)
}

// appendBase64 takes either alphabet, padded or not, as protobuf's JSON mapping does.
func appendBase64(dst []byte, text string) ([]byte, bool) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	out, err := encoding.AppendDecode(dst, bytesOf(strings.TrimRight(text, "=")))
	if err != nil {
		return dst, false
	}
	return out, true
}

// appendInteger takes 12.0 and 1e3 as integers, and keeps as a double what JavaScript calls an integer
// but 64 bits cannot hold.
func appendInteger(dst []byte, text string) ([]byte, bool) {
	if !isInteger(text) {
		if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
			return appendVarint(dst, valueInt, uint64(int64(f))), true
		}
	}
	return appendNumber(dst, text)
}

func parseUnsigned(text string) (uint64, bool) {
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return uint64(f), err == nil && f >= 0 && f < 1<<64
}

// parseEnum reads a name that it does not know as unspecified, as the decoder does a number.
func parseEnum(text, prefix string, names []string) (uint64, bool) {
	if text != "" && text[0] <= '9' {
		n, err := strconv.ParseFloat(text, 64)
		return uint64(int64(n)), err == nil
	}
	return uint64(max(slices.Index(names, strings.TrimPrefix(strings.ToUpper(text), prefix)), 0)), true
}
