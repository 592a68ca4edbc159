package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"spanledger/schema"
)

// The demo's two evaluation runs. In the candidate the agent opens a ticket where it should give a refund.
const (
	BaselineRun  = "support-baseline"
	CandidateRun = "support-candidate"
)

const (
	evalAgent     = "support-agent"
	evalScenarios = 20
)

// appendEvalRun appends the spans of the evaluation run that starts in the minute, if one does.
func (w *world) appendEvalRun(spans []*schema.Span, minute time.Time) []*schema.Span {
	id := map[time.Duration]string{5 * time.Hour: BaselineRun, 2 * time.Hour: CandidateRun}[w.anchor.Truncate(time.Minute).Sub(minute)]
	if id == "" {
		return spans
	}
	a := w.agent(evalAgent)
	turns := slices.Concat(a.Conversations...)
	random := rand.New(rand.NewPCG(^uint64(w.anchor.UnixNano()), uint64(minute.Unix())))
	for i := range evalScenarios {
		s := w.newSession(a, random, minute.Add(time.Duration(i)*2*time.Second))
		s.playScenario(id, i+1, turns[i%len(turns)])
		spans = append(spans, s.spans...)
	}
	return spans
}

func (s *session) playScenario(run string, number int, t turn) {
	subject, correct := "small_talk", true
	if len(t.Calls) > 0 {
		subject = t.Calls[len(t.Calls)-1].Tool
	}
	if run == CandidateRun && subject == "issue_refund" {
		correct, t.Answer = false, "I've passed this on to a colleague, who will be in touch."
		t.Calls = []toolCall{
			{Tool: "search_help_centre", Args: `{"query":"refunds"}`, Result: `[{"title":"Refunds","text":"Refunds need approval."}]`},
			{Tool: "open_ticket", Args: `{"order_id":"<order>","summary":"Wants a refund"}`, Result: `{"ticket":"T-<number>","queue":"billing"}`},
		}
	}
	r := s.newRun(s.lead)
	r.model, r.faultless = s.lead.Models[0], true
	s.startTrace()
	s.from.Resource[len(s.from.Resource)-1] = text("deployment.environment.name", "ci")
	s.identity = append(s.identity, text("eval.run_id", run))
	helpful := map[bool]float64{true: 0.8, false: 0.3}[correct] + 0.2*s.random.Float64()
	root, _ := r.invoke(nil, t)
	root.Attrs = append(root.Attrs, text(schema.ScenarioAttr, fmt.Sprintf("%02d-%s", number, subject)))
	root.Events = append(root.Events, s.score(s.lead.Score, helpful), s.score("task_done", map[bool]float64{true: 1}[correct]))
}
