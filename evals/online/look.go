package online

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/zeebo/xxh3"

	"spanledger/evals/judge"
	"spanledger/evals/transcript"
	"spanledger/internal/database"
	"spanledger/query"
	"spanledger/schema"
)

// maxAttempts is how often a trace is tried while its failure may be its own fault.
const maxAttempts = 3

// look is one evaluator's look at one trace.
type look struct {
	*batch
	due query.DueTrace
}

// look gives the trace's next judgement, or nil if the trace stays due as it is.
func (b *batch) look(ctx context.Context, due query.DueTrace) (*schema.Judgement, error) {
	if last := due.Last; last.Scored() && !last.Done {
		// It has been paid for, and only its score is missing.
		return &last, nil
	}
	l, e := look{b, due}, b.evaluator
	var run *transcript.Transcript
	verdict, checked := b.verdicts[due.ID]
	if !checked {
		var err error
		if run, err = l.read(ctx); err != nil {
			if ctx.Err() != nil || database.Unavailable(err) {
				return nil, err
			}
			b.warn("cannot read a trace", "evaluator", e.Name, "error", err)
			return l.withdrawing(ctx, l.retry("the trace could not be read: the service's log says why"))
		}
	}
	if e.judge != nil {
		return l.ask(ctx, run)
	}
	outline := b.outlines[due.ID]
	if outline == nil {
		return nil, nil
	}
	if !checked {
		verdict = e.rule.Check(outline, run)
	}
	digest := l.digest(fmt.Sprint(verdict))
	if l.stands(digest) || verdict.Outcome == schema.OutcomeSkipped && due.Last.Scored() && !l.outdated() {
		return l.keep(), nil
	}
	return l.withdrawing(ctx, l.conclude(verdict, digest))
}

// outdated reports whether the trace has a score from before its spans or its cost changed. One whose content has only
// expired is the trace that was scored.
func (l look) outdated() bool { return l.due.Last.Scored() && l.due.Last.Stamp != l.due.Stamp }

// withdrawing takes back an outdated score that j does not replace. It does so before j is stored, since afterwards
// nothing would tell of that score.
func (l look) withdrawing(ctx context.Context, j *schema.Judgement) (*schema.Judgement, error) {
	if j == nil || j.Scored() || !l.outdated() {
		return j, nil
	}
	e := l.evaluator
	if err := l.options.Scores.Withdraw(ctx, e.Project, l.due.ID, e.Name, Source, j.Time.UnixNano()); err != nil && !onlyErased(err) {
		return nil, err
	}
	return j, nil
}

func (l look) read(ctx context.Context) (*transcript.Transcript, error) {
	trace, err := l.options.Reader.Trace(ctx, l.evaluator.Project, l.due.ID, query.TreeConversation)
	if err == nil && l.evaluator.judge != nil && slices.ContainsFunc(trace.Tree, func(s *query.TreeSpan) bool { return s.Kind == schema.KindMemory }) {
		trace, err = l.options.Reader.Trace(ctx, l.evaluator.Project, l.due.ID, query.TreeFull)
	}
	switch {
	case errors.Is(err, query.ErrNoTrace):
		return &transcript.Transcript{Missing: "the trace is no longer stored"}, nil
	case err != nil:
		return nil, err
	}
	return transcript.Of(trace), nil
}

func (l look) ask(ctx context.Context, run *transcript.Transcript) (*schema.Judgement, error) {
	e := l.evaluator
	prompt, skip := e.judge.Prompt(run)
	digest := l.digest(skip + prompt.User)
	switch {
	case l.stands(digest) || skip != "" && l.due.Last.Scored() && !l.outdated():
		return l.keep(), nil
	case skip != "":
		return l.withdrawing(ctx, l.conclude(schema.Skipped(skip), digest))
	}
	call, err := l.session.reserve(ctx, prompt)
	if call == nil {
		return nil, err
	}
	reply, failure := e.model.Ask(ctx, prompt)
	l.session.note(failure)
	var j *schema.Judgement
	switch {
	case ctx.Err() != nil:
	case failure == nil:
		j = l.conclude(e.judge.Read(prompt, reply), digest)
	case failure.Blame == judge.TheRequest:
		j = l.conclude(schema.Verdict{Outcome: schema.OutcomeError, Reason: failure.Message}, digest)
	case failure.Blame == judge.Either:
		j = l.retry(failure.Message)
	}
	if j, err = l.withdrawing(ctx, j); j != nil {
		// It is stored at once, so that a crash cannot make it be paid for again.
		err = persist(ctx, func() error { return l.options.Store.WriteJudgements(ctx, e.Project, e.Name, *j) })
	}
	return j, errors.Join(err, l.session.settle(ctx, *call, reply, failure))
}

// persist repeats a write of something that has been paid for.
func persist(ctx context.Context, write func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, write() }, backoff.WithMaxElapsedTime(time.Minute))
	return err
}

func (l look) digest(grounds string) uint64 {
	return xxh3.HashStringSeed(grounds, l.evaluator.revision)
}

// stands reports whether the last verdict rests on the same grounds, as it does after a late span that says nothing.
func (l look) stands(digest uint64) bool {
	last := l.due.Last
	return last.Done && last.Digest == digest && (last.Outcome != schema.OutcomeError || !last.Time.Before(l.request.RetryBefore))
}

// keep notes that the last verdict holds for the trace as it is now.
func (l look) keep() *schema.Judgement {
	j := l.due.Last
	j.Revision, j.Stamp, j.RowVersion = l.evaluator.revision, l.due.Stamp, l.due.RowVersion
	j.Version = max(j.Version+1, uint64(time.Now().UnixNano()))
	return &j
}

func (l look) conclude(verdict schema.Verdict, digest uint64) *schema.Judgement {
	j := l.keep()
	j.Verdict, j.Digest, j.Attempts, j.Done = verdict, digest, 0, !verdict.Scored()
	// The new score must replace the last one, even if another replica's clock stamped that.
	if j.Time = time.Now().Truncate(time.Microsecond); !j.Time.After(l.due.Last.Time) {
		j.Time = l.due.Last.Time.Add(time.Microsecond)
	}
	return j
}

func (l look) retry(reason string) *schema.Judgement {
	j := l.conclude(schema.Verdict{Outcome: schema.OutcomeError, Reason: reason}, 0)
	if j.Attempts = 1; !l.due.Last.Done {
		j.Attempts += l.due.Last.Attempts
	}
	j.Done = j.Attempts >= maxAttempts
	return j
}
