package dialect

import (
	"strings"

	"spanledger/schema"
)

// vercel is the Vercel AI SDK. Only its .doGenerate, .doStream and .doEmbed spans are requests.
func vercel() dialect {
	return dialect{
		keys: map[field]string{
			spanKind:      "ai.operationId",
			provider:      "ai.model.provider",
			responseModel: "ai.response.model",
			requestModel:  "ai.model.id",
			responseID:    "ai.response.id",
			finishReason:  "ai.response.finishReason ai.finishReason",

			inputTokens:      "ai.usage.inputTokens ai.usage.promptTokens ai.usage.tokens",
			outputTokens:     "ai.usage.outputTokens ai.usage.completionTokens",
			totalTokens:      "ai.usage.totalTokens",
			uncachedTokens:   "ai.usage.inputTokenDetails.noCacheTokens",
			cacheReadTokens:  "ai.usage.inputTokenDetails.cacheReadTokens ai.usage.cachedInputTokens",
			cacheWriteTokens: "ai.usage.inputTokenDetails.cacheWriteTokens",
			reasoningTokens:  "ai.usage.outputTokenDetails.reasoningTokens ai.usage.reasoningTokens",
			providerUsage:    "ai.response.providerMetadata",

			entityName:      "ai.telemetry.functionId",
			toolName:        "ai.toolCall.name",
			toolCallID:      "ai.toolCall.id",
			toolArguments:   "ai.toolCall.args ai.toolCall.input",
			toolResult:      "ai.toolCall.result ai.toolCall.output",
			toolDefinitions: "ai.prompt.tools",
			messages:        "ai.prompt.messages",
			response:        "ai.response.toolCalls ai.result.toolCalls",
			content:         "ai.value ai.values ai.embedding ai.embeddings ai.response.object ai.schema",
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM: "ai.generateText.doGenerate ai.streamText.doStream ai.generateObject.doGenerate " +
				"ai.streamObject.doStream",
			schema.KindEmbedding: "ai.embed.doEmbed ai.embedMany.doEmbed",
			schema.KindAgent:     "ai.generateText ai.streamText ai.generateObject ai.streamObject",
			schema.KindWorkflow:  "ai.embed ai.embedMany agent_step",
			schema.KindTool:      "ai.toolCall",
			schema.KindRetrieval: "ai.rerank ai.rerank.doRerank",
		},
		namespaces: "ai. operation.name resource.name",
		carriers:   "ai.telemetry.metadata. ai.settings.context. ai.settings.runtimeContext.",
		marks:      "ai.operationId",
		refine:     refineVercel,
	}
}

// refineVercel allows for versions up to 5, which pass on the provider's counts and have no breakdown of them.
func refineVercel(r *reading) {
	if r.has(uncachedTokens) {
		return
	}
	r.providerCounts = true
	r.cacheUnreported = strings.HasSuffix(r.text(spanKind), ".doGenerate")
}
