"""A support agent on the OpenAI Agents SDK, traced by OpenInference."""

import os

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI
from openinference.instrumentation import using_attributes
from openinference.instrumentation.openai import OpenAIInstrumentor
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

# The exporter sends to OTEL_EXPORTER_OTLP_ENDPOINT, or else to localhost:4318, where `spanledger up` listens.
provider = TracerProvider(resource=Resource.create({"service.name": "python-example"}))
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
# As the only processor, it replaces the SDK's own upload of traces to OpenAI.
OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=True)
# Only the client's spans have cached and reasoning tokens. Each request now has two spans, and is counted once.
OpenAIInstrumentor().instrument(tracer_provider=provider)


@function_tool
def look_up_order(order_id: str) -> str:
    """Say where an order is."""
    return "shipped" if order_id == "A-1001" else "lost"


@function_tool
def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    return f"refunded {order_id}"


client = AsyncOpenAI(
    base_url=os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8090/v1"),
    api_key=os.getenv("OPENAI_API_KEY", "unused"),
)
agent = Agent(
    name="support",
    instructions="Help with orders. Refund those that are lost.",
    model=OpenAIChatCompletionsModel("gpt-5.4-mini", client),
    tools=[look_up_order, refund_order],
)

with using_attributes(user_id="customer-17", session_id="ticket-4711"):
    print(Runner.run_sync(agent, "Where are my orders A-1001 and A-1002?").final_output)
provider.shutdown()
