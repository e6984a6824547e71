import json
import threading
from datetime import date, timedelta
from typing import Literal

import pytest

from halfbeat import read_only
from halfbeat.call import events
from halfbeat.errors import SettingError
from halfbeat.models.interface import Message
from halfbeat.tools import wording
from halfbeat.tools.tool import AgentTool


def client_tool(name, description, required, **properties):
    return AgentTool(name, description, {"type": "object", "properties": properties, "required": required})


WEATHER = client_tool("get_weather", "Get the current weather in a city.", ["city"], city={"type": "string"})
PIZZA = client_tool(
    "order_pizza",
    "Order a pizza.",
    ["topping", "size"],
    topping={"enum": ["mushroom", "pepperoni", "four cheese"]},
    size={"enum": ["small", "large", "extra large"]},
    crust={"enum": ["thin crust", "stuffed crust"]},
)


@pytest.fixture
def booked():
    return []


@pytest.fixture
def restaurant(agent_with, booked):
    def book_table(name: str, people: int):
        """Book a table."""
        booked.append((name, people))
        return {"table": 14}

    @read_only
    def order_status(order_number: int):
        """Look up the status of an order."""
        if order_number != 4172:
            raise ValueError("There is no such order.")
        return "It ships on Monday."

    return agent_with(None, tools=[book_table, order_status])


def give_result(line, result):
    line.conversation.add(Message("tool", result, tool_call_id=line.seen(events.ToolCalled)[-1].call.id))
    return line.respond()


def test_a_clients_tool_is_called_and_its_result_is_spoken(call):
    (line := call(tools=[WEATHER, PIZZA])).say("What's the weather in London?")
    line.pause(1_500)
    line.until(events.ReplyEnded)
    assert line.calls == [("get_weather", {"city": "London"})]
    told = give_result(line, json.dumps({"conditions": "sunny", "temperature": 21}))
    assert told == "The conditions are sunny. The temperature is 21."


@pytest.mark.parametrize(
    ("question", "answer"), [("How much is a day pass?", "$28"), ("When does the building open?", "7 am")]
)
def test_the_documents_still_answer_beside_tools(call, question, answer):
    line = call(tools=[WEATHER, PIZZA])
    assert answer in line.write(question)
    assert not line.calls


def test_a_bare_yes_is_neither_a_request_nor_a_value(call):
    line = call(tools=[WEATHER])
    assert "city" not in line.write("Yes, please.")
    assert line.write("What's the weather?") == line.write("Yes, please.") == "What is the city?"
    assert not line.calls


def test_small_talk_calls_no_tool(call):
    line = call(tools=[WEATHER, PIZZA])
    assert line.write("Hello, how are you?")
    assert not line.calls


def test_a_missing_argument_is_asked_for(call):
    line = call(tools=[WEATHER, PIZZA])
    asked = line.write("I'd like to order a mushroom pizza with a thin crust.")
    assert asked == "Which size: small, large or extra large?"
    line.write("Extra large, please.")
    assert line.calls == [
        ("order_pizza", {"topping": "mushroom", "size": "extra large", "crust": "thin crust"})
    ]


def test_a_caller_who_asks_a_question_is_then_asked_again(call):
    line = call(tools=[WEATHER, PIZZA])
    assert line.write("I'd like to order a mushroom pizza.") == "Which size: small, large or extra large?"
    reply = line.write("How much is a day pass?")
    assert "$28" in reply and reply.endswith("Which size: small, large or extra large?")
    assert not line.calls


def test_a_caller_who_moves_on_to_another_tool_is_not_asked_again(call):
    line = call(tools=[WEATHER, PIZZA])
    assert line.write("I'd like to order a mushroom pizza.") == "Which size: small, large or extra large?"
    assert "size" not in line.write("Actually, tell me the weather in Rome instead.")
    assert line.calls == [("get_weather", {"city": "Rome"})]
    assert give_result(line, "It is sunny.") == "It is sunny."


def test_asking_about_a_thing_is_not_asking_for_it(call):
    line = call(tools=[client_tool("book_room", "Book a meeting room.", ["room"], room={"type": "string"})])
    assert "60 days" in line.write("How far in advance can I book a room?")


def test_a_clients_tool_can_ask_to_be_read_back(call):
    line = call(tools=[PIZZA], call={"confirm_tools": ["order_pizza"]})
    assert "pepperoni" in line.write("A small pepperoni pizza, please.")
    assert not line.calls
    line.write("Yes.")
    assert line.calls == [("order_pizza", {"topping": "pepperoni", "size": "small"})]


def test_a_read_only_function_runs_at_once(call, restaurant):
    assert call(restaurant).write("What's the status of order 4172?") == "It ships on Monday."
    assert restaurant.ask("Look up order 4172.").reply == "It ships on Monday."


