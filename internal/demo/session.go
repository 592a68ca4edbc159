package demo

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/schema"
)

// session is one user's conversation with an agent. It plays out on a clock of its own.
type session struct {
	*world
	lead   *agent
	random *rand.Rand
	now    time.Time
	// suspect says that the user may trigger a guardrail.
	suspect bool
	// words fills in the scripts.
	words *strings.Replacer
	// identity is on every span, so that a run is known before its root arrives; business is on the root.
	identity, business []schema.Attr

	trace schema.TraceID
	from  *schema.Origin
	spans []*schema.Span
}

func (w *world) newSession(a *agent, random *rand.Rand, start time.Time) *session {
	s := &session{world: w, lead: a, random: random, now: start}
	// Squaring makes a few users much busier than the rest.
	user := int(math.Pow(random.Float64(), 2) * float64(a.Users))
	userID := fmt.Sprintf("customer-%04d", user+1)
	if a.OfficeHours {
		userID = fmt.Sprintf("%s-%02d", a.Service, user+1)
		s.business = []schema.Attr{text("office", []string{"portland", "lisbon", "remote"}[user%3])}
	} else {
		s.business = []schema.Attr{
			text("plan", []string{"pro", "free", "plus", "free", "free"}[user%5]),
			text("region", []string{"us", "eu", "us", "apac", "eu", "us", "uk"}[user%7]),
			text("channel", pick(random, "web", "web", "ios", "android")),
		}
	}
	s.identity = []schema.Attr{text("gen_ai.conversation.id", s.id("conv_")), text("user.id", userID)}
	s.words = strings.NewReplacer(
		"<order>", fmt.Sprintf("A-%05d", random.IntN(100_000)),
		"<number>", strconv.Itoa(1000+random.IntN(9000)),
		"<price>", fmt.Sprintf("%d.95", 39+random.IntN(250)),
		"<days>", strconv.Itoa(2+random.IntN(6)),
		"<name>", fmt.Sprintf("customer%d", user+1),
		"<product>", pick(random, "tent", "backpack", "rain jacket", "sleeping bag", "headlamp", "hammock", "duffel"),
		"<city>", pick(random, "Denver", "Leeds", "Porto", "Calgary", "Graz", "Hobart", "Bergen", "Asheville"),
	)
	return s
}

// converse plays a conversation until it ends, goes wrong, or the user leaves.
func (s *session) converse() {
	r := s.newRun(s.lead)
	for _, t := range pick(s.random, s.lead.Conversations...) {
		if !s.play(r, t) || s.chance(0.2) {
			return
		}
		s.wait(25 * time.Second)
	}
}

// runAway polls one tool with the same arguments until the framework's limit stops the run.
func (s *session) runAway() {
	r := s.newRun(s.lead)
	r.runaway = true
	t := s.lead.Conversations[0][0]
	poll := toolCall{Tool: s.runaway.Subject, Args: `{"pull":<number>}`, Result: `{"state":"queued","hint":"Try again shortly."}`}
	t.Calls = append(t.Calls[:1:1], slices.Repeat([]toolCall{poll}, runawayPolls)...)
	s.play(r, t)
}

func (s *session) startTrace() {
	binary.BigEndian.PutUint64(s.trace[:8], s.random.Uint64())
	binary.BigEndian.PutUint64(s.trace[8:], s.random.Uint64())
	s.from = s.origin(s.lead, s.now)
}

// play makes one trace, and reports whether the user got the answer.
func (s *session) play(r *run, t turn) bool {
	s.startTrace()
	root, answered := r.invoke(nil, t)
	root.Attrs = append(root.Attrs, s.business...)
	if s.lead.Score != "" && s.chance(0.3) {
		root.Events = append(root.Events, s.judge(answered))
	}
	return answered
}

func (s *session) judge(answered bool) schema.Event {
	value := 1 - 0.45*math.Pow(s.random.Float64(), 2)
	if !answered {
		value -= 0.5
	}
	return s.score(s.lead.Score, value)
}

func (s *session) score(name string, value float64) schema.Event {
	label := "pass"
	if value < 0.6 {
		label = "fail"
	}
	return schema.Event{Time: s.now.UnixNano(), Name: "gen_ai.evaluation.result", Attrs: []schema.Attr{
		text("gen_ai.evaluation.name", name), text("gen_ai.evaluation.score.label", label),
		{Key: "gen_ai.evaluation.score.value", Value: schema.Double(math.Round(value*100) / 100)},
	}}
}

// finish ends the span after about the given time.
func (s *session) finish(span *schema.Span, after time.Duration, attrs ...schema.Attr) {
	s.wait(after)
	span.End, span.Attrs = s.now.UnixNano(), append(span.Attrs, attrs...)
	s.spans = append(s.spans, span)
}

func fail(span *schema.Span, errorType, message string) {
	span.Status, span.StatusMessage = schema.StatusError, message
	span.Attrs = append(span.Attrs, text("error.type", errorType))
}

func (s *session) wait(typical time.Duration) {
	s.now = s.now.Add(time.Duration(s.about(int64(typical))).Truncate(time.Microsecond))
}

// about draws from a log-normal distribution, cut off at three times its median.
func (s *session) about(median int64) int64 {
	return int64(float64(median) * min(math.Exp(0.35*s.random.NormFloat64()), 3))
}

func (s *session) chance(p float64) bool { return s.random.Float64() < p }

func (s *session) id(prefix string) string { return prefix + strconv.FormatUint(s.random.Uint64(), 36) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func text(key, value string) schema.Attr { return schema.Attr{Key: key, Value: schema.String(value)} }

func number(key string, n int64) schema.Attr { return schema.Attr{Key: key, Value: schema.Int(n)} }
