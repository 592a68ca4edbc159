package alerts

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"spanledger/store"
)

const renewalsPerLease = 5

// lease keeps one replica evaluating and delivering at a time. It only makes duplicates rare: nothing is lost when
// two replicas lead for a moment, or none does.
type lease struct {
	store    *store.Store
	ttl      time.Duration
	standing atomic.Pointer[standing]
	won      chan struct{}
}

// standing is the outcome of the latest renewal.
type standing struct {
	// replica is this process's name. It lasts for one unbroken run of heartbeats.
	replica string
	leads   bool
	until   time.Time
	err     error
}

func newLease(s *store.Store, ttl time.Duration) *lease {
	l := &lease{store: s, ttl: ttl, won: make(chan struct{}, 1)}
	l.standing.Store(&standing{})
	return l
}

func (l *lease) keep(ctx context.Context) {
	every(ctx, l.ttl/renewalsPerLease, func() { l.renew(ctx) })
}

func (l *lease) renew(ctx context.Context) {
	last, began := l.standing.Load(), time.Now()
	next := *last
	if !began.Before(last.until) {
		// Another replica may have taken over, so this one goes to the back of the queue.
		next.replica, next.leads = rand.Text(), false
	}
	limited, cancel := context.WithTimeout(ctx, l.ttl)
	defer cancel()
	var leads bool
	if leads, next.err = l.store.ClaimAlerting(limited, next.replica, l.ttl); next.err == nil {
		next.leads, next.until = leads, began.Add(l.ttl)
	}
	l.standing.Store(&next)
	if next.leads && !last.leads {
		nudge(l.won)
	}
}

// current has an error only once the lease has run out: a renewal that fails before then costs nothing.
func (l *lease) current() standing {
	s := *l.standing.Load()
	switch {
	case time.Now().Before(s.until):
		s.err = nil
	case s.err == nil:
		s.err = errors.New("the database is not answering")
	}
	return s
}

func (l *lease) holds(replica string) bool {
	s := l.current()
	return s.err == nil && s.leads && s.replica == replica
}

// bound ends a context when the lead is lost, so that an evaluation neither outlives it nor hangs with the database.
func (l *lease) bound(ctx context.Context, replica string) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go every(ctx, l.ttl/100, func() {
		if !l.holds(replica) {
			cancel(errors.New("the lead was lost during the evaluation"))
		}
	})
	return ctx, func() { cancel(nil) }
}

func (l *lease) resign(ctx context.Context) error {
	return l.store.ResignAlerting(ctx, l.standing.Load().replica)
}

func every(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
