package pipeline

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
	"spanledger/store"
)

// erasedName stands in for the names of an erased trace's spans and its scores' labels and sources, which can hold anything.
const erasedName = "erased"

// Purge replaces the facts and summaries of traces with anonymous ones that have the same numbers, and deletes their
// other rows from every table. It can be repeated, and stopped at any point. The traces must be barred from ingestion.
func Purge(ctx context.Context, db *store.Store, project string, ids []schema.TraceID) error {
	a := &anonymizer{db: db, project: project, batch: newBuffers(), books: priceBooks{}}
	for page := range slices.Chunk(ids, repricePage) {
		// The lock lets only the first process decide which facts a trace keeps.
		if err := db.WithLock(ctx, "anonymize", func() error { return a.anonymize(ctx, page) }); err != nil {
			return err
		}
	}
	return db.Purge(ctx, project, ids)
}

type anonymizer struct {
	summarizer
	db      *store.Store
	project string
	batch   buffers
	books   priceBooks
}

func (a *anonymizer) anonymize(ctx context.Context, ids []schema.TraceID) error {
	a.batch.reset()
	for _, id := range ids {
		a.batch.trace(traceKey{a.project, id})
	}
	traces := byProject(a.batch.traces)[a.project]
	if err := readFragments(ctx, a.db, &a.batch, a.project, traces); err != nil {
		return err
	}
	revisions, err := a.db.PriceRevisionsOf(ctx, a.project, ids)
	if err != nil {
		return err
	}
	fragments, summaries := store.NewFragmentRows(), store.NewTraceRows()
	for _, t := range slices.DeleteFunc(traces, func(t *trace) bool { return len(t.stored) == 0 }) {
		prices, err := a.books.get(ctx, a.db, revisions[t.id])
		if err != nil {
			return err
		}
		if err := a.freeze(t, fragments); err != nil {
			return err
		}
		agentRun, err := a.summarize(&a.batch, t, prices)
		if err != nil {
			return err
		}
		if agentRun {
			summaries.Append(a.project, &a.summary, a.revision)
		}
	}
	if err := a.db.Insert(ctx, fragments); err != nil {
		return err
	}
	return a.db.WriteTraces(ctx, summaries)
}

// freeze gives the trace its anonymous fragment, unless it has one.
func (a *anonymizer) freeze(t *trace, into *store.FragmentRows) error {
	if frozen, err := a.collect(&a.batch, t); frozen || err != nil {
		return err
	}
	removeIdentity(&a.set)
	encoded := a.codec.Append(nil, &a.set)
	first, last := slotsOf(&a.set)
	if len(a.set.Spans)+len(a.set.Events) == 0 {
		first = store.NoSlot
	}
	into.Append(a.project, store.FragmentKey{TraceID: t.id, Hash: store.ErasedFragment}, first, last, encoded)
	t.stored = []storedFragment{{store.ErasedFragment, string(encoded)}}
	return nil
}

// removeIdentity takes out whatever can name a person or quote content, and nothing that a number depends on.
func removeIdentity(set *facts.Set) {
	tripwires := tripwireNames(set)
	for i := range set.Spans {
		span := &set.Spans[i]
		removeFrom(&span.Details, span.Origin, tripwires)
	}
	for i := range set.Events {
		removeFrom(&set.Events[i].Details, nil, nil)
	}
	anonymizeScores(set)
}

func removeFrom(d *facts.Details, origin *facts.Origin, tripwires []string) {
	d.UserID, d.SessionID, d.Attrs, d.Name = "", "", nil, anonymousName(d.Name, tripwires)
	if origin != nil {
		origin.UserID, origin.SessionID, origin.Attrs = "", "", nil
	}
}

// anonymizeScores numbers the senders' own sources, so that the scores of several people stay apart.
func anonymizeScores(set *facts.Set) {
	sources, numbered := map[string]string{}, 0
	for _, own := range schema.OwnSources() {
		sources[own] = own
	}
	set.EachScore(func(score *schema.Score) {
		if sources[score.Source] == "" {
			numbered++
			sources[score.Source] = erasedName + "-" + strconv.Itoa(numbered)
		}
		withdrawn := score.Blank()
		score.Source, score.Label, score.Explanation = sources[score.Source], "", ""
		if score.Blank() && !withdrawn {
			score.Label = erasedName
		}
	})
}

// anonymousName keeps the end of a name only where it is that of a tripped guardrail, whose span is found by it.
func anonymousName(name string, tripwires []string) string {
	for _, guardrail := range tripwires {
		if name == guardrail || strings.HasSuffix(name, " "+guardrail) {
			return guardrail
		}
	}
	if name == "" {
		return ""
	}
	return erasedName
}

func tripwireNames(set *facts.Set) (names []string) {
	add := func(checks []facts.Check) {
		for _, check := range checks {
			if check.Verdict == facts.Tripwire && !slices.Contains(names, check.Name) {
				names = append(names, check.Name)
			}
		}
	}
	for i := range set.Spans {
		add(set.Spans[i].Checks)
	}
	for i := range set.Events {
		add(set.Events[i].Checks)
	}
	return names
}
