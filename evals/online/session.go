package online

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"spanledger/evals/judge"
	"spanledger/pipeline"
	"spanledger/pipeline/price"
	"spanledger/schema"
)

const (
	day = 24 * time.Hour
	// unpricedDailyTokens bounds a model whose spend cannot be counted in dollars.
	unpricedDailyTokens = 2_000_000
	// framingTokens is room for a chat template and the reply's schema.
	framingTokens = 256
	maxBackoff    = 5 * time.Minute
)

// model is an endpoint, and what one lane remembers of it from batch to batch.
type model struct {
	judge.Model
	prices pipeline.CurrentPrices
	// failures counts the batches in a row that the server ended with no reply.
	failures int
}

// hold is why a model is not to be asked for a while.
type hold struct {
	status, why string
	wait        time.Duration
	// hopeless is true where waiting a few minutes will not help.
	hopeless bool
}

func (h *hold) Error() string { return h.why }

// session is a batch's use of a model. Under the model's lock, the day's spend that it starts from is exact.
type session struct {
	*Manager
	evaluator *evaluator
	book      *price.Book
	today     time.Time

	// changed guards the rest, and signals when a request ends.
	changed *sync.Cond
	// cost and tokens include the most that the open requests can use.
	cost     schema.Money
	tokens   int64
	open     int
	answered bool
	failure  *judge.Failure
	spent    string
}

func (m *Manager) openSession(ctx context.Context, e *evaluator) (*session, error) {
	book, err := e.model.prices.Book(ctx, m.options.Store)
	if err != nil {
		return nil, err
	}
	s := &session{Manager: m, evaluator: e, book: book, today: time.Now().UTC().Truncate(day), changed: sync.NewCond(&sync.Mutex{})}
	spend, err := m.options.Reader.ModelSpend(ctx, e.Model, s.today)
	s.cost, s.tokens = spend.Cost, spend.InputTokens+spend.OutputTokens
	return s, err
}

// stopped reports whether no more requests are to be sent. A rule's batch has no session.
func (s *session) stopped() bool {
	if s == nil {
		return false
	}
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	return s.failure != nil || s.spent != ""
}

func (s *session) charge(call *schema.JudgeCall, usage schema.Usage, reported *schema.Money) {
	m := s.evaluator.model
	cost, applied := s.book.Cost(price.Call{Provider: m.Provider, Model: m.Model.Model, Time: call.Sent.UnixNano(), Usage: usage, Reported: reported})
	call.Input, call.Output, call.Cost, call.Priced = usage.Input, usage.Output, cost, applied != nil
}

// reserve stores a request at the most that it can use, before it is sent. It returns nil if it may not be sent.
func (s *session) reserve(ctx context.Context, prompt judge.Prompt) (*schema.JudgeCall, error) {
	e := s.evaluator
	call := schema.JudgeCall{Project: e.Project, Evaluator: e.Name, Model: e.Model, ID: rand.Uint64(), Sent: time.Now().Truncate(time.Microsecond)}
	s.charge(&call, schema.Usage{Input: int64(prompt.Size() + framingTokens), Output: int64(*e.model.MaxOutputTokens)}, nil)
	if !s.admit(call) {
		return nil, nil
	}
	if err := s.options.Store.WriteJudgeCall(ctx, call); err != nil {
		s.release(call, call)
		return nil, err
	}
	return &call, nil
}

// admit waits for open requests while the call does not fit, since they will use less than is set aside for them.
func (s *session) admit(call schema.JudgeCall) bool {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	for s.open > 0 && s.limitPassedBy(call) != "" {
		s.changed.Wait()
	}
	if s.spent = cmp.Or(s.spent, s.limitPassedBy(call)); s.spent != "" || s.failure != nil {
		return false
	}
	s.cost, s.tokens, s.open = s.cost+call.Cost, s.tokens+call.Input+call.Output, s.open+1
	return true
}

func (s *session) limitPassedBy(call schema.JudgeCall) string {
	m := s.evaluator.model
	tokens := int64(math.MaxInt64)
	if !call.Priced {
		tokens = unpricedDailyTokens
	}
	switch tokens = *cmp.Or(m.DailyTokens, &tokens); {
	case (s.cost + call.Cost).USD() > *m.DailyUSD:
		return fmt.Sprintf("daily_usd (%v)", *m.DailyUSD)
	case s.tokens+call.Input+call.Output > tokens:
		return fmt.Sprintf("daily_tokens (%d)", tokens)
	default:
		return ""
	}
}

// note stops the batch at the first failure that is not the request's own, and keeps the longest wait that is asked for.
func (s *session) note(failure *judge.Failure) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	if failure == nil || failure.Blame == judge.TheRequest {
		s.answered = true
	} else if s.failure == nil || failure.RetryAfter > s.failure.RetryAfter {
		s.failure = failure
	}
}

// settle replaces the estimate with what the request used, if that is known.
func (s *session) settle(ctx context.Context, reserved schema.JudgeCall, reply judge.Reply, failure *judge.Failure) error {
	call := reserved
	if call.Settled = reply.Usage != nil; call.Settled {
		s.charge(&call, *reply.Usage, reply.Cost)
	}
	s.metrics.count(call, failure)
	s.release(reserved, call)
	if !call.Settled {
		return nil
	}
	return persist(ctx, func() error { return s.options.Store.WriteJudgeCall(ctx, call) })
}

func (s *session) release(reserved, used schema.JudgeCall) {
	s.changed.L.Lock()
	defer s.changed.L.Unlock()
	s.cost += used.Cost - reserved.Cost
	s.tokens += used.Input + used.Output - reserved.Input - reserved.Output
	s.open--
	s.changed.Broadcast()
}

// close says how long the model is to be left alone, if at all.
func (s *session) close() (held *hold) {
	m := s.evaluator.model
	if s.answered {
		m.failures = 0
	}
	switch f := s.failure; {
	case f != nil:
		pause := min(s.options.Config.Interval<<min(m.failures, 16), maxBackoff)
		m.failures++
		held = &hold{StatusWaiting, f.Message, max(pause, min(f.RetryAfter, day)), f.Blame == judge.TheSettings}
	case s.spent != "":
		// It looks again before midnight, since new prices or a shorter run may let a request through.
		wait := min(time.Until(s.today.Add(day)), 12*s.options.Config.Interval)
		held = &hold{StatusOverBudget, "the next request could pass the model's " + s.spent + ", so traces wait for the next UTC day", wait, true}
	default:
		return nil
	}
	s.warn("judges are waiting", "model", m.Name, "reason", held.why, "for", held.wait.Round(time.Millisecond))
	return held
}
