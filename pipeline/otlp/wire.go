package otlp

import (
	"encoding/binary"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

// A tag is a field's number shifted left by three, and its wire type. As in the reference decoder, a known
// number with another type is an unknown field.
const (
	varint  = 0
	fixed64 = 1
	sized   = 2
	fixed32 = 5
)

// The tags of opentelemetry-proto. Traces and logs share their outer layers.
const (
	requestGroup = 1<<3 | sized // ResourceSpans, ResourceLogs
	groupOrigin  = 1<<3 | sized // its Resource; one level down, the InstrumentationScope
	groupMember  = 2<<3 | sized // its ScopeSpans or ScopeLogs; one level down, a Span or a LogRecord

	resourceAttr = 1<<3 | sized
	scopeName    = 1<<3 | sized
	scopeVersion = 2<<3 | sized
	scopeAttr    = 3<<3 | sized

	spanTraceID  = 1<<3 | sized
	spanID       = 2<<3 | sized
	spanState    = 3<<3 | sized
	spanParentID = 4<<3 | sized
	spanName     = 5<<3 | sized
	spanKind     = 6<<3 | varint
	spanStart    = 7<<3 | fixed64
	spanEnd      = 8<<3 | fixed64
	spanAttr     = 9<<3 | sized
	spanEvent    = 11<<3 | sized
	spanLink     = 13<<3 | sized
	spanStatus   = 15<<3 | sized
	spanFlags    = 16<<3 | fixed32

	eventTime     = 1<<3 | fixed64
	eventName     = 2<<3 | sized
	eventAttr     = 3<<3 | sized
	linkTraceID   = 1<<3 | sized
	linkSpanID    = 2<<3 | sized
	linkAttr      = 4<<3 | sized
	statusMessage = 2<<3 | sized
	statusCode    = 3<<3 | varint

	logTime      = 1<<3 | fixed64
	logBody      = 5<<3 | sized
	logAttr      = 6<<3 | sized
	logTraceID   = 9<<3 | sized
	logSpanID    = 10<<3 | sized
	logObserved  = 11<<3 | fixed64
	logEventName = 12<<3 | sized

	attrKey     = 1<<3 | sized
	attrValue   = 2<<3 | sized
	valueString = 1<<3 | sized
	valueBool   = 2<<3 | varint
	valueInt    = 3<<3 | varint
	valueDouble = 4<<3 | fixed64
	valueArray  = 5<<3 | sized
	valueMap    = 6<<3 | sized
	valueBytes  = 7<<3 | sized
	listItem    = 1<<3 | sized // of ArrayValue and KeyValueList

	// faultMark is ours: the transcoder leaves it in a message that it could not read in full.
	faultMark = uint64(protowire.MaxValidNumber)<<3 | varint

	// The two parts of AppendOrigin's output.
	originResource = 1<<3 | sized
	originScope    = 2<<3 | sized
)

// fields walks a message. It holds offsets, not slices, so that a step writes no pointer.
type fields struct {
	message    string
	start, end int
	tag        uint64
	// number is the value of a field that is not sized.
	number uint64
	fault  fault
}

// next steps to the next field. It returns false at the end, and sets fault if the message is broken.
func (f *fields) next() bool {
	m, at := f.message, f.end
	if at+1 < len(m) {
		// Most fields have a one-byte tag and a one-byte size.
		tag, size := m[at], int(m[at+1])
		if tag&0x87 == sized && tag > 7 && size < 0x80 && at+2+size <= len(m) {
			f.tag, f.start, f.end = uint64(tag), at+2, at+2+size
			return true
		}
	}
	return at < len(m) && f.nextOfAnyForm()
}

func (f *fields) nextOfAnyForm() bool {
	rest := bytesOf(f.message[f.end:])
	tag, tagSize := protowire.ConsumeVarint(rest)
	number, wireType := protowire.DecodeTag(tag)
	if tagSize < 0 || !number.IsValid() {
		f.fault = faultWire
		return false
	}
	rest = rest[tagSize:]
	var size int
	var content []byte
	switch wireType {
	case protowire.BytesType:
		content, size = protowire.ConsumeBytes(rest)
	case protowire.VarintType:
		f.number, size = protowire.ConsumeVarint(rest)
	case protowire.Fixed64Type:
		f.number, size = protowire.ConsumeFixed64(rest)
	case protowire.Fixed32Type:
		var n uint32
		n, size = protowire.ConsumeFixed32(rest)
		f.number = uint64(n)
	default:
		size = protowire.ConsumeFieldValue(number, wireType, rest)
	}
	if size < 0 {
		f.fault = faultWire
		return false
	}
	f.tag = tag
	f.end += tagSize + size
	f.start = f.end - len(content)
	if tag == faultMark {
		f.note(fault(f.number))
	}
	return true
}

// text is the content of a sized field.
func (f *fields) text() string { return f.message[f.start:f.end] }

// note keeps the first fault.
func (f *fields) note(found fault) { f.fault = f.fault.or(found) }

func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) } //nolint:gosec // Borrowed.
func bytesOf(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) } //nolint:gosec // Only read.

func appendVarint(dst []byte, tag, n uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, tag), n)
}

func appendFixed64(dst []byte, tag byte, n uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, tag), n)
}

func appendHeader(dst []byte, tag byte, size int) []byte {
	return binary.AppendUvarint(append(dst, tag), uint64(size))
}

func appendSized[T string | []byte](dst []byte, tag byte, content T) []byte {
	return append(appendHeader(dst, tag, len(content)), content...)
}

// appendText leaves out an empty string, as protobuf does.
func appendText(dst []byte, tag byte, text string) []byte {
	if text == "" {
		return dst
	}
	return appendSized(dst, tag, text)
}

// sizeOfSized is the size of a sized field with a one-byte tag.
func sizeOfSized(content int) int { return 1 + protowire.SizeBytes(content) }

// begin opens a sized field whose size is not yet known, and returns where its content starts.
func begin(dst []byte, tag byte) ([]byte, int) { return append(dst, tag, 0), len(dst) + 2 }

// finish writes the size of the field that begin opened, and moves the content if the size needs more room.
func finish(dst []byte, start int) []byte {
	size := len(dst) - start
	if size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	extra := protowire.SizeVarint(uint64(size)) - 1
	var room [binary.MaxVarintLen64]byte
	dst = append(dst, room[:extra]...)
	copy(dst[start+extra:], dst[start:start+size])
	binary.PutUvarint(dst[start-1:], uint64(size))
	return dst
}
