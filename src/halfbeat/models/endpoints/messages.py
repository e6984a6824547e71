"""A conversation as an endpoint wants it. What its chat template insists on is learned from its refusals."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from halfbeat.models.endpoints.client import Json, Refusal
from halfbeat.models.interface import CALL_FIELDS, MESSAGE_FIELDS, Message

OPENING, NOTED = "Hello.", "Okay."  # They stand where a template wants a turn that nobody took.
# Google documents this value for a call that its model did not make.
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
SHORT_ID_CHARACTERS = 9
# As the templates and APIs of Gemma, Mistral, Qwen, Gemini and DeepSeek word them.
_DEMANDS = {
    "alternation": r"must alternate|should alternate|system message must be at the beginning"
    r"|unexpected role|expected last role|successive user or assistant|immediately after a user turn",
    "no system role": r"system role (is )?not supported|developer instruction is not enabled",
    "short ids": r"tool call id.*length (of )?9",
    "signatures": r"missing a thought_signature",
    "reasoning": r"missing .?reasoning_content|reasoning_content.* (must be passed back|is missing)",
    "no opaque fields": rf"^(?=.*\b({'|'.join((*CALL_FIELDS, *MESSAGE_FIELDS))})\b)(?=.*\bmessages\b)"
    r".*(unsupported|unknown|unrecognized|not permitted)",
}


class MessageFormat:
    def __init__(self) -> None:
        self._demands = frozenset[str]()

    def learn(self, refusal: Refusal) -> None:
        self._demands |= {name for name, said in _DEMANDS.items() if re.search(said, refusal.said, re.I)}

    def wire(self, messages: Sequence[Message]) -> list[Json]:
        demands = self._demands
        if "no system role" in demands:
            messages = [replace(one, role="user") if one.role == "system" else one for one in messages]
        if demands & {"alternation", "no system role"}:
            messages = alternating(messages)
        return [_wire(message, demands) for message in messages]


def alternating(messages: Iterable[Message]) -> list[Message]:
    """One system message at most, then the user and the assistant in turn, from the user to the user."""
    system: list[str] = []
    turns: list[Message] = []
    for message in messages:
        last = turns[-1] if turns else None
        if message.role == "system" and not turns:
            system.append(message.text)
            continue
        if message.role == "system":  # It is about that moment, so it keeps its place.
            message = replace(message, role="user")
        if last and last.role == message.role != "tool":
            text = "\n\n".join(filter(None, [last.text, message.text]))
            turns[-1] = Message(last.role, text, last.tool_calls + message.tool_calls)
            continue
        if not last and message.role != "user":
            turns.append(Message("user", OPENING))
        elif last and (last.role, message.role) == ("tool", "user"):
            turns.append(Message("assistant", NOTED))
        turns.append(message)
    if not turns or turns[-1].role == "assistant":
        turns.append(Message("user", NOTED if turns else OPENING))
    return [*[Message("system", "\n\n".join(system))] * bool(system), *turns]


def _wire(message: Message, demands: frozenset[str]) -> Json:
    def as_id(given: str) -> str:
        if "short ids" not in demands or re.fullmatch(rf"[A-Za-z0-9]{{{SHORT_ID_CHARACTERS}}}", given):
            return given
        return hashlib.sha256(given.encode(errors="replace")).hexdigest()[:SHORT_ID_CHARACTERS]

    wire: Json = {"role": message.role, "content": message.text}
    if message.role == "tool":
        wire["tool_call_id"] = as_id(message.tool_call_id)
    if message.role == "assistant" and "reasoning" in demands:
        wire["reasoning_content"] = ""
    if calls := [replace(call, id=as_id(call.id)) for call in message.tool_calls]:
        if "no opaque fields" in demands:
            calls = [replace(call, opaque={}) for call in calls]
        wire |= {"content": message.text or None, "tool_calls": [call.as_openai() for call in calls]}
        for call in calls:
            wire |= call.opaque_among(MESSAGE_FIELDS)
        if "signatures" in demands:  # Of parallel calls, only the first is signed.
            wire["tool_calls"][0].setdefault("extra_content", UNSIGNED)
    return wire
