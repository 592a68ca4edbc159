package online

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spanledger/internal/testpipe"
	"spanledger/query"
	"spanledger/retention"
	"spanledger/schema"
	"spanledger/store"
)

const apiKey = "sk-test-0123456789abcdef"

func TestAFaultIsAnErrorAndNeverAScore(t *testing.T) {
	r := newRig(t)
	var mended atomic.Bool
	s := newServer(t, func(w http.ResponseWriter, req *http.Request, question, attempt int) {
		switch {
		case mended.Load() || question == 1 || question == 2 && attempt == 2:
			approve(w, req, 0, 0)
		case question == 2 || question == 3:
			http.Error(w, "the key "+apiKey+" broke us", http.StatusInternalServerError)
		case question == 4:
			<-req.Context().Done()
		case question == 5:
			reply(w, "I would say 4.")
		case question == 6:
			reply(w, `{"score": 9}`)
		case question == 7:
			http.Error(w, `{"error": {"code": "context_length_exceeded", "message": "`+apiKey+`"}}`, http.StatusBadRequest)
		default:
			_, _ = fmt.Fprint(w, "<html>")
		}
	})
	m := r.manager(s.settings("model: gpt-4o, timeout: 2s, concurrency: 8, api_key: " + apiKey))
	stop := r.start(m)
	r.sendRuns(1, 8)
	r.caughtUp(m)
	stop()
	for question, want := range []int{0, 1, 2, 3, 3, 1, 1, 1, 3} {
		if got := len(s.times(question)); got != want {
			t.Errorf("question %d was asked %d times, want %d", question, got, want)
		}
		if question > 2 {
			r.wantScores(question, "")
		}
	}
	r.wantScores(2, "relevant=1, pass")
	view := r.view(m, "relevant")
	shown := string(must(json.Marshal(view)))
	if view.Counts != (Outcomes{Passed: 2, Errors: 6}) || len(view.Errors) != 6 || !strings.Contains(shown, "400 (context_length_exceeded)") {
		t.Errorf("the view is %s", shown)
	}
	// Timeouts and pages that are no completion count at their estimate, and refusals at nothing.
	if spend := view.Spend; spend.Calls != 15 || spend.EstimatedCalls != 6 || spend.CostUSD <= 4*0.0035 {
		t.Errorf("the spend is %+v", spend)
	}
	if all := shown + r.log.String(); strings.Contains(all, apiKey) || strings.Contains(all, s.url) {
		t.Errorf("the key or the address shows in %s", all)
	}

	mended.Store(true)
	if plain, retried := r.runPast(m, Past{}), r.runPast(m, Past{RetryErrors: true}); plain.Due != 0 || retried.Passed != 6 || retried.Spend.CostUSD != 0.021 {
		t.Errorf("running again gave %+v, and with errors %+v", plain, retried)
	}
}

func TestARateLimitOrABadKeyCostsNoTrace(t *testing.T) {
	r := newRig(t)
	var allowed atomic.Bool
	s := newServer(t, func(w http.ResponseWriter, req *http.Request, question, attempt int) {
		switch {
		case question == 1 && attempt == 1:
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		case question == 1 && attempt <= maxAttempts:
			w.WriteHeader(http.StatusTooManyRequests)
		case !allowed.Load():
			w.WriteHeader(http.StatusUnauthorized)
		default:
			approve(w, req, 0, 0)
		}
	})
	m := r.manager(s.settings("model: gpt-4o, concurrency: 1") + "\nrules: [{name: short, max_steps: 1}]")
	r.start(m)
	r.sendRuns(1, 3)
	r.eventually("the view says why it waits", func() bool {
		view := r.view(m, "relevant")
		return view.Status == StatusWaiting && strings.Contains(view.Message, "401")
	})
	r.eventually("rules go on meanwhile", func() bool { return r.scoresOf(3) == "short=1, pass" })
	if result := r.runPast(r.manager(s.settings("model: gpt-4o, concurrency: 1")), Past{}); !strings.Contains(result.Stopped, "401") {
		t.Errorf("a run over the past gave %+v", result)
	}
	allowed.Store(true)
	r.caughtUp(m)
	if first := s.times(1); first[1].Sub(first[0]) < 2*time.Second || len(s.times(2)) != 1 {
		t.Errorf("the first question was asked at %v, and the second %d times", first, len(s.times(2)))
	}
	if view := r.view(m, "relevant"); view.Counts != (Outcomes{Passed: 3}) || view.Spend.CostUSD != 0.0105 {
		t.Errorf("the view is %+v, with %+v", view, view.Spend)
	}
}

