"""The bare OpenAI client, with OpenTelemetry's official instrumentation and hand-written agent and tool spans."""

import os
from collections.abc import Callable

import support
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
tracer = support.start_tracing("otel_openai").get_tracer("support")
OpenAIInstrumentor().instrument()


def execute(tool: Callable[..., str], call_id: str, arguments: dict[str, str]) -> str:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool.__name__,
        "gen_ai.tool.call.id": call_id,
    }
    with tracer.start_as_current_span(f"execute_tool {tool.__name__}", attributes=attributes):
        return tool(**arguments)


agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
with tracer.start_as_current_span("invoke_agent support", attributes=agent):
    print(support.converse(execute))
