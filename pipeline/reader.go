package pipeline

import (
	"time"

	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/schema"
)

// readerMemory is how many messages and traces the reader remembers having stored.
const readerMemory = 1 << 19

// reader decodes payloads into a batch. It is the decoder's visitor.
type reader struct {
	decoder  otlp.Decoder
	recorder *recorder

	batch   *batch
	payload intake.Payload
	receipt intake.Receipt
	// unnumbered stands in for the offset of a request that has none.
	unnumbered int64
}

func newReader(rules Rules) (*reader, error) {
	recorder, err := newRecorder(rules, readerMemory)
	return &reader{recorder: recorder}, err
}

func (r *reader) read(b *batch, payload intake.Payload) intake.Receipt {
	r.recorder.now = time.Now()
	if b.opened.Load() == nil {
		b.opened.Store(new(r.recorder.now))
	}
	if payload.Position.Topic == "" {
		r.unnumbered = max(r.unnumbered+1, r.recorder.now.UnixNano())
		payload.Position.Offset = r.unnumbered
	}
	r.batch, r.payload, r.receipt = b, payload, intake.Receipt{Wait: b.outcome.wait}
	defer func() { r.payload = intake.Payload{} }()

	for _, rejection := range payload.Rejections {
		r.Reject(rejection)
	}
	err := payload.Undecodable
	switch {
	case err != nil:
	case payload.Signal == intake.Logs:
		err = r.decoder.Logs(payload.Data, r)
	default:
		err = r.decoder.Traces(payload.Data, r)
	}
	if err != nil {
		r.Reject(schema.Rejection{Index: -1, Reason: otlp.ReasonUndecodable, Detail: err.Error()})
		r.receipt.Undecodable = err
	}
	return r.receipt
}

// Span stores a span of an agent run, and parks any other until the batch shows whether it belongs to one.
func (r *reader) Span(span *schema.Span) {
	r.accept()
	if r.isErased(span.TraceID) {
		r.batch.erased++
		r.receipt.Erased++
		return
	}
	t := r.trace(span.TraceID)
	if t.agent || carriesFacts(span.Attrs) || !r.recorder.interpreter.IsOrdinary(span) {
		r.markAgent(t)
		r.recorder.span(&r.batch.buffers, t, span)
	} else {
		r.recorder.park(&r.batch.buffers, t, span)
	}
}

// Log stores a GenAI event. Other log records, and those of no trace, say nothing about a run.
func (r *reader) Log(record *schema.LogRecord) {
	r.accept()
	if r.isErased(record.TraceID) {
		r.receipt.Erased++
	} else if !record.TraceID.IsZero() && r.recorder.isEvent(record) {
		t := r.trace(record.TraceID)
		r.markAgent(t)
		r.recorder.log(&r.batch.buffers, t, record)
	}
}

// Reject accounts for what cannot be stored.
func (r *reader) Reject(rejection schema.Rejection) {
	r.batch.items++
	if r.receipt.Rejected++; r.receipt.Reason == "" {
		r.receipt.Reason = rejection.Detail
	}
	if r.isErased(rejection.TraceID) {
		rejection.TraceID, rejection.SpanID, rejection.Detail = schema.TraceID{}, schema.SpanID{}, "a span of an erased trace"
	}
	rejection.Position = r.payload.Position
	r.batch.rejections.Append(r.payload.Project, rejection, r.recorder.now)
}

func (r *reader) accept() {
	r.batch.items++
	r.receipt.Accepted++
}

func (r *reader) isErased(id schema.TraceID) bool {
	return r.batch.forgotten.has(traceKey{r.payload.Project, id})
}

func (r *reader) trace(id schema.TraceID) *trace {
	t, added := r.batch.trace(traceKey{r.payload.Project, id})
	if added {
		t.agent = r.recorder.memory.has(t.seed)
	}
	return t
}

// markAgent spares the trace's later ordinary spans the detour through held_spans.
func (r *reader) markAgent(t *trace) {
	if !t.agent {
		t.agent = true
		r.recorder.memory.add(t.seed)
	}
}
