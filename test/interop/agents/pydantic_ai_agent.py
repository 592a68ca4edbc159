"""Pydantic AI, with its own instrumentation."""

import support
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

support.start_tracing("pydantic_ai")
Agent.instrument_all()

model = OpenAIChatModel(support.MODEL, provider=OpenAIProvider(base_url=support.BASE_URL, api_key=support.API_KEY))
agent = Agent(model, name="support", instructions=support.INSTRUCTIONS, tools=support.TOOLS)
print(agent.run_sync(support.QUESTION).output)
