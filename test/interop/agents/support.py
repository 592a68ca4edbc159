"""What the agents share: the task, its tools, and where the model and the traces go."""

import json
import os
from collections.abc import Callable
from typing import Any

from openai import OpenAI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

MODEL = "gpt-5.4-mini"
BASE_URL = os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8090/v1")
API_KEY = "unused"
INSTRUCTIONS = "Help with orders. Refund those that are lost."
QUESTION = "Where are my orders A-1001 and A-1002?"


def look_up_order(order_id: str) -> str:
    """Say where an order is."""
    return "shipped" if order_id == "A-1001" else "lost"


def refund_order(order_id: str) -> str:
    """Refund an order in full."""
    return f"refunded {order_id}"


TOOLS = [look_up_order, refund_order]


def start_tracing(service: str) -> TracerProvider:
    """Install a tracer provider, which exports what is left when the process exits."""
    provider = TracerProvider(resource=Resource.create({"service.name": service}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def converse(execute: Callable[[Callable[..., str], str, dict[str, str]], str]) -> str:
    """Run the tool loop on the bare OpenAI client. `execute` gets a tool, the call's id and its arguments."""
    client = OpenAI(base_url=BASE_URL, api_key=API_KEY)
    tools = {tool.__name__: tool for tool in TOOLS}
    parameters = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
    offered: list[Any] = [
        {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": parameters}}
        for name, tool in tools.items()
    ]
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": QUESTION}]
    while True:
        message = client.chat.completions.create(model=MODEL, messages=messages, tools=offered).choices[0].message
        if not message.tool_calls:
            return message.content or ""
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = execute(tools[call.function.name], call.id, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
