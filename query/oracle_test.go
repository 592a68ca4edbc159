package query

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"spanledger/schema"
)

// The oracle works measures out in plain Go, with nothing from the catalog's SQL.

// event is a call or a score of a trace or, with neither, the trace itself.
type event struct {
	trace *schema.Trace
	call  *schema.Call
	score *schema.Score
}

func (e event) at() time.Time {
	if e.call != nil {
		return time.Unix(0, e.call.End)
	}
	return time.Unix(0, e.trace.Start)
}

func (e event) values(dimension string) []string {
	c := e.call
	if c == nil {
		c = &schema.Call{Context: e.trace.Context, Provider: e.trace.Provider, Model: e.trace.Model, ErrorType: e.trace.ErrorType}
	}
	if dimension == "finding" && len(e.trace.Findings) > 0 {
		var types []string
		for _, finding := range e.trace.Findings {
			types = append(types, finding.Type)
		}
		return types
	}
	if dimension == "score_source" {
		return []string{e.source()}
	}
	if names := e.scoreNames(); dimension == "score_name" && names != nil {
		return names
	}
	values := map[string]string{
		"service": c.Service, "environment": c.Environment, "version": c.Version, "agent": c.Agent, "workflow": c.Workflow,
		"provider": c.Provider, "model": c.Model, "instrumentation": c.Instrumentation, "finish_reason": c.FinishReason,
		"tool": c.Tool, "error_type": c.ErrorType, "guardrail": c.Guardrail, "guardrail_phase": c.GuardrailPhase,
		"step": fmt.Sprint(c.Step), "steps": fmt.Sprint(e.trace.Totals().Steps),
		"user_id": c.UserID, "session_id": c.SessionID, "eval_run_id": e.trace.EvalRunID, "eval": fmt.Sprint(e.trace.EvalRunID != ""),
	}
	for _, attr := range c.Attrs {
		values[`attr["`+attr.Key+`"]`] = attr.Value
	}
	return []string{values[dimension]}
}

func (e event) source() string {
	if e.score == nil {
		return ""
	}
	return e.score.Source
}

