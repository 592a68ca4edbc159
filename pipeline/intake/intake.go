// Package intake is the contract between the sources of OTLP data and whatever makes it durable.
package intake

import (
	"context"
	"errors"

	"spanledger/schema"
)

// Signal is the kind of OTLP request in a payload.
type Signal uint8

// The signals that are read.
const (
	Traces Signal = iota
	Logs
)

// Payload is one OTLP export request.
type Payload struct {
	Project  string
	Signal   Signal
	Position schema.Position
	// Data is protobuf; a source transcodes JSON first. It is not kept once Submit has returned.
	Data []byte
	// Undecodable takes the place of Data when the source could not read the request, so that the rejection
	// is stored. Its text must not quote the input.
	Undecodable error
	// Rejections are the source's own, to be stored at Position. Data may then be empty.
	Rejections []schema.Rejection
}

// ErrClosed is the answer of a sink that is shutting down. The sender should try again.
var ErrClosed = errors.New("the ingester is shutting down")

// Receipt is a sink's answer to a payload.
type Receipt struct {
	// Undecodable is set when the payload as a whole was refused.
	Undecodable error
	// Accepted and Rejected count spans or log records, and Reason is the first rejection's detail.
	Accepted, Rejected int
	Reason             string
	// Erased counts those of the accepted that belong to erased traces, and are not stored.
	Erased int
	// Wait returns nil once everything derived from the payload, rejections included, is durable.
	// Payloads become durable in the order in which Submit returned.
	Wait func(context.Context) error
}

// Sink takes payloads. It is safe for concurrent use.
type Sink interface {
	// Submit blocks while the sink is full. After an error nothing of the payload need have been kept.
	Submit(ctx context.Context, payload Payload) (Receipt, error)
}
