package dialect

import "spanledger/schema"

func openInference() dialect {
	const request = "llm.output_messages.#.message.tool_calls.#.tool_call."
	return dialect{
		keys: map[field]string{
			spanKind:      "openinference.span.kind",
			provider:      "llm.provider llm.system",
			responseModel: "llm.response.model_name llm.model_name embedding.model_name",
			requestModel:  "llm.request.model_name",
			finishReason:  "llm.finish_reason",

			inputTokens:       "llm.token_count.prompt",
			outputTokens:      "llm.token_count.completion",
			totalTokens:       "llm.token_count.total",
			cacheReadTokens:   "llm.token_count.prompt_details.cache_read llm.token_count.prompt_details.cache_input",
			cacheWriteTokens:  "llm.token_count.prompt_details.cache_write",
			reasoningTokens:   "llm.token_count.completion_details.reasoning",
			inputAudioTokens:  "llm.token_count.prompt_details.audio",
			outputAudioTokens: "llm.token_count.completion_details.audio",
			cost:              "llm.cost.total",
			inputCost:         "llm.cost.prompt",
			outputCost:        "llm.cost.completion",

			agentName:  "agent.name",
			toolName:   "tool.name",
			toolCallID: "tool.id tool_call.id",
			metadata:   "metadata",
			input:      "input.value",
			output:     "output.value",
			parameters: "llm.invocation_parameters embedding.invocation_parameters",

			messagePart: "llm.input_messages.#.message.content " +
				"llm.input_messages.#.message.contents.#.message_content.text",
			toolDefinition:     "llm.tools.#.tool.json_schema",
			requestedName:      request + "function.name",
			requestedID:        request + "id",
			requestedArguments: request + "function.arguments",
		},
		kinds: map[schema.Kind]string{
			schema.KindWorkflow:   "chain prompt",
			schema.KindRetrieval:  "retriever reranker",
			schema.KindEvaluation: "evaluator",
		},
		namespaces: "openinference. llm. embedding. input. output. tool. tool_call. retrieval. reranker. graph. " +
			"prompt. tag.tags",
	}
}
