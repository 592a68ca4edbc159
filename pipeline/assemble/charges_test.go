package assemble_test

import "testing"

func TestCacheThatMayHaveBeenAddedTwice(t *testing.T) {
	const claude = "g.operation.name=chat | g.provider.name=anthropic | g.request.model=claude-sonnet-4-5 | "
	const cached = " | g.usage.cache_read.input_tokens=2000"
	const assumed = "1<0 0-900 a | @openlit.instrumentation.anthropic | " + claude + "USED(7000,100)" + cached + "\n"
	const twin = "2<1 2-898 b | @b | " + claude
	runScenarios(t, []scenario{
		{"a twin has the same input and cache", assumed + twin + "USED(7000,100)" + cached, "llm_calls=1 input_tokens=7000"},
		{"a twin has the sum", assumed + twin + "USED(9000,100)" + cached, "llm_calls=1 input_tokens=9000"},
		{"a twin knows of no cache", assumed + twin + "USED(7000,100)", "llm_calls=1 input_tokens=9000"},
		{"a total short by the cache", "1<0 0-9 a | CHAT | USED(7000,100) | g.usage.total_tokens=5100" + cached, "input_tokens=5000"},
		{"Anthropic's total leaves out the cache", "1<0 0-9 a | " + claude + "USED(7000,100) | g.usage.total_tokens=5100" + cached,
			"input_tokens=7000"},
	})
}

func TestWhatIsCharged(t *testing.T) {
	const call = "CHAT | USED(1000,100) | g.response.id=chatcmpl-1abc"
	const tuned = "1<0 0-9 a | g.operation.name=chat | USED(1000,100) | g.response.model=gpt-4o-mini-2024-07-18 | g.request.model="
	const bare = "1<0 0-9 llm-call | model=gpt-4o | input_tokens=1000 | output_tokens=100 | "
	const hidden = "1<0 0-9 litellm_request | @litellm | " + call + " | hidden_params="
	runScenarios(t, []scenario{
		{"a free replay", "1<0 0-900 a | " + call + "\n2<0 901-903 a | g.usage.cost=0 | " + call, "llm_calls=1 cost_usd=0.0035"},
		{"a free twin", "1<0 0-900 a | " + call + "\n2<0 1-899 a | @b | g.usage.cost=0 | " + call, "llm_calls=1 cost_usd=0"},
		{"a fine-tune answers as its base", tuned + "ft:gpt-4o-mini-2024-07-18:a::x", "cost_usd=0.00042"},
		{"another model stands in for a fine-tune", tuned + "ft:gpt-4o-2024-08-06:a::x", "cost_usd=0.00021"},
		{"a response that is fetched again", "1<0 0-900 a | " + call +
			"\n2<0 2000-2100 f | g.operation.name=fetch_response | g.request.model=gpt-4o | USED(1000,100)", "llm_calls=1 input_tokens=1000"},
		{"moderation", "1<0 0-900 a | AGENT\n2<1 1-9 m | llm.request.type=moderation | g.request.model=omni-moderation-latest",
			"llm_calls=0 calls_without_usage=0"},
		{"LiteLLM's hidden cost", hidden + `{"response_cost": 0.02}`, "cost_usd=0.02"},
		{"LiteLLM's default of zero", hidden + `{"response_cost": 0.0}`, "cost_usd=0.0035"},
		{"a bare cost", bare + "cost=0.02", "cost_usd=0.02"},
		{"a bare provider", bare + "provider=ollama", "cost_usd=0"},
		{"the application's own cost", "1<0 0-9 a | " + call + " | cost=12", "cost_usd=0.0035"},
	})
}

func TestToolMessagesWithoutACallID(t *testing.T) {
	const tool = "1<0 0-9 t | TOOL=x | RESULT="
	runScenarios(t, []scenario{
		{"as a dict", tool + `{"type": "tool", "data": {"content": "no", "status": "error"}}`, "tool_errors=1"},
		{"as a constructor", tool + `{"output":{"lc":1,"type":"constructor","kwargs":{"status":"error"}},"kwargs":{}}`, "tool_errors=1"},
		{"other data", tool + `{"type":"job","data":{"status":"error"}}`, "tool_errors=0"},
	})
}
