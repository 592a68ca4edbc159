// Package follow holds the clocks of a job that follows traces by the time at which their summaries were written.
package follow

import (
	"context"
	"time"

	"spanledger/schema"
)

const (
	// ClockSkew is how far an ingester's clock may be behind ours, and so how far each look overlaps the last.
	ClockSkew = 30 * time.Second
	// FirstLook is how far back a new follower looks.
	FirstLook = 5 * time.Minute
	// slowestWrite is the longest that a summary may take to become visible after it was stamped.
	slowestWrite = 10 * time.Minute
)

// DataTime is how far the data is complete. It stays at before while the watermark is unknown, or rewound by a replay.
func DataTime(now, before time.Time, progress schema.Progress) time.Time {
	complete := before
	if progress.Watermark.After(before) {
		complete = progress.Watermark
	}
	if progress.Heartbeat.IsZero() || complete.IsZero() || complete.After(now) {
		return now
	}
	return complete.UTC()
}

// Horizon is the stamp before which every summary is visible. What is not visible yet arrived after the data time,
// and so was stamped after it.
func Horizon(now, data time.Time) time.Time {
	if oldest := now.Add(-slowestWrite); oldest.After(data) {
		return oldest
	}
	return data
}

// Every calls do after each period, until ctx ends.
func Every(ctx context.Context, period time.Duration, do func()) {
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
