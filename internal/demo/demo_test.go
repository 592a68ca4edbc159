package demo

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// recorder is a sink that keeps a hash of each span.
type recorder struct {
	t       *testing.T
	decoder otlp.Decoder
	buffer  []byte
	spans   map[schema.SpanID]uint64
	// closed holds the traces whose root has come since live was set.
	closed       map[schema.TraceID]bool
	live, waited bool
	firstEnd     int64
}

func (r *recorder) Submit(_ context.Context, p intake.Payload) (intake.Receipt, error) {
	r.waited = false
	return intake.Receipt{Wait: func(context.Context) error { r.waited = true; return nil }}, r.decoder.Traces(p.Data, r)
}

func (r *recorder) Reject(rejection schema.Rejection) { r.t.Errorf("rejected: %+v", rejection) }

func (r *recorder) Span(s *schema.Span) {
	if _, twice := r.spans[s.SpanID]; twice || s.End > time.Now().UnixNano() {
		r.t.Errorf("%s was sent twice, or before it ended", s.Name)
	}
	if r.live && (r.closed[s.TraceID] || time.Since(time.Unix(0, s.End)) > liveInterval) {
		r.t.Errorf("%s was sent after its root, or late", s.Name)
	}
	r.closed[s.TraceID] = r.live && s.ParentID.IsZero()
	if r.firstEnd == 0 {
		r.firstEnd = s.End
	}
	r.buffer = otlp.AppendSpan(otlp.AppendOrigin(r.buffer[:0], s.Origin), s)
	r.spans[s.SpanID] = xxh3.Hash(r.buffer)
}

// record runs the demo on a fake clock, from and until the given times after the anchor.
func record(t *testing.T, from, until time.Duration) (spans map[schema.SpanID]uint64) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(testAnchor.Add(from)))
		r := &recorder{t: t, spans: map[schema.SpanID]uint64{}, closed: map[schema.TraceID]bool{}}
		ctx, cancel := context.WithDeadline(t.Context(), testAnchor.Add(until+liveInterval/2))
		defer cancel()
		loads := 0
		err := Run(ctx, r, "demo", testAnchor.In(time.FixedZone("", int(from.Seconds()))), func() {
			if loads++; !r.waited || r.firstEnd < testAnchor.Add(-day).UnixNano() {
				t.Error("the week must be durable, and start with its newest day")
			}
			r.live = from == 0
		})
		if err != nil || loads != 1 {
			t.Errorf("loaded %d times, and ended with %v", loads, err)
		}
		spans = r.spans
	})
	return spans
}

func TestARestartSendsTheSameSpans(t *testing.T) {
	steady, restarted := record(t, 0, 20*time.Minute), record(t, 5*time.Minute, 20*time.Minute)
	if len(steady) != len(restarted) {
		t.Fatalf("%d spans without a restart, and %d with one", len(steady), len(restarted))
	}
	for id, hash := range steady {
		if restarted[id] != hash {
			t.Fatalf("span %s differs", id)
		}
	}
}

type closedSink struct{}

func (closedSink) Submit(context.Context, intake.Payload) (intake.Receipt, error) {
	return intake.Receipt{}, intake.ErrClosed
}

func TestASinkErrorEndsTheRun(t *testing.T) {
	err := Run(t.Context(), closedSink{}, "demo", testAnchor, func() { t.Error("nothing was loaded") })
	if !errors.Is(err, intake.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
