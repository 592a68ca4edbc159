package pipeline

import (
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts"
	"spanledger/schema"
	"spanledger/store"
)

// oversizeFactor is how many times the configured size a batch may reach and still keep its memory.
const oversizeFactor = 2

// batch is everything that will be written together.
type batch struct {
	// opened is when the first payload came, and nil while there is none.
	opened  atomic.Pointer[time.Time]
	outcome *outcome
	// items counts spans, log records and rejections.
	items int
	// forgotten is the erasures that were known when the batch was opened, and erased counts the spans that they kept out.
	forgotten *forgotten
	erased    int
	buffers
}

type buffers struct {
	spans      *store.SpanRows
	logs       *store.LogRows
	contents   *store.ContentRows
	rejections *store.RejectionRows

	traces     []trace
	index      map[traceKey]int
	spanFacts  chains[facts.Span]
	eventFacts chains[facts.Event]
	parked     chains[parkedSpan]
	parkedWire []byte
}

type traceKey struct {
	project string
	id      schema.TraceID
}

// trace is one trace's share of a batch.
type trace struct {
	traceKey
	// seed sets the trace's hashes apart from those of every other.
	seed uint64
	// agent says that the trace has fragments, so that all of its spans are stored for good.
	agent                 bool
	spans, events, parked link
	// fragment is the hash of the one that this batch wrote, if any, and stored is all the others.
	fragment uint64
	stored   []storedFragment
}

type storedFragment struct {
	hash  uint64
	facts string
}

func (f storedFragment) anonymous() bool { return f.hash == store.ErasedFragment }

func newBatch() *batch {
	return &batch{forgotten: &forgotten{}, outcome: &outcome{done: make(chan struct{})}, buffers: newBuffers()}
}

func newBuffers() buffers {
	return buffers{
		spans: store.NewSpanRows(), logs: store.NewLogRows(), contents: store.NewContentRows(),
		rejections: store.NewRejectionRows(), index: map[traceKey]int{},
	}
}

// trace finds or adds a trace. The result is valid until the next call.
func (b *buffers) trace(key traceKey) (t *trace, added bool) {
	if n := len(b.traces); n > 0 && b.traces[n-1].traceKey == key {
		return &b.traces[n-1], false
	}
	i, found := b.index[key]
	if !found {
		i = len(b.traces)
		b.index[key] = i
		seed := xxh3.HashStringSeed(key.project, binary.LittleEndian.Uint64(key.id[:]))
		b.traces = append(b.traces, trace{traceKey: key, seed: xxh3.HashSeed(key.id[:], seed)})
	}
	return &b.traces[i], !found
}

// gather appends the facts that this batch has about the trace, in the order in which they came.
func (b *buffers) gather(t *trace, set *facts.Set) {
	set.Spans = b.spanFacts.appendTo(set.Spans, t.spans)
	set.Events = b.eventFacts.appendTo(set.Events, t.events)
}

func (b *buffers) textBytes() int {
	return b.spans.TextBytes() + b.logs.TextBytes() + b.contents.TextBytes() + len(b.parkedWire)
}

func (b *buffers) reset() {
	b.spans.Reset()
	b.logs.Reset()
	b.contents.Reset()
	b.rejections.Reset()
	clear(b.traces)
	clear(b.index)
	b.traces, b.parkedWire = b.traces[:0], b.parkedWire[:0]
	b.spanFacts.reset()
	b.eventFacts.reset()
	b.parked.reset()
}

// finish tells those who wait how the batch ended, and empties it for its next turn.
func (b *batch) finish(err error, config Config) {
	b.outcome.failed.Store(err != nil)
	close(b.outcome.done)
	if b.items > oversizeFactor*config.BatchSpans || b.textBytes() > oversizeFactor*config.BatchBytes {
		b.buffers = newBuffers()
	} else {
		b.reset()
	}
	b.outcome, b.items, b.erased = &outcome{done: make(chan struct{})}, 0, 0
	b.opened.Store(nil)
}
