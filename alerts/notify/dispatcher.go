package notify

import (
	"context"
	"sync"
	"time"

	"spanledger/alerts/state"
)

// Pacing holds the waits between requests.
type Pacing struct {
	// FirstBackoff doubles with each failed attempt.
	FirstBackoff time.Duration
	// Slack is the least time between two messages to Slack.
	Slack time.Duration
	// Repeat is how often Alertmanager is reminded of its alerts.
	Repeat time.Duration
}

// DefaultPacing suits real receivers.
func DefaultPacing() Pacing {
	return Pacing{FirstBackoff: time.Second, Slack: time.Second, Repeat: time.Minute}
}

// Dispatcher delivers notifications. Each receiver has a lane of its own, so a slow one delays no other.
type Dispatcher struct {
	pacing Pacing
	lookup func(receiver string) (Config, bool)
	report func(Delivery)
	added  chan struct{}

	mu    sync.Mutex
	lanes map[string]*lane
}

// NewDispatcher makes a dispatcher that looks a receiver up before each attempt, and reports the delivery after it.
func NewDispatcher(pacing Pacing, lookup func(receiver string) (Config, bool), report func(Delivery)) *Dispatcher {
	return &Dispatcher{pacing: pacing, lookup: lookup, report: report, added: make(chan struct{}, 1), lanes: map[string]*lane{}}
}

// Enqueue adds deliveries, oldest first. Those of one alert reach a receiver in that order.
func (d *Dispatcher) Enqueue(deliveries ...Delivery) {
	for _, delivery := range deliveries {
		d.lane(delivery.Receiver).enqueue(delivery)
	}
}

// Remind names an alert that a receiver heard of before this dispatcher began, for receivers that need repeats.
func (d *Dispatcher) Remind(receiver string, n state.Notification) {
	if config, ok := d.lookup(receiver); ok && config.Type == TypeAlertmanager {
		d.lane(receiver).stand(n)
	}
}

// Backlog counts the deliveries that wait.
func (d *Dispatcher) Backlog() (n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.lanes {
		l.mu.Lock()
		n += len(l.queued)
		l.mu.Unlock()
	}
	return n
}

func (d *Dispatcher) lane(receiver string) *lane {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lanes[receiver] == nil {
		d.lanes[receiver] = newLane(d, receiver)
		signal(d.added)
	}
	return d.lanes[receiver]
}

// Run delivers until ctx ends.
func (d *Dispatcher) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	started := map[*lane]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.added:
		}
		d.mu.Lock()
		for _, l := range d.lanes {
			if !started[l] {
				started[l] = true
				running.Go(func() { l.run(ctx) })
			}
		}
		d.mu.Unlock()
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
