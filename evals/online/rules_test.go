package online

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"spanledger/pipeline/intake"
	"spanledger/query"
	"spanledger/schema"
)

func TestRulesScoreFinishedTracesAndFollowLateSpans(t *testing.T) {
	r := newRig(t)
	m := r.manager(`
rules:
  - {name: json, json_schema: {type: object, required: [total]}}
  - {name: tools, forbidden_tools: [refund], filter: agent == "support"}
  - {name: elsewhere, project: other, max_steps: 0}`)
	r.start(m)
	r.send(1, root+chat(2, "sum?", `{"total": 3}`))
	r.send(2, strings.Replace(root, "support", "coder", 1)+chat(2, "sum?", "three"))
	r.send(3, root+"2<1 10-20 chat | g.operation.name=chat")
	r.send(4, chat(2, "no root yet", "{}"))
	r.caughtUp(m)
	r.wantScores(1, "json=1, pass; tools=1, pass")
	r.wantScores(2, "json=0, fail")
	r.wantScores(3, "tools=1, pass")
	r.wantScores(4, "")
	if view := r.view(m, "json"); view.Counts != (Outcomes{Passed: 1, Failed: 1, Skipped: 1}) || view.Status != StatusRunning ||
		view.Skips[0].TraceID != id(3).String() || view.Spend != nil {
		t.Errorf("the view is %+v", view)
	}

	r.caughtUp(m)
	facts, quiet := r.count("fragments FINAL"), strconv.FormatInt(time.Now().UnixNano(), 10)
	r.caughtUp(m)
	r.caughtUp(m)
	if r.count("fragments FINAL") != facts || r.count("judgements WHERE version > "+quiet) > 0 {
		t.Error("scores set off more work")
	}

	r.send(1, tool(3, "refund", "done"))
	r.send(4, root)
	r.caughtUp(m)
	r.wantScores(1, "json=1, pass; tools=0, fail")
	r.wantScores(4, "json=0, fail; tools=1, pass")
}

func TestAScoreDoesNotPutOffATraceThatIsFinished(t *testing.T) {
	r := newRig(t)
	r.sendRuns(1, 2)
	const settle = time.Hour
	request := query.DueRequest{Project: r.pipe.Project, Evaluator: "any", Sample: 1, Settle: settle, Idle: settle, Limit: 10}
	request.To = time.Now().Add(settle + time.Millisecond)
	time.Sleep(5 * time.Millisecond)

	r.post(1)
	r.send(2, tool(3, "search", "found"))
	r.post(2)
	if due := must(r.reader.DueTraces(t.Context(), request)); len(due) != 1 || due[0].ID != id(1) {
		t.Errorf("the due traces are %+v, want only the one with no new span", due)
	}
}

func TestALateScoreBringsUpATraceThatNowMeetsTheFilter(t *testing.T) {
	r := newRig(t)
	r.sendRuns(1, 2)
	request := query.DueRequest{Project: r.pipe.Project, Evaluator: "any", Sample: 1, Limit: 10}
	request.From, request.To = time.Now().Add(time.Millisecond), time.Now().Add(time.Hour)
	time.Sleep(5 * time.Millisecond)

	r.post(1)
	if due := must(r.reader.DueTraces(t.Context(), request)); len(due) != 1 || due[0].ID != id(1) {
		t.Errorf("the due traces are %+v, want only the one that was scored", due)
	}
}

func TestATraceWithNoRootIsJudgedOnceIdle(t *testing.T) {
	r := newRig(t)
	r.start(r.manager("idle: 500ms\nrules: [{name: short, max_steps: 1}]"))
	r.send(1, chat(2, "a", "b"))
	r.eventually("it is scored", func() bool { return r.scoresOf(1) == "short=1, pass" })
}

func TestContentThatComesLateInALogRecordIsJudged(t *testing.T) {
	r := newRig(t)
	m := r.manager("rules: [{name: polite, pattern: please}]")
	r.start(m)
	r.send(1, root+"2<1 10-20 chat | g.operation.name=chat")
	r.caughtUp(m)
	r.wantScores(1, "")
	r.pipe.JSON(intake.Logs, []byte(`{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"traceId": "`+id(1).String()+`", "spanId": "0000000000000002",
"timeUnixNano": "1780272000015000000", "eventName": "gen_ai.client.inference.operation.details",
"attributes": [{"key": "gen_ai.output.messages", "value": {"stringValue": `+strconv.Quote(messages("assistant", "please"))+`}}]}]}]}]}`))
	r.caughtUp(m)
	r.wantScores(1, "polite=1, pass")
}

