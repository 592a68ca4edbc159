package online

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"spanledger/evals/transcript"
	"spanledger/pipeline"
	"spanledger/query"
	"spanledger/schema"
)

const (
	// outlineBatch is the traces in a batch that reads only their rows, and contentBatch in one that reads their content.
	outlineBatch, contentBatch = 2000, 200
	ruleWorkers                = 2
	// judgeRounds is how many traces a batch holds for each request that may be open at once.
	judgeRounds = 16
	// batchTime is how long a batch goes on starting traces, which bounds the wait for its scores.
	batchTime = 5 * time.Second
	// handOver is the pause in which another process that waits for a model's lock can take it.
	handOver = 100 * time.Millisecond
)

// Outcomes is traces by outcome.
type Outcomes struct {
	Passed  int64 `json:"passed"`
	Failed  int64 `json:"failed"`
	Skipped int64 `json:"skipped" doc:"There was nothing to judge."`
	Errors  int64 `json:"errors" doc:"The judgement failed, and there is no score."`
}

// Total is all the traces.
func (c Outcomes) Total() int64 { return c.Passed + c.Failed + c.Skipped + c.Errors }

func (c *Outcomes) add(outcome schema.Outcome, traces int64) {
	switch outcome {
	case schema.OutcomePassed:
		c.Passed += traces
	case schema.OutcomeFailed:
		c.Failed += traces
	case schema.OutcomeSkipped:
		c.Skipped += traces
	default:
		c.Errors += traces
	}
}

type batchResult struct {
	// reached is a time in the request's range before which nothing is due any longer.
	reached time.Time
	// finished is the judgements that are now done, and left counts the batch's other traces.
	finished []schema.Judgement
	left     int
	held     *hold
}

// progressed is false where going on at once would only repeat a failure.
func (r batchResult) progressed() bool { return len(r.finished) > 0 || r.left == 0 }

// batch is one evaluator's work on some due traces.
type batch struct {
	*Manager
	evaluator *evaluator
	request   query.DueRequest
	// outlines and verdicts are for a rule, and session for a judge.
	outlines map[schema.TraceID]*query.Outline
	verdicts map[schema.TraceID]schema.Verdict
	session  *session
}

func (m *Manager) request(e *evaluator) query.DueRequest {
	request := query.DueRequest{
		Project: e.Project, Evaluator: e.Name, Revision: e.revision, Filter: e.Filter, Sample: e.Sample,
		Settle: m.options.Config.Settle, Idle: m.options.Config.Idle, Limit: outlineBatch,
	}
	if e.judge != nil {
		request.Limit = judgeRounds * *e.model.Concurrency
	} else if e.rule.ReadsContent() {
		request.Limit = contentBatch
	}
	return request
}

// runBatch deals with the earliest traces that are due. Judges work under their model's lock, so its limits hold, and
// nothing is paid for twice, when a run over the past or a second leader asks it too.
func (m *Manager) runBatch(ctx context.Context, e *evaluator, request query.DueRequest) (result batchResult, err error) {
	b, reader := &batch{Manager: m, evaluator: e, request: request}, m.options.Reader
	due, err := reader.DueTraces(ctx, request)
	if err != nil || len(due) == 0 {
		return batchResult{reached: request.To}, err
	}
	if e.rule != nil {
		if b.outlines, err = reader.Outlines(ctx, e.Project, due); err != nil {
			return result, err
		}
		b.checkTogether(ctx)
		return b.run(ctx, due, ruleWorkers)
	}
	defer sleep(ctx, handOver)
	err = m.options.Store.WithLock(ctx, "judge-"+e.Model, func() (err error) {
		if due, err = reader.DueTraces(ctx, request); err != nil {
			return err
		}
		if b.session, err = m.openSession(ctx, e); err != nil {
			return err
		}
		result, err = b.run(ctx, due, *e.model.Concurrency)
		result.held = b.session.close()
		return err
	})
	return result, err
}

