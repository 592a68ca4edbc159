"""LangGraph, streaming, with OpenInference."""

import os

import support
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openinference.instrumentation.langchain import LangChainInstrumentor

os.environ["LANGSMITH_TRACING"] = "false"
LangChainInstrumentor().instrument(tracer_provider=support.start_tracing("langgraph"))

model = ChatOpenAI(
    model=support.MODEL, base_url=support.BASE_URL, api_key=support.API_KEY, streaming=True, stream_usage=True
).bind_tools(support.TOOLS)

graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node("tools", ToolNode(support.TOOLS))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")

messages = [("system", support.INSTRUCTIONS), ("user", support.QUESTION)]
print(graph.compile(name="support").invoke({"messages": messages})["messages"][-1].content)
