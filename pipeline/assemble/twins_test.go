package assemble_test

import "testing"

func TestTwins(t *testing.T) {
	runScenarios(t, []scenario{
		{"three instrumentations in three branches", `
			1<0 0-900 run | AGENT
			2<1 10-500 a | @a | CHAT | USED(900,20)
			3<1 60-495 b | @b | CHAT | USED(900,20) | g.usage.cache_read.input_tokens=800
			4<1 62-510 c | @c | g.operation.name=chat | g.response.model=gpt-4o-2024-08-06`,
			"llm_calls=1 input_tokens=900 cache_read_tokens=800 calls_without_usage=0"},
		{"parallel calls with equal usage, each described twice", `
			1<0 10-500 a | @a | CHAT | USED(900,20)
			2<0 10-505 a | @a | CHAT | USED(900,20)
			3<0 12-498 b | @b | CHAT | USED(900,20)
			4<0 13-503 b | @b | CHAT | USED(900,20)`, "llm_calls=2 input_tokens=1800"},
		{"thinking that shows only in one twin's total", `
			1<0 10-500 a | @a | CHAT | USED(900,20) | g.usage.total_tokens=1420
			2<0 12-498 b | @b | CHAT | USED(900,20)`, "llm_calls=1 output_tokens=520"},
		{"calls that follow each other faster than the clocks differ", `
			1<0 100-108 a | @a | CHAT | USED(900,20)
			2<0 112-120 a | @a | CHAT | USED(900,20)
			3<0 124-132 a | @a | CHAT | USED(900,20)
			4<0 118-126 b | @b | CHAT | USED(900,20)
			5<0 130-138 b | @b | CHAT | USED(900,20)
			6<0 142-150 b | @b | CHAT | USED(900,20)`, "llm_calls=3"},
		{"equal calls that end far apart", `
			1<0 10-4000 a | @a | CHAT | USED(900,20)
			2<0 12-3500 b | @b | CHAT | USED(900,20)`, "llm_calls=2"},
		{"three spellings of a model", `
			1<0 10-500 a | @a | g.request.model=anthropic/claude-sonnet-4.5 | USED(900,20)
			2<0 10-500 b | @b | g.request.model=claude-sonnet-4-5@20250929 | USED(900,20)
			3<0 10-500 c | @c | g.request.model=claude-sonnet-4-5-20250929 | USED(900,20)`, "llm_calls=1"},
		{"a gateway's alias", `
			1<0 10-500 a | @a | g.request.model=smart | USED(900,20)
			2<0 12-498 b | @b | CHAT | USED(900,20)`, "llm_calls=1 unpriced_calls=0"},
		{"two accounts of a run whose requests have no spans", `
			1<0 10-500 a | @a | AGENT | USED(900,20)
			2<0 12-498 b | @b | AGENT | USED(900,20)
			3<0 600-900 b | @b | AGENT | USED(900,20)`, "input_tokens=1800"},
		{"different response ids", `
			1<0 10-500 a | @a | CHAT | USED(900,20) | g.response.id=chatcmpl-1
			2<0 10-500 b | @b | CHAT | USED(900,20) | g.response.id=chatcmpl-2`, "llm_calls=2"},
		{"a framework's own id", `
			1<0 10-500 a | @a | CHAT | USED(900,20) | g.response.id=run-1
			2<0 10-500 b | @b | CHAT | USED(900,20) | g.response.id=chatcmpl-2`, "llm_calls=1"},
		{"a smaller model of the family", `
			1<0 10-500 a | @a | CHAT | USED(900,20)
			2<0 10-500 b | @b | g.operation.name=chat | g.request.model=gpt-4o-mini | USED(900,20)`, "llm_calls=2"},
		{"one after the other", `
			1<0 10-500 a | @a | CHAT | USED(900,20)
			2<0 505-990 b | @b | CHAT | USED(900,20)`, "llm_calls=2"},
		{"a shared id across skewed clocks", `
			1<0 10-500 a | @a | CHAT | USED(900,20) | g.response.id=chatcmpl-1
			2<0 5010-5500 b | @b | CHAT | g.response.id=chatcmpl-1`, "llm_calls=1"},
		{"a server that gives every response one id", `
			1<0 10-500 a | CHAT | USED(900,20) | g.response.id=chatcmpl-1
			2<0 600-900 a | CHAT | USED(990,35) | g.response.id=chatcmpl-1`, "llm_calls=2"},
		{"a twin that has missed the cache", `
			1<0 10-500 a | @a | CHAT | USED(100,20)
			2<0 10-500 b | @b | CHAT | USED(900,20) | g.usage.cache_read.input_tokens=800`, "llm_calls=1 input_tokens=900"},
		{"retries inside a framework's span", `
			1<0 0-900 outer | @a | CHAT | USED(900,20)
			2<1 10-100 attempt | @b | CHAT | !rate limited
			3<1 400-890 attempt | @b | CHAT | USED(900,20)`, "llm_calls=2 llm_errors=1 steps=1 input_tokens=900 findings=silent_retry"},
		{"every attempt fails", `
			1<0 0-900 outer | @a | CHAT | !rate limited
			2<1 10-100 attempt | @b | CHAT | !rate limited
			3<1 400-890 attempt | @b | CHAT | !rate limited`, "llm_calls=2 llm_errors=2 failed=true findings="},
		{"a model span that sums two", `
			1<0 0-900 outer | CHAT | USED(300,30)
			2<1 10-100 inner | CHAT | USED(100,10)
			3<1 400-890 inner | CHAT | USED(200,20)`, "llm_calls=2 input_tokens=300"},
		{"a sub-agent inside a streamed call", `
			1<0 0-900 outer | CHAT | USED(100,10)
			2<1 100-800 tool | TOOL=ask
			3<2 110-790 inner | CHAT | USED(100,10)`, "llm_calls=2 input_tokens=200"},
		{"each call the stale parent of the next", `
			1<0 0-100 a | CHAT | USED(100,10)
			2<1 100-200 a | CHAT | USED(100,10)
			3<2 200-300 a | CHAT | USED(100,10)`, "llm_calls=3"},
		{"a gateway's alias around the real model", `
			1<0 0-500 app | @a | g.operation.name=chat | g.response.model=house-alias | USED(1000,100)
			2<1 0-510 gateway | @b | CHAT | USED(1000,100)`, "llm_calls=1 unpriced_calls=0 cost_usd=0.0035"},
		{"one twin knows which model answered", `
			1<0 0-500 app | @a | CHAT | g.response.model=gpt-4o-mini | USED(1000,100)
			2<1 5-495 client | @b | CHAT | USED(1000,100)`, "llm_calls=1 cost_usd=0.00021"},
		{"a tool, its MCP client and its server", `
			1<0 0-100 tool | @a | TOOL=weather_forecast | g.tool.call.id=call_1
			2<1 5-95 tools/call forecast | @b | mcp.method.name=tools/call
			3<2 9-90 tools/call forecast | @b | mcp.method.name=tools/call | error.type=tool_error`, "tool_calls=1 tool_errors=1"},
		{"a tool that calls itself", `
			1<0 0-100 tool | TOOL=walk | ARGS={"n":1}
			2<1 5-95 tool | TOOL=walk | ARGS={"n":2}`, "tool_calls=2"},
		{"every tool call is call_0", `
			1<0 0-100 tool | @a | TOOL=find | g.tool.call.id=call_0
			2<0 1-99 tool | @b | TOOL=find | g.tool.call.id=call_0
			3<0 200-300 tool | @a | TOOL=find | g.tool.call.id=call_0
			4<0 201-299 tool | @b | TOOL=find | g.tool.call.id=call_0`, "tool_calls=2"},
		{"tools in two branches with no ids", `
			1<0 0-100 tool | @a | TOOL=find | ARGS={"n":1}
			2<0 1-99 tool | @b | TOOL=find | ARGS={"n": 1}
			3<0 1-99 tool | @c | TOOL=find | ARGS={"n":2}`, "tool_calls=2"},
		{"handoffs", `
			1<0 0-1 tool | TOOL=transfer_to_agent
			2<0 2-3 tool | TOOL=transfer_to_billing | RESULT=Successfully transferred to billing
			3<0 4-5 tool | TOOL=transfer_to_savings | RESULT=done`, "tool_calls=1"},
	})
}

