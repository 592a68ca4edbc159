package web_test

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"spanledger/schema"
	"spanledger/store"
)

func TestARunReadsAsAConversationWithItsLoopFolded(t *testing.T) {
	s := newSite(t)
	r := newRun(1, "support").poll("gpt-4o", append(slices.Repeat([]string{"queued"}, 8), "shipped")...)
	s.Spans(r.spans...)

	page := s.get(r.path()).shows(
		"Cost $0.0350", "tool loop", "Cost per step", "reasoning The carrier will know. tool track",
		`arguments {"parcel":"P7"} result queued`, "Repeated 7 more times", "in steps 2 to 8 7,700 tokens · $0.0245",
		`arguments {"parcel":"P7"} result shipped`, "It is on its way.")
	if n := strings.Count(page.text(), "Where is my parcel?"); n != 1 {
		t.Errorf("the question, which ten calls were sent, shows %d times", n)
	}
	page.follow("Step 10").shows("Counted as llm call at step 10", "Messages that the call before had too", "per million tokens")
}

func TestAResultThatTheModelWasToldDifferentlyShowsTwice(t *testing.T) {
	s := newSite(t)
	r := newRun(1, "support").poll("gpt-4o", "delivered")
	r.spans[2].Attrs[len(r.spans[2].Attrs)-1].Value = schema.String("lost at sea")
	s.Spans(r.spans...)
	s.get(r.path()).shows("result lost at sea", "delivered")
}

func TestAScoreShowsOnItsRunAndFindsIt(t *testing.T) {
	s := newSite(t)
	r := newRun(1, "support").poll("gpt-4o")
	r.spans[1].Events = []schema.Event{{Time: r.spans[1].End, Name: "gen_ai.evaluation.result", Attrs: append(
		textAttrs("gen_ai.evaluation.name", "helpful", "gen_ai.evaluation.score.label", "fail", "gen_ai.evaluation.explanation", "<b>No date.</b>"),
		schema.Attr{Key: "gen_ai.evaluation.score.value", Value: schema.Double(0.25)})}}
	s.Spans(append(r.spans, newRun(2, "unscored").poll("gpt-4o").spans...)...)

	s.get(r.path()).shows("score helpful: 0.25, fail <b>No date.</b>").follow("Show the span").shows("Counted as llm call")
	for _, page := range []string{"/", "/traces"} {
		s.get(page + "?filter=" + url.QueryEscape(`score["helpful"] < 0.5`)).shows("support").lacks("unscored")
	}
}

func TestUnpricedCallsAreNeverShownAsFree(t *testing.T) {
	s := newSite(t)
	r, priced := newRun(1, "support", "session.id", "s1").poll("home-made"), newRun(2, "support", "session.id", "s1").poll("gpt-4o")
	s.Spans(append(r.spans, priced.spans...)...)

	s.get(r.path()).shows("Cost unknown leaves out 1 unpriced call").lacks("$0")
	s.get("/session?id=s1").shows("Cost $0.0035+ leaves out 1 unpriced call")
	s.get(r.path() + "/diff").shows("not all priced")
	s.get("/").shows("Spend $0.0035+", "home-made unknown").follow("1 unpriced call").shows("home-made").lacks("gpt-4o")
}

func TestARunIsComparedWithAHealthyOneOfItsAgent(t *testing.T) {
	s := newSite(t)
	looping := newRun(9, "support").poll("gpt-4o", slices.Repeat([]string{"state: queued"}, 8)...)
	failed := newRun(3, "support").poll("gpt-4o", "state: shipped")
	failed.spans[0].Status = schema.StatusError
	s.Spans(slices.Concat(looping.spans, failed.spans, newRun(4, "sales").poll("gpt-4o", "state: shipped").spans)...)
	s.get(looping.path()).follow("Compare with a healthy run").shows("No healthy run")

	healthy := newRun(1, "support").poll("gpt-4o", "state: shipped")
	s.Spans(healthy.spans...)
	page := s.get(looping.path()).follow("Compare with a healthy run").shows("Steps +7 2 → 9", "The runs part here", "A loop of 7 rounds")
	if !strings.HasSuffix(page.url.Path, healthy.path()+"/diff/"+looping.id.String()) || !strings.Contains(page.source, "state: <mark>queued</mark>") {
		t.Errorf("got %s: %s", page.url, page.source)
	}
	page.follow("Swap").shows("Steps −7")
	s.get(healthy.path() + "/diff?with=" + healthy.id.String()).shows("did and said the same")
}

