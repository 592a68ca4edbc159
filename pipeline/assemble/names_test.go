package assemble_test

import "testing"

func TestNames(t *testing.T) {
	const tokens = "1<0 0-9 c | KIND=LLM | USED(1000,100) | "
	const priced, unpriced = "cost_usd=0.0035 unpriced_calls=0", "unpriced_calls=1"
	runScenarios(t, []scenario{
		{"a deployment", tokens + `llm.provider=azure | llm.model_name=prod | llm.finish_reason=stop | ` +
			`output.value={"model":"gpt-4o-2024-08-06","choices":[]}`, priced},
		{"a model only among the parameters", tokens + `llm.invocation_parameters={"model":"gpt-4o"}`, priced},
		{"a gateway's charge as text", tokens + `ai.response.providerMetadata={"gateway":{"cost":"0.02"}}`, "cost_usd=0.02"},
		{"hand-written counts", "1<0 0-9 llm-call | model=gpt-4o | usage.prompt_tokens=1000 | tokens.output=100", priced},
		{"cache writes by lifetime", `1<0 0-9 g | langfuse.observation.type=generation | model=claude-sonnet-4-5 | ` +
			`langfuse.observation.usage_details={"input":1000,"input_cache_creation_5m":1000,"input_cache_creation_1h":1000}`,
			"input_tokens=3000 cache_write_tokens=2000 cost_usd=0.01275"},
		{"a provider before a colon", tokens + "llm.model_name=openai:gpt-4o", priced},
		{"a snapshot newer than the list", tokens + "g.request.model=gpt-4o | g.response.model=gpt-4o-2031-01-01", priced},
		{"another model answered", tokens + "g.request.model=gpt-4o | g.response.model=house-7b", unpriced},
		{"a session in LangSmith's metadata", tokens + "langsmith.metadata.thread_id=s", "session_id=s"},
		{"a session in LangChain's metadata", tokens + `metadata={"langfuse_session_id":"s"}`, "session_id=s"},
	})
}

func TestProviderDoesNotDependOnThePriceApplied(t *testing.T) {
	for _, cost := range []string{"", " | llm.cost.total=0.5"} {
		if got := summarize(sketchFacts(t, "1<0 0-9 c | CHAT | USED(9,1)"+cost)).Provider; got != "openai" {
			t.Errorf("with %q the provider is %q", cost, got)
		}
	}
}