func TestWrappers(t *testing.T) {
	runScenarios(t, []scenario{
		{"the innermost record counts", `
			1<0 0-900 run | AGENT | USED(300,30)
			2<1 10-800 run | AGENT | USED(300,30)
			3<2 20-700 chat | CHAT`, "llm_calls=1 input_tokens=300 calls_without_usage=1 cost_usd=0.00105"},
		{"the span between never arrived", `
			1<0 0-900 run | AGENT | USED(300,30)
			3<2 20-700 chat | CHAT | USED(100,10)`, "input_tokens=100"},
		{"the calls are in another branch", `
			1<0 0-999 POST /chat
			2<1 5-900 run | @a | AGENT | USED(300,30)
			3<1 10-400 chat | @b | CHAT | USED(100,10)
			4<1 410-890 chat | @b | CHAT | USED(200,20)`, "input_tokens=300"},
		{"a root with a model and the sum, and no kind", `
			1<0 0-999 handle | g.request.model=gpt-4o | USED(300,30)
			2<1 10-400 chat | CHAT | USED(100,10)
			3<1 410-900 tool | TOOL=ask
			4<3 420-890 chat | CHAT | USED(200,20)`, "llm_calls=2 input_tokens=300"},
		{"a part of a request repeats its usage", `
			1<0 0-900 chat | CHAT | USED(300,30)
			2<1 10-800 read stream | USED(300,30)`, "llm_calls=1 input_tokens=300"},
		{"a cost that repeats the calls'", `
			1<0 0-900 run | AGENT | g.usage.cost=5
			2<1 10-800 chat | CHAT | USED(1000,100)`, "cost_usd=0.0035"},
		{"thoughts", `
			1<0 0-100 think | agent.step_type=thought
			2<0 100-200 plan | g.operation.name=plan
			3<2 110-190 chat | CHAT | USED(10,1)`, "steps=2 llm_calls=1"},
	})
}