func TestNothingIsPaidForTwice(t *testing.T) {
	r := newRig(t)
	s := newServer(t, func(w http.ResponseWriter, req *http.Request, _, _ int) {
		time.Sleep(30 * time.Millisecond)
		approve(w, req, 0, 0)
	})
	const traces = 80
	settings := s.settings("model: gpt-4o, concurrency: 2")
	first, second := r.manager(settings), r.manager(settings)
	stopFirst := r.start(first)
	r.start(second)
	r.sendRuns(1, traces)
	r.eventually("the first replica is at work", func() bool { return len(s.requests()) >= 5 })
	if !first.lease.Leads() || second.lease.Leads() {
		t.Error("the first replica does not lead alone")
	}
	stopFirst()

	// An interrupted run over the past, and then a whole one, compete with the second replica.
	ctx, interrupt := context.WithCancel(t.Context())
	_, _ = r.manager(settings).RunPast(ctx, Past{From: time.Unix(0, 0), To: time.Now(), Progress: func(done, _ int64) {
		if done > 0 {
			interrupt()
		}
	}})
	interrupt()
	r.runPast(r.manager(settings), Past{})
	r.send(1, "9<1 5-6 GET /health")
	r.caughtUp(second)

	view := r.view(second, "relevant")
	if len(s.requests()) != traces || s.most > 2 || view.Counts != (Outcomes{Passed: traces}) || view.Spend.CostUSD != 0.28 {
		t.Errorf("%d requests, %d at once, gave %+v and %+v", len(s.requests()), s.most, view.Counts, view.Spend)
	}
	if trace := must(r.reader.Trace(t.Context(), schema.DefaultProject, id(1), query.TreeNone)); trace.CostUSD != 0.0035 || trace.LLMCalls != 1 {
		t.Errorf("the judge's cost is in the agent's: %+v", trace.Summary)
	}
	r.send(1, chat(3, "question 1", "a later answer"))
	r.caughtUp(second)
	if asked := s.requests(); len(asked) != traces+1 || !strings.Contains(asked[traces], "a later answer") {
		t.Errorf("a new answer brought %d requests", len(asked)-traces)
	}
}

func TestAVerdictOutlivesACrashBeforeItsScore(t *testing.T) {
	r := newRig(t)
	s := newServer(t, func(w http.ResponseWriter, req *http.Request, _, _ int) {
		must(0, r.conn.Exec(req.Context(), "RENAME TABLE fragments TO away"))
		reply(w, `{"reason": "Off topic.", "score": 2}`)
	})
	r.sendRuns(1, 1)
	if _, err := r.manager(s.settings("model: gpt-4o")).RunPast(t.Context(), Past{From: time.Unix(0, 0), To: time.Now()}); err == nil {
		t.Fatal("the score was written with no table for it")
	}
	must(0, r.conn.Exec(t.Context(), "RENAME TABLE away TO fragments"))
	r.runPast(r.manager(s.settings("model: gpt-4o")), Past{})
	r.wantScores(1, "relevant=0.25, fail")
	score := must(r.reader.Trace(t.Context(), schema.DefaultProject, id(1), query.TreeNone)).Scores[0]
	if len(s.requests()) != 1 || score.Explanation != "Off topic." || score.Source != Source || r.count("judgements FINAL WHERE reason != ''") > 0 {
		t.Errorf("%d requests gave %+v", len(s.requests()), score)
	}
}

func TestARequestThatAStopCutsOffStillCounts(t *testing.T) {
	r := newRig(t)
	s := newServer(t, func(w http.ResponseWriter, req *http.Request, _, attempt int) {
		if attempt == 1 {
			<-req.Context().Done()
		}
		approve(w, req, 0, 0)
	})
	m := r.manager(s.settings("model: gpt-4o"))
	m.options.Grace = time.Millisecond
	stop := r.start(m)
	r.sendRuns(1, 1)
	r.eventually("it is asked", func() bool { return len(s.requests()) == 1 })
	stop()
	m = r.manager(s.settings("model: gpt-4o"))
	r.start(m)
	r.caughtUp(m)
	if view := r.view(m, "relevant"); view.Counts != (Outcomes{Passed: 1}) || view.Spend.Calls != 2 || view.Spend.EstimatedCalls != 1 {
		t.Errorf("the view is %+v, with %+v", view, view.Spend)
	}
}

