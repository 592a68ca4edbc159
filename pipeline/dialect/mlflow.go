package dialect

import "spanledger/schema"

// mlflow writes every value as JSON, strings included.
func mlflow() dialect {
	return dialect{
		keys: map[field]string{
			spanKind:        "mlflow.spanType",
			requestModel:    "mlflow.llm.model",
			provider:        "mlflow.llm.provider",
			usageDocument:   "mlflow.chat.tokenUsage",
			costDocument:    "mlflow.llm.cost",
			toolDefinitions: "mlflow.chat.tools",
			input:           "mlflow.spanInputs",
			output:          "mlflow.spanOutputs",
			userID:          "mlflow.trace.user",
			sessionID:       "mlflow.trace.session",
			evalRunID:       "mlflow.eval.runId",
			content:         "mlflow.trace.intermediate_outputs mlflow.chunk.value",
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM:      "chat_model",
			schema.KindWorkflow: "parser",
		},
		namespaces: "mlflow.",
		carriers:   "mlflow.traceTag.",
		marks:      "mlflow.spanType",
		refine: func(r *reading) {
			// Request parameters, such as temperature, are attributes under their bare names.
			if r.isRequestKind() {
				r.attrs = r.attrs[:0]
			}
		},
	}
}
