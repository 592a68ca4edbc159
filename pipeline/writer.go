package pipeline

import (
	"context"
	"math"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"spanledger/pipeline/facts"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
	"spanledger/store"
)

// writerMemory is small because the writer records only ordinary spans, which have little content.
const writerMemory = 1 << 12

// writer makes a batch durable, and brings the summaries of its traces up to date.
type writer struct {
	store   *store.Store
	retrier *retrier
	metrics *metrics
	holdFor time.Duration
	prices  priceBook
	summarizer
	forgetting *forgetting

	decoder    otlp.Decoder
	recorder   *recorder
	originWire []byte
	promoted   buffers

	held      *store.HeldRows
	heldSpans int
	fragments *store.FragmentRows
	traces    *store.TraceRows
	encoded   []byte
	keys      []store.FragmentKey
}

func newWriter(options Options, metrics *metrics) (*writer, error) {
	recorder, err := newRecorder(options.Rules, writerMemory)
	return &writer{
		store: options.Store, retrier: newRetrier(options.Logger, metrics), metrics: metrics,
		holdFor: options.Config.HoldOrdinary, recorder: recorder, promoted: newBuffers(),
		forgetting: newForgetting(options.Store),
		held:       store.NewHeldRows(), fragments: store.NewFragmentRows(), traces: store.NewTraceRows(),
	}, err
}

// write stores detail, then facts, and only then reads the other facts of the same traces. So of two ingesters that
// hold parts of one trace, at least one sees both, and a summary never counts a span that is not stored.
func (w *writer) write(ctx context.Context, b *batch) error {
	if b.items == 0 {
		return nil
	}
	began := time.Now()
	w.recorder.now, w.heldSpans = began, 0
	w.held.Reset()
	w.traces.Reset()
	if err := w.unpark(&b.buffers); err != nil {
		return err
	}
	if err := w.insert(ctx, b.spans, b.logs, b.contents, b.rejections, w.held); err != nil {
		return err
	}
	projects := byProject(b.traces)
	w.encodeFragments(&b.buffers, projects)
	if err := w.insert(ctx, w.fragments); err != nil {
		return err
	}
	for project, traces := range projects {
		if err := w.summarizeProject(ctx, &b.buffers, project, traces); err != nil {
			return err
		}
	}
	if err := w.retrier.do(ctx, func(ctx context.Context) error { return w.store.WriteTraces(ctx, w.traces) }); err != nil {
		return err
	}
	if err := w.purgeErased(ctx, b); err != nil {
		return err
	}
	w.metrics.countWritten(b, w.heldSpans, time.Since(began))
	return nil
}

func (w *writer) insert(ctx context.Context, blocks ...store.Rows) error {
	var inserts errgroup.Group
	for _, rows := range blocks {
		if rows.Len() > 0 {
			inserts.Go(func() error {
				return w.retrier.do(ctx, func(ctx context.Context) error { return w.store.Insert(ctx, rows) })
			})
		}
	}
	return inserts.Wait()
}

func (w *writer) encodeFragments(b *buffers, projects map[string][]*trace) {
	w.fragments.Reset()
	for _, traces := range projects {
		for _, t := range traces {
			if t.agent {
				first, last := w.encode(b, t)
				t.fragment = xxh3.HashSeed(w.encoded, t.seed)
				w.fragments.Append(t.project, store.FragmentKey{TraceID: t.id, Hash: t.fragment}, first, last, w.encoded)
			}
		}
	}
}

// encode leaves the stored form of the trace's new facts in w.encoded, and returns the slots in which they start.
func (w *writer) encode(b *buffers, t *trace) (first, last store.Slot) {
	w.set.Reset()
	b.gather(t, &w.set)
	w.encoded = w.codec.Append(w.encoded[:0], &w.set)
	return slotsOf(&w.set)
}

func slotsOf(set *facts.Set) (first, last store.Slot) {
	earliest, latest := int64(math.MaxInt64), int64(0)
	for i := range set.Spans {
		earliest, latest = min(earliest, set.Spans[i].Start), max(latest, set.Spans[i].Start)
	}
	for i := range set.Events {
		earliest, latest = min(earliest, set.Events[i].Time), max(latest, set.Events[i].Time)
	}
	return store.SlotOf(earliest), store.SlotOf(latest)
}

// byProject keeps the order in which traces came, in which their facts lie close together in memory.
func byProject(traces []trace) map[string][]*trace {
	projects := map[string][]*trace{}
	for i := range traces {
		projects[traces[i].project] = append(projects[traces[i].project], &traces[i])
	}
	return projects
}

func (w *writer) summarizeProject(ctx context.Context, b *buffers, project string, traces []*trace) error {
	err := w.retrier.do(ctx, func(ctx context.Context) error { return readFragments(ctx, w.store, b, project, traces) })
	if err != nil {
		return err
	}
	runs := make(map[schema.TraceID]*trace, w.fragments.Len())
	for _, t := range traces {
		if t.agent {
			runs[t.id] = t
		}
	}
	if len(runs) == 0 {
		return nil
	}
	if err := w.promote(ctx, project, runs); err != nil {
		return err
	}
	// Read after the facts were written: either this sees a new revision, or its repricing sees these facts.
	if err := w.retrier.do(ctx, func(ctx context.Context) error { return w.prices.refresh(ctx, w.store) }); err != nil {
		return err
	}
	for _, t := range traces {
		if !t.agent {
			continue
		}
		agentRun, err := w.summarize(b, t, w.prices)
		if err != nil {
			return err
		}
		if agentRun {
			w.traces.Append(project, &w.summary, w.revision)
		}
	}
	return nil
}
