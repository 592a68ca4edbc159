package dialect

import "spanledger/schema"

// handWritten is the names that people choose when they write spans themselves. These keys are also looked
// for under every dialect's carriers, and in metadata.
func handWritten() dialect {
	return dialect{
		keys: map[field]string{
			looseModel: "llm.model model model_name",
			inputTokens: "llm.usage.input_tokens llm.input_tokens llm.prompt_tokens input_tokens prompt_tokens " +
				"usage.input_tokens usage.prompt_tokens llm.tokens.input llm.tokens.prompt tokens.input tokens.prompt",
			outputTokens: "llm.usage.output_tokens llm.output_tokens llm.completion_tokens output_tokens completion_tokens " +
				"usage.output_tokens usage.completion_tokens llm.tokens.output llm.tokens.completion tokens.output tokens.completion",
			totalTokens:      "total_tokens",
			cacheReadTokens:  "cache_read_input_tokens cache_read_tokens cached_tokens",
			cacheWriteTokens: "cache_creation_input_tokens cache_creation_tokens cache_write_tokens",
			reasoningTokens:  "reasoning_tokens",
			cost:             "llm.cost_usd llm.cost cost_usd",
			looseCost:        "cost",
			looseProvider:    "provider",
			finishReason:     "finish_reason stop_reason",

			toolName:     "tool_name",
			toolCallID:   "tool.call.id tool.call_id tool_call_id",
			status:       "tool.status tool_status status",
			succeeded:    "tool.success success",
			errored:      "tool.is_error mcp.tool.is_error is_error isError tool.error error",
			agentName:    "lc_agent_name",
			workflowName: "workflow.name workflow_name",
			userID:       "user_id userId",
			sessionID:    "session_id sessionId conversation.id conversation_id conversationId thread_id threadId",
			evalRunID:    "eval.run_id eval.run.id eval_run_id evalRunId gen_ai.evaluation.run.id",

			looseVerdict:   "verdict decision outcome action",
			loosePassed:    "passed allowed safe is_safe",
			looseTriggered: "triggered blocked flagged tripwire_triggered violation",

			messages: "prompt messages",
			input:    "input arguments args",
			output:   "output result",
			content:  "completion response",
			// A run's own sum of its calls.
			none: "total_cost",
		},
		names: map[schema.Kind]string{
			schema.KindAgent:     "agent-loop",
			schema.KindLLM:       "llm-call",
			schema.KindTool:      "tool-call",
			schema.KindGuardrail: "guardrail-check",
		},
		// What LangChain and LangGraph put in metadata.
		namespaces: "ls_ lc_ langgraph_ checkpoint_ __",
		carriers:   "langsmith.metadata.",
		marks:      "input_tokens",
		refine:     func(r *reading) { r.providerCounts = true },
	}
}

// adoptLooseNames reads a bare cost and provider on a request whose model has a bare name too. Elsewhere they
// are the application's own.
func (r *reading) adoptLooseNames() {
	if !r.has(looseModel) {
		return
	}
	if r.has(looseProvider) && !r.has(provider) {
		r.offer(provider, r.text(looseProvider))
	}
	if r.has(looseCost) && !r.has(cost) {
		r.values[cost], r.ranks[cost] = r.values[looseCost], offeredRank
	}
}
