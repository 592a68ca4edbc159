package web_test

import (
	"net/http"
	"slices"
	"testing"

	"spanledger/schema"
)

// trial is a trace of an eval run, with one score and one tool call.
func trial(id byte, run, scenario, score, toolResult, passed string) []*schema.Span {
	return newRun(id, "support", "eval.run_id", run, "eval.scenario", scenario, "eval.metric_name", score, "eval.passed", passed).poll("gpt-4o", toolResult).spans
}

// evalRuns stores two runs, of which the second breaks one scenario, mends one, lacks one and adds one.
func (s *site) evalRuns() {
	s.Spans(slices.Concat(
		trial(1, "main", "late parcel", "helpful", "shipped", "true"), trial(2, "main", "lost parcel", "helpful", "lost", "false"),
		trial(3, "main", "wrong address", "helpful", "moved", "true"), trial(4, "main", "greeting", "helpful", "none", "true"),
		trial(5, "pr/7", "late parcel", "helpful", "queued", "false"), trial(6, "pr/7", "lost parcel", "helpful", "lost", "true"),
		trial(7, "pr/7", "greeting", "helpful", "none", "true"), trial(8, "pr/7", "two parcels", "helpful", "both", "true"),
	)...)
}

func TestEvalRunsAreListedAndCompared(t *testing.T) {
	s := newSite(t)
	s.get("/evals").shows("No eval runs yet")
	s.evalRuns()

	list := s.get("/").follow("Evals").shows("pr/7", "1 failed 4 4 75% 2")
	list.follow("pr/7").shows("late parcel 1 failed 1 0%", "greeting passed").lacks("Regressions").follow("late parcel").lacks("01000000").
		follow("05000000").follow("pr/7").shows("4 scenarios")

	page := list.follow("with the one before").shows("pr/7 against main", "lacks 1 of the baseline's", "pass rate same 66.7% → 66.7% 95%: −100% to +100%",
		"late parcel helpful failed First change: step 1, tool track: result changed from “shipped” to “queued”",
		"late parcel regressed 1 failed 1 100% → 0%", "wrong address missing", "lost parcel improved", "two parcels new")
	page.follow("Trace diff").shows("01000000", "05000000", "The runs part here")
	page.follow("wrong address").shows("03000000")
	page.follow("Swap").shows("main against pr/7", "lost parcel regressed")

	s.get("/evals/run?id=main&skip=99").shows("4 scenarios in 4 trials")
	s.fetch(s.base+"/evals/run?id=main&baseline=mian", http.StatusNotFound).shows(`"mian"`)
	s.fetch(s.base+"/evals/run", http.StatusNotFound)
	s.fetch(s.base+"/evals?cursor=x", http.StatusBadRequest)
}

func TestTheOverviewSaysWhatEvalRunsItLeavesOut(t *testing.T) {
	s := newSite(t)
	s.Spans(trial(1, "main", "late parcel", "helpful", "shipped", "true")...)
	s.get("/").shows("No runs here", "leaves out eval runs that cost $0.0")
	s.Spans(newRun(2, "support").poll("gpt-4o", "shipped").spans...)
	s.get("/").lacks("No runs here").follow("eval runs that cost").shows("01000000").lacks("02000000")
	s.get("/?filter=eval").lacks("leaves out eval runs")
}
