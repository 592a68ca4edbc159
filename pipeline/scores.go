package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"spanledger/schema"
	"spanledger/store"
)

const (
	// scorePause is the least time between two groups of scores, which bounds the parts that they cost.
	scorePause = 50 * time.Millisecond
	// scoreTimeout is how long a group may take. Its senders are waiting, and can send it again.
	scoreTimeout = 30 * time.Second
	// maxScoreGroup is the number of scores past which a group takes no further call.
	maxScoreGroup = 10_000
)

// ErrErased is why a score of an erased trace is refused.
var ErrErased = errors.New("the trace has been erased")

// RefusedScores is the error of a Write that stored every score but these. Its keys are positions in the list.
type RefusedScores map[int]error

func (r RefusedScores) Error() string {
	first := slices.Min(slices.Collect(maps.Keys(r)))
	return fmt.Sprintf("%d refused, first score %d: %v", len(r), first, r[first])
}

// Unwrap returns the reasons.
func (r RefusedScores) Unwrap() []error { return slices.Collect(maps.Values(r)) }

// ScoreWriter stores scores that are sent apart from spans. It needs no running Pipeline, and is safe for concurrent
// use: calls that wait at the same time are written together.
type ScoreWriter struct {
	groups *scoreGroups

	mutex   sync.Mutex
	waiting []*scoreCall
	writing bool
	// stamped is the last time that a score was given, so that of two without one the later always wins.
	stamped int64
}

// scoreCall is one call of Write.
type scoreCall struct {
	project string
	scores  []schema.TraceScore
	refused RefusedScores
	done    chan error
}

// NewScoreWriter makes a writer that redacts by the given rules.
func NewScoreWriter(db *store.Store, rules Rules) (*ScoreWriter, error) {
	// Failures go to the callers, and are no part of ingestion's logs and metrics.
	w, err := newWriter(Options{Store: db, Rules: rules, Logger: slog.New(slog.DiscardHandler)}, newMetrics(prometheus.NewRegistry()))
	if err != nil {
		return nil, err
	}
	return &ScoreWriter{groups: newScoreGroups(w)}, nil
}

// Write stores scores, and returns once they are durable and the summaries of their traces show them. A score with no
// time gets the present, and one with no source gets "api". An error of type RefusedScores means that all others were
// stored. After any other error the call can be repeated.
func (w *ScoreWriter) Write(ctx context.Context, project string, scores []schema.TraceScore) error {
	refused := RefusedScores{}
	for i := range scores {
		if err := scores[i].Validate(); err != nil {
			refused[i] = err
		}
	}
	return w.write(ctx, project, slices.Clone(scores), refused)
}

// Withdraw takes back a score of a whole trace, as of a time in Unix nanoseconds. A later score counts again.
func (w *ScoreWriter) Withdraw(ctx context.Context, project string, id schema.TraceID, name, source string, at int64) error {
	blank := schema.TraceScore{TraceID: id, Score: schema.Score{Name: name, Source: source, Time: at}}
	return w.write(ctx, project, []schema.TraceScore{blank}, RefusedScores{})
}

func (w *ScoreWriter) write(ctx context.Context, project string, scores []schema.TraceScore, refused RefusedScores) error {
	call := &scoreCall{project: project, scores: scores, refused: refused, done: make(chan error, 1)}
	if len(refused) < len(scores) {
		w.enqueue(call)
		select {
		case err := <-call.done:
			if err != nil {
				return fmt.Errorf("store scores: %w", err)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if len(call.refused) > 0 {
		return call.refused
	}
	return nil
}

func (w *ScoreWriter) enqueue(call *scoreCall) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for i := range call.scores {
		score := &call.scores[i]
		w.stamped = max(w.stamped+1, time.Now().UnixNano())
		score.Time, score.Source = cmp.Or(score.Time, w.stamped), cmp.Or(score.Source, schema.SourceAPI)
	}
	w.waiting = append(w.waiting, call)
	if !w.writing {
		w.writing = true
		go w.drain()
	}
}

// drain writes groups until no call is waiting. It has a context of its own, as a group belongs to no one caller.
func (w *ScoreWriter) drain() {
	for calls := w.take(); len(calls) > 0; calls = w.take() {
		next := time.Now().Add(scorePause)
		ctx, cancel := context.WithTimeout(context.Background(), scoreTimeout)
		err := w.groups.write(ctx, calls)
		cancel()
		for _, call := range calls {
			call.done <- err
		}
		time.Sleep(time.Until(next))
	}
}

func (w *ScoreWriter) take() []*scoreCall {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	n := 0
	for scores := 0; n < len(w.waiting) && scores < maxScoreGroup; n++ {
		scores += len(w.waiting[n].scores)
	}
	calls := slices.Clone(w.waiting[:n])
	w.waiting, w.writing = slices.Delete(w.waiting, 0, n), n > 0
	return calls
}
