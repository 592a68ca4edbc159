package dialect

import "spanledger/schema"

// stepTypes is spans classed by agent.step_type, in the style of OWASP's Agent Observability Standard.
func stepTypes() dialect {
	return dialect{
		keys: map[field]string{
			spanKind:      "agent.step_type agent.step.type",
			responseModel: "llm.model.name",
			provider:      "llm.provider.name",
			input:         "tool.input tool.arguments tool.args",
			toolResult:    "tool.output tool.result",
			scoreName:     "eval.metric_name eval.name",
			scoreValue:    "eval.score",
			scoreLabel:    "eval.label",
			scorePassed:   "eval.passed",
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM:       "llm_call",
			schema.KindTool:      "tool_call",
			schema.KindReasoning: "thought planning reflection",
			schema.KindWorkflow:  "action observation final_answer",
			schema.KindMemory:    "memory_read memory_write memory_retrieval memory_store",
			schema.KindRetrieval: "knowledge_retrieval",
		},
		names: map[schema.Kind]string{
			schema.KindAgent:     "agent.run",
			schema.KindReasoning: "agent.thought agent.plan agent.reflection",
			schema.KindTool:      "agent.tool_call",
		},
		namespaces: "agent. eval.",
		marks:      "agent.step_type agent.step.type",
		refine:     func(r *reading) { r.mayRequest = r.kind != schema.KindTool && r.kind != schema.KindAgent },
	}
}