func TestHistoryIsLeftToARunOverThePast(t *testing.T) {
	r := newRig(t)
	r.sendRuns(1, 3)
	m := r.manager("rules: [{name: short, max_steps: 1}]")
	stop := r.start(m)
	feedback := schema.TraceScore{TraceID: id(1), Score: schema.Score{Name: "thumbs", Label: "up"}}
	must(0, r.scores.Write(t.Context(), schema.DefaultProject, []schema.TraceScore{feedback}))
	r.caughtUp(m)
	r.wantScores(1, "thumbs=up")

	// This one ended after all that was stored, and arrives while no evaluator runs.
	stop()
	r.send(4, strings.Replace(root, "0-1000", "0-2000", 1)+chat(2, "a", "b"))
	m = r.manager("rules: [{name: short, max_steps: 1}]")
	r.start(m)
	r.caughtUp(m)
	r.wantScores(4, "short=1, pass")

	if dry := r.runPast(m, Past{DryRun: true}); dry.Due != 3 || dry.Total() != 0 || r.scoresOf(2) != "" {
		t.Errorf("the dry run gave %+v", dry)
	}
	var progress [2]int64
	if done := r.runPast(m, Past{Progress: func(done, total int64) { progress = [2]int64{done, total} }}); done.Passed != 3 || progress != [2]int64{3, 3} {
		t.Errorf("the run gave %+v, and the progress %v", done, progress)
	}
	if again := r.runPast(m, Past{}); again.Due != 0 {
		t.Errorf("a second run gave %+v", again)
	}
	if changed := r.runPast(r.manager("rules: [{name: short, max_steps: 0}]"), Past{}); changed.Failed != 4 {
		t.Errorf("a changed rule gave %+v", changed)
	}
	r.wantScores(2, "short=0, fail")
	if _, err := m.RunPast(t.Context(), Past{Names: []string{"shorts"}}); err == nil || !strings.Contains(err.Error(), `"short"`) {
		t.Errorf("a wrong name gave %v", err)
	}
}

func TestTheSampleIsStableAndHoldsEveryEvalRun(t *testing.T) {
	r := newRig(t)
	r.sendRuns(1, 450)
	r.send(451, strings.Replace(root, "\n", " | eval.run_id=nightly\n", 1)+chat(2, "a", "b"))
	sampled := func(share string) PastResult {
		return r.runPast(r.manager("rules: [{name: short, max_steps: 1, sample: "+share+"}]"), Past{})
	}
	if none := sampled("0"); none.Passed != 1 || r.scoresOf(451) != "short=1, pass" {
		t.Errorf("a sample of none gave %+v", none)
	}
	fifth, again, all := sampled("0.2"), sampled("0.2"), sampled("1")
	if fifth.Passed < 60 || fifth.Passed > 120 || again.Due != 0 || fifth.Passed+all.Passed != 450 {
		t.Errorf("a fifth gave %d, then %d, and all %d more", fifth.Passed, again.Due, all.Passed)
	}
}

func TestContentThatIsGoneIsNoVerdict(t *testing.T) {
	r := newRig(t)
	r.send(1, root+chat(2, "a", "b")+tool(3, "search", "found"))
	must(0, r.conn.Exec(t.Context(), "TRUNCATE TABLE spans"))
	m := r.manager("rules: [{name: clean, forbidden_pattern: secret}, {name: tools, required_tools: [search]}]")
	if result := r.runPast(m, Past{}); result.Outcomes != (Outcomes{Skipped: 1}) {
		t.Errorf("the run gave %+v", result)
	}
	r.wantScores(1, "tools=1, pass")
}

func TestAScoreIsWithdrawnWhenLateSpansLeaveNoVerdict(t *testing.T) {
	r := newRig(t)
	s := newServer(t, func(w http.ResponseWriter, req *http.Request, question, attempt int) {
		if question == 2 && attempt > 1 {
			reply(w, "no idea")
		} else {
			approve(w, req, 0, 0)
		}
	})
	m := r.manager(s.settings("model: gpt-4o") + "\nrules: [{name: answered, pattern: .}]")
	r.start(m)
	r.sendRuns(1, 2)
	r.caughtUp(m)
	r.wantScores(1, "answered=1, pass; relevant=1, pass")

	r.send(1, "8<1 800-810 chat | g.operation.name=chat")
	r.send(2, chat(9, "question 2", "another answer"))
	r.caughtUp(m)
	r.wantScores(1, "")
	r.wantScores(2, "answered=1, pass")
	if view := r.view(m, "relevant"); view.Counts != (Outcomes{Skipped: 1, Errors: 1}) {
		t.Errorf("the view is %+v", view)
	}

	r.send(1, chat(90, "question 1", "at last"))
	r.caughtUp(m)
	r.wantScores(1, "answered=1, pass; relevant=1, pass")
}

func TestAScoreOutlastsItsContent(t *testing.T) {
	r := newRig(t)
	r.sendRuns(1, 1)
	r.runPast(r.manager("rules: [{name: answered, pattern: .}]"), Past{})
	must(0, r.conn.Exec(t.Context(), "TRUNCATE TABLE spans"))
	r.runPast(r.manager("rules: [{name: answered, pattern: ..}]"), Past{})
	r.wantScores(1, "answered=1, pass")
}

func TestARootThatCarriesAScoreIsStillTheRun(t *testing.T) {
	r := newRig(t)
	r.send(1, "1<0 0-1000 scenario | eval.metric_name=ok | eval.passed=true\n"+chat(2, "a", "b"))
	r.send(2, "1<0 0-1000 scenario | eval.passed=false\n"+chat(2, "a", "b"))
	r.runPast(r.manager("rules: [{name: answered, pattern: b}]"), Past{})
	r.wantScores(1, "answered=1, pass; ok=pass")
	r.wantScores(2, "answered=1, pass; eval=fail")
}