func TestFindTakesAnyID(t *testing.T) {
	s := newSite(t)
	r := newRun(0xab, "support", "session.id", "../a b?", "user.id", `u"1`).poll("gpt-4o", "shipped")
	s.Spans(append(r.spans, newRun(2, "sales").poll("gpt-4o").spans...)...)
	find := func(text string) document { return s.get("/find?id=" + url.QueryEscape(text)) }

	find(" "+strings.ToUpper(r.id.String())+"\n").shows("invoke_agent support", "Cost per step")
	find("../a b?").shows("Session ../a b?", "1 run")
	find(`u"1`).shows("ab000000").lacks("sales")
	find("SHIPPED").shows("ab000000").lacks("sales")
	find("nothing like it").shows("No run matches")
	s.fetch(s.base+"/find?id="+strings.Repeat("f", 32), http.StatusNotFound).shows("No agent run has this trace id")
}

func TestEveryLinkLeadsToAPageOfTheSameProject(t *testing.T) {
	s := newSite(t)
	s.Project = "team-a"
	s.Spans(newRun(1, "support", "session.id", "s1", "user.id", "u1", "plan", "pro").poll("gpt-4o", "a", "a", "a", "a", "a").spans...)
	s.get("/").shows("No runs in the project “default” yet", "OTEL_EXPORTER_OTLP_ENDPOINT", "import --project default")

	seen := map[string]bool{}
	for _, path := range []string{"/", "/traces", "/sessions", "/session", "/alerts", newRun(1, "").path()} {
		page := s.get(path + "?project=team-a&id=s1")
		for _, link := range anchor.FindAllStringSubmatch(page.source, -1) {
			if address := page.resolve(link[1]); !seen[address] && !strings.HasPrefix(link[1], "#") {
				seen[address] = true
				if to := s.fetch(address, http.StatusOK); to.url.Query().Get("project") != "team-a" {
					t.Errorf("%s leaves the project", to.url)
				}
			}
		}
	}
	overview := s.get("/?project=team-a").shows("Runs 1", "Steps per run 6", "Tool success 100%", "Guardrail trigger rate –")
	for _, number := range []string{"Spend", "Runs 1", "· $0.0210", "support", "gpt-4o", "u1", "tool loop"} {
		overview.follow(number).shows("support 01000000")
	}
}

func TestListsSortAndPage(t *testing.T) {
	s := newSite(t)
	var spans []*schema.Span
	for i := range byte(51) {
		spans = append(spans, newRun(i+1, "support").poll("gpt-4o").spans...)
	}
	s.Spans(spans...)
	first := s.get("/traces").shows("33000000").lacks("01000000")
	first.follow("Next page").shows("01000000").lacks("33000000")
	first.follow("Started").shows("01000000").lacks("33000000")
}

func TestMistakesSayWhatIsWrong(t *testing.T) {
	s := newSite(t)
	r := newRun(1, "support").poll("gpt-4o")
	s.Spans(r.spans...)
	for _, path := range []string{"/", "/traces", "/sessions"} {
		if page := s.fetch(s.base+path+"?filter=agnet+==+1", http.StatusBadRequest).shows(`"agent"`); !strings.Contains(page.source, `value="agnet == 1"`) {
			t.Errorf("%s lost what was typed", path)
		}
		s.fetch(s.base+path+"?from=soon", http.StatusBadRequest).shows("from:")
	}
	s.fetch(s.base+"/traces/123", http.StatusBadRequest).shows("32 hexadecimal digits")
	s.fetch(s.base+r.path()+"?project=other", http.StatusNotFound).shows("another project")
	s.fetch(s.base+r.path()+"?span=ffffffffffffffff", http.StatusNotFound).shows("not stored")
	s.fetch(s.base+"/session?id=none", http.StatusNotFound)
	s.fetch(s.base+"/nowhere", http.StatusNotFound).shows("no such page")
	s.fetch(s.base+"/api/v1/metric", http.StatusNotFound).shows("did you mean")
	s.get(r.path() + "?row=99&turn=-1&zoom=x").shows("Step 1")
}

