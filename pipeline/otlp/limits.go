// Package otlp reads and writes OTLP export requests as a stream: it builds no object tree, and allocates
// nothing once its scratch space has grown.
package otlp

import (
	"errors"
	"time"
)

// The limits on input.
const (
	// MaxRequestBytes bounds an export request, after decompression.
	MaxRequestBytes = 64 << 20
	// MaxRequestItems bounds the spans or log records of a request.
	MaxRequestItems = 2_000_000
	// MaxSpanBytes bounds one span or log record, as protobuf.
	MaxSpanBytes = 32 << 20
	// MaxSpanItems bounds each of a span's attributes, its events, its links, and the attributes of those.
	MaxSpanItems = 200_000
	// MaxOriginBytes and MaxOriginAttrs bound a resource, and a scope.
	MaxOriginBytes = 1 << 20
	MaxOriginAttrs = 4096
	// MaxDepth bounds the nesting of arrays and maps in a value.
	MaxDepth = 64
	// MaxClockLead is how far ahead of ours a sender's clock may be.
	MaxClockLead = 24 * time.Hour

	earliestTime = 1420070400 * int64(time.Second) // 2015-01-01
)

// The reasons for a rejection.
const (
	ReasonUndecodable = "undecodable"
	ReasonInvalidID   = "invalid_id"
	ReasonInvalidTime = "invalid_time"
	ReasonMalformed   = "malformed"
	ReasonTooDeep     = "too_deep"
	ReasonTooLarge    = "too_large"
)

// ErrTooLarge refuses a request over MaxRequestBytes.
var ErrTooLarge = errors.New("the request is larger than 64 MiB")

var (
	errFraming      = errors.New("the request is not OTLP protobuf: it is cut short, or in another format")
	errTooManyItems = errors.New("the request holds more than 2,000,000 spans or log records")
)

// fault is what is wrong with one span or log record.
type fault uint8

const (
	sound fault = iota
	faultWire
	faultType
	faultDepth
	faultBytes
	faultItems
	faultOriginSize
	faultTraceID
	faultSpanID
	faultParentID
	faultPast
	faultFuture
)

// explain gives the reason and its detail, neither of which depends on the input's text.
func (f fault) explain() (reason, detail string) {
	switch f {
	case faultType:
		return ReasonMalformed, "a JSON field has the wrong type or an unreadable value"
	case faultDepth:
		return ReasonTooDeep, "a value nests more than 64 arrays or maps"
	case faultBytes:
		return ReasonTooLarge, "it is larger than 32 MiB"
	case faultItems:
		return ReasonTooLarge, "it has more than 200,000 attributes, events or links"
	case faultOriginSize:
		return ReasonTooLarge, "it has more than 1 MiB or 4,096 attributes"
	case faultTraceID:
		return ReasonInvalidID, "the trace id is missing, all zeros, or not 16 bytes (32 hex digits)"
	case faultSpanID:
		return ReasonInvalidID, "the span id is missing, all zeros, or not 8 bytes (16 hex digits)"
	case faultParentID:
		return ReasonInvalidID, "the parent span id is not 8 bytes (16 hex digits)"
	case faultPast:
		return ReasonInvalidTime, "the time is missing or before 2015: OTLP times are Unix nanoseconds"
	case faultFuture:
		return ReasonInvalidTime, "the time is more than a day ahead: check the sender's clock"
	default:
		return ReasonMalformed, "its protobuf encoding is broken"
	}
}

// or returns the first of two faults.
func (f fault) or(next fault) fault {
	if f != sound {
		return f
	}
	return next
}
