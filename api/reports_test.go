package api_test

import (
	"strings"
	"testing"
	"time"

	"spanledger/schema"
	"spanledger/store"
)

func TestRejectionsAreListedAndCountedOnce(t *testing.T) {
	s := newServer(t)
	rows, now := store.NewRejectionRows(), time.Now()
	at := func(offset int64) schema.Position {
		return schema.Position{Source: "kafka", Topic: "otlp_spans", Partition: 2, Offset: offset}
	}
	rows.Append("default", schema.Rejection{Position: at(1), Index: -1, Reason: "undecodable", Detail: "not OTLP"}, now.Add(-3*time.Minute))
	rows.Append("default", schema.Rejection{Position: at(2), Reason: "invalid_id"}, now.Add(-2*time.Minute))
	rows.Append("default", schema.Rejection{Position: at(3), Reason: "invalid_id", TraceID: schema.TraceID{15: 7}}, now.Add(-time.Minute))
	rows.Append("other", schema.Rejection{Position: at(4), Reason: "invalid_id"}, now)
	rows.Append("direct", schema.Rejection{Position: schema.Position{Source: "otlp", Offset: now.UnixNano()}}, now.Add(-time.Minute))
	for range 2 {
		if err := store.New(s.conn).Insert(t.Context(), rows); err != nil {
			t.Fatal(err)
		}
	}

	has(t, s.get("/rejections", "project", "direct").list("rejections")[0], object{"topic": nil, "partition": nil, "offset": nil})
	answer := s.get("/rejections", "limit", "2")
	has(t, answer, object{"cut": true})
	has(t, answer.list("rejections")[0], object{"offset": 3, "partition": 2, "topic": "otlp_spans", "trace_id": schema.TraceID{15: 7}, "span_id": nil})
	has(t, answer.list("counts")[0], object{"reason": "invalid_id", "count": 2})
	has(t, answer.list("counts")[1], object{"reason": "undecodable", "count": 1})
	answer = s.get("/rejections", "reason", "undecodable", "limit", "1")
	has(t, answer, object{"cut": false})
	has(t, answer.list("rejections")[0], object{"detail": "not OTLP", "index": -1})
	has(t, s.get("/rejections", "to", "now-1h"), object{"rejections": []object{}, "counts": []object{}})
}

func TestUnpricedModelsAreRankedByTheirUnpricedTokens(t *testing.T) {
	s := newServer(t)
	start := time.Now().Add(-time.Hour)
	s.write("default",
		summary(1, start, schema.Context{}, modelCall("often", 10, 0, schema.CallUnpriced), modelCall("often", 9000, 5, 0)),
		summary(2, start.Add(time.Minute), schema.Context{}, modelCall("often", 10, 0, schema.CallUnpriced), modelCall("big", 500, 0, schema.CallUnpriced)),
		summary(3, start.Add(-48*time.Hour), schema.Context{}, modelCall("old", 1000, 0, schema.CallUnpriced)))
	models := s.get("/unpriced").list("models")
	if len(models) != 2 {
		t.Fatalf("got %v", models)
	}
	has(t, models[0], object{"provider": "acme", "model": "big", "total_tokens": 500})
	has(t, models[1], object{"model": "often", "unpriced_calls": 2, "input_tokens": 20, "example_trace_id": schema.TraceID{2}})
}

func TestRestatementsShowTheLatestStateOfEachRun(t *testing.T) {
	s := newServer(t)
	now := time.Now()
	run := store.RestatementRun{StartedAt: now, From: now.Add(-time.Hour), To: now, PriceRevision: 4, Changes: []store.Restatement{
		{Project: "default", Model: "large", Calls: 3, Before: 3 * schema.Dollar, After: schema.Dollar / 2, UnpricedBefore: 1},
		{Project: "other", Model: "small"},
	}}
	if err := store.New(s.conn).WriteRestatements(t.Context(), run); err != nil {
		t.Fatal(err)
	}
	list := s.get("/restatements").list("restatements")
	if len(list) != 1 {
		t.Fatalf("got %v", list)
	}
	has(t, list[0], object{
		"model": "large", "provider": nil, "price_revision": 4, "calls": 3, "before_usd": 3, "after_usd": 0.5, "change_usd": -2.5, "unpriced_before": 1,
	})
}