func TestLateIngestionIsAnnounced(t *testing.T) {
	s := newSite(t)
	s.get("/traces").lacks("Ingestion is behind")
	if err := store.New(s.conn).WriteProgress(t.Context(), []schema.SourceProgress{{
		Project: schema.DefaultProject, Source: "kafka", Watermark: time.Now().Add(-10 * time.Minute), Heartbeat: time.Now(), Lag: 1234,
	}}); err != nil {
		t.Fatal(err)
	}
	s.get("/traces").shows("Ingestion is behind", "10 minutes ago", "1,234 records")
}

func (s *site) post(address, site string, form url.Values, status int) document {
	s.Helper()
	request := must(http.NewRequestWithContext(s.Context(), http.MethodPost, address, strings.NewReader(form.Encode())))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Sec-Fetch-Site", site)
	return s.do(request, status)
}

func TestSilencesAreSetAndLiftedFromThesePagesAlone(t *testing.T) {
	s := newSite(t)
	s.Spans(newRun(1, "support").poll("gpt-4o", slices.Repeat([]string{"queued"}, 8)...).spans...)
	s.evaluate()
	s.get("/alerts").shows("firing tool-loop").lacks("silenced").follow("tool-loop").shows("Repeated 7 more times")

	add, form := s.base+"/alerts/silences", url.Values{"rule": {"tool-loop"}, "for": {"1h"}, "label.agent": {"support"}, "comment": {"Known."}}
	s.post(add, "cross-site", form, http.StatusForbidden)
	s.post(add, "same-origin", url.Values{"rule": {"tool-lop"}, "for": {"1h"}}, http.StatusBadRequest).shows("tool-loop")
	s.get("/alerts").lacks("Lift")
	page := s.post(add, "same-origin", form, http.StatusOK).shows("silenced", "agent: support Known.")

	lift := page.resolve(regexp.MustCompile(`action="([^"]*/lift[^"]*)"`).FindStringSubmatch(page.source)[1])
	s.fetch(lift, http.StatusNotFound)
	s.post(lift, "cross-site", nil, http.StatusForbidden)
	s.post(lift, "same-origin", nil, http.StatusOK).lacks("silenced")
}

func TestPagesKeepToTheHostGuard(t *testing.T) {
	s := newSite(t)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.base+"/", nil))
	request.Host = "elsewhere.example"
	s.do(request, http.StatusForbidden)
}

func TestMarkupIsEscapedAndNothingIsInline(t *testing.T) {
	s := newSite(t)
	forbidden := regexp.MustCompile(`<img class=planted|<script>|<style|style="|ZgotmplZ|(href|src|action)="(\w+:|/)`)
	for _, path := range s.markupPaths() {
		page := s.get(path)
		if found := forbidden.FindString(page.source); found != "" || !strings.Contains(page.source, "&lt;script&gt;") {
			t.Errorf("%s has %q, or lacks the markup as text", path, found)
		}
		if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
}

func TestALargeRunIsCollapsedAndEverySpanCanBeReached(t *testing.T) {
	s := newSite(t)
	r := largeRun()
	r.spans[len(r.spans)-1].Status = schema.StatusError
	s.Spans(r.spans...)

	page := s.get(r.path()).shows("10,000 spans", "Deeper spans are collapsed", "failed inside", "failed execute_tool fetch")
	if len(page.source) > 200_000 {
		t.Errorf("the page has %d bytes", len(page.source))
	}
	page.follow("+98").shows("Within invoke_agent worker").follow("execute_tool fetch").shows("Result the text of 0000000000000002")
	page.follow("Show the conversation").shows("Turns 1–60 of").follow("Later").shows("Turns 61–120 of")

	flat := newRun(2, "flat")
	for range 400 {
		flat.add(flat.spans[0], "query")
	}
	s.Spans(flat.spans...)
	s.get(flat.path()).shows("Rows 1–300 of 401").follow("Later").shows("Rows 301–401 of 401")
}

func BenchmarkOpenALargeRun(b *testing.B) {
	s, r := newSite(b), largeRun()
	s.Spans(r.spans...)
	b.ReportAllocs()
	for b.Loop() {
		s.get(r.path())
	}
}
