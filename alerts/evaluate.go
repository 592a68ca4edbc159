package alerts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/alerts/notify"
	"spanledger/alerts/rule"
	"spanledger/alerts/state"
	"spanledger/internal/follow"
	"spanledger/query"
	"spanledger/schema"
)

const (
	// queriesAtOnce leaves some of the reader's slots to people.
	queriesAtOnce = 3
	// restAfterLimit keeps a metric rule that runs into the query timeout from holding up every evaluation.
	restAfterLimit = 2 * time.Minute
)

// memory is the stored state, as the leader holds it between evaluations.
type memory struct {
	checkpoint
	books map[bookKey]*state.Book
	// resting holds when each rule that ran into a limit is tried again. A reload tries it at once.
	resting map[*rule.Rule]time.Time
}

// bookKey names a rule's alerts, or the alert about its failing.
type bookKey struct {
	rule   string
	health bool
}

func (mem *memory) book(key bookKey) *state.Book {
	if mem.books[key] == nil {
		mem.books[key] = state.NewBook()
	}
	return mem.books[key]
}

// load reads the stored state, and resumes the deliveries that it owes.
func (m *Manager) load(ctx context.Context) (*memory, error) {
	if err := m.outbox.save(ctx); err != nil {
		return nil, err
	}
	last, err := m.journal.checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := read[*state.Entry](ctx, m.journal, query.AlertRecordsRequest{
		Kind: schema.AlertRecordAlert, Statuses: []string{string(state.Pending), string(state.Firing), statusQuiet},
	})
	if err != nil {
		return nil, err
	}
	owed, err := read[notify.Delivery](ctx, m.journal, query.AlertRecordsRequest{
		Kind: schema.AlertRecordDelivery, Statuses: []string{notify.Pending},
	})
	if err != nil {
		return nil, err
	}
	mem := &memory{checkpoint: last, books: map[bookKey]*state.Book{}, resting: map[*rule.Rule]time.Time{}}
	for _, e := range entries {
		key := bookKey{rule: e.Rule}
		if e.Rule == rule.NameRuleFailing {
			key = bookKey{e.Group[0], true}
		}
		mem.book(key).Restore(e)
		m.outbox.remind(e, last.At)
	}
	slices.Reverse(owed)
	m.outbox.enqueue(owed)
	return mem, nil
}

