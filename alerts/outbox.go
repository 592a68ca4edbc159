package alerts

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"spanledger/alerts/notify"
	"spanledger/alerts/state"
)

const saveTimeout = 10 * time.Second

// outbox runs the dispatcher while this replica leads, and stores the outcomes of its attempts. An outcome that is
// lost in a crash makes the next leader send the same notification again.
type outbox struct {
	m          *Manager
	dispatcher atomic.Pointer[notify.Dispatcher]
	// term names the spell of leading that the dispatcher belongs to, and stop ends it.
	term string
	stop func()

	saving  sync.Mutex
	mu      sync.Mutex
	unsaved []item
	dirty   chan struct{}
}

func newOutbox(m *Manager) *outbox { return &outbox{m: m, dirty: make(chan struct{}, 1)} }

// open starts delivering for a term, and reports whether the term is new.
func (o *outbox) open(ctx context.Context, term string) bool {
	if o.term == term {
		return false
	}
	o.close()
	dispatcher := notify.NewDispatcher(notify.DefaultPacing(), o.m.receiver, o.attempted)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { dispatcher.Run(ctx) })
	o.term, o.stop = term, func() { cancel(); running.Wait() }
	o.dispatcher.Store(dispatcher)
	return true
}

func (o *outbox) close() {
	if o.dispatcher.Swap(nil) != nil {
		o.stop()
		o.term = ""
	}
}

func (o *outbox) backlog() int {
	if d := o.dispatcher.Load(); d != nil {
		return d.Backlog()
	}
	return 0
}

func (o *outbox) enqueue(deliveries []notify.Delivery) {
	if d := o.dispatcher.Load(); d != nil {
		d.Enqueue(deliveries...)
	}
}

func (o *outbox) remind(e *state.Entry, at time.Time) {
	if d := o.dispatcher.Load(); d != nil {
		for _, receiver := range e.Told {
			d.Remind(receiver, state.NewNotification(e.Alert, at))
		}
	}
}

func (o *outbox) attempted(d notify.Delivery) {
	o.count(d)
	o.keep(o.m.journal.deliveryItem(d))
}

func (o *outbox) count(d notify.Delivery) {
	o.m.metrics.attempts.WithLabelValues(d.Receiver, d.Status).Inc()
	if d.Error != "" {
		o.m.warn("alerts: delivery failed", "receiver", d.Receiver, "rule", d.Notification.Rule, "status", d.Status, "error", d.Error)
	}
}

// keep stores a record as soon as the database takes it.
func (o *outbox) keep(it item) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unsaved = append(o.unsaved, it)
	nudge(o.dirty)
}

func (o *outbox) keepSaved(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.dirty:
		case <-retry:
		}
		if retry = nil; o.save(ctx) != nil {
			retry = time.After(time.Second)
		}
	}
}

func (o *outbox) save(ctx context.Context) error {
	o.saving.Lock()
	defer o.saving.Unlock()
	o.mu.Lock()
	items := o.unsaved
	o.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	if err := o.m.journal.write(ctx, items...); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unsaved = o.unsaved[len(items):]
	return nil
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
