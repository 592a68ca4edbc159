// Package demo generates a believable week of agent traffic with three incidents in it, and keeps the
// agents running. Every span is a pure function of an anchor time, so sending again changes no number.
package demo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

const (
	// longestRequest is how much time one request covers at most: a few megabytes.
	longestRequest = time.Hour
	liveInterval   = time.Second
)

// Run loads the week before the anchor, newest day first, and calls loaded once that is durable. It then
// fills in the time since the anchor, and sends each span as it ends. It returns nil when ctx is done.
func Run(ctx context.Context, sink intake.Sink, project string, anchor time.Time, loaded func()) error {
	w, err := newWorld(anchor)
	if err != nil {
		return err
	}
	s := sender{world: w, sink: sink, project: project}
	if err := s.run(ctx, loaded); ctx.Err() == nil {
		return fmt.Errorf("demo: %w", err)
	}
	return nil
}

type sender struct {
	*world
	sink    intake.Sink
	project string
	request otlp.Request
	// last is the newest receipt. Payloads become durable in order.
	last intake.Receipt
}

func (s *sender) run(ctx context.Context, loaded func()) error {
	if err := s.backfill(ctx, s.anchor.Add(-week), s.anchor); err != nil {
		return err
	}
	if err := s.last.Wait(ctx); err != nil {
		return err
	}
	loaded()

	resumed := later(s.anchor, time.Now().UTC())
	if err := s.backfill(ctx, s.anchor, resumed); err != nil {
		return err
	}
	live := s.newFeed(resumed)
	for ticks := time.Tick(liveInterval); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
			if err := s.send(ctx, live, time.Now().UTC()); err != nil {
				return err
			}
		}
	}
}

// backfill sends the spans that end in [from, to), newest day first.
func (s *sender) backfill(ctx context.Context, from, to time.Time) error {
	for ; to.After(from); to = to.Add(-day) {
		if err := s.send(ctx, s.newFeed(later(from, to.Add(-day))), to); err != nil {
			return err
		}
	}
	return nil
}

// send brings the feed up to a time.
func (s *sender) send(ctx context.Context, f *feed, to time.Time) error {
	for f.at.Before(to) {
		for _, span := range f.advance(min(to.Sub(f.at), longestRequest)) {
			s.request.AddSpan(span)
		}
		for _, data := range s.request.Take() {
			payload := intake.Payload{Project: s.project, Signal: intake.Traces, Position: schema.Position{Source: "demo"}, Data: data}
			receipt, err := s.sink.Submit(ctx, payload)
			if err != nil {
				return err
			}
			s.last = receipt
		}
	}
	return nil
}

// feed hands out spans in the order in which they end.
type feed struct {
	*world
	// at is how far the feed has got, and minute is the first whose sessions have not been played.
	at, minute time.Time
	pending    []*schema.Span
}

func (w *world) newFeed(from time.Time) *feed {
	f := &feed{world: w, at: from.Add(-longestSession)}
	f.minute = f.at.Truncate(time.Minute)
	f.advance(longestSession)
	return f
}

// advance returns the spans that end in the next stretch of time.
func (f *feed) advance(by time.Duration) []*schema.Span {
	for f.at = f.at.Add(by); f.minute.Before(f.at); f.minute = f.minute.Add(time.Minute) {
		f.pending = f.appendMinute(f.pending, f.minute)
	}
	slices.SortFunc(f.pending, func(a, b *schema.Span) int { return cmp.Compare(a.End, b.End) })
	n, _ := slices.BinarySearchFunc(f.pending, f.at.UnixNano(), func(s *schema.Span, at int64) int { return cmp.Compare(s.End, at) })
	ended := f.pending[:n]
	f.pending = f.pending[n:]
	return ended
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
