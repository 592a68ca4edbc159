package teststack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/internal/workload"
)

const (
	senders    = 32
	retryPause = 200 * time.Millisecond
)

// ErrRetry is an answer after which OTLP tells a sender to try again, or no answer.
var ErrRetry = errors.New("try again")

// Traffic is a plan's requests, and what they must come to.
type Traffic struct {
	Requests [][]byte
	workload.Totals
}

// Generate makes agent runs with prompts, among ordinary traces, spread over three hours of yesterday.
func Generate(t testing.TB, seed uint64, spans int64) (traffic Traffic) {
	t.Helper()
	shape := workload.Chat
	shape.Ordinary, shape.Rate = 0.1, float64(spans)/(3*time.Hour).Seconds()
	plan := workload.Plan{Shape: shape, Seed: seed, Spans: spans, Start: time.Now().Add(-24 * time.Hour).Truncate(time.Hour)}
	// Exporters of a slow stream send few spans at a time. Protobuf requests merge by concatenation.
	var merged int
	var err error
	traffic.Totals, err = workload.Generate(plan, func(record workload.Record) error {
		if merged == 0 {
			traffic.Requests = append(traffic.Requests, nil)
		}
		last := &traffic.Requests[len(traffic.Requests)-1]
		*last = append(*last, record.Value...)
		if merged += record.Spans; merged >= 100 {
			*last, merged = bytes.Clone(*last), 0 // without the spare capacity
		}
		return nil
	})
	Must(t, err)
	return traffic
}

// Post sends a request once, and returns nil if it was acknowledged.
func Post(ctx context.Context, url string, request []byte) error {
	status, body, err := exchange(ctx, http.MethodPost, url, bytes.NewReader(request))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRetry, err)
	}
	switch status {
	case http.StatusOK:
		return nil
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return fmt.Errorf("%w: status %d", ErrRetry, status)
	default:
		return fmt.Errorf("%s answered %d: %q", url, status, body)
	}
}

// Sender is a fleet of exporters behind a load balancer. It repeats a request until it is acknowledged, and never after.
type Sender struct {
	To []*Service
	// Retries counts the attempts that failed.
	Retries atomic.Int64
	turn    atomic.Int64
}

// Send delivers the requests, evenly over at least the given time.
func (s *Sender) Send(ctx context.Context, requests [][]byte, over time.Duration) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(senders)
	for _, request := range requests {
		group.Go(func() error { return s.deliver(ctx, request) })
		time.Sleep(over / time.Duration(len(requests)))
	}
	return group.Wait()
}

func (s *Sender) deliver(ctx context.Context, request []byte) error {
	for ctx.Err() == nil {
		if err := Post(ctx, s.To[int(s.turn.Add(1))%len(s.To)].OTLP, request); !errors.Is(err, ErrRetry) {
			return err
		}
		s.Retries.Add(1)
		time.Sleep(retryPause)
	}
	return ctx.Err()
}

// Send delivers the requests at once.
func Send(t testing.TB, requests [][]byte, to ...*Service) {
	t.Helper()
	Must(t, (&Sender{To: to}).Send(t.Context(), requests, 0))
}
