package kafka

import (
	"slices"
	"time"
)

const maxSamples = 512

// watermark finds a time before which everything that arrived in a partition is durable. It goes by when
// the partition's end was seen, on our clock, and not by record timestamps, which senders set.
type watermark struct {
	at time.Time
	// start and end are the log's bounds when last seen.
	start, end int64
	// samples are the ends not yet reached, oldest first.
	samples []sample
	// reached is false while the backlog that the partition came with is being read.
	reached bool
}

// sample says that everything that arrived before a time is below an offset.
type sample struct {
	time time.Time
	end  int64
}

func (w *watermark) isEmpty() bool { return w.start >= w.end }

// observe notes the log's bounds, which were asked for at a time.
func (w *watermark) observe(start, end int64, asked time.Time) {
	w.start, w.end = start, end
	if len(w.samples) == maxSamples {
		// A long backlog gets coarser steps, and the watermark stays true.
		for i := range maxSamples / 2 {
			w.samples[i] = w.samples[2*i]
		}
		w.samples = w.samples[:maxSamples/2]
	}
	w.samples = append(w.samples, sample{asked, end})
}

// advance notes that everything below an offset is durable. The last record's timestamp is used only for
// the backlog from before the first sample, about which nothing else is known.
func (w *watermark) advance(durable int64, timestamp time.Time) {
	passed := 0
	for passed < len(w.samples) && w.samples[passed].end <= durable {
		w.at, w.reached = w.samples[passed].time, true
		passed++
	}
	w.samples = slices.Delete(w.samples, 0, passed)
	if !w.reached && len(w.samples) > 0 && timestamp.After(w.at) && timestamp.Before(w.samples[0].time) {
		w.at = timestamp
	}
}
