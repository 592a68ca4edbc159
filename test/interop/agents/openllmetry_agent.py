"""The bare OpenAI client, with OpenLLMetry's instrumentation and decorators."""

import os

import support
from traceloop.sdk import Traceloop
from traceloop.sdk.decorators import agent, tool
from traceloop.sdk.instruments import Instruments

os.environ["TRACELOOP_METRICS_ENABLED"] = "false"
Traceloop.init(
    app_name="openllmetry",
    api_endpoint=os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:4318"),
    telemetry_enabled=False,
    instruments={Instruments.OPENAI},
)


@agent(name="support")
def run() -> str:
    return support.converse(lambda function, _, arguments: tool(name=function.__name__)(function)(**arguments))


print(run())
