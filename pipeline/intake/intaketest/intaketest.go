// Package intaketest gives the tests of sources a sink in memory, and requests to send to it.
package intaketest

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// Sink decodes payloads as the pipeline does, and counts what it is given by name. The zero value is ready.
type Sink struct {
	// Admission holds up Submit, as a full sink does, and Storage holds up receipts, as a slow database does.
	Admission, Storage Gate

	mutex   sync.Mutex
	decoder otlp.Decoder
	payload intake.Payload
	receipt intake.Receipt
	seen    Seen
}

// Seen is what a sink has been given, durable or not.
type Seen struct {
	// Spans counts by name, Logs by event name, and Projects counts both.
	Spans, Logs, Projects map[string]int
	Rejections            []schema.Rejection
}

// Seen returns a copy.
func (s *Sink) Seen() Seen {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return Seen{maps.Clone(s.seen.Spans), maps.Clone(s.seen.Logs), maps.Clone(s.seen.Projects), slices.Clone(s.seen.Rejections)}
}

// Submit implements intake.Sink.
func (s *Sink) Submit(ctx context.Context, payload intake.Payload) (intake.Receipt, error) {
	if err := s.Admission.pass(ctx); err != nil {
		return intake.Receipt{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.payload, s.receipt = payload, intake.Receipt{Wait: s.Storage.pass}
	for _, rejection := range payload.Rejections {
		visitor{s}.Reject(rejection)
	}
	err := payload.Undecodable
	if err == nil && payload.Signal == intake.Logs {
		err = s.decoder.Logs(payload.Data, visitor{s})
	} else if err == nil {
		err = s.decoder.Traces(payload.Data, visitor{s})
	}
	if err != nil {
		visitor{s}.Reject(schema.Rejection{Index: -1, Reason: otlp.ReasonUndecodable, Detail: err.Error()})
	}
	s.payload, s.receipt.Undecodable = intake.Payload{}, err
	return s.receipt, nil
}

type visitor struct{ *Sink }

func (v visitor) Span(span *schema.Span)       { v.accept(&v.seen.Spans, span.Name) }
func (v visitor) Log(record *schema.LogRecord) { v.accept(&v.seen.Logs, record.EventName) }

func (v visitor) accept(counts *map[string]int, name string) {
	v.receipt.Accepted++
	increment(counts, name)
	increment(&v.seen.Projects, v.payload.Project)
}

func increment(counts *map[string]int, key string) {
	if *counts == nil {
		*counts = map[string]int{}
	}
	(*counts)[strings.Clone(key)]++
}

func (v visitor) Reject(rejection schema.Rejection) {
	if v.receipt.Rejected++; v.receipt.Reason == "" {
		v.receipt.Reason = rejection.Detail
	}
	rejection.Position = v.payload.Position
	v.seen.Rejections = append(v.seen.Rejections, rejection)
}

// Gate holds callers up, or fails them. It starts open.
type Gate struct {
	mutex   sync.Mutex
	shut    bool
	err     error
	waiting int
}

// Shut makes callers wait.
func (g *Gate) Shut() { g.set(true, nil) }

// Open lets callers pass.
func (g *Gate) Open() { g.set(false, nil) }

// Fail gives callers an error.
func (g *Gate) Fail(err error) { g.set(false, err) }

// Waiting is how many callers are held up.
func (g *Gate) Waiting() int {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.waiting
}

func (g *Gate) set(shut bool, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.shut, g.err = shut, err
}

func (g *Gate) pass(ctx context.Context) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.waiting++
	for g.shut && ctx.Err() == nil {
		g.mutex.Unlock()
		time.Sleep(5 * time.Millisecond)
		g.mutex.Lock()
	}
	g.waiting--
	if g.shut {
		return ctx.Err()
	}
	return g.err
}

// Span makes a valid span with the name "span N", and a text attribute of the given size.
func Span(n, textBytes int) *schema.Span {
	start := time.Now().UnixNano()
	span := &schema.Span{
		TraceID: schema.TraceID{1}, Name: fmt.Sprint("span ", n), Start: start, End: start + 1,
		Attrs: []schema.Attr{{Key: "text", Value: schema.String(strings.Repeat("x", textBytes))}},
	}
	binary.BigEndian.PutUint64(span.SpanID[:], uint64(n)+1)
	return span
}

// Traces is a protobuf request.
func Traces(spans ...*schema.Span) []byte {
	var request otlp.Request
	for _, span := range spans {
		request.AddSpan(span)
	}
	return slices.Concat(request.Take()...)
}

// Logs is a protobuf request of events.
func Logs(names ...string) []byte {
	var request otlp.Request
	for _, name := range names {
		request.AddLog(&schema.LogRecord{TraceID: schema.TraceID{1}, Time: time.Now().UnixNano(), EventName: name})
	}
	return slices.Concat(request.Take()...)
}

// TracesJSON is an OTLP/JSON request, on one line, of a span with the name "span N".
func TracesJSON(n int) string {
	return fmt.Sprintf(`{"resourceSpans":[{"resource":{},"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x",`+
		`"name":"span %d","startTimeUnixNano":"%d","status":{"message":"a \"}{\" \\"}}]}]}]}`, 1, n+1, n, time.Now().UnixNano())
}

// LogsJSON is an OTLP/JSON request, on one line, of an event.
func LogsJSON(name string) string {
	return fmt.Sprintf(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":%q}]}]}]}`, name)
}

// Eventually fails the test unless the condition comes to hold.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}
