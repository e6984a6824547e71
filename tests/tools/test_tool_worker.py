from importlib import import_module

import pytest

from halfbeat import DeadlineError, InputError, MissingValueError, WindowError
from halfbeat.deadline import Deadline
from halfbeat.models.interface import Draft, Message, Request, ToolCall, gather
from halfbeat.models.worker.backend import MOST_FILLED_CHARACTERS, Worker
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.tools import Tool

BOOK = Tool(
    "book_room",
    "Reserve a meeting room.",
    {
        "properties": {
            "room": {"type": "string"},
            "people": {"type": "integer"},
            "notes": {"type": "string"},
        },
        "required": ["room", "people"],
    },
)
PRINT = Tool("print_file", "Send a file to the printer.", {"properties": {"file": {"type": "string"}}})


@pytest.fixture(scope="module")
def worker(agent):
    return agent.catalog.backend("worker")


def asking(text, **options):
    return Request((Message("user", text),), **options)


def test_a_tool_is_chosen_and_its_arguments_filled(worker):
    reply = gather(worker.stream(asking("Book the Aurora room for six people", tools=(PRINT, BOOK))))
    assert reply.tool_calls == (ToolCall("book_room", {"room": "Aurora", "people": 6}),)


@pytest.mark.parametrize(
    ("then", "people"),
    [(None, []), ("Yes, please.", []), ("Thanks!", []), ("Book the Aurora room for six people again.", [6])],
)
def test_a_call_that_was_made_is_made_again_only_if_it_is_asked_for(worker, then, people):
    messages = (
        Message("user", "Book the Aurora room for six people"),
        Message("assistant", "", (ToolCall("book_room", {"room": "Aurora", "people": 6}, "1"),)),
        Message("tool", "Booked.", tool_call_id="1"),
        *([Message("assistant", "It is booked."), Message("user", then)] if then else []),
    )
    calls = gather(worker.stream(Request(messages, tools=(PRINT, BOOK)))).tool_calls
    assert [call.arguments["people"] for call in calls] == people


def test_no_tool_is_called_for_an_unrelated_request(worker):
    assert not gather(worker.stream(asking("How tall is Everest?", tools=(PRINT, BOOK)))).tool_calls


def test_an_absent_required_argument_is_asked_for_or_refused(worker):
    reply = gather(worker.stream(asking("Reserve the Aurora room", tools=(BOOK,))))
    assert (reply.tool_calls, reply.text) == ((), "Please tell me the people.")
    with pytest.raises(MissingValueError, match="people") as refusal:
        gather(worker.stream(asking("Reserve the Aurora room", tools=(BOOK,), tool_required=True)))
    assert refusal.value.values["room"] == "Aurora"


def test_drafts_and_usage_cover_both_the_choice_and_the_arguments(worker):
    events = list(
        worker.stream(asking("Book the Aurora room for six people", tools=(PRINT, BOOK), drafts=True))
    )
    drafts = [event.text for event in events if isinstance(event, Draft)]
    assert drafts[0].startswith("tool:") and "Aurora" in drafts[-1]
    # Each of the two canvases is shown once before its first pass.
    assert (events[-1].reason, events[-1].usage.passes) == ("tool_calls", len(drafts) - 2)


def test_a_skeleton_is_filled_when_no_tool_fits(worker):
    request = asking("I live in Leeds.", tools=(PRINT, BOOK), skeleton=parse_skeleton("City: []"))
    assert gather(worker.stream(request)).filled.values == {"City": "Leeds"}


def test_a_written_word_is_not_taken_for_a_choice_that_sounds_like_it(worker):
    tickets = {"type": "string", "description": "Number of tickets", "enum": [*"12345678"]}
    buy = Tool("buy_tickets", "Buy tickets.", {"properties": {"tickets": tickets}, "required": ["tickets"]})
    messages = (
        Message("user", "Buy 3 tickets."),
        Message("assistant", "So that is 3 tickets?"),
        Message("user", "That's right."),
    )
    reply = gather(worker.stream(Request(messages, tools=(buy,), tool_required=True)))
    assert reply.tool_calls == (ToolCall("buy_tickets", {"tickets": "3"}),)


def test_the_deadline_and_the_limit_on_input_hold_with_tools(worker):
    with pytest.raises(DeadlineError):
        gather(worker.stream(asking("Book the Aurora room", tools=(BOOK,), deadline=Deadline.after(0))))
    with pytest.raises(WindowError, match="200,000 characters"):
        worker.stream(asking("x" * (MOST_FILLED_CHARACTERS + 1), tools=(BOOK,)))


def test_the_plain_worker_refuses_tools(worker):
    with pytest.raises(InputError, match="ToolCatalog"):
        Worker.stream(worker, asking("Book the Aurora room", tools=(BOOK,)))


def test_the_released_import_paths_give_the_classes_that_call_tools(agent):
    assert import_module("halfbeat.backends.catalog").Catalog is type(agent.catalog)
    assert import_module("halfbeat.backends.worker").Worker is type(agent.catalog.worker)


NUMBERS, TEXT = {"type": "array", "items": {"type": "integer"}}, {"type": "string"}


@pytest.mark.parametrize(
    ("description", "properties", "text", "arguments"),
    [
        (
            "Dot product of two vectors.",
            {"a": NUMBERS, "b": NUMBERS},
            "What's the dot product of [1, 4, -2] and [3, 0, 5]?",
            {"a": [1, 4, -2], "b": [3, 0, 5]},
        ),
        (
            "Count each fruit in a list.",
            {"fruits": {"type": "array", "items": TEXT}},
            "Count the fruits in ['apple', 'pear', 'apple'].",
            {"fruits": ["apple", "pear", "apple"]},
        ),
        (
            "Send a message to a colleague.",
            {"recipient": TEXT, "body": TEXT},
            "Tell Marta 'The build is fixed, you can merge now. Thanks for waiting!'",
            {"recipient": "Marta", "body": "The build is fixed, you can merge now. Thanks for waiting!"},
        ),
    ],
)
def test_brackets_and_quotations_are_taken_whole(worker, description, properties, text, arguments):
    tool = Tool("run", description, {"properties": properties, "required": [*properties]})
    assert gather(worker.stream(asking(text, tools=(tool,), tool_required=True))).tool_calls == (
        ToolCall("run", arguments),
    )
