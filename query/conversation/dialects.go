package conversation

// slot is a thing that a span can record.
type slot int

const (
	slotSystem slot = iota
	slotInput
	slotOutput
	slotReasoning
	slotToolCalls
	slotCallID
	slotArguments
	slotResult
	slotQuery
	slotDocuments
	slotCount
)

// flattened ends a key whose list is spread over many attributes, as in key.0.role and key.0.content.
const flattened = ".N"

// vocabulary lists the keys under which one family of instrumentations records each slot, the best first.
type vocabulary [slotCount][]string

// dialects is tried in order, for each slot on its own, since one span may mix several. A tool, a retrieval or a
// memory with no keys of its own falls back on the input and the output.
var dialects = []vocabulary{
	{ // OpenTelemetry's conventions, with Logfire and OpenLIT
		slotSystem:    {"gen_ai.system_instructions"},
		slotInput:     {"gen_ai.input.messages"},
		slotOutput:    {"gen_ai.output.messages"},
		slotCallID:    {"gen_ai.tool.call.id"},
		slotArguments: {"gen_ai.tool.call.arguments", "tool_arguments", "gen_ai.tool.args"},
		slotResult:    {"gen_ai.tool.call.result", "tool_response"},
		slotQuery:     {"gen_ai.retrieval.query.text", "gen_ai.memory.query.text"},
		slotDocuments: {"gen_ai.retrieval.documents", "gen_ai.memory.records"},
	},
	{ // The older conventions, with OpenLLMetry and LiteLLM
		slotInput:     {"gen_ai.prompt" + flattened, "gen_ai.prompt", "traceloop.entity.input"},
		slotOutput:    {"gen_ai.completion" + flattened, "gen_ai.completion", "traceloop.entity.output"},
		slotArguments: {"gen_ai.guardrail.input"},
		slotResult:    {"gen_ai.guardrail.output"},
	},
	{ // OpenInference
		slotInput:     {"llm.input_messages" + flattened, "llm.prompts", "embedding.embeddings" + flattened, "input.value"},
		slotOutput:    {"llm.output_messages" + flattened, "output.value"},
		slotCallID:    {"tool_call.id", "tool.id"},
		slotQuery:     {"reranker.query"},
		slotDocuments: {"retrieval.documents" + flattened, "reranker.output_documents" + flattened},
	},
	{ // Vercel AI SDK
		slotInput:     {"ai.prompt.messages", "ai.prompt", "ai.values", "ai.value"},
		slotOutput:    {"ai.response.text", "ai.response.object"},
		slotReasoning: {"ai.response.reasoning"},
		slotToolCalls: {"ai.response.toolCalls"},
		slotCallID:    {"ai.toolCall.id"},
		slotArguments: {"ai.toolCall.args", "ai.toolCall.input"},
		slotResult:    {"ai.toolCall.result", "ai.toolCall.output"},
	},
	{ // Langfuse
		slotInput:  {"langfuse.observation.input", "langfuse.trace.input"},
		slotOutput: {"langfuse.observation.output", "langfuse.trace.output"},
	},
	{ // Google ADK
		slotInput:     {"gcp.vertex.agent.llm_request"},
		slotOutput:    {"gcp.vertex.agent.llm_response"},
		slotArguments: {"gcp.vertex.agent.tool_call_args"},
		slotResult:    {"gcp.vertex.agent.tool_response"},
	},
	{ // Mastra
		slotInput:  {"mastra.model_step.input", "mastra.model_generation.input", "mastra.agent_run.input", "mastra.processor_run.input"},
		slotOutput: {"mastra.model_step.output", "mastra.model_generation.output", "mastra.agent_run.output", "mastra.processor_run.output"},
	},
	{ // Pydantic AI
		slotOutput: {"final_result"},
	},
	{ // MLflow
		slotInput:  {"mlflow.spanInputs"},
		slotOutput: {"mlflow.spanOutputs"},
	},
	{ // Spans written by hand, and OWASP's suggestions
		slotReasoning: {"agent.thought", "agent.reasoning"},
		slotArguments: {"gen_ai.tool.arguments", "gen_ai.tool.input", "tool.arguments", "tool.input"},
		slotResult:    {"gen_ai.tool.result", "gen_ai.tool.output", "tool.result", "tool.output"},
		slotQuery:     {"retrieval.query", "memory.query"},
		slotDocuments: {"retrieval.documents"},
	},
}

// messageEvents gives the role of each span event or log record that holds one message of a prompt.
var messageEvents = map[string]string{
	"gen_ai.system.message": RoleSystem, "gen_ai.user.message": RoleUser,
	"gen_ai.assistant.message": RoleAssistant, toolEvent: RoleTool,
}

const (
	toolEvent   = "gen_ai.tool.message"
	choiceEvent = "gen_ai.choice"
)

// roles maps each provider's and framework's word for a role to ours.
var roles = map[string]string{
	"system": RoleSystem, "developer": RoleSystem, "systemmessage": RoleSystem,
	"user": RoleUser, "human": RoleUser, "humanmessage": RoleUser,
	"assistant": RoleAssistant, "ai": RoleAssistant, "model": RoleAssistant, "aimessage": RoleAssistant, "aimessagechunk": RoleAssistant,
	"tool": RoleTool, "function": RoleTool, "toolmessage": RoleTool,
}

// partTypes maps the type of a part or, for Gemini and Bedrock, the one key that wraps it, to ours.
var partTypes = map[string]string{
	"text": PartText, "input_text": PartText, "output_text": PartText, "summary_text": PartText, "refusal": PartText,

	"reasoning": PartReasoning, "thinking": PartReasoning, "redacted_thinking": PartReasoning, "reasoningContent": PartReasoning,

	"tool_call": PartToolCall, "tool-call": PartToolCall, "tool_use": PartToolCall, "toolUse": PartToolCall,
	"function_call": PartToolCall, "functionCall": PartToolCall, "server_tool_use": PartToolCall,
	"server_tool_call": PartToolCall, "custom_tool_call": PartToolCall,

	"tool_call_response": PartToolResult, "tool-result": PartToolResult, "tool_result": PartToolResult, "toolResult": PartToolResult,
	"function_call_output": PartToolResult, "function_call_result": PartToolResult, "functionResponse": PartToolResult,
	"function_response": PartToolResult, "server_tool_call_response": PartToolResult, "custom_tool_call_output": PartToolResult,

	"image": PartMedia, "image_url": PartMedia, "input_image": PartMedia, "audio": PartMedia, "input_audio": PartMedia,
	"video": PartMedia, "file": PartMedia, "input_file": PartMedia, "document": PartMedia, "blob": PartMedia, "uri": PartMedia,
	"binary": PartMedia, "inlineData": PartMedia, "inline_data": PartMedia, "fileData": PartMedia, "file_data": PartMedia,
}
