package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/internal/workload"
)

const (
	// senders and requestBytes are near those of a Collector that forwards OTLP: ten consumers, 8,192 spans a batch.
	senders      = 10
	requestBytes = 2 << 20
)

// eachRequest joins the plan's records into large requests. Joined protobuf messages are one message.
func eachRequest(plan workload.Plan, use func([]byte) error) (workload.Totals, error) {
	var request []byte
	totals, err := workload.Generate(plan, func(record workload.Record) error {
		if request = append(request, record.Value...); len(request) < requestBytes {
			return nil
		}
		full := request
		request = make([]byte, 0, 2*requestBytes)
		return use(full)
	})
	if err == nil && len(request) > 0 {
		err = use(request)
	}
	return totals, err
}

// send exports the plan's spans from several senders at once.
func send(ctx context.Context, plan workload.Plan, export func(context.Context, []byte) error) (workload.Totals, error) {
	sends, ctx := errgroup.WithContext(ctx)
	sends.SetLimit(senders)
	totals, _ := eachRequest(plan, func(request []byte) error {
		sends.Go(func() error { return export(ctx, request) })
		return ctx.Err()
	})
	return totals, sends.Wait()
}

// post exports over HTTP, and tries again when it is told to, as an SDK does.
func post(base, contentType string) func(context.Context, []byte) error {
	return func(ctx context.Context, body []byte) error {
		for {
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, base+"/v1/traces", bytes.NewReader(body))
			if err != nil {
				return err
			}
			request.Header.Set("Content-Type", contentType)
			_, err = do(request)
			if !errors.Is(err, statusError(http.StatusServiceUnavailable)) && !errors.Is(err, statusError(http.StatusTooManyRequests)) {
				return err
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
}

const protobufType = "application/x-protobuf"
