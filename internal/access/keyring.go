package access

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"spanledger/schema"
)

const (
	// refreshInterval is how long a revoked key can go on working.
	refreshInterval = 2 * time.Second
	// minReadGap bounds the reads that unknown keys can cause, however many arrive.
	minReadGap  = 250 * time.Millisecond
	readTimeout = 5 * time.Second
)

// Keyring holds all keys in memory. While they cannot be read, those last seen stay in force.
type Keyring struct {
	list   func(context.Context) ([]schema.Key, error)
	byHash atomic.Pointer[map[string]schema.Key]

	// turn is a lock on the fields below that a waiter can give up on.
	turn    chan struct{}
	readAt  time.Time
	readErr error

	log        *slog.Logger
	failures   prometheus.Counter
	failureLog rate.Sometimes
}

// LoadKeyring reads the keys for the first time. Run keeps them current.
func LoadKeyring(
	ctx context.Context, list func(context.Context) ([]schema.Key, error), log *slog.Logger, metrics prometheus.Registerer,
) (*Keyring, error) {
	k := &Keyring{
		list: list, turn: make(chan struct{}, 1), log: log, failureLog: rate.Sometimes{Interval: time.Minute},
		failures: promauto.With(metrics).NewCounter(prometheus.CounterOpts{
			Name: "spanledger_key_read_failures_total", Help: "Times that the API keys could not be read from ClickHouse.",
		}),
	}
	return k, k.read(ctx)
}

// Run reads the keys every few seconds until ctx ends.
func (k *Keyring) Run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(refreshInterval):
		}
		if err := k.refresh(ctx); err != nil && ctx.Err() == nil {
			k.failures.Inc()
			k.failureLog.Do(func() { k.log.Warn("the keys that were last read stay in force", "error", err) })
		}
	}
}

func (k *Keyring) read(ctx context.Context) error {
	keys, err := k.list(ctx)
	if err != nil {
		return fmt.Errorf("read the API keys: %w", err)
	}
	byHash := make(map[string]schema.Key, len(keys))
	for _, key := range keys {
		if _, taken := byHash[key.Hash]; !taken {
			byHash[key.Hash] = key
		}
	}
	k.byHash.Store(&byHash)
	return nil
}

// refresh returns the outcome of a read that began after the call. Callers that wait together share one.
func (k *Keyring) refresh(ctx context.Context) error {
	asked := time.Now()
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !k.readAt.After(asked) {
		time.Sleep(time.Until(k.readAt.Add(minReadGap)))
		// The read serves others too, so it outlives this caller.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
		defer cancel()
		k.readAt = time.Now()
		k.readErr = k.read(ctx)
	}
	return k.readErr
}

// find calls a key unknown only after a fresh read: a sender drops data that is refused, and the key may be new.
func (k *Keyring) find(ctx context.Context, secret string) (schema.Key, *Refusal) {
	if k == nil || !secretForm.MatchString(secret) {
		return schema.Key{}, unauthorized("that is no Spanledger key: send `Authorization: Bearer sl_...`")
	}
	hash := hashOf(secret)
	key, known := (*k.byHash.Load())[hash]
	if !known {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		if k.refresh(ctx) != nil {
			return key, unavailable("the key cannot be checked while ClickHouse is slow or down; try again")
		}
		key, known = (*k.byHash.Load())[hash]
	}
	switch {
	case !known:
		return key, unauthorized("the key is unknown")
	case key.Revoked:
		return key, unauthorized("the key has been revoked")
	}
	return key, nil
}

func (k *Keyring) hasLiveKey() bool {
	for _, key := range *k.byHash.Load() {
		if !key.Revoked {
			return true
		}
	}
	return false
}
