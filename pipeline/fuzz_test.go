package pipeline

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"spanledger/pipeline/dialect"
	"spanledger/pipeline/intake"
	"spanledger/pipeline/otlp"
	"spanledger/pipeline/price"
	"spanledger/pipeline/redact"
)

// addSeeds gives each small recorded request in both encodings: mutation changes values in one and shape in the other.
func addSeeds(f *testing.F) {
	files, _ := filepath.Glob("../testdata/cases/*/*/*.jsonl")
	if len(files) == 0 {
		f.Fatal("there are no recorded cases")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		if request, _, _ := bytes.Cut(text, []byte("\n")); len(request) < 16<<10 {
			logs := otlp.Sniff(request)&otlp.HoldsLogs != 0
			f.Add(request, logs)
			f.Add(asProtobuf(request, logs), logs)
		}
	}
}

func asProtobuf(request []byte, logs bool) []byte {
	var transcoder otlp.Transcoder
	switch {
	case !otlp.IsJSON(request):
	case logs:
		request, _ = transcoder.Logs(request)
	default:
		request, _ = transcoder.Traces(request)
	}
	return request
}

// FuzzWritePath takes any request through all that a batch does but its I/O. A panic or an error there would come
// back with every replay, and stop a partition for good.
func FuzzWritePath(f *testing.F) {
	addSeeds(f)
	rules := Rules{Dialects: dialect.DefaultConfig(), Redaction: redact.DefaultConfig(), Key: []byte("key")}
	r, readerErr := newReader(rules)
	w, writerErr := newWriter(Options{Config: DefaultConfig(), Rules: rules}, newMetrics(nil))
	if readerErr != nil || writerErr != nil {
		f.Fatal(readerErr, writerErr)
	}
	b, prices := newBatch(), priceBook{revision: 1, book: price.Default()}
	f.Fuzz(func(t *testing.T, request []byte, logs bool) {
		defer func() { b.finish(nil, DefaultConfig()); w.held.Reset(); w.traces.Reset() }()
		payload := intake.Payload{Project: "default", Data: asProtobuf(request, logs)}
		if logs {
			payload.Signal = intake.Logs
		}
		receipt := r.read(b, payload)
		w.recorder.now, w.heldSpans = r.recorder.now, 0
		if err := w.unpark(&b.buffers); err != nil {
			t.Fatal(err)
		}
		if kept := b.spans.Len() + w.heldSpans; !logs && kept != receipt.Accepted {
			t.Fatalf("%d spans were accepted, and %d kept", receipt.Accepted, kept)
		}
		for i := range b.traces {
			if b.traces[i].agent {
				checkReplay(t, w, b, &b.traces[i], prices)
			}
		}
	})
}

// checkReplay assembles a trace alone, and again beside its own stored fragment, which must add nothing.
func checkReplay(t *testing.T, w *writer, b *batch, one *trace, prices priceBook) {
	agentRun, err := w.summarize(&b.buffers, one, prices)
	if err != nil {
		t.Fatal(err)
	}
	facts, totals := w.revision.Facts, w.summary.Totals()
	w.encode(&b.buffers, one)
	one.stored = []storedFragment{{facts: string(w.encoded)}}
	again, err := w.summarize(&b.buffers, one, prices)
	if err != nil || again != agentRun || w.revision.Facts != facts || w.summary.Totals() != totals {
		t.Fatalf("%d facts gave %+v; after a replay %d give %+v (error: %v)", facts, totals, w.revision.Facts, w.summary.Totals(), err)
	}
	if agentRun {
		w.traces.Append(one.project, &w.summary, w.revision)
	}
}
