package alerts

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"spanledger/alerts/rule"
	"spanledger/query"
)

// restFactor keeps late data from making a slow query run again and again: it rests this many times its duration.
const restFactor = 30

// cache keeps answers about past hours for as long as nothing is written to those hours.
type cache struct {
	reader *query.Reader

	mu      sync.Mutex
	now     time.Time
	answers map[string]*cached
	// marks reads each project's hour marks once in an evaluation.
	marks map[string]func() (map[int64]uint64, error)
}

type cached struct {
	request query.MetricsRequest
	history
	marks uint64
	// restsUntil is when the query may run again.
	restsUntil, used time.Time

	mu   sync.Mutex
	fits map[*rule.Rule]map[string]groupBaseline
}

func newCache(reader *query.Reader) *cache {
	return &cache{reader: reader, answers: map[string]*cached{}}
}

// begin starts an evaluation, and drops the answers that the last one did not use.
func (c *cache) begin(now time.Time) {
	maps.DeleteFunc(c.answers, func(_ string, answer *cached) bool { return !answer.used.Equal(c.now) })
	c.now, c.marks = now, map[string]func() (map[int64]uint64, error){}
}

func (c *cache) get(ctx context.Context, request query.MetricsRequest) (*cached, error) {
	// Marks are read before the data, so that a write in between is seen next time.
	marks, err := c.countMarks(ctx, request)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprintf("%q %q %q %q %q %v %d %d", request.Project, request.Filter, request.GroupBy, request.Metrics,
		request.Order, request.Step, request.From.Unix(), request.To.Unix())
	c.mu.Lock()
	answer := c.answers[key]
	c.mu.Unlock()
	if answer == nil || answer.marks != marks && !c.now.Before(answer.restsUntil) {
		began := time.Now()
		answer = &cached{request: request, marks: marks, fits: map[*rule.Rule]map[string]groupBaseline{}}
		if answer.history, err = readHistory(ctx, c.reader, request); err != nil {
			return nil, err
		}
		answer.restsUntil = c.now.Add(restFactor * time.Since(began))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[key], answer.used = answer, c.now
	return answer, nil
}

func (c *cache) countMarks(ctx context.Context, request query.MetricsRequest) (count uint64, err error) {
	c.mu.Lock()
	if c.marks[request.Project] == nil {
		c.marks[request.Project] = sync.OnceValues(func() (map[int64]uint64, error) {
			return c.reader.HourMarks(ctx, request.Project, c.now.Add(-2*rule.MaxDuration))
		})
	}
	read := c.marks[request.Project]
	c.mu.Unlock()
	marks, err := read()
	for hour := request.From.Truncate(time.Hour); hour.Before(request.To); hour = hour.Add(time.Hour) {
		count += marks[hour.Unix()]
	}
	return count, err
}

// baselines fits a rule's baselines to the answer, once. It returns nil for no answer.
func (a *cached) baselines(r *rule.Rule, own query.Slice) map[string]groupBaseline {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fits[r] == nil {
		a.fits[r] = fitBaselines(r, history{own.Of(a.result), a.delays}, a.request.From, a.request.To)
	}
	return a.fits[r]
}
