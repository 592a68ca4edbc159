package notify

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"spanledger/alerts/state"
)

// The statuses of a delivery.
const (
	Pending   = "pending"
	Delivered = "delivered"
	Failed    = "failed"
)

const (
	// giveUpAfter outlasts a weekend's outage.
	giveUpAfter   = 72 * time.Hour
	maxBackoff    = 5 * time.Minute
	maxRetryAfter = time.Hour
)

// Delivery is one notification on its way to one receiver.
type Delivery struct {
	Receiver      string             `json:"receiver"`
	Status        string             `json:"status" doc:"pending, delivered or failed."`
	Attempts      int                `json:"attempts"`
	LastAttemptAt time.Time          `json:"last_attempt_at,omitzero"`
	NextAttemptAt time.Time          `json:"next_attempt_at,omitzero"`
	Error         string             `json:"error,omitempty" doc:"Why the last attempt failed."`
	Notification  state.Notification `json:"notification"`
}

// Key identifies the delivery.
func (d *Delivery) Key() string { return d.Notification.ID + "/" + d.Receiver }

// final is a failure that no retry can mend.
type final struct{ error }

// attempted records the outcome of an attempt, and plans the next.
func (d *Delivery) attempted(err error, now time.Time, firstBackoff time.Duration) {
	d.Attempts++
	d.LastAttemptAt, d.NextAttemptAt = now.UTC(), time.Time{}
	if err == nil {
		d.Status, d.Error = Delivered, ""
		return
	}
	d.Error = err.Error()
	if errors.As(err, new(final)) || now.Sub(d.Notification.Timestamp) > giveUpAfter {
		d.Status = Failed
		return
	}
	wait := min(firstBackoff<<min(d.Attempts-1, 20), maxBackoff)
	d.NextAttemptAt = d.LastAttemptAt.Add(max(wait-rand.N(wait/4), requestedPause(err))) //nolint:gosec // Jitter.
}

func requestedPause(err error) time.Duration {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return min(refusal.RetryAfter, maxRetryAfter)
	}
	return 0
}

// classify marks the answers after which sending the same again is pointless. A wrong key or path is retried, since
// a reload can mend it, and so is any answer but 410 from a webhook, which may well mean a bad signature by 400.
func classify(receiverType string, err error) (gone bool, _ error) {
	refusal, ok := errors.AsType[*Refusal](err)
	switch {
	case !ok:
		return false, err
	case refusal.Status == http.StatusGone:
		return true, final{err}
	case receiverType != TypeWebhook && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusRequestEntityTooLarge):
		return false, final{err}
	default:
		return false, err
	}
}
