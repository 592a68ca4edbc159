package pipeline

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
)

const (
	// attemptTimeout frees a write from a connection that has gone silent.
	attemptTimeout = 2 * time.Minute
	firstRetry     = 100 * time.Millisecond
	slowestRetry   = 5 * time.Second
	stallLogEvery  = 10 * time.Second
)

// retrier repeats a step until it works: when storage is down, ingestion waits and says so.
type retrier struct {
	logger  *slog.Logger
	metrics *metrics
	logs    rate.Sometimes

	failing atomic.Int32
	lastErr atomic.Pointer[error]
}

func newRetrier(logger *slog.Logger, metrics *metrics) *retrier {
	return &retrier{logger: logger, metrics: metrics, logs: rate.Sometimes{Interval: stallLogEvery}}
}

// do returns an error only once ctx has ended.
func (r *retrier) do(ctx context.Context, step func(context.Context) error) error {
	return r.persist(ctx, func(ctx context.Context) error {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return step(attempt)
	})
}

// persist is do for a step that may take any time.
func (r *retrier) persist(ctx context.Context, step func(context.Context) error) error {
	failed := false
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = firstRetry, slowestRetry
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, step(ctx)
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) {
		r.lastErr.Store(&err)
		if !failed {
			failed = true
			r.failing.Add(1)
		}
		r.metrics.writeErrors.Inc()
		r.logs.Do(func() { r.logger.Error("ingestion is waiting for ClickHouse; nothing is lost", "error", err) })
	}))
	if failed && r.failing.Add(-1) == 0 && err == nil {
		r.logger.Info("ClickHouse is back; ingestion goes on")
	}
	return err
}

func (r *retrier) stalled() error {
	if r.failing.Load() == 0 {
		return nil
	}
	return *r.lastErr.Load()
}
