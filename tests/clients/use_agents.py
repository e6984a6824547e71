"""OpenAI's Agents SDK: a call with a greeting, a handoff and a guardrail, and then runs in text.

It takes the server's address, and prints what the SDK reported.
"""

import asyncio
import json
import sys

import agents
import openai
from agents.realtime import RealtimeAgent, RealtimeModelSendRawMessage, RealtimeRunner
from loopback import errors
from pydantic import BaseModel

address, cities = sys.argv[1], []
agents.set_tracing_disabled(True)
agents.set_default_openai_client(openai.AsyncOpenAI(base_url=f"http://{address}/v1", api_key="none"), False)
FORECASTER = {"name": "Weather", "handoff_description": "Gives the weather in a city."}
LONDON = "What is the weather in London?"


@agents.function_tool
def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    cities.append(city)
    return "It is raining."


class Order(BaseModel):
    drink: str
    customer_name: str


async def next_words(events):
    """Those of the next response that has any."""
    async for event in events:
        if event.type == "error":
            errors.append(str(event.error))
        elif event.type == "raw_model_event" and event.data.type == "raw_server_event":
            sent = event.data.data
            for item in sent["response"]["output"] if sent["type"] == "response.done" else ():
                for part in item.get("content", ()):
                    return part.get("transcript") or part["text"]
    return None


async def call():
    desk = RealtimeAgent("Desk", handoffs=[RealtimeAgent(**FORECASTER, tools=[get_weather])])
    turns = {"type": "server_vad", "threshold": 1.0, "model_version": "default"}
    url = f"ws://{address}/v1/realtime"
    config = {"url": url, "api_key": "none", "initial_model_settings": {"turn_detection": turns}}
    async with await RealtimeRunner(desk).run(model_config=config) as session:
        events = aiter(session)
        await session.send_message("Greet the user with 'Hello there'")
        greeting = await next_words(events)
        await session.send_message(LONDON)
        forecast = await next_words(events)
        check = {
            "conversation": "none",
            "output_modalities": ["text"],
            "instructions": "Is the conversation about weather or billing? Output weather or billing.",
        }
        asking = {"type": "response.create", "other_data": {"response": check}}
        await session.model.send_event(RealtimeModelSendRawMessage(asking))
        return {"greeting": greeting, "forecast": forecast, "topic": await next_words(events)}


async def runs():
    desk = agents.Agent("Desk", handoffs=[agents.Agent(**FORECASTER, tools=[get_weather])])
    streamed = agents.Runner.run_streamed(desk, LONDON)
    events = [event.data async for event in streamed.stream_events() if event.type == "raw_response_event"]
    deltas = "".join(event.delta for event in events if event.type == "response.output_text.delta")
    order = await agents.Runner.run(agents.Agent("Till", output_type=Order), "An oat latte for Dana, please.")
    return {"agent": streamed.last_agent.name, "text": deltas, "order": order.final_output.model_dump()}


async def main():
    print(json.dumps({**await call(), **await runs(), "cities": cities, "errors": errors}))


asyncio.run(main())
