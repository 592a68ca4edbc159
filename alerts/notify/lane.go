package notify

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"spanledger/alerts/state"
)

const (
	// repeatResolvedFor is how long Alertmanager is reminded that an alert has ended.
	repeatResolvedFor = 5 * time.Minute
	// stopGrace lets a request in flight finish at shutdown, so that a restart does not repeat it.
	stopGrace = 3 * time.Second
)

// lane sends to one receiver, one request at a time.
type lane struct {
	*Dispatcher
	receiver string
	wake     chan struct{}
	// goneURL is an address that answered 410. It gets nothing more.
	goneURL    string
	nextRepeat time.Time

	mu    sync.Mutex
	queue []*Delivery
	// queued holds the keys of the queue, and standing what Alertmanager last heard of each alert.
	queued   map[string]bool
	standing map[string]state.Notification
}

func newLane(d *Dispatcher, receiver string) *lane {
	return &lane{
		Dispatcher: d, receiver: receiver, wake: make(chan struct{}, 1),
		queued: map[string]bool{}, standing: map[string]state.Notification{},
	}
}

func (l *lane) enqueue(d Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.queued[d.Key()] {
		l.queued[d.Key()] = true
		l.queue = append(l.queue, &d)
		signal(l.wake)
	}
}

func (l *lane) stand(n state.Notification) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.standing[n.AlertID] = n
}

func (l *lane) run(ctx context.Context) {
	requests, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, abort) })()
	for ctx.Err() == nil {
		l.repeat(ctx)
		d, due := l.next()
		wake := l.wake
		if d != nil {
			pause := l.attempt(requests, d)
			due, wake = time.Now().Add(pause), nil
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(time.Until(due)):
		}
	}
}

// next returns the oldest delivery that is due and waits for no earlier one of its alert, or else when to look again.
func (l *lane) next() (*Delivery, time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, soonest := time.Now(), l.nextRepeat
	waiting := map[string]bool{}
	for _, d := range l.queue {
		if waiting[d.Notification.AlertID] {
			continue
		}
		if !d.NextAttemptAt.After(now) {
			return d, now
		}
		waiting[d.Notification.AlertID] = true
		if d.NextAttemptAt.Before(soonest) {
			soonest = d.NextAttemptAt
		}
	}
	return nil, soonest
}

// attempt sends d once, and returns how long the receiver must then be left alone.
func (l *lane) attempt(ctx context.Context, d *Delivery) time.Duration {
	config, err := l.send(ctx, d.Notification)
	d.attempted(err, time.Now(), l.pacing.FirstBackoff)
	l.report(*d)
	if err == nil && config.Type == TypeAlertmanager {
		l.stand(d.Notification)
	}
	if d.Status != Pending {
		l.remove(d)
	}
	if config.Type == TypeSlack {
		return max(l.pacing.Slack, requestedPause(err))
	}
	return requestedPause(err)
}

func (l *lane) send(ctx context.Context, n state.Notification) (Config, error) {
	config, ok := l.lookup(l.receiver)
	if !ok {
		return config, errors.New("the receiver is no longer configured")
	}
	if config.endpoint() == l.goneURL {
		return config, final{errors.New("the receiver is disabled, since it answered 410 Gone")}
	}
	gone, err := classify(config.Type, config.Send(ctx, n))
	if gone {
		l.goneURL = config.endpoint()
	}
	return config, err
}

func (l *lane) remove(d *Delivery) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.queued, d.Key())
	l.queue = slices.DeleteFunc(l.queue, func(other *Delivery) bool { return other == d })
	if d.Status == Failed && d.Notification.State == state.Resolved {
		delete(l.standing, d.Notification.AlertID)
	}
}

// repeat sends Alertmanager its alerts again, since it resolves those that it stops hearing of.
func (l *lane) repeat(ctx context.Context) {
	now := time.Now()
	if now.Before(l.nextRepeat) {
		return
	}
	l.nextRepeat = now.Add(l.pacing.Repeat)
	l.mu.Lock()
	maps.DeleteFunc(l.standing, func(_ string, n state.Notification) bool {
		return n.State == state.Resolved && now.Sub(n.ResolvedAt) > repeatResolvedFor
	})
	standing := slices.Collect(maps.Values(l.standing))
	l.mu.Unlock()
	if config, ok := l.lookup(l.receiver); ok && config.Type == TypeAlertmanager && len(standing) > 0 {
		// A failed repeat needs no retry: many more come before the alert's lease runs out.
		_ = config.post(ctx, "", alertmanagerAlerts(standing...))
	}
}