func TestTheDailyLimitHoldsAcrossRestarts(t *testing.T) {
	for name, limit := range map[string]string{"daily_usd": "model: gpt-4o, daily_usd: 0.03", "daily_tokens": "model: homemade, daily_tokens: 8000"} {
		t.Run(name, func(t *testing.T) {
			if wait := time.Until(time.Now().Truncate(day).Add(day)); wait < 2*time.Minute {
				time.Sleep(wait)
			}
			r, s := newRig(t), newServer(t, approve)
			m := r.manager(s.settings(limit + ", concurrency: 8"))
			stop := r.start(m)
			r.sendRuns(1, 20)
			r.eventually("the limit is reached", func() bool { return r.view(m, "relevant").Status == StatusOverBudget })
			stop()
			asked := len(s.requests())
			result := r.runPast(r.manager(s.settings(limit)), Past{})
			spend := r.view(m, "relevant").Spend
			if asked < 6 || asked > 7 || len(s.requests()) != asked || !strings.Contains(result.Stopped, name) || (spend.UnpricedCalls > 0) == (spend.CostUSD > 0) {
				t.Errorf("%d requests, then %d, used %+v, and the run gave %+v", asked, len(s.requests()), spend, result)
			}

			yesterday := "INSERT INTO judge_calls SELECT * REPLACE (sent_at - INTERVAL 1 DAY AS sent_at) FROM judge_calls FINAL"
			must(0, r.conn.Exec(t.Context(), yesterday))
			must(0, r.conn.Exec(t.Context(), "ALTER TABLE judge_calls DELETE WHERE sent_at >= toStartOfDay(now('UTC')) SETTINGS mutations_sync = 1"))
			if next := r.runPast(r.manager(s.settings(limit)), Past{}); next.Passed != int64(asked) {
				t.Errorf("the next day gave %+v", next)
			}
		})
	}
}

func TestAnUnpricedModelHasALimitByDefault(t *testing.T) {
	r, s := newRig(t), newServer(t, approve)
	r.sendRuns(1, 1)
	used := schema.JudgeCall{Project: "other", Model: "m", Sent: time.Now().Add(time.Minute), Settled: true, Input: unpricedDailyTokens}
	must(0, store.New(r.conn).WriteJudgeCall(t.Context(), used))
	if result := r.runPast(r.manager(s.settings("model: homemade")), Past{}); len(s.requests()) > 0 || !strings.Contains(result.Stopped, "daily_tokens") {
		t.Errorf("the run gave %+v", result)
	}
}

func TestErasureLeavesOnlyTheSpend(t *testing.T) {
	r := newRig(t)
	erase := func(n int) {
		subject := retention.Subject{Project: schema.DefaultProject, Kind: retention.ByTrace, ID: id(n).String()}
		must(retention.Eraser{Store: store.New(r.conn), Rules: testpipe.Rules()}.Erase(t.Context(), subject))
	}
	var once sync.Once
	s := newServer(t, func(w http.ResponseWriter, _ *http.Request, question, _ int) {
		if question == 2 {
			once.Do(func() { erase(2) })
		}
		reply(w, `{"reason": "It quotes marmalade.", "score": 5}`)
	})
	r.send(1, root+chat(2, "question 1 from ann@example.com", "marmalade"))
	r.sendRuns(2, 2)
	m := r.manager(s.settings("model: gpt-4o"))
	r.runPast(m, Past{})
	erase(1)
	if again := r.runPast(m, Past{}); again.Due != 0 || r.count("judgements") > 0 || r.view(m, "relevant").Spend.CostUSD != 0.007 {
		t.Errorf("%d judgements are left, %d traces are due, and the spend is %+v", r.count("judgements"), again.Due, r.view(m, "relevant").Spend)
	}
	for _, residue := range must(store.New(r.conn).Mentions(t.Context(), schema.DefaultProject, "marmalade")) {
		if residue.Rows > 0 {
			t.Errorf("%s still quotes the trace", residue.Table)
		}
	}
	if sent := strings.Join(s.requests(), ""); strings.Contains(sent, "ann@") || !strings.Contains(sent, "[email:") {
		t.Errorf("the judge saw %s", sent)
	}
}