def test_a_functions_refusal_is_told(call, restaurant):
    told = call(restaurant).write("What's the status of order 9?")
    assert told == f"{wording.FAILED} There is no such order."


def test_any_other_function_waits_for_a_yes(call, restaurant, booked):
    line = call(restaurant)
    read_back = line.write("Book a table for 4 people under the name Dana.")
    assert read_back == "That's under the name Dana, 4 people. Shall I book it?"
    assert not booked
    assert "14" in line.write("Yes, please.")
    line.write("Yes.")
    assert booked == [("Dana", 4)]


@pytest.mark.parametrize(
    "answers", [["No, make it six people."], ["Yes, but for 6 people."], ["No.", "It's for 6 people."]]
)
def test_a_correction_is_read_back_again(call, restaurant, booked, answers):
    line = call(restaurant)
    for words in ["Book a table for 4 people under the name Dana.", *answers]:
        read_back = line.write(words)
    assert "6" in read_back and not booked
    line.write("That's right.")
    assert booked == [("Dana", 6)]


def test_a_count_is_asked_for_and_a_repeated_request_is_pointed_out(call, restaurant, booked):
    line = call(restaurant)
    assert line.write("Book a table under the name Dana.") == "How many people?"
    assert "3 people" in line.write("Three.")
    line.write("Yes.")
    assert line.write("Book a table for 3 people under the name Dana.").startswith(wording.DONE_BEFORE)
    assert booked == [("Dana", 3)]


def test_a_call_that_is_called_off_never_runs(call, restaurant, booked):
    line = call(restaurant)
    line.write("Book a table for 4 people under the name Dana.")
    assert line.write("Never mind.") == wording.CALLED_OFF
    line.write("Yes.")
    assert not booked


def test_a_yes_to_a_read_back_that_was_not_heard_does_not_count(call, restaurant, booked):
    (line := call(restaurant)).conversation.add(Message("user", "Book a table for 4 people. I'm Dana."))
    line.conversation.respond()
    item = line.until(events.ReplyStarted).item
    line.until(events.ReplyAudio)
    line.conversation.truncate(item, 0.01)
    line.until(events.ReplyCut)
    line.write("Yes.")
    assert not booked


def test_no_tool_runs_on_a_speculation(call, agent_with):
    runs = []

    @read_only
    def get_weather(city: str):
        """Get the current weather in a city."""
        runs.append(city)
        return "It is sunny."

    line = call(agent_with(None, tools=[get_weather]), turn_detection={"silence_duration_ms": 3_000})
    line.say("What's the weather in London?")
    line.pause(500)
    while "London" not in line.until(events.TranscriptRevised).text:
        pass
    line.conversation.cancel()
    line.until(events.Refused)
    assert not runs
    line.pause(3_000)
    assert line.until(events.ReplyEnded).text == "It is sunny."
    assert runs == ["London"]


def test_a_slow_tool_is_announced_and_its_result_survives_an_interruption(call, agent_with):
    runs, may_finish = [], threading.Event()

    @read_only
    def get_weather(city: str):
        """Get the current weather in a city."""
        runs.append(city)
        may_finish.wait(60)
        return "It is sunny."

    line = call(agent_with(None, tools=[get_weather]), call={"announce_after_ms": 100})
    line.say("What's the weather in London?")
    line.pause(1_500)
    assert line.until(events.ReplyText).text == "One moment, please."
    line.say("What is the weather like in London?")
    assert line.until(events.ReplyEnded).ending == "interrupted"
    line.pause(1_500)
    assert wording.STILL_WORKING in line.until(events.ReplyEnded).text
    may_finish.set()
    while "It is sunny." not in line.until(events.ReplyEnded).text:
        pass
    assert runs == ["London"]


def test_a_function_gets_typed_arguments(call, agent_with):
    @read_only
    async def free_desks(day: date, floor: Literal["ground", "first"] = "ground"):
        """Count the free desks on a day."""
        return f"{day.isoformat()} {floor}"

    reply = call(agent_with(None, tools=[free_desks])).write("How many desks are free tomorrow?")
    assert reply == f"{date.today() + timedelta(1)} ground."


def test_a_crash_in_a_function_is_not_spoken(call, agent_with, caplog):
    @read_only
    def get_weather(city: str):
        """Get the current weather in a city."""
        raise KeyError("secret")

    reply = call(agent_with(None, tools=[get_weather])).write("What's the weather in London?")
    assert reply == wording.FAILED
    assert "secret" in caplog.text


@pytest.mark.parametrize("tool", ["book", int, print])
def test_what_cannot_be_a_tool_is_refused(agent_with, tool):
    def needs_a_lock(lock: threading.Event):
        pass

    with pytest.raises(SettingError, match=r"A tool is a function|cannot be filled from speech"):
        agent_with(None, tools=[tool, needs_a_lock])
