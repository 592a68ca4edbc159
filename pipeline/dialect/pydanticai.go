package dialect

import (
	"strings"

	"spanledger/pipeline/facts"
	"spanledger/schema"
)

func pydanticAI() dialect {
	const details, run = "gen_ai.usage.details.", "gen_ai.aggregated_usage."
	return dialect{
		keys: map[field]string{
			inputTokens:  run + "input_tokens",
			outputTokens: run + "output_tokens",
			cacheReadTokens: details + "cache_read_tokens " + details + "cache_read_input_tokens " +
				details + "cached_tokens " + details + "cached_content_tokens " + run + "cache_read.input_tokens",
			cacheWriteTokens: details + "cache_write_tokens " + details + "cache_creation_input_tokens " +
				run + "cache_creation.input_tokens",
			reasoningTokens:   details + "reasoning_tokens " + details + "thoughts_tokens " + run + "reasoning.output_tokens",
			inputAudioTokens:  details + "input_audio_tokens",
			outputAudioTokens: details + "output_audio_tokens",
			cost:              "operation.cost",

			agentName:     "agent_name",
			toolArguments: "tool_arguments",
			toolResult:    "tool_response",
			marker:        "pydantic_ai.tool.deferral.name",
			content: "final_result all_messages_events events model_request_parameters pydantic_ai.all_messages " +
				"logfire.msg pydantic_ai.tool.deferral.metadata",
		},
		namespaces: "pydantic_ai. logfire.",
		scopes:     "pydantic-ai",
		refine:     refinePydanticAI,
	}
}

func refinePydanticAI(r *reading) {
	switch {
	case r.name == "agent run":
		r.kind = schema.KindAgent
	case r.name == "running tools" || strings.HasPrefix(r.name, "running output function"):
		r.kind = schema.KindWorkflow
	case r.has(marker):
		r.flags |= facts.Paused
	}
}
