// Package schema is the vocabulary that the write and read paths share: spans, traces, scores and the
// catalog of measures. It imports nothing of ours.
package schema

import (
	"encoding/hex"
	"fmt"

	"github.com/zeebo/xxh3"
)

// DefaultProject owns every row that no key or topic assigns elsewhere.
const DefaultProject = "default"

// TraceID identifies a trace. Its text form is 32 lowercase hex digits.
type TraceID [16]byte

// SpanID identifies a span within its trace. The zero value means "none".
type SpanID [8]byte

// ParseTraceID reads 32 hex digits in either letter case.
func ParseTraceID(text string) (id TraceID, err error) {
	err = id.UnmarshalText([]byte(text))
	return id, err
}

func (id TraceID) String() string { return hex.EncodeToString(id[:]) }
func (id SpanID) String() string  { return hex.EncodeToString(id[:]) }

// IsZero reports whether the id is absent.
func (id TraceID) IsZero() bool { return id == TraceID{} }

// IsZero reports whether the id is absent.
func (id SpanID) IsZero() bool { return id == SpanID{} }

// MarshalText writes the id as hex.
func (id TraceID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// MarshalText writes the id as hex.
func (id SpanID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads the id from hex.
func (id *TraceID) UnmarshalText(text []byte) error { return decodeID(id[:], text, "trace") }

// UnmarshalText reads the id from hex.
func (id *SpanID) UnmarshalText(text []byte) error { return decodeID(id[:], text, "span") }

func decodeID(id, text []byte, what string) error {
	if len(text) == 2*len(id) {
		if _, err := hex.Decode(id, text); err == nil {
			return nil
		}
	}
	return fmt.Errorf("a %s id is %d hex digits", what, 2*len(id))
}

// Bucket is a short hash, which leads the key of the tables that are searched by id alone. It is stored, so it cannot change.
func (id TraceID) Bucket() uint32 { return uint32(xxh3.Hash(id[:])) }
