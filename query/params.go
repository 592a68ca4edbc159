package query

import (
	"fmt"
	"strconv"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"spanledger/schema"
)

// params collects a statement's values. They travel beside the SQL, never in it. The zero value is ready.
type params struct {
	values []any
}

// bind returns the placeholder for a value of the given ClickHouse type.
func (p *params) bind(typ string, value any) string {
	name := fmt.Sprintf("p%d", len(p.values))
	p.values = append(p.values, clickhouse.Named(name, value))
	return "{" + name + ":" + typ + "}"
}

// text returns the placeholder for a string.
func (p *params) text(value string) string { return p.bind("String", value) }

// time returns SQL for an instant, as a DateTime64 in microseconds.
func (p *params) time(value time.Time) string {
	return p.bind("DateTime64(6, 'UTC')", storable(value).UTC().Format("2006-01-02 15:04:05.000000"))
}

// micros returns SQL for an instant, in Unix microseconds.
func (p *params) micros(value time.Time) string {
	return strconv.FormatInt(storable(value).UnixMicro(), 10)
}

// seconds returns SQL for an instant, in whole Unix seconds.
func (p *params) seconds(value time.Time) string {
	return strconv.FormatInt(storable(value).Unix(), 10)
}

// traceID returns SQL for a trace id, as it is stored.
func (p *params) traceID(id schema.TraceID) string {
	return "toFixedString(unhex(" + p.text(id.String()) + "), 16)"
}

// traceIDs returns SQL for a set of trace ids, which are given in hex.
func (p *params) traceIDs(ids []string) string {
	return "(SELECT toFixedString(unhex(arrayJoin(" + p.bind("Array(String)", ids) + ")), 16))"
}

func (p *params) list() []any {
	if p == nil {
		return nil
	}
	return p.values
}

// storable moves a time into the years that ClickHouse's DateTime holds.
func storable(t time.Time) time.Time {
	first, last := time.Unix(0, 0), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case t.Before(first):
		return first
	case t.After(last):
		return last
	default:
		return t
	}
}
