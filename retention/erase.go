package retention

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"spanledger/pipeline"
	"spanledger/schema"
	"spanledger/store"
)

const (
	erasureLock = "erasure"
	// maxRounds bounds how often an erasure starts over because more arrived meanwhile.
	maxRounds = 5
	// recheckFor is how long sweeps look after an erasure, for an ingester that raced it and then crashed.
	recheckFor = 24 * time.Hour
)

// Receipt is what an erasure did.
type Receipt struct {
	// ID names the erasure's record.
	ID string
	// Traces counts the traces that were erased, and AlertRows the stored alert records that were deleted or cleaned.
	Traces, AlertRows int
	// Tables is those that were verified.
	Tables []string
	// Mentions is where the id still occurs as a word, in data that is not the subject's.
	Mentions []store.Residue
}

// Eraser erases.
type Eraser struct {
	Store *store.Store
	// Rules is the ingesters', under which an id finds its pseudonym.
	Rules pipeline.Rules
	// AlertInterval is how long the evaluator of alerts can take to drop what it has in memory.
	AlertInterval time.Duration
}

// Erase removes the content and identity of a subject's traces from every table, and verifies that. Their numbers
// stay, and none of their spans is ever stored again. It can be run again after any failure.
func (r Eraser) Erase(ctx context.Context, subject Subject) (Receipt, error) {
	db := r.Store
	t, err := newTarget(db, r.Rules, subject)
	if err != nil {
		return Receipt{}, err
	}
	e := &erasure{
		target: t, alertInterval: r.AlertInterval, alerts: newAlertScrubber(db, t.Project), barred: map[schema.TraceID]bool{},
		record: store.Erasure{Project: t.Project, ID: rand.Text(), Kind: string(t.Kind)},
	}
	e.receipt.ID, e.alerts.labels[t.column()], e.alerts.labels[schema.AttrDimension] = e.record.ID, t.forms, t.forms
	err = db.WithLock(ctx, erasureLock, func() error {
		// Earlier erasures that died come first. No finished one is in the future.
		if err := finishOpen(ctx, db, time.Now().Add(recheckFor)); err != nil {
			return err
		}
		return e.run(ctx)
	})
	return e.receipt, err
}

type erasure struct {
	*target
	record        store.Erasure
	receipt       Receipt
	alerts        *alertScrubber
	alertInterval time.Duration
	ids           []schema.TraceID
	barred        map[schema.TraceID]bool
}

func (e *erasure) run(ctx context.Context) error {
	if err := e.db.RecordErasure(ctx, e.record); err != nil {
		return err
	}
	var left []string
	for round := 0; ; round++ {
		found, err := e.find(ctx)
		if err != nil {
			return err
		}
		if round > 0 {
			if left, err = e.verify(ctx, found); err != nil {
				return err
			}
			if len(left) == 0 {
				return e.finish(ctx)
			}
		}
		if round == maxRounds {
			return fmt.Errorf("the erasure is not verified: the %s is still in %s. If new traces are arriving, stop them and erase again",
				e.Kind, strings.Join(left, ", "))
		}
		if err := e.remove(ctx, found); err != nil {
			return err
		}
	}
}

func (e *erasure) remove(ctx context.Context, found []schema.TraceID) error {
	if err := e.bar(ctx, found); err != nil {
		return err
	}
	// Only this run knows whom alerts are about, so they are cleaned before the long part as well as after it. The wait
	// lets ingesters take notice.
	if err := e.scrubAlerts(ctx, pipeline.ErasureNotice); err != nil {
		return err
	}
	if err := pipeline.Purge(ctx, e.db, e.Project, e.ids); err != nil {
		return err
	}
	return e.scrubAlerts(ctx, 0)
}

// bar makes ingesters drop the traces' spans.
func (e *erasure) bar(ctx context.Context, found []schema.TraceID) error {
	fresh := slices.DeleteFunc(found, func(id schema.TraceID) bool { return e.barred[id] })
	for _, id := range fresh {
		e.barred[id] = true
	}
	e.ids = append(e.ids, fresh...)
	e.record.Traces, e.receipt.Traces = uint64(len(e.ids)), len(e.ids)
	e.alerts.addTraces(fresh)
	if e.Kind == ByUser {
		sessions, err := e.db.SessionsOf(ctx, e.Project, fresh)
		if err != nil {
			return err
		}
		e.alerts.labels["session_id"] = append(e.alerts.labels["session_id"], sessions...)
	}
	return e.db.BarTraces(ctx, e.record, fresh)
}