func (e event) scoreNames() (names []string) {
	if e.score != nil {
		return []string{e.score.Name}
	}
	for _, score := range e.trace.Scores {
		names = append(names, score.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (e event) value(dimension string) string { return e.values(dimension)[0] }

// has is true of a call with the value, and of a trace with such a call.
func (e event) has(dimension, value string) bool {
	if e.call != nil {
		return e.value(dimension) == value
	}
	return slices.ContainsFunc(e.trace.Calls, func(c schema.Call) bool { return event{trace: e.trace, call: &c}.has(dimension, value) })
}

func eventsOf(traces []*schema.Trace) (events []event) {
	for _, trace := range traces {
		events = append(events, event{trace: trace})
		for i := range trace.Calls {
			events = append(events, event{trace: trace, call: &trace.Calls[i]})
		}
		for i := range trace.Scores {
			events = append(events, event{trace: trace, score: &trace.Scores[i]})
		}
	}
	return events
}

// tally is what a group of events adds up to.
type tally struct {
	calls, ofTraces                                   schema.Totals
	modelCalls, traces, spans, erred, failed, running int64
	scores, values, millionths, verdicts, passes      int64
	eligible, scored                                  int64
	samples                                           map[string][]float64
}

func ones(truth bool) int64 { return map[bool]int64{true: 1}[truth] }

func (g *tally) add(e event) {
	if g.samples == nil {
		g.samples = map[string][]float64{}
	}
	sample := func(name string, value float64) { g.samples[name] = append(g.samples[name], value) }
	if s := e.score; s != nil {
		g.scores, g.verdicts, g.passes = g.scores+1, g.verdicts+ones(s.Passed != nil), g.passes+ones(s.Passed != nil && *s.Passed)
		if s.Value != nil {
			g.values, g.millionths = g.values+1, g.millionths+int64(math.Round(*s.Value*1e6))
		}
		return
	}
	if c := e.call; c != nil {
		g.calls.Add(c)
		g.modelCalls += ones(c.Kind <= schema.CallUsage)
		sample(map[schema.CallKind]string{schema.CallLLM: "llm_latency_ms", schema.CallTool: "tool_latency_ms"}[c.Kind], float64(c.End-c.Start)/1e6)
		return
	}
	t, sum := e.trace, e.trace.Totals()
	for i := range t.Calls {
		g.ofTraces.Add(&t.Calls[i])
	}
	g.traces, g.spans = g.traces+1, g.spans+int64(t.Spans)
	g.erred, g.failed, g.running = g.erred+ones(t.Error), g.failed+ones(t.Failed), g.running+ones(t.Running)
	sample("steps", float64(sum.Steps))
	sample("total_tokens", float64(sum.Usage.Input+sum.Usage.Output))
	sample("cost_usd", sum.Cost.USD())
	sample("duration_ms", float64(t.End-t.Start)/1e6)
}

// measure returns the number, which is NaN for null, and its sample count.
func (g *tally) measure(m schema.Measure) (number float64, samples int64) {
	c, u := g.calls, g.calls.Usage
	verdicts := c.GuardrailChecks - c.GuardrailUnknown
	known, found := map[string][3]int64{ // numerator, denominator, samples
		"traces": {g.traces, 1, g.traces}, "spans": {g.spans, 1, g.traces}, "error": {g.erred, 1, g.traces},
		"failed": {g.failed, 1, g.traces}, "running": {g.running, 1, g.traces},
		"error_rate": {g.erred, g.traces, g.traces}, "failure_rate": {g.failed, g.traces, g.traces},
		"cost_per_trace": {int64(g.ofTraces.Cost), g.traces * 1e9, g.traces},
		"llm_calls":      {c.LLMCalls, 1, c.LLMCalls}, "llm_errors": {c.LLMErrors, 1, c.LLMCalls},
		"llm_error_rate": {c.LLMErrors, c.LLMCalls, c.LLMCalls}, "steps": {c.Steps, 1, c.Steps},
		"input_tokens": {u.Input, 1, g.modelCalls}, "output_tokens": {u.Output, 1, g.modelCalls},
		"total_tokens": {u.Input + u.Output, 1, g.modelCalls}, "reasoning_tokens": {u.Reasoning, 1, g.modelCalls},
		"cache_read_tokens": {u.CacheRead, 1, g.modelCalls}, "cache_write_tokens": {u.CacheWrite, 1, g.modelCalls},
		"cache_hit_rate": {u.CacheRead, u.Input, g.modelCalls}, "tokens_per_step": {u.Input + u.Output, c.Steps, c.Steps},
		"cost_usd": {int64(c.Cost), 1e9, g.modelCalls}, "unpriced_calls": {c.UnpricedCalls, 1, g.modelCalls},
		"calls_without_usage": {c.CallsWithoutUsage, 1, g.modelCalls},
		"tool_calls":          {c.ToolCalls, 1, c.ToolCalls}, "tool_errors": {c.ToolErrors, 1, c.ToolCalls},
		"tool_empty": {c.ToolEmpty, 1, c.ToolCalls}, "tool_error_rate": {c.ToolErrors, c.ToolCalls, c.ToolCalls},
		"tool_empty_rate":   {c.ToolEmpty, c.ToolCalls, c.ToolCalls},
		"tool_success_rate": {c.ToolCalls - c.ToolErrors - c.ToolEmpty, c.ToolCalls, c.ToolCalls},
		"guardrail_checks":  {c.GuardrailChecks, 1, c.GuardrailChecks}, "guardrail_triggers": {c.GuardrailTriggers, 1, c.GuardrailChecks},
		"guardrail_unknown": {c.GuardrailUnknown, 1, c.GuardrailChecks}, "guardrail_trigger_rate": {c.GuardrailTriggers, verdicts, verdicts},
		"scores": {g.scores, 1, g.scores}, "score": {g.millionths, g.values * 1e6, g.values},
		"eval_pass_rate": {g.passes, g.verdicts, g.verdicts}, "eval_coverage": {g.scored, g.eligible, g.eligible},
	}[m.Name]
	if found && m.Subject == schema.SubjectTrace {
		if calls, caveat := map[string]int64{"unpriced_calls": g.ofTraces.UnpricedCalls, "calls_without_usage": g.ofTraces.CallsWithoutUsage}[m.Name]; caveat {
			return float64(calls), g.traces
		}
	}
	switch {
	case !found:
		return g.statistic(m.Name)
	case known[1] == 0:
		return math.NaN(), known[2]
	default:
		return float64(known[0]) / float64(known[1]), known[2]
	}
}

func (g *tally) statistic(name string) (number float64, samples int64) {
	cut := strings.LastIndex(name, "_")
	values := slices.Sorted(slices.Values(g.samples[name[:cut]]))
	if len(values) == 0 {
		return math.NaN(), 0
	}
	switch name[cut+1:] {
	case "max":
		number = values[len(values)-1]
	case "avg":
		for _, value := range values {
			number += value / float64(len(values))
		}
	default:
		percent, _ := strconv.Atoi(name[cut+2:])
		number = values[(percent*len(values)+99)/100-1]
	}
	return number, int64(len(values))
}

// exists reports whether the group holds anything of the sort that the measure describes.
func (g *tally) exists(m schema.Measure) bool {
	_, samples := g.measure(m)
	return samples > 0 || m.Name == "tokens_per_step" && g.modelCalls > 0 || m.Subject == schema.SubjectGuardrail && g.calls.GuardrailChecks > 0 ||
		m.Subject == schema.SubjectScore && g.scores > 0
}

// bucketStart walks back to the start of the bucket, for the steps that tests use.
func bucketStart(t time.Time, step string, location *time.Location) time.Time {
	t = t.In(location)
	year, month, day := t.Date()
	switch step {
	case "":
		return time.Time{}
	case "1mo":
		return time.Date(year, month, 1, 0, 0, 0, 0, location)
	case "1w":
		return time.Date(year, month, day-(int(t.Weekday())+6)%7, 0, 0, 0, 0, location)
	case "1d":
		return time.Date(year, month, day, 0, 0, 0, 0, location)
	case "6h":
		return time.Date(year, month, day, t.Hour()/6*6, 0, 0, 0, location)
	default:
		length, _ := time.ParseDuration(step)
		return t.Truncate(time.Minute).Add(-(time.Duration(t.Minute()) * time.Minute % length))
	}
}

func rowKey(bucket time.Time, group []string) string {
	return fmt.Sprintf("%d %q", bucket.Unix(), group)
}

// expected is the oracle's answer. leftOut is the cost of the evaluation runs, by calls and by traces.
type expected struct {
	groups  map[string]*tally
	total   *tally
	leftOut tally
}

// expect groups the events as the question says.
func expect(events []event, q question) expected {
	want := expected{groups: map[string]*tally{}, total: &tally{}}
	withEvals := q.IncludeEvals || slices.ContainsFunc(append([]string{q.Filter}, q.GroupBy...), regexp.MustCompile(`\beval(_run_id|_scenario)?\b`).MatchString)
	var traces []event
	var names []string
	for _, e := range events {
		if e.at().Before(q.From) || !e.at().Before(q.To) {
			continue
		}
		wanted, matches := withEvals || e.trace.EvalRunID == "", q.filter.matches(e)
		if wanted && e.call == nil && e.score == nil && (matches || strings.HasPrefix(q.Filter, "score_name")) {
			traces = append(traces, e)
		}
		switch {
		case matches && !wanted:
			want.leftOut.add(e)
		case matches:
			want.total.add(e)
			for _, group := range want.groupsOf(e, q, e.values) {
				group.add(e)
			}
			if e.score != nil && !slices.Contains(names, e.score.Name) {
				names = append(names, e.score.Name)
			}
		}
	}
	for _, e := range traces {
		want.cover(e, q, names)
	}
	return want
}

// cover counts a trace towards the coverage of every score that is asked about, whether it has that score or not.
func (want expected) cover(e event, q question, names []string) {
	count := func(g *tally, names ...string) {
		g.eligible++
		g.scored += ones(slices.ContainsFunc(e.scoreNames(), func(name string) bool { return slices.Contains(names, name) }))
	}
	count(want.total, names...)
	choices := [][]string{names}
	if slices.Contains(q.GroupBy, "score_name") {
		choices = slices.Collect(slices.Chunk(names, 1))
	}
	for _, chosen := range choices {
		values := func(dimension string) []string {
			if dimension == "score_name" {
				return chosen
			}
			return e.values(dimension)
		}
		for _, group := range want.groupsOf(e, q, values) {
			count(group, chosen...)
		}
	}
}

func (want expected) groupsOf(e event, q question, values func(dimension string) []string) (groups []*tally) {
	combinations := [][]string{{}}
	for _, dimension := range q.GroupBy {
		var longer [][]string
		for _, value := range values(dimension) {
			for _, group := range combinations {
				longer = append(longer, append(slices.Clone(group), value))
			}
		}
		combinations = longer
	}
	for _, group := range combinations {
		key := rowKey(bucketStart(e.at(), q.step, q.Location), group)
		if want.groups[key] == nil {
			want.groups[key] = &tally{}
		}
		groups = append(groups, want.groups[key])
	}
	return groups
}
