package dialect

import "spanledger/schema"

func langfuse() dialect {
	const observation = "langfuse.observation."
	return dialect{
		keys: map[field]string{
			spanKind:        observation + "type",
			responseModel:   observation + "model.name " + observation + "model",
			requestModel:    observation + "metadata.ls_model_name",
			provider:        observation + "metadata.ls_provider",
			usageDocument:   observation + "usage_details",
			costDocument:    observation + "cost_details",
			level:           observation + "level",
			errorMessage:    observation + "status_message",
			input:           observation + "input",
			output:          observation + "output",
			toolDefinitions: observation + "metadata.tools",
			metadata:        observation + "metadata langfuse.trace.metadata",
			userID:          "langfuse.user.id langfuse_user_id",
			sessionID:       "langfuse.session.id langfuse_session_id",
			workflowName:    "langfuse.trace.name",
			environment:     "langfuse.environment",
			version:         "langfuse.release langfuse.version",
			evalRunID:       "langfuse.experiment.id",
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM:      "generation",
			schema.KindWorkflow: "span",
			schema.KindOther:    "event",
		},
		namespaces: "langfuse.",
		carriers:   "langfuse.trace.metadata. " + observation + "metadata.",
		marks:      observation + "usage_details",
		refine: func(r *reading) {
			r.bucketCounts = true
			// Its OpenAI wrapper puts the request's settings in the metadata.
			r.dropAttrs("temperature", "top_p", "tool_choice", "parallel_tool_calls", "service_tier", "truncation")
		},
	}
}
