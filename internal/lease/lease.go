// Package lease elects one of the API's replicas to do a job.
package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"spanledger/internal/follow"
	"spanledger/store"
)

const (
	defaultTTL       = 10 * time.Second
	renewalsPerLease = 5
)

// Lease keeps one replica at a job at a time. It only makes duplicates rare: the job must lose nothing when two
// replicas lead for a moment, or none does.
type Lease struct {
	store    *store.Store
	job      string
	ttl      time.Duration
	standing atomic.Pointer[Standing]
	won      chan struct{}
}

// Standing is the outcome of the latest renewal.
type Standing struct {
	// Replica is this process's name. It lasts for one unbroken run of heartbeats.
	Replica string
	Leads   bool
	Err     error
	until   time.Time
}

// New makes a lease that a silent replica keeps for ttl, or for 10 seconds if that is zero.
func New(s *store.Store, job string, ttl time.Duration) *Lease {
	l := &Lease{store: s, job: job, ttl: cmp.Or(ttl, defaultTTL), won: make(chan struct{}, 1)}
	l.standing.Store(&Standing{})
	return l
}

// TTL is how long a silent replica keeps the lead.
func (l *Lease) TTL() time.Duration { return l.ttl }

// Won receives when this replica gains the lead.
func (l *Lease) Won() <-chan struct{} { return l.won }

// Keep renews the lease until ctx ends.
func (l *Lease) Keep(ctx context.Context) {
	follow.Every(ctx, l.ttl/renewalsPerLease, func() { l.Renew(ctx) })
}

// Renew sends one heartbeat.
func (l *Lease) Renew(ctx context.Context) {
	last, began := l.standing.Load(), time.Now()
	next := *last
	if !began.Before(last.until) {
		// Another replica may have taken over, so this one goes to the back of the queue.
		next.Replica, next.Leads = rand.Text(), false
	}
	limited, cancel := context.WithTimeout(ctx, l.ttl)
	defer cancel()
	var leads bool
	if leads, next.Err = l.store.Claim(limited, l.job, next.Replica, l.ttl); next.Err == nil {
		next.Leads, next.until = leads, began.Add(l.ttl)
	}
	l.standing.Store(&next)
	if next.Leads && !last.Leads {
		select {
		case l.won <- struct{}{}:
		default:
		}
	}
}

// Current has an error only once the lease has run out: a renewal that fails before then costs nothing.
func (l *Lease) Current() Standing {
	s := *l.standing.Load()
	switch {
	case time.Now().Before(s.until):
		s.Err = nil
	case s.Err == nil:
		s.Err = errors.New("the database is not answering")
	}
	return s
}

// Leads reports whether this replica has the job now.
func (l *Lease) Leads() bool { return l.holds(l.Current().Replica) }

func (l *Lease) holds(replica string) bool {
	s := l.Current()
	return s.Err == nil && s.Leads && s.Replica == replica
}

// Bound ends a context when the lead is lost, so that the work neither outlives it nor hangs with the database.
func (l *Lease) Bound(ctx context.Context, replica string) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go follow.Every(ctx, l.ttl/100, func() {
		if !l.holds(replica) {
			cancel(errors.New("the lead was lost during the evaluation"))
		}
	})
	return ctx, func() { cancel(nil) }
}

// Resign hands the job to the next replica at once.
func (l *Lease) Resign(ctx context.Context) error {
	return l.store.Resign(ctx, l.job, l.standing.Load().Replica)
}
