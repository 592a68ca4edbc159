package query

import (
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/schema"
)

// cursor is the last trace of a page. Since it is a place in the order and not a count, traces that arrive
// meanwhile shift nothing. It keeps the first page's range, so that one like "now-1h" stands still.
type cursor struct {
	Search   uint64
	From, To int64
	Rank     int64
	TraceID  schema.TraceID
}

func (s traceSearch) fingerprint() uint64 {
	return xxh3.HashString(s.Project + "\x00" + s.Order + "\x00" + s.Filter + "\x00" + s.Text)
}

func (s traceSearch) cursorAt(last traceKey) string {
	id, _ := schema.ParseTraceID(last.hexID) // ClickHouse wrote it from 16 bytes
	at := cursor{s.fingerprint(), storable(s.From).UnixMicro(), storable(s.To).UnixMicro(), last.rank, id}
	encoded, _ := binary.Append(nil, binary.LittleEndian, at) // its size is fixed
	return base64.RawURLEncoding.EncodeToString(encoded)
}

// resume moves the search past its cursor, if it has one.
func (s *traceSearch) resume() error {
	if s.Cursor == "" {
		return nil
	}
	s.after = &cursor{}
	encoded, err := base64.RawURLEncoding.DecodeString(s.Cursor)
	if err == nil {
		_, err = binary.Decode(encoded, binary.LittleEndian, s.after)
	}
	if err != nil {
		return badParam("cursor", "it is not the next_cursor of an earlier page")
	}
	if s.after.Search != s.fingerprint() {
		return badParam("cursor", "it belongs to another search: repeat the project, filter, q and order of the first page")
	}
	s.From, s.To = time.UnixMicro(s.after.From), time.UnixMicro(s.after.To)
	return nil
}
