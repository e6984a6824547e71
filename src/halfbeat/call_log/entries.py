"""What a call hands to the log, and how it is made safe to keep."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from halfbeat.values.cards import MASK, card_parts, masked

Json = dict[str, Any]
Outcome = Literal["answered", "unsure", "declined", "rejected", "failed", "other"]
MISSED = ("declined", "unsure", "rejected")
LONGEST_TEXT, DEEPEST = 20_000, 20


@dataclass
class CallEntry:
    id: str
    started_at: float
    day: str  # In the agent's time zone.
    transport: str
    caller: str = ""
    ended_at: float | None = None
    ending: str | None = None
    handoff: str | None = None


@dataclass
class TurnEntry:
    """A caller's words and the reply to them. Either may be missing."""

    number: int
    at: float
    heard: str = ""
    input: Literal["speech", "text", "keypad"] | None = None
    said: str = ""
    outcome: Outcome = "other"
    ending: str | None = None
    problem: str = ""
    model: str | None = None
    answer: str = ""
    confidence: float | None = None
    sources: list[Json] = field(default_factory=list)
    tools: list[Json] = field(default_factory=list)
    first_audio_ms: float | None = None
    stages: list[Json] = field(default_factory=list)


@dataclass(frozen=True)
class MessageEntry:
    id: str
    at: float
    name: str
    number: str
    words: str


def safe_turn(turn: TurnEntry, parts: Collection[str]) -> Json:
    """`parts` are digits that the rest of the call shows to be a card's."""
    said = {name: safe(getattr(turn, name), parts) for name in ("heard", "said", "problem", "answer")}
    tools = []
    for tool in turn.tools:
        # A card may be spread over several arguments, or over a list.
        own = {*parts, *card_parts([*_leaves(tool["arguments"])])}
        values = {name: safe(tool[name], own) for name in ("arguments", "result")}
        tools.append({name: storable(tool[name]) for name in ("id", "name")} | values)
    return vars(turn) | said | {"tools": tools, "sources": safe(turn.sources, ())}


def safe_message(message: MessageEntry, parts: Collection[str]) -> Json:
    """The number was asked for as a phone's, so it is masked only if it is a whole card by itself."""
    words = {name: safe(getattr(message, name), parts) for name in ("name", "words")}
    return vars(message) | words | {"number": safe(message.number, ())}


def safe(value: Any, parts: Collection[str], depth: int = 0) -> Any:
    """As JSON that any database takes, with no card number in it."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        if isinstance(value, float) and not math.isfinite(value):
            return str(value)
        return value if masked(str(value), parts) == str(value) else MASK
    if isinstance(value, Mapping) and depth < DEEPEST:
        return {safe(str(key), parts): safe(each, parts, depth + 1) for key, each in value.items()}
    if isinstance(value, list | tuple) and depth < DEEPEST:
        return [safe(each, parts, depth + 1) for each in value]
    # Masked before it is cut, or the cut could leave most of a number.
    return masked(storable(str(value)[: LONGEST_TEXT + 500]), parts)[:LONGEST_TEXT]


def storable(text: str) -> str:
    """PostgreSQL refuses a null character, and UTF-8 has no half of a surrogate pair."""
    return text.replace("\0", " ").encode(errors="replace").decode()


def _leaves(value: Any, depth: int = 0) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple) and depth < DEEPEST:
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(each, depth + 1)
    else:
        yield str(value)[:LONGEST_TEXT]
