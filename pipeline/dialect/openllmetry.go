package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"spanledger/schema"
)

// openLLMetry is Traceloop's instrumentation.
func openLLMetry() dialect {
	const request, legacyRequest = "gen_ai.completion.#.tool_calls.#.", "gen_ai.completion.#.function_call."
	return dialect{
		keys: map[field]string{
			operation:       "llm.request.type",
			spanKind:        "traceloop.span.kind",
			entityName:      "traceloop.entity.name",
			workflowName:    "traceloop.workflow.name",
			input:           "traceloop.entity.input",
			output:          "traceloop.entity.output",
			finishReason:    "gen_ai.completion.#.finish_reason llm.response.finish_reason llm.response.stop_reason",
			inputTokens:     "llm.usage.prompt_tokens",
			outputTokens:    "llm.usage.completion_tokens",
			totalTokens:     "llm.usage.total_tokens",
			reasoningTokens: "llm.usage.reasoning_tokens",

			messagePart:        "gen_ai.prompt.#.content",
			definedName:        "llm.request.functions.#.name",
			definedParameters:  "llm.request.functions.#.parameters llm.request.functions.#.input_schema",
			requestedName:      request + "name " + legacyRequest + "name",
			requestedID:        request + "id",
			requestedArguments: request + "arguments " + legacyRequest + "arguments",
		},
		kinds: map[schema.Kind]string{
			schema.KindLLM:       "completion",
			schema.KindWorkflow:  "task execute_task",
			schema.KindRetrieval: "rerank vector_db_retrieve",
		},
		namespaces: "traceloop.",
		carriers:   "traceloop.association.properties.",
		scopes:     "@traceloop/ opentelemetry.instrumentation.bedrock",
		marks:      "traceloop.span.kind",
		refine:     refineOpenLLMetry,
	}
}

func refineOpenLLMetry(r *reading) {
	// In Python only the Bedrock instrumentation leaves the cache out of the input.
	javaScript := strings.HasPrefix(r.scope, "@traceloop/")
	if javaScript && wrapsProviderClient(r.scope) || strings.HasSuffix(r.scope, ".bedrock") {
		r.providerCounts = true
	}
	if javaScript {
		r.cacheUnreported, r.losesArguments = true, true
	}
	if r.kind != schema.KindTool {
		return
	}
	// LangChain's tools go by the name of their class, and their own is in the message that they return.
	if strings.HasPrefix(r.text(entityName), "Dynamic") {
		r.offer(toolName, gjson.Get(r.raw(output), "output.kwargs.name").Str)
		r.offer(toolName, gjson.Get(r.raw(output), "kwargs.name").Str)
	}
	r.replace(input, decoratedArguments(r.raw(input)))
}

// decoratedArguments unwraps {"args": [...], "kwargs": {...}} and the like where that leaves named arguments.
func decoratedArguments(call string) string {
	if !strings.HasPrefix(call, "{") {
		return call
	}
	if inputs := gjson.Get(call, "inputs"); inputs.IsObject() {
		return inputs.Raw
	}
	if text := gjson.Get(call, "input_str"); text.Exists() {
		return text.Str
	}
	args, named := gjson.Get(call, "args"), gjson.Get(call, "kwargs")
	switch positional := args.Array(); {
	case !args.IsArray():
		return call
	case len(positional) == 0 && isEmptyJSON(named, 0):
		// A closure has its arguments already.
		return ""
	case len(positional) == 0:
		return named.Raw
	case len(positional) == 1 && isEmptyJSON(named, 0) && strings.HasPrefix(positional[0].String(), "{"):
		return positional[0].String()
	default:
		// As a list they can be compared with another call's, and are never held against a schema.
		return "[" + call + "]"
	}
}