// checkTogether applies the rule with a few reads for the whole batch. A trace that it leaves without a verdict is read
// on its own, which tells whose fault a failure was.
func (b *batch) checkTogether(ctx context.Context) {
	b.verdicts = map[schema.TraceID]schema.Verdict{}
	var unread []query.Summary
	for id, outline := range b.outlines {
		if b.evaluator.rule.ReadsContent() {
			unread = append(unread, outline.Summary)
		} else {
			b.verdicts[id] = b.evaluator.rule.Check(outline, nil)
		}
	}
	slices.SortFunc(unread, func(x, y query.Summary) int { return x.Start.Compare(y.Start) })
	_ = b.options.Reader.EachConversation(ctx, b.evaluator.Project, unread, func(_ int, trace *query.Trace) {
		if trace != nil {
			b.verdicts[trace.TraceID] = b.evaluator.rule.Check(b.outlines[trace.TraceID], transcript.Of(trace))
		}
	})
}

// run starts no trace once ctx has ended, and gives those that have started a little longer.
func (b *batch) run(ctx context.Context, due []query.DueTrace, workers int) (batchResult, error) {
	finishing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { sleep(finishing, b.options.Grace); cancel() })()

	looks := make([]*schema.Judgement, len(due))
	group, starting := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	began := time.Now()
	for i, trace := range due {
		group.Go(func() (err error) {
			if starting.Err() == nil && (i < workers || time.Since(began) < batchTime) && !b.session.stopped() {
				looks[i], err = b.look(finishing, trace)
			}
			return err
		})
	}
	lookErr := group.Wait()
	if err := b.deliver(finishing, looks); err != nil {
		return batchResult{}, errors.Join(lookErr, err)
	}
	return b.sumUp(due, looks), lookErr
}

// deliver writes the scores, and only then marks their judgements done. A score has its judgement's time, so writing
// it again after a crash changes nothing.
func (b *batch) deliver(ctx context.Context, looks []*schema.Judgement) error {
	e := b.evaluator
	var scores []schema.TraceScore
	var judgements []schema.Judgement
	var ids []schema.TraceID
	for _, j := range looks {
		if j == nil {
			continue
		}
		if j.Scored() && !j.Done {
			scores = append(scores, schema.TraceScore{TraceID: j.TraceID, Score: schema.Score{
				Name: e.Name, Source: Source, Value: new(j.Value), Passed: new(j.Outcome == schema.OutcomePassed),
				Explanation: j.Reason, Time: j.Time.UnixNano(),
			}})
			j.Done, j.Reason = true, ""
		}
		j.Version++
		judgements, ids = append(judgements, *j), append(ids, j.TraceID)
	}
	if len(ids) == 0 {
		return nil
	}
	if err := b.options.Scores.Write(ctx, e.Project, scores); err != nil && !onlyErased(err) {
		return err
	}
	if err := b.options.Store.WriteJudgements(ctx, e.Project, e.Name, judgements...); err != nil {
		return err
	}
	// An erasure that ran meanwhile may have looked before these were written.
	return b.options.Store.ForgetErasedJudgements(ctx, e.Project, ids)
}

func onlyErased(err error) bool {
	refused, ok := errors.AsType[pipeline.RefusedScores](err)
	return ok && !slices.ContainsFunc(slices.Collect(maps.Values(refused)), func(why error) bool { return !errors.Is(why, pipeline.ErrErased) })
}

func (b *batch) sumUp(due []query.DueTrace, looks []*schema.Judgement) batchResult {
	result := batchResult{reached: b.request.To}
	if len(due) == b.request.Limit {
		result.reached = earlier(result.reached, due[len(due)-1].At)
	}
	for i, j := range looks {
		if j == nil || !j.Done {
			result.reached, result.left = earlier(result.reached, due[i].At), result.left+1
			continue
		}
		result.finished = append(result.finished, *j)
		if j.Stamp != due[i].Stamp || j.Revision != b.request.Revision {
			// That was the score of an earlier look, so the trace is still due.
			result.reached = earlier(result.reached, due[i].At)
		}
		if last := due[i].Last; !last.Done || !last.Time.Equal(j.Time) {
			b.metrics.judgements.WithLabelValues(b.evaluator.Project, b.evaluator.Name, string(j.Outcome)).Inc()
		}
	}
	return result
}