// scrubAlerts ends by moving the record on, which makes the evaluator drop what it has in memory. It then waits: for
// the given time, and for the evaluator if that can be writing some of it back.
func (e *erasure) scrubAlerts(ctx context.Context, wait time.Duration) error {
	rows, err := e.alerts.scrub(ctx)
	if e.receipt.AlertRows += rows; err != nil {
		return err
	}
	if err := e.db.RecordErasure(ctx, e.record); err != nil {
		return err
	}
	if rows > 0 {
		wait = e.alertInterval + pipeline.ErasureNotice
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}

// verify names the tables that still have something of the subject. found is what a new search for its traces gave.
func (e *erasure) verify(ctx context.Context, found []schema.TraceID) (left []string, err error) {
	column, value := "", ""
	if e.Kind != ByTrace {
		column, value = e.column(), e.forms[0]
		if len(found) > 0 {
			left = append(left, "new traces")
		}
	}
	residues, err := e.db.Leftovers(ctx, e.Project, e.ids, column, value)
	if err != nil {
		return nil, err
	}
	e.receipt.Tables = nil
	for _, residue := range residues {
		if e.receipt.Tables = append(e.receipt.Tables, residue.Table); residue.Rows > 0 {
			left = append(left, residue.Table)
		}
	}
	rows, _, err := e.alerts.find(ctx)
	if len(rows) > 0 {
		left = append(left, "alert_records")
	}
	return left, err
}

func (e *erasure) finish(ctx context.Context) error {
	e.record.Finished = true
	if err := e.db.RecordErasure(ctx, e.record); err != nil {
		return err
	}
	for _, form := range e.forms {
		mentions, err := e.db.Mentions(ctx, e.Project, form)
		if err != nil {
			return fmt.Errorf("the erasure is verified, but the search for mentions failed: %w", err)
		}
		e.receipt.Mentions = append(e.receipt.Mentions, slices.DeleteFunc(mentions, func(r store.Residue) bool { return r.Rows == 0 })...)
	}
	return nil
}

// recheckErasures costs one query while there has been no erasure of late.
func recheckErasures(ctx context.Context, db *store.Store, now time.Time) error {
	since := now.Add(-recheckFor)
	if open, err := db.OpenErasures(ctx, since); err != nil || len(open) == 0 {
		return err
	}
	return db.WithLock(ctx, erasureLock, func() error { return finishOpen(ctx, db, since) })
}

// finishOpen purges what is left of the erasures that were cut short, and of those that finished since a time.
func finishOpen(ctx context.Context, db *store.Store, since time.Time) error {
	open, err := db.OpenErasures(ctx, since)
	if err != nil {
		return err
	}
	byProject := map[string][]schema.TraceID{}
	for _, record := range open {
		ids, err := db.TracesOf(ctx, record)
		if err != nil {
			return err
		}
		byProject[record.Project] = append(byProject[record.Project], ids...)
	}
	for project, ids := range byProject {
		if err := purgeLeftovers(ctx, db, project, ids); err != nil {
			return fmt.Errorf("finish an erasure in project %s: %w", project, err)
		}
	}
	for _, record := range slices.DeleteFunc(open, func(record store.Erasure) bool { return record.Finished }) {
		record.Finished = true
		if err := db.RecordErasure(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

func purgeLeftovers(ctx context.Context, db *store.Store, project string, ids []schema.TraceID) error {
	residues, err := db.Leftovers(ctx, project, ids, "", "")
	if err != nil || !slices.ContainsFunc(residues, func(r store.Residue) bool { return r.Rows > 0 }) {
		return err
	}
	alerts := newAlertScrubber(db, project)
	alerts.addTraces(ids)
	if _, err := alerts.scrub(ctx); err != nil {
		return err
	}
	return pipeline.Purge(ctx, db, project, ids)
}
