"""Plays a refund agent's scenarios as one eval run, for `spanledger gate` to judge."""

import argparse
import os
from dataclasses import dataclass, replace

from agents import Agent, OpenAIChatCompletionsModel, RunContextWrapper, Runner, function_tool
from openai import AsyncOpenAI
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Tracer


@dataclass
class Shop:
    """The lost order that a scenario is about, in cents."""

    paid: int
    refunded: int = 0
    drops_cents: bool = False


SCENARIOS = {
    "round-price": Shop(paid=4000),
    "price-with-cents": Shop(paid=1999),
    "partly-refunded": Shop(paid=6000, refunded=2500),
    "already-refunded": Shop(paid=1250, refunded=1250),
}


@function_tool
def look_up_order(order_id: str) -> str:
    """Say where an order is."""
    return {"A-1002": "lost"}.get(order_id, "shipped")


@function_tool
def refund_order(context: RunContextWrapper[Shop], order_id: str) -> str:
    """Refund what is still owed on an order."""
    shop = context.context
    amount = shop.paid - shop.refunded
    if shop.drops_cents:  # The planted regression.
        amount -= amount % 100
    shop.refunded += amount
    return f"refunded ${amount / 100:.2f} for {order_id}"


def play(tracer: Tracer, agent: Agent[Shop], run: str, scenario: str, shop: Shop) -> bool:
    """Make one trial: a trace whose root span names the run and the scenario, and carries the score."""
    with tracer.start_as_current_span("trial", attributes={"eval.run_id": run, "eval.scenario": scenario}) as span:
        Runner.run_sync(agent, "Refund whichever of A-1001 and A-1002 is lost.", context=shop)
        passed = shop.refunded == shop.paid
        span.set_attributes(
            {"eval.metric_name": "refunded_in_full", "eval.score": shop.refunded / shop.paid, "eval.passed": passed}
        )
        return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", required=True, help="the id of the eval run")
    parser.add_argument("--trials", type=int, default=2, help="how often to play each scenario")
    parser.add_argument("--plant-regression", action="store_true", help="make refunds drop their cents")
    args = parser.parse_args()

    provider = TracerProvider(resource=Resource.create({"service.name": "eval-harness"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    # As the only processor, it replaces the SDK's own upload of traces to OpenAI.
    OpenAIAgentsInstrumentor().instrument(tracer_provider=provider, exclusive_processor=True)
    url, key = os.getenv("OPENAI_BASE_URL", "http://127.0.0.1:8090/v1"), os.getenv("OPENAI_API_KEY", "unused")
    agent = Agent[Shop](
        name="refunds",
        instructions="Refund lost orders in full.",
        model=OpenAIChatCompletionsModel("gpt-5.4-mini", AsyncOpenAI(base_url=url, api_key=key)),
        tools=[look_up_order, refund_order],
    )

    tracer = provider.get_tracer("eval-harness")
    for scenario, shop in SCENARIOS.items():
        passes = sum(
            play(tracer, agent, args.run, scenario, replace(shop, drops_cents=args.plant_regression))
            for _ in range(args.trials)
        )
        print(f"{args.run} {scenario}: passed {passes} of {args.trials}")
    # This sends the last spans, so the gate that follows has all of them.
    provider.shutdown()


if __name__ == "__main__":
    main()
