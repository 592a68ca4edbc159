package receiver

import (
	"context"
	"errors"
	"fmt"
	"time"

	collogs "go.opentelemetry.io/proto/otlp/collector/logs/v1"
	colmetrics "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	coltrace "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// retryAfter is how long a sender is asked to wait.
const retryAfter = time.Second

// reader fills a buffer with a request, and returns it as protobuf. Its errors never quote the input.
type reader func(*buffer) ([]byte, error)

// errSlowSender ends a request that did not arrive whole. Nothing is wrong with its data.
var errSlowSender = errors.New("the request did not arrive in time")

// export stores one request and returns its response, or the status that refuses it.
func (r *Receiver) export(ctx context.Context, source, project string, signal intake.Signal, read reader) (proto.Message, *status.Status) {
	receipt, err := r.store(ctx, source, project, signal, read)
	count := func(outcome string) { r.answers.WithLabelValues(source, outcome).Inc() }
	switch {
	case errors.Is(receipt.Undecodable, otlp.ErrTooLarge):
		count("too_large")
		return nil, status.New(codes.ResourceExhausted, receipt.Undecodable.Error())
	case receipt.Undecodable != nil:
		count("undecodable")
		return nil, status.New(codes.InvalidArgument, receipt.Undecodable.Error())
	case err != nil:
		count("retry")
		r.busyLogs.Do(func() { r.log.Warn("telling OTLP senders to retry", "cause", err) })
		return nil, status.New(codes.Unavailable, whyRetry(err))
	case receipt.Rejected > 0:
		count("partial")
	default:
		count("stored")
	}
	return response(signal, receipt), nil
}

// store also hands the sink a request that could not be read, so that its rejection is kept.
func (r *Receiver) store(ctx context.Context, source, project string, signal intake.Signal, read reader) (intake.Receipt, error) {
	if !r.requests.take(1) {
		return intake.Receipt{}, errBusy
	}
	defer r.requests.give(1)

	held := r.borrow()
	payload := intake.Payload{Project: project, Signal: signal, Position: schema.Position{Source: source}}
	data, err := read(held)
	switch {
	case errors.Is(err, errBusy), errors.Is(err, errSlowSender):
		r.release(held)
		return intake.Receipt{}, err
	case errors.Is(err, otlp.ErrTooLarge):
		payload.Undecodable = tooLargeError(r.config.MaxRequestMB)
	case err != nil:
		payload.Undecodable = err
	default:
		payload.Data = data
	}

	// A request that has arrived is stored even if its sender has gone, since not every sender retries.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.config.Timeout)
	defer cancel()
	receipt, err := r.sink.Submit(ctx, payload)
	r.release(held)
	if err == nil {
		err = receipt.Wait(ctx)
	}
	if payload.Undecodable != nil {
		receipt.Undecodable = payload.Undecodable
	}
	return receipt, err
}

// tooLargeError is otlp.ErrTooLarge under the configured limit, in MiB.
type tooLargeError int

func (e tooLargeError) Error() string {
	return fmt.Sprintf("the request is larger than %d MiB after decompression: send smaller batches", int(e))
}

func (tooLargeError) Unwrap() error { return otlp.ErrTooLarge }

// whyRetry keeps the storage's own errors, which may name hosts and users, from senders.
func whyRetry(err error) string {
	if errors.Is(err, errBusy) || errors.Is(err, errSlowSender) || errors.Is(err, intake.ErrClosed) {
		return err.Error() + "; try again"
	}
	return "storage is slow or down; try again"
}

func response(signal intake.Signal, receipt intake.Receipt) proto.Message {
	rejected := int64(receipt.Rejected)
	if signal == intake.Logs {
		answer := &collogs.ExportLogsServiceResponse{}
		if rejected > 0 {
			answer.PartialSuccess = &collogs.ExportLogsPartialSuccess{RejectedLogRecords: rejected, ErrorMessage: receipt.Reason}
		}
		return answer
	}
	answer := &coltrace.ExportTraceServiceResponse{}
	if rejected > 0 {
		answer.PartialSuccess = &coltrace.ExportTracePartialSuccess{RejectedSpans: rejected, ErrorMessage: receipt.Reason}
	}
	return answer
}

// ignoreMetrics answers with OTLP's form of a warning. SDKs send all signals to one endpoint by default,
// and would log a refusal as a failure every minute.
func (r *Receiver) ignoreMetrics(source string) proto.Message {
	r.answers.WithLabelValues(source, "metrics_ignored").Inc()
	return &colmetrics.ExportMetricsServiceResponse{PartialSuccess: &colmetrics.ExportMetricsPartialSuccess{
		ErrorMessage: "Spanledger derives its metrics from spans and does not store OTLP metrics: set OTEL_METRICS_EXPORTER=none",
	}}
}
