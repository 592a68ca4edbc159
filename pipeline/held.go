package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/otlp"
	"spanledger/schema"
	"spanledger/store"
)

// Most of a shared topic is ordinary service traffic, so that takes the cheapest way that loses nothing: it is
// redacted, and held as protobuf until it expires. If its trace turns out to be an agent run, it is read back and
// recorded like any other span.

// parkedSpan is an ordinary span in a batch's parkedWire.
type parkedSpan struct {
	origin     *origin
	start, end int
}

func (r *recorder) park(into *buffers, t *trace, span *schema.Span) {
	origin := r.scrubSpan(span)
	start := len(into.parkedWire)
	into.parkedWire = otlp.AppendSpan(into.parkedWire, span)
	*into.parked.add(&t.parked) = parkedSpan{origin, start, len(into.parkedWire)}
}

// unpark records the parked spans of the batch's agent runs, and holds the others.
func (w *writer) unpark(b *buffers) error {
	expires := time.Now().Add(w.holdFor)
	for i := range b.traces {
		t := &b.traces[i]
		hash := t.seed
		for parked := range b.parked.all(t.parked) {
			wire := b.parkedWire[parked.start:parked.end]
			if !t.agent {
				w.held.AddSpan(parked.origin.wire, wire)
				hash = xxh3.HashSeed(wire, hash+parked.origin.Hash)
				w.heldSpans++
			} else if err := w.record(b, t, parked.origin.wire, wire); err != nil {
				return err
			}
		}
		if !t.agent {
			w.held.Append(t.project, store.FragmentKey{TraceID: t.id, Hash: hash}, expires)
		}
	}
	return nil
}

func (w *writer) record(into *buffers, t *trace, origin string, wire []byte) error {
	w.originWire = append(w.originWire[:0], origin...)
	span, err := w.decoder.Span(w.originWire, wire)
	if err != nil {
		return fmt.Errorf("read back a held span of trace %s: %w", t.id, err)
	}
	w.recorder.span(into, t, span)
	return nil
}

// promote stores for good the held spans of traces that have fragments. Each row becomes a fragment under the row's
// own hash, which is how it is known to be done. Readers look in both tables, so this changes nobody's facts.
func (w *writer) promote(ctx context.Context, project string, runs map[schema.TraceID]*trace) error {
	known := w.keys[:0]
	for _, t := range runs {
		known = append(known, store.FragmentKey{TraceID: t.id, Hash: t.fragment})
		for _, fragment := range t.stored {
			known = append(known, store.FragmentKey{TraceID: t.id, Hash: fragment.hash})
		}
	}
	w.keys = known
	var rows []store.Held
	err := w.retrier.do(ctx, func(ctx context.Context) (err error) {
		rows, err = w.store.HeldSpans(ctx, project, known)
		return err
	})
	if err != nil || len(rows) == 0 {
		return err
	}

	w.promoted.reset()
	w.fragments.Reset()
	for _, row := range rows {
		t := runs[row.TraceID]
		part := trace{traceKey: t.traceKey, seed: t.seed}
		for i, wire := range row.Spans {
			if err := w.record(&w.promoted, &part, row.Origins[i], []byte(wire)); err != nil {
				return err
			}
		}
		first, last := w.encode(&w.promoted, &part)
		w.fragments.Append(project, row.FragmentKey, first, last, w.encoded)
		t.stored = append(t.stored, storedFragment{row.Hash, string(w.encoded)})
	}
	if err := w.insert(ctx, w.promoted.spans, w.promoted.contents); err != nil {
		return err
	}
	return w.insert(ctx, w.fragments)
}
