package dialect

import "spanledger/schema"

// fetchResponse is the operation that reads an earlier response again, usage and all.
const fetchResponse = "fetch_response"

// genAI is the OpenTelemetry GenAI and MCP conventions, under their old and new names, with the variants that
// libraries have made of them.
func genAI() dialect {
	return dialect{
		keys: map[field]string{
			operation:     "gen_ai.operation.name mcp.method.name",
			provider:      "gen_ai.provider.name gen_ai.system",
			responseModel: "gen_ai.response.model",
			requestModel:  "gen_ai.request.model",
			responseID:    "gen_ai.response.id",
			finishReason: "gen_ai.response.finish_reasons gen_ai.response.finish_reason gen_ai.response.stop_reason " +
				"anthropic.message.stop_reason",

			inputTokens:  "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens",
			outputTokens: "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens",
			totalTokens:  "gen_ai.usage.total_tokens",
			cacheReadTokens: "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens " +
				"gen_ai.usage.cache_read_tokens gen_ai.usage.cached_tokens gen_ai.usage.cached_input_tokens " +
				"gen_ai.usage.input_tokens.cached gen_ai.usage.input_tokens_details.cached_tokens " +
				"gen_ai.usage.prompt_tokens_details.cached_tokens",
			cacheWriteTokens: "gen_ai.usage.cache_write.input_tokens gen_ai.usage.cache_creation.input_tokens " +
				"gen_ai.usage.cache_creation_input_tokens gen_ai.usage.cache_write_input_tokens " +
				"gen_ai.usage.cache_write_tokens gen_ai.usage.cache_creation_tokens gen_ai.usage.input_tokens.cache_write",
			cacheWrite1hTokens: "anthropic.usage.cache_creation.ephemeral_1h_input_tokens " +
				"gen_ai.usage.cache_creation.ephemeral_1h_input_tokens",
			reasoningTokens: "gen_ai.usage.reasoning.output_tokens gen_ai.usage.reasoning_tokens " +
				"gen_ai.usage.output_tokens.reasoning gen_ai.usage.thoughts_tokens " +
				"gen_ai.usage.output_tokens_details.reasoning_tokens gen_ai.usage.completion_tokens_details.reasoning_tokens",
			inputAudioTokens:  "gen_ai.usage.audio.input_tokens",
			outputAudioTokens: "gen_ai.usage.audio.output_tokens",
			cost:              "gen_ai.usage.cost gen_ai.usage.total_cost gen_ai.usage.cost_usd",
			inputCost:         "gen_ai.usage.input_cost",
			outputCost:        "gen_ai.usage.output_cost",

			agentName:    "gen_ai.agent.name",
			workflowName: "gen_ai.workflow.name",

			toolName:        "gen_ai.tool.name mcp.tool.name",
			toolCallID:      "gen_ai.tool.call.id gen_ai.tool.call_id",
			toolArguments:   "gen_ai.tool.call.arguments gen_ai.tool.arguments",
			toolResult:      "gen_ai.tool.call.result gen_ai.tool.result gen_ai.tool.output",
			toolDefinitions: "gen_ai.tool.definitions",
			status:          "gen_ai.tool.status",

			instructions: "gen_ai.system_instructions",
			messages:     "gen_ai.input.messages gen_ai.prompt",
			response:     "gen_ai.output.messages gen_ai.completion",
			input:        "gen_ai.tool.input",
			content:      "gen_ai.memory.records",

			scoreName:        "gen_ai.evaluation.name",
			scoreValue:       "gen_ai.evaluation.score.value gen_ai.evaluation.score",
			scoreLabel:       "gen_ai.evaluation.score.label",
			scorePassed:      "gen_ai.evaluation.passed",
			scoreExplanation: "gen_ai.evaluation.explanation",
			scoreSource:      schema.ScoreSourceAttr,
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM:       "llm chat generate_content text_completion",
			schema.KindEmbedding: "embedding embeddings",
			schema.KindAgent:     "agent invoke_agent",
			schema.KindWorkflow:  "workflow invoke_workflow",
			schema.KindTool:      "tool execute_tool tools/call",
			schema.KindRetrieval: "retrieval",
			schema.KindReasoning: "reasoning plan",
			schema.KindMemory: "memory search_memory create_memory update_memory upsert_memory delete_memory " +
				"create_memory_store delete_memory_store",
			schema.KindEvaluation: "evaluation evaluate",
			schema.KindOther:      "other create_agent " + fetchResponse,
		},
		names: map[schema.Kind]string{
			schema.KindAgent:    "invoke_agent",
			schema.KindWorkflow: "invoke_workflow",
			schema.KindTool:     "execute_tool",
		},
		namespaces: "gen_ai. mcp. openai. anthropic.",
		// The JavaScript instrumentation, and the first Python one.
		scopes: "@opentelemetry/instrumentation-openai opentelemetry.instrumentation.openai_v2",
		refine: func(r *reading) { r.cacheUnreported = true },
	}
}
