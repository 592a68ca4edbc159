package pipeline

import (
	"context"
	"fmt"
	"slices"

	"spanledger/pipeline/assemble"
	"spanledger/pipeline/facts"
	"spanledger/schema"
	"spanledger/store"
)

// summarizer makes a trace's summary from all of its facts.
type summarizer struct {
	assembler assemble.Assembler
	codec     facts.Codec
	set       facts.Set
	blob      []byte

	summary  schema.Trace
	revision store.Revision
}

// readFragments gives the traces, all of one project, every stored fragment but their own. It can be tried again.
func readFragments(ctx context.Context, db *store.Store, b *buffers, project string, traces []*trace) error {
	known := make([]store.FragmentKey, len(traces))
	for i, t := range traces {
		known[i], t.stored = store.FragmentKey{TraceID: t.id, Hash: t.fragment}, nil
	}
	return db.Fragments(ctx, project, known, func(key store.FragmentKey, encoded string) error {
		t := &b.traces[b.index[traceKey{project, key.TraceID}]]
		// A score does not make a trace an agent run, so its ordinary spans stay held.
		t.agent, t.stored = t.agent || !facts.OnlyScores(encoded), append(t.stored, storedFragment{key.Hash, encoded})
		return nil
	})
}

// collect leaves the trace's facts in s.set. Those of an erased trace are its anonymous ones alone, whatever else has come.
func (s *summarizer) collect(b *buffers, t *trace) (erased bool, err error) {
	s.set.Reset()
	stored := t.stored
	if i := slices.IndexFunc(stored, storedFragment.anonymous); i >= 0 {
		erased, stored = true, stored[i:i+1]
	} else {
		b.gather(t, &s.set)
	}
	for _, fragment := range stored {
		s.blob = append(s.blob[:0], fragment.facts...)
		if err := s.codec.Decode(s.blob, &s.set); err != nil {
			return false, fmt.Errorf("read a fragment of trace %s: %w", t.id, err)
		}
	}
	return erased, nil
}

// summarize leaves the trace's summary and its revision in s, unless it is no agent run.
func (s *summarizer) summarize(b *buffers, t *trace, prices priceBook) (agentRun bool, err error) {
	erased, err := s.collect(b, t)
	if err != nil {
		return false, err
	}
	starts := s.revision.StartSlots[:0]
	for i := range s.set.Spans {
		starts = append(starts, store.SlotOf(s.set.Spans[i].Start))
	}
	slices.Sort(starts)
	s.revision = store.Revision{Prices: prices.revision, StartSlots: slices.Compact(starts)}
	s.revision.Facts, agentRun = s.assembler.Trace(t.id, &s.set, prices.book, &s.summary)
	if erased {
		s.revision.Facts = store.ErasedFacts
	}
	return agentRun, nil
}
