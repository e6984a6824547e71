"""LangChain: an agent's streamed tool loop on the chat route, and structured output on the Responses route.

It takes the server's address, and prints what LangChain reported.
"""

import json
import sys

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from loopback import errors
from pydantic import BaseModel

halfbeat, cities = {"model": "auto", "base_url": f"http://{sys.argv[1]}/v1", "api_key": "none"}, []


def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    cities.append(city)
    return "It is raining."


class Order(BaseModel):
    drink: str
    customer_name: str


agent = create_agent(ChatOpenAI(**halfbeat), [get_weather])
pieces = agent.stream({"messages": [("user", "What is the weather in London?")]}, stream_mode="messages")
text = "".join(piece.text for piece, about in pieces if about["langgraph_node"] == "model")
till = ChatOpenAI(**halfbeat, use_responses_api=True).with_structured_output(Order)
order = till.invoke("An oat latte for Dana, please.").model_dump()
print(json.dumps({"text": text, "order": order, "cities": cities, "errors": errors}))
