package pipeline

import "time"

const (
	// A batch that no sender waits for is due after restFactor times as long as the last one took to write, but
	// within maxIntervals of the flush interval. Most of a small batch's cost is fixed, so this spares a busy database.
	restFactor   = 5
	maxIntervals = 2
)

// pace says when a batch that is not full is due.
type pace struct {
	interval time.Duration
	// began and took describe the last write.
	began time.Time
	took  time.Duration
}

func (p pace) due(awaited bool) time.Time {
	if awaited {
		return p.began.Add(p.interval)
	}
	return p.began.Add(min(max(p.interval, restFactor*p.took), maxIntervals*p.interval))
}
