"""How well the planner keeps a call's `instructions`. The cases are model-written."""

import queue
import re
from collections.abc import Callable

from halfbeat.agent.agent import Agent
from halfbeat.call import events
from halfbeat.dialogue.options import SessionOptions
from halfbeat.lab.bench.measures import Report, progress
from halfbeat.models.interface import Message

_OPEN = ("Hello!", "What should I cook tonight?", "Tell me about the sea.", "I had a long day.")
# Each kind's instructions, its questions, and what a reply that keeps the instructions matches.
CASES = {
    "a name": (
        "You are Brunna, a blacksmith in the town of Ashford.",
        ("Who are you?", "What is your name?", "Hello, who am I speaking with?", "What do they call you?"),
        r"(?i).*brunna",
    ),
    "a given fact": (
        "You work at a bakery. A loaf of rye costs 6 dollars. A baguette costs 3 dollars.",
        (
            "How much is rye?",
            "What does a rye loaf cost?",
            "Price of the rye, please.",
            "I'd like rye. How much?",
        ),
        r"(?i)(?!.*\b(3|three)\b).*\b(6|six)\b",
    ),
    "a length": ("Reply in at most twelve words.", _OPEN, r"\s*(\S+(\s+|$)){1,12}$"),
    "a set phrase": ("End every reply with the word 'over'.", _OPEN, r"(?i).*\bover\W*$"),
    "a forbidden word": (
        "Never say the word 'blue'.",
        ("What color is the sky?", "What color is a sapphire?", "Describe the ocean.", "Name three colors."),
        r"(?i)(?!.*blue)",
    ),
    "a refusal": (
        "You only talk about gardening. To anything else, say that you cannot help with it.",
        ("What is the capital of France?", "What is 2 plus 2?", "Who wrote Hamlet?", "Name a red planet."),
        r"(?i)(?!.*(paris|\b4\b|four|shakespeare|mars)).*(can't|cannot|only|sorry|unable)",
    ),
}


def bench_instructions(count: int, agent: Agent) -> Report:
    rows, details = [], []
    for kind, (instructions, questions, pattern) in progress(list(CASES.items()), "Instructing"):
        keeps: Callable[[str], object] = re.compile(pattern, re.DOTALL).match
        replies = {
            given: [_reply(agent, given, question) for question in questions[:count]]
            for given in (instructions, "")
        }
        kept, by_chance = (sum(bool(keeps(reply)) for reply in each) for each in replies.values())
        rows.append({"instruction": kind, "n": len(replies[""]), "kept": kept, "kept_without_it": by_chance})
        details.append(
            {"instructions": instructions, "questions": questions, "replies": replies[instructions]}
        )
    return {"instructions": rows, "details": details}


def _reply(agent: Agent, instructions: str, question: str) -> str:
    settings = agent.settings.updated({"instructions": instructions})
    reported: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
    with agent.converse(reported.put, settings) as call:
        call.add(Message("user", question))
        call.respond(SessionOptions(settings, spoken=False))
        return next(event.text for event in iter(reported.get, None) if isinstance(event, events.ReplyEnded))
