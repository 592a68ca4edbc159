package dialect

import (
	"strings"

	"spanledger/schema"
)

// googleADK is Google's Agent Development Kit.
func googleADK() dialect {
	const prefix = "gcp.vertex.agent."
	return dialect{
		keys: map[field]string{
			sessionID:  prefix + "session_id",
			userID:     prefix + "user_id",
			messages:   prefix + "llm_request",
			response:   prefix + "llm_response",
			input:      prefix + "tool_call_args",
			toolResult: prefix + "tool_response",
			content:    prefix + "data",
		},
		names:  map[schema.Kind]string{schema.KindLLM: "call_llm"},
		scopes: "gcp.vertex.agent",
		marks:  prefix + "invocation_id " + prefix + "tool_call_args",
		refine: refineGoogleADK,
	}
}

func refineGoogleADK(r *reading) {
	// The results of parallel calls are sent on together, under one more span.
	if strings.HasSuffix(r.name, "(merged)") || strings.HasPrefix(r.text(toolName), "(merged") {
		r.kind = schema.KindWorkflow
	}
	// This is what it writes when content is switched off.
	if r.raw(input) == "{}" && r.raw(toolResult) == "{}" {
		r.replace(input, "")
		r.replace(toolResult, "")
	}
}