// Evaluate runs every rule once as of at, and stores the outcome, whichever replica leads. Run calls it on each
// interval, and a benchmark or a test can with a clock of its own.
func (m *Manager) Evaluate(ctx context.Context, at time.Time) (err error) {
	at = at.UTC()
	m.evaluating.Lock()
	defer m.evaluating.Unlock()
	defer func() {
		if err != nil {
			m.memory = nil
			m.metrics.failures.Inc()
		}
	}()
	if m.memory == nil {
		if m.memory, err = m.load(ctx); err != nil {
			return err
		}
	}
	if at.Equal(m.memory.At) {
		return nil
	}
	began := time.Now()
	e, err := m.begin(ctx, at)
	if err != nil {
		return err
	}
	e.measure(ctx)
	items, deliveries := e.settle(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	writing, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	if err := m.journal.write(writing, items...); err != nil {
		return err
	}
	m.memory.checkpoint = e.next
	m.outbox.enqueue(deliveries)
	m.metrics.duration.Observe(time.Since(began).Seconds())
	m.metrics.lastEvaluation.Set(float64(at.Unix()))
	return nil
}

// evaluation is one pass over all rules.
type evaluation struct {
	*Manager
	rules *ruleSet
	// wall is the clock of the alerts that must not wait for ingestion.
	wall     state.Clock
	silences state.Silences
	tasks    []*task
	next     checkpoint
}

// task is one rule's part of an evaluation.
type task struct {
	*rule.Rule
	ruleProgress
	book      *state.Book
	clock     state.Clock
	ingestion schema.Progress
	overLimit bool
	// slice is the rule's filter, if that is one.
	slice query.Slice
}

func (m *Manager) begin(ctx context.Context, at time.Time) (e *evaluation, err error) {
	e = &evaluation{Manager: m, rules: m.set.Load(), wall: state.Clock{Now: at, Data: at}}
	e.next = checkpoint{Sequence: m.memory.Sequence + 1, At: at, Data: map[string]time.Time{}, Rules: map[string]ruleProgress{}}
	if e.silences, err = m.journal.silences(ctx, "", at); err != nil {
		return nil, err
	}
	ingestion := map[string]schema.Progress{}
	for _, r := range e.rules.rules {
		if _, known := ingestion[r.Project]; !known {
			if ingestion[r.Project], err = m.options.Reader.Progress(ctx, r.Project); err != nil {
				return nil, fmt.Errorf("read how far ingestion has got: %w", err)
			}
			e.next.Data[r.Project] = follow.DataTime(at, m.memory.Data[r.Project], ingestion[r.Project])
		}
		t := &task{
			Rule: r, book: m.memory.book(bookKey{rule: r.Name}),
			clock: state.Clock{Now: at, Data: e.next.Data[r.Project]}, ingestion: ingestion[r.Project],
		}
		t.book.Retire(r.Subject(), t.clock)
		e.tasks = append(e.tasks, t)
	}
	return e, nil
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// measure steps every rule. Rules that can share a query do so.
func (e *evaluation) measure(ctx context.Context) {
	shared := map[string][]*task{}
	maps.DeleteFunc(e.memory.resting, func(_ *rule.Rule, until time.Time) bool { return !e.wall.Now.Before(until) })
	for _, t := range e.tasks {
		switch _, rests := e.memory.resting[t.Rule]; {
		case rests:
			t.Error = e.memory.Rules[t.Name].Error
		case t.Kind == rule.KindLag:
			e.stepLag(t)
		case t.Kind == rule.KindTrace:
			t.Cursor = e.memory.Rules[t.Name].Cursor
			key := fmt.Sprintf("%q %d", t.Project, t.Cursor.UnixMilli())
			shared[key] = append(shared[key], t)
		default:
			key := e.sharingKey(t)
			shared[key] = append(shared[key], t)
		}
	}
	e.cache.begin(e.wall.Now)
	var group errgroup.Group
	group.SetLimit(queriesAtOnce)
	for _, tasks := range shared {
		group.Go(func() error { e.stepTogether(ctx, tasks); return nil })
	}
	_ = group.Wait() // Each task holds its own error.
	for _, t := range e.tasks {
		if t.overLimit && t.Kind != rule.KindTrace {
			e.memory.resting[t.Rule] = e.wall.Now.Add(restAfterLimit)
		}
	}
}

// errCrowded says that a shared query was cut short, which may be the doing of only one of its rules.
var errCrowded = errors.New("too many rows for one query")

// stepTogether splits a query that fails, so that one rule's fault is not another's.
func (e *evaluation) stepTogether(ctx context.Context, tasks []*task) {
	step := e.stepMetrics
	if tasks[0].Kind == rule.KindTrace {
		step = e.stepTraces
	}
	err := step(ctx, tasks)
	limit, limited := errors.AsType[*query.LimitError](err)
	switch {
	case err == nil || ctx.Err() != nil:
	case limited:
		// Rules that share a query scan the same rows, so each would be too much alone as well.
		for _, t := range tasks {
			t.Error, t.overLimit = limit.Error(), true
		}
	case len(tasks) > 1:
		e.stepTogether(ctx, tasks[:len(tasks)/2])
		e.stepTogether(ctx, tasks[len(tasks)/2:])
	default:
		// The database's own message can name its address.
		tasks[0].Error = "the query failed, and the API's log has the cause"
		e.warn("alerts: a rule failed", "rule", tasks[0].Name, "error", err)
	}
}

func (e *evaluation) stepLag(t *task) {
	var readings []state.Reading
	if !t.ingestion.Heartbeat.IsZero() {
		watermark := t.ingestion.Watermark
		if watermark.IsZero() {
			watermark = t.clock.Data
		}
		readings = []state.Reading{{Value: new(max(e.wall.Now.Sub(watermark), 0).Truncate(time.Second).Seconds()), Count: 1}}
	}
	t.book.StepMetric(t.Rule, e.wall, e.wall.Now, readings)
}
