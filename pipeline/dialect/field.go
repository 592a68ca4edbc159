package dialect

// field is a meaning that attributes of many names can have.
type field uint8

const (
	none field = iota

	// These make a span an AI span, or may.

	operation
	spanKind
	responseModel
	requestModel
	inputTokens
	outputTokens
	totalTokens
	usageDocument // JSON with the sender's own counts
	providerUsage // JSON or a Python repr with the provider's counts
	toolName
	agentName
	guardName
	guardVerdict
	guardAction
	guardPassed
	guardTriggered
	guardFilter // a provider's report of what its filter matched
	scoreName
	scoreValue
	scorePassed

	// These only describe.

	provider
	looseModel // under a name that need not mean an AI model
	looseProvider
	looseCost
	responseID
	callID
	finishReason
	cacheReadTokens
	cacheWriteTokens
	cacheWrite1hTokens
	uncachedTokens
	reasoningTokens
	inputAudioTokens
	outputAudioTokens
	cost
	inputCost
	outputCost
	costDocument
	toolCallID
	entityName // of whatever the span's kind is
	workflowName
	userID
	sessionID
	evalRunID
	serviceName
	environment
	version
	status
	succeeded
	level
	errorType
	httpStatus
	guardPhase
	guardError
	looseVerdict // under names that are verdicts only on a guardrail span
	loosePassed
	looseTriggered
	scoreLabel
	scoreSource
	marker // says only which dialect wrote the span
	requestedName
	requestedID
	definedName

	// These hold content.

	errored
	errorMessage
	metadata
	parameters   // JSON with a request's settings
	hiddenParams // LiteLLM's JSON about a call
	instructions
	messages
	messagePart
	input // a model's request or a tool's arguments, in a framework's own form
	output
	response // a model's answer
	toolArguments
	toolResult
	toolDefinitions
	toolDefinition
	definedParameters
	requestedArguments
	scoreExplanation
	content

	fieldCount
)

func (f field) isSignal() bool  { return f > none && f < provider }
func (f field) isContent() bool { return f >= errored }

func (f field) isCount() bool {
	return f >= inputTokens && f <= totalTokens || f >= cacheReadTokens && f <= outputAudioTokens
}

// isLoose reports whether the attribute is a business attribute on spans that have no use for it.
func (f field) isLoose() bool {
	return f == looseModel || f == looseVerdict || f == loosePassed || f == looseTriggered || f == status ||
		f == succeeded || f == looseProvider || f == looseCost
}

// isListed reports whether a span has many of the field, under keys with an index in them.
func (f field) isListed() bool {
	switch f {
	case messagePart, toolDefinition, definedName, definedParameters, requestedName, requestedID, requestedArguments:
		return true
	default:
		return false
	}
}

// configurableFields names the fields onto which a team can map its own attributes.
func configurableFields() map[string]field {
	return map[string]field{
		"kind": spanKind, "provider": provider, "model": responseModel, "response_id": responseID,
		"finish_reason": finishReason, "input_tokens": inputTokens, "output_tokens": outputTokens,
		"total_tokens": totalTokens, "cache_read_tokens": cacheReadTokens, "cache_write_tokens": cacheWriteTokens,
		"reasoning_tokens": reasoningTokens, "cost_usd": cost,
		"tool": toolName, "tool_call_id": toolCallID, "tool_arguments": toolArguments, "tool_result": toolResult,
		"tool_definitions": toolDefinitions, "prompt": messages, "completion": response, "content": content,
		"agent": agentName, "workflow": workflowName, "user_id": userID, "session_id": sessionID,
		"eval_run_id": evalRunID, "status": status, "error_type": errorType,
		"guardrail": guardName, "guardrail_phase": guardPhase, "guardrail_verdict": guardVerdict,
		"guardrail_passed": guardPassed, "guardrail_triggered": guardTriggered,
		"score_name": scoreName, "score": scoreValue, "ignore": none,
	}
}
