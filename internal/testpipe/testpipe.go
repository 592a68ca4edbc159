// Package testpipe runs the whole write path for a test.
package testpipe

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"spanledger/pipeline"
	"spanledger/pipeline/dialect"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/pipeline/price"
	"spanledger/pipeline/redact"
	"spanledger/schema"
	"spanledger/store"
)

// Key is the installation key of every test pipeline.
const Key = "test key"

// Pipe is a running pipeline, and an intake.Sink.
type Pipe struct {
	*pipeline.Pipeline
	// Project is where Spans and JSON send to.
	Project string
	t       testing.TB
}

// Rules is the default rules under Key.
func Rules() pipeline.Rules {
	return pipeline.Rules{Dialects: dialect.DefaultConfig(), Redaction: redact.DefaultConfig(), Key: []byte(Key)}
}

// Start runs a pipeline on a migrated database until the test ends. It publishes the built-in prices if there are none.
func Start(t testing.TB, conn driver.Conn, changes ...func(*pipeline.Options)) *Pipe {
	t.Helper()
	options := pipeline.Options{
		Config: pipeline.DefaultConfig(), Rules: Rules(), Store: store.New(conn),
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	options.Config.FlushInterval = 5 * time.Millisecond
	for _, change := range changes {
		change(&options)
	}
	check(t, pipeline.EnsurePrices(t.Context(), options.Store, price.DefaultConfig()))
	p, err := pipeline.New(options)
	check(t, err)

	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- p.Run(ctx) }()
	t.Cleanup(func() { stop(); check(t, <-done) })
	return &Pipe{Pipeline: p, Project: schema.DefaultProject, t: t}
}

// Send submits protobuf requests, and returns once they are visible.
func (p *Pipe) Send(signal intake.Signal, requests ...[]byte) {
	p.t.Helper()
	wait := func(context.Context) error { return nil }
	for _, request := range requests {
		receipt, err := p.Submit(p.t.Context(), intake.Payload{
			Project: p.Project, Signal: signal, Position: schema.Position{Source: "otlp_http"}, Data: request,
		})
		check(p.t, err)
		if receipt.Rejected > 0 {
			p.t.Fatalf("rejected: %s", receipt.Reason)
		}
		wait = receipt.Wait
	}
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	check(p.t, wait(ctx))
}

// Spans sends spans in one request.
func (p *Pipe) Spans(spans ...*schema.Span) {
	p.t.Helper()
	var request otlp.Request
	for _, span := range spans {
		request.AddSpan(span)
	}
	p.Send(intake.Traces, request.Take()...)
}

// JSON sends OTLP/JSON requests.
func (p *Pipe) JSON(signal intake.Signal, requests ...[]byte) {
	p.t.Helper()
	p.Send(signal, Protobuf(p.t, signal, requests)...)
}

// Protobuf transcodes OTLP/JSON requests.
func Protobuf(t testing.TB, signal intake.Signal, requests [][]byte) [][]byte {
	t.Helper()
	encoded := make([][]byte, len(requests))
	for i, request := range requests {
		var transcoder otlp.Transcoder
		transcode := transcoder.Traces
		if signal == intake.Logs {
			transcode = transcoder.Logs
		}
		var err error
		encoded[i], err = transcode(request)
		check(t, err)
	}
	return encoded
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