// checks returns the instrumentation report by service and check.
func (s server) checks() map[string]object {
	checks := map[string]object{}
	for _, service := range s.get("/instrumentation").list("services") {
		for _, check := range service.list("checks") {
			checks[service["service"].(string)+" "+check["check"].(string)] = check
		}
	}
	return checks
}

func seenBy(scope string, call schema.Call) schema.Call {
	call.Instrumentation = scope
	return call
}

func TestTheInstrumentationReportGivesSharesAndAdvice(t *testing.T) {
	s := newServer(t)
	start := time.Now().Add(-time.Hour)
	scored := summary(1, start, schema.Context{Service: "shop", SessionID: "s"},
		seenBy("openinference.instrumentation.langchain", modelCall("m", 0, 0, schema.CallNoUsage)),
		modelCall("m", 5, 0, schema.CallUnpriced), modelCall("m", 6, 1, schema.CallTwinned), modelCall("m", 7, 1, 0),
		schema.Call{Kind: schema.CallTool}, schema.Call{Kind: schema.CallGuardrail}, schema.Call{Kind: schema.CallGuardrail, Flags: schema.CallNoVerdict})
	scored.Scores = []schema.Score{{Name: "helpful"}}
	running := summary(2, start, schema.Context{Service: "shop"})
	running.Running = true
	s.write("default", scored, running, summary(3, start, schema.Context{Service: "desk", SessionID: "s"}))

	checks := s.checks()
	for name, share := range map[string]any{
		"shop missing_usage": 0.25, "shop missing_price": 0.25, "shop missing_guardrail_verdict": 0.5, "shop missing_session": 0.5,
		"shop missing_score": 0.5, "shop missing_root": 0.5, "shop doubled_in_trace": 0.2, "shop doubled_across_traces": 0,
		"desk missing_usage": nil, "desk missing_session": 0,
	} {
		has(t, checks[name], object{"share": share})
		if _, affected := share.(float64); affected != (checks[name]["advice"] != nil) {
			t.Errorf("%s has the advice %v", name, checks[name]["advice"])
		}
	}
	for name, setting := range map[string]string{"shop missing_usage": "stream_usage", "shop missing_session": "using_session"} {
		if advice := checks[name]["advice"].(string); !strings.Contains(advice, setting) {
			t.Errorf("%s: %q does not name %s", name, advice, setting)
		}
	}
}

func TestDoublesAcrossTracesAreToldFromParallelCalls(t *testing.T) {
	s := newServer(t)
	start := time.Now().Add(-time.Hour)
	call := func(id byte, after time.Duration, service, scope string, input int64) *schema.Trace {
		return summary(id, start.Add(after), schema.Context{Service: service}, seenBy(scope, modelCall(service+"-model", input, 1, 0)))
	}
	s.write("default",
		call(1, 0, "shop", "client", 100), call(2, 30*time.Millisecond, "gateway", "litellm", 100),
		call(3, time.Minute, "gateway", "litellm", 100), call(4, 0, "shop", "client", 101),
		call(5, 0, "evals", "client", 200), call(6, 0, "evals", "client", 200))

	checks := s.checks()
	has(t, checks["shop doubled_across_traces"], object{"affected": 1, "of": 2, "example_trace_id": schema.TraceID{1}})
	has(t, checks["gateway doubled_across_traces"], object{"affected": 1, "of": 2, "example_trace_id": schema.TraceID{2}})
	has(t, checks["evals doubled_across_traces"], object{"affected": 0, "advice": nil})
}
