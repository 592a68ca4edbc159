package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"spanledger/schema"
	"spanledger/store"
)

// ErasureNotice is how soon every ingester that reaches ClickHouse knows of an erasure before it opens a batch.
const ErasureNotice = time.Second

// forgotten is what had been removed at one moment. It never changes.
type forgotten struct {
	store.Forgetting
	erased map[traceKey]struct{}
	seenAt time.Time
}

func (f *forgotten) has(key traceKey) bool {
	if len(f.erased) == 0 {
		return false
	}
	_, found := f.erased[key]
	return found
}

// forgetting follows erasures and retention. The writer looks once after each batch, which is all that a busy
// pipeline needs.
type forgetting struct {
	store   *store.Store
	looking sync.Mutex
	latest  atomic.Pointer[forgotten]
}

func newForgetting(db *store.Store) *forgetting {
	f := &forgetting{store: db}
	f.latest.Store(&forgotten{})
	return f
}

// look reads the counters, and the erased ids if there are new ones.
func (f *forgetting) look(ctx context.Context) (err error) {
	f.looking.Lock()
	defer f.looking.Unlock()
	last := f.latest.Load()
	next := &forgotten{erased: last.erased, seenAt: time.Now()}
	if next.Forgetting, err = f.store.Forgetting(ctx); err != nil {
		return err
	}
	if next.Erased != last.Erased {
		next.erased = make(map[traceKey]struct{}, next.Erased)
		err = f.store.ErasedTraces(ctx, func(project string, id schema.TraceID) { next.erased[traceKey{project, id}] = struct{}{} })
	}
	if err == nil {
		f.latest.Store(next)
	}
	return err
}

// catchUp looks if the pipeline has been idle. A failure is no reason to hold up a batch, as the writer looks again.
func (f *forgetting) catchUp(ctx context.Context) {
	if time.Since(f.latest.Load().seenAt) > ErasureNotice {
		ctx, cancel := context.WithTimeout(ctx, ErasureNotice)
		defer cancel()
		_ = f.look(ctx)
	}
}

// openBatch gives an empty batch the erased traces whose spans it must drop.
func (p *Pipeline) openBatch(ctx context.Context, b *batch) {
	if p.Stalled() == nil {
		p.writer.forgetting.catchUp(ctx)
	}
	b.forgotten = p.writer.forgetting.latest.Load()
	p.reader.recorder.noteSweep(b.forgotten.Swept)
}

// noteSweep forgets which content is stored once retention may have deleted some, so a late span stores its own.
func (r *recorder) noteSweep(swept int64) {
	if r.swept != swept {
		r.swept = swept
		clear(r.memory)
	}
}

// purgeErased erases again the traces that were erased while the batch was on its way. It looks after the last write,
// so either it sees the erasure, or the erasure sees all that the batch wrote.
func (w *writer) purgeErased(ctx context.Context, b *batch) error {
	if err := w.retrier.do(ctx, w.forgetting.look); err != nil {
		return err
	}
	latest := w.forgetting.latest.Load()
	w.recorder.noteSweep(latest.Swept)
	if latest.Erased == b.forgotten.Erased {
		return nil
	}
	return w.forgetting.purge(b.traces, func(project string, ids []schema.TraceID) error {
		return w.retrier.persist(ctx, func(ctx context.Context) error { return Purge(ctx, w.store, project, ids) })
	})
}

// purge passes on those of the traces that are erased by now.
func (f *forgetting) purge(traces []trace, purge func(project string, ids []schema.TraceID) error) error {
	latest, raced := f.latest.Load(), map[string][]schema.TraceID{}
	for i := range traces {
		if t := &traces[i]; latest.has(t.traceKey) {
			raced[t.project] = append(raced[t.project], t.id)
		}
	}
	for project, ids := range raced {
		if err := purge(project, ids); err != nil {
			return err
		}
	}
	return nil
}
