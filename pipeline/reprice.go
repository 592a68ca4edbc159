package pipeline

import (
	"context"
	"math"
	"slices"
	"time"

	"spanledger/pipeline/price"
	"spanledger/schema"
	"spanledger/store"
)

const (
	repricePage = 10_000
	// inFlight is how long a batch that read the old prices may take to write its summaries.
	inFlight = 2 * time.Second
	// clockSkew is how far an ingester's clock may be behind ours.
	clockSkew = 5 * time.Minute
)

// Repricing asks for the traces that overlap a range to be priced anew.
type Repricing struct {
	// Project is empty for every project.
	Project  string
	From, To time.Time
	// Prices, if set, take the place of the current revision.
	Prices *price.Sources
	// DryRun works out the difference, and writes nothing.
	DryRun bool
	// Progress hears how many traces are done, of how many.
	Progress func(done, total int64)
}

// Reprice makes summaries again from their facts, under the current prices. It is safe beside live ingestion: a
// summary's version holds its price revision, so of two made from the same facts the newer prices win, and an ingester
// that has more facts has the newer prices too, or is caught by the next pass.
func Reprice(ctx context.Context, db *store.Store, request Repricing) ([]store.Restatement, error) {
	r := &repricer{
		Repricing: request, db: db, rows: store.NewTraceRows(), batch: newBuffers(), changes: restatement{}, forgetting: newForgetting(db),
		run: store.RestatementRun{StartedAt: time.Now(), From: request.From, To: request.To},
	}
	if err := r.loadPrices(ctx); err != nil {
		return nil, err
	}
	selection := store.TraceSelection{Project: r.Project, From: r.From, To: r.To, PricedBefore: r.prices.revision}
	if err := r.pass(ctx, selection); err != nil || r.DryRun {
		return r.changes.sorted(), err
	}
	time.Sleep(time.Until(r.run.StartedAt.Add(inFlight)))
	selection.UpdatedSince = r.run.StartedAt.Add(-clockSkew)
	r.Progress = nil
	if err := r.pass(ctx, selection); err != nil {
		return nil, err
	}
	r.run.Finished = true
	return r.changes.sorted(), r.flush(ctx)
}

type repricer struct {
	Repricing
	summarizer
	db      *store.Store
	prices  priceBook
	batch   buffers
	rows    *store.TraceRows
	changes restatement
	run     store.RestatementRun
	// forgetting finds the traces that were erased between reading their facts and writing their summaries.
	forgetting *forgetting

	// The stored summaries whose facts are yet to be read, all of one project.
	pending []store.PricedTrace
}

func (r *repricer) loadPrices(ctx context.Context) (err error) {
	if r.Prices != nil && r.DryRun {
		r.prices.revision = math.MaxUint32
		r.prices.book, err = price.Compile(*r.Prices)
		return err
	}
	if r.Prices != nil {
		if err := PublishPrices(ctx, r.db, *r.Prices); err != nil {
			return err
		}
	}
	err = r.prices.refresh(ctx, r.db)
	r.run.PriceRevision = r.prices.revision
	return err
}

func (r *repricer) pass(ctx context.Context, selection store.TraceSelection) error {
	hours, err := r.db.TraceHours(ctx, selection)
	if err != nil {
		return err
	}
	var done, total int64
	for _, hour := range hours {
		total += int64(hour.Traces)
	}
	for i, hour := range hours {
		lastOfProject := i+1 == len(hours) || hours[i+1].Project != hour.Project
		for after, more := (store.PricedTrace{}), true; more; {
			page, err := r.db.PricedTraces(ctx, selection, hour, after, repricePage)
			if err != nil {
				return err
			}
			if more = len(page) == repricePage; more {
				after = page[len(page)-1]
			}
			r.pending, done = append(r.pending, page...), done+int64(len(page))
			if len(r.pending) < repricePage && !lastOfProject {
				continue
			}
			if err := r.repricePending(ctx, hour.Project); err != nil {
				return err
			}
			if r.Progress != nil {
				r.Progress(min(done, total), total)
			}
		}
	}
	return nil
}

func (r *repricer) repricePending(ctx context.Context, project string) error {
	defer func() { r.pending = r.pending[:0] }()
	r.batch.reset()
	for i := range r.pending {
		r.batch.trace(traceKey{project, r.pending[i].ID})
	}
	if err := readFragments(ctx, r.db, &r.batch, project, byProject(r.batch.traces)[project]); err != nil {
		return err
	}
	for i := range r.pending {
		stored := &r.pending[i]
		t, _ := r.batch.trace(traceKey{project, stored.ID})
		agentRun, err := r.summarize(&r.batch, t, r.prices)
		if err != nil {
			return err
		}
		if agentRun && !r.rows.SamePrices(stored, &r.summary) {
			r.changes.add(project, stored, &r.summary)
			r.rows.Append(project, &r.summary, r.revision)
		}
	}
	if err := r.flush(ctx); err != nil || r.DryRun {
		return err
	}
	if err := r.forgetting.look(ctx); err != nil {
		return err
	}
	named := slices.DeleteFunc(r.batch.traces, func(t trace) bool { return slices.ContainsFunc(t.stored, storedFragment.anonymous) })
	return r.forgetting.purge(named, func(project string, ids []schema.TraceID) error { return Purge(ctx, r.db, project, ids) })
}

// flush writes the new summaries, and then the record of them, so that a run that is cut short still has one.
func (r *repricer) flush(ctx context.Context) error {
	defer r.rows.Reset()
	if r.DryRun || r.rows.Len() == 0 && !r.run.Finished {
		return nil
	}
	if err := r.db.WriteTraces(ctx, r.rows); err != nil {
		return err
	}
	r.run.Changes = r.changes.sorted()
	return r.db.WriteRestatements(ctx, r.run)
}
