package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"spanledger/pipeline/facts"
	"spanledger/schema"
	"spanledger/store"
)

// scoreGroups writes one group of scores at a time, in the steps of a batch: write facts, read all, summarize.
type scoreGroups struct {
	*writer
	batch  buffers
	scores map[traceKey][]schema.Score
	books  priceBooks
}

func newScoreGroups(w *writer) *scoreGroups {
	return &scoreGroups{writer: w, batch: newBuffers(), scores: map[traceKey][]schema.Score{}, books: priceBooks{}}
}

func (g *scoreGroups) write(ctx context.Context, calls []*scoreCall) error {
	g.recorder.now = time.Now()
	if err := g.refuseErased(ctx, calls); err != nil {
		return err
	}
	g.gatherScores(calls)
	projects := byProject(g.batch.traces)
	if err := g.writeFragments(ctx, projects); err != nil {
		return err
	}
	for project, traces := range projects {
		if err := g.resummarize(ctx, project, traces); err != nil {
			return err
		}
	}
	// After the last write: either this sees an erasure, or the erasure sees all that was written.
	if err := g.refuseErased(ctx, calls); err != nil {
		return err
	}
	return g.forgetting.purge(g.batch.traces, func(project string, ids []schema.TraceID) error {
		return Purge(context.WithoutCancel(ctx), g.store, project, ids)
	})
}

func (g *scoreGroups) refuseErased(ctx context.Context, calls []*scoreCall) error {
	if err := g.forgetting.look(ctx); err != nil {
		return err
	}
	latest := g.forgetting.latest.Load()
	g.recorder.noteSweep(latest.Swept)
	for _, call := range calls {
		for i := range call.scores {
			if latest.has(traceKey{call.project, call.scores[i].TraceID}) {
				call.refused[i] = ErrErased
			}
		}
	}
	return nil
}

func (g *scoreGroups) gatherScores(calls []*scoreCall) {
	g.batch.reset()
	clear(g.scores)
	for _, call := range calls {
		for i, sent := range call.scores {
			if call.refused[i] == nil {
				key := traceKey{call.project, sent.TraceID}
				g.batch.trace(key)
				g.scores[key] = append(g.scores[key], g.recorder.score(sent.Score))
			}
		}
	}
}

// score redacts a score, and only then cuts it to size, so that no secret is cut out of recognition.
func (s *Scrubber) score(score schema.Score) schema.Score {
	for _, text := range []*string{&score.Name, &score.Source, &score.Label, &score.Explanation} {
		*text = s.text(*text)
	}
	s.interpreter.TidyScore(&score)
	return score
}

// writeFragments dates each fragment by its trace, so that both expire together, or by the present if that has not come.
func (g *scoreGroups) writeFragments(ctx context.Context, projects map[string][]*trace) error {
	g.fragments.Reset()
	for project, traces := range projects {
		if err := readFragments(ctx, g.store, &g.batch, project, traces); err != nil {
			return err
		}
		for _, t := range traces {
			slot := store.SlotOf(g.recorder.now.UnixNano())
			if _, err := g.collect(&g.batch, t); err != nil {
				return err
			} else if t.agent {
				_, slot = slotsOf(&g.set)
			}
			g.encoded = g.codec.Append(g.encoded[:0], &facts.Set{Scores: g.scores[t.traceKey]})
			key := store.FragmentKey{TraceID: t.id, Hash: xxh3.HashSeed(g.encoded, t.seed)}
			g.fragments.Append(project, key, store.NoSlot, slot, g.encoded)
		}
	}
	return g.store.Insert(ctx, g.fragments)
}

// resummarize keeps each trace's prices, since a score is no reason for a cost to change. If a repricing gets in between,
// its summary has fewer facts and loses, so this looks again once it has written.
func (g *scoreGroups) resummarize(ctx context.Context, project string, traces []*trace) error {
	runs, slots, err := g.readRuns(ctx, project, traces)
	if err != nil || len(runs) == 0 {
		return err
	}
	if err := g.prices.refresh(ctx, g.store); err != nil {
		return err
	}
	g.books[g.prices.revision] = g.prices
	used := map[schema.TraceID]uint32{}
	for len(runs) > 0 {
		latest, err := g.store.LatestRevisions(ctx, project, slices.Collect(maps.Keys(runs)), slots)
		if err != nil {
			return err
		}
		maps.DeleteFunc(runs, func(id schema.TraceID, _ *trace) bool { return used[id] != 0 && used[id] >= latest[id].Prices })
		for id := range runs {
			used[id] = cmp.Or(latest[id].Prices, g.prices.revision)
		}
		if err := g.writeSummaries(ctx, runs, latest); err != nil {
			return err
		}
		maps.DeleteFunc(runs, func(id schema.TraceID, _ *trace) bool { return used[id] >= g.prices.revision })
	}
	return nil
}

// readRuns reads all facts of those traces that are agent runs, held spans too, and lists the slots that their spans start in.
func (g *scoreGroups) readRuns(ctx context.Context, project string, traces []*trace) (map[schema.TraceID]*trace, []store.Slot, error) {
	if err := readFragments(ctx, g.store, &g.batch, project, traces); err != nil {
		return nil, nil, err
	}
	runs, slots := map[schema.TraceID]*trace{}, map[store.Slot]bool{}
	for _, t := range traces {
		if t.agent {
			runs[t.id] = t
		}
	}
	if err := g.promote(ctx, project, runs); err != nil {
		return nil, nil, err
	}
	for _, t := range runs {
		if _, err := g.collect(&g.batch, t); err != nil {
			return nil, nil, err
		}
		if len(g.set.Spans) == 0 {
			delete(runs, t.id)
		}
		for i := range g.set.Spans {
			slots[store.SlotOf(g.set.Spans[i].Start)] = true
		}
	}
	return runs, slices.Collect(maps.Keys(slots)), nil
}

func (g *scoreGroups) writeSummaries(ctx context.Context, runs map[schema.TraceID]*trace, latest map[schema.TraceID]store.Revision) error {
	g.traces.Reset()
	for id, t := range runs {
		prices, err := g.books.get(ctx, g.store, cmp.Or(latest[id].Prices, g.prices.revision))
		if err != nil {
			return err
		}
		agentRun, err := g.summarize(&g.batch, t, prices)
		if err != nil {
			return err
		}
		// Evaluators wait for a trace to stop changing, and must not wait again for each other's scores.
		if g.revision.Facts == latest[id].Facts+len(g.scores[t.traceKey]) {
			g.revision.ChangedAt = latest[id].ChangedAt
		}
		if agentRun {
			g.traces.Append(t.project, &g.summary, g.revision)
		}
	}
	return g.store.WriteTraces(ctx, g.traces)
}
