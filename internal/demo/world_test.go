package demo

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"spanledger/schema"
)

var testAnchor = time.Date(2026, 11, 18, 9, 41, 27, 0, time.UTC)

func attr(s *schema.Span, key string) schema.Value {
	for _, a := range s.Attrs {
		if a.Key == key {
			return a.Value
		}
	}
	return schema.Value{}
}

// eachMinute visits the sessions that start in each minute of a range.
func eachMinute(t *testing.T, from, to time.Time, visit func(minute time.Time, spans []*schema.Span)) {
	t.Helper()
	w, err := newWorld(testAnchor)
	if err != nil {
		t.Fatal(err)
	}
	for minute := from.Truncate(time.Minute); minute.Before(to); minute = minute.Add(time.Minute) {
		visit(minute, w.appendMinute(nil, minute))
	}
}

type share struct{ hits, of float64 }

func (s *share) add(hit bool) {
	if s.of++; hit {
		s.hits++
	}
}

func TestTheWeekHasThreeIncidentsAndIsOtherwiseQuiet(t *testing.T) {
	planted := plant(testAnchor)
	var total int
	var tools, checks [2]share // outside and within the incident
	var loops []time.Time
	within := map[bool]int{true: 1}
	eachMinute(t, testAnchor.Add(-week), testAnchor, func(minute time.Time, spans []*schema.Span) {
		repeats := map[string]int{}
		for _, s := range spans {
			total++
			start := time.Unix(0, s.Start)
			if time.Unix(0, s.End).Sub(minute) >= longestSession || s.End <= s.Start {
				t.Fatalf("%s of %v lasts from %d to %d", s.Name, minute, s.Start, s.End)
			}
			switch operation, subject, _ := strings.Cut(s.Name, " "); operation {
			case "execute_tool":
				tools[within[planted.outage.affects(planted.outage.Agent, subject, start)]].add(s.Status == schema.StatusError)
				call := s.TraceID.String() + subject + attr(s, "gen_ai.tool.call.arguments").Text
				if repeats[call]++; repeats[call] == 3 {
					loops = append(loops, minute)
				}
			case "run_guardrail":
				checks[within[planted.drift.affects(planted.drift.Agent, subject, start)]].add(attr(s, "gen_ai.guardrail.verdict.type").Text == "deny")
			}
		}
	})
	t.Logf("%d spans, tools %v, checks %v", total, tools, checks)
	if total < 130_000 || total > 170_000 {
		t.Errorf("%d spans", total)
	}
	if quiet, loud := tools[0], tools[1]; quiet.hits > 0.005*quiet.of || loud.of < 60 || loud.hits < 0.7*loud.of {
		t.Errorf("tool failures: %v", tools)
	}
	if quiet, loud := checks[0], checks[1]; quiet.hits == 0 || quiet.hits > 0.025*quiet.of || loud.of < 200 || loud.hits < 0.3*loud.of {
		t.Errorf("guardrail triggers: %v", checks)
	}
	if len(loops) != 1 || !loops[0].Equal(planted.runaway.From) {
		t.Errorf("loops at %v, want one at %v", loops, planted.runaway.From)
	}
}

func TestLiveTrafficIsWellFormedAndHasRunaways(t *testing.T) {
	runaways := 0
	eachMinute(t, testAnchor, testAnchor.Add(2*runawayEvery), func(_ time.Time, spans []*schema.Span) {
		for _, s := range spans {
			if attr(s, "error.type").Text == "MaxTurnsExceeded" {
				runaways++
			}
			read, written := attr(s, "gen_ai.usage.cache_read.input_tokens").Int(), attr(s, "gen_ai.usage.cache_write.input_tokens").Int()
			if written < 0 || read+written > attr(s, "gen_ai.usage.input_tokens").Int() {
				t.Fatalf("%s reads %d and writes %d cached tokens", s.Name, read, written)
			}
			for _, key := range []string{"input.messages", "output.messages", "tool.call.arguments", "tool.call.result"} {
				if v := attr(s, "gen_ai."+key).Text; v != "" && (!json.Valid([]byte(v)) || strings.Contains(v, "<") || strings.Contains(v, `\u003c`)) {
					t.Fatalf("%s of %s: %s", key, s.Name, v)
				}
			}
		}
	})
	if runaways != 2 {
		t.Errorf("%d live runaways, want 2", runaways)
	}
}

func TestIncidentsFitTheWeekAtAnyHour(t *testing.T) {
	for hour := range 24 {
		anchor := testAnchor.Add(time.Duration(hour) * time.Hour)
		last := anchor.Add(-5 * day)
		for _, incident := range Incidents(anchor) {
			if incident.From.Before(last) || incident.To.After(anchor) {
				t.Errorf("anchor %v: %+v", anchor, incident)
			}
			last = incident.To
		}
	}
}
