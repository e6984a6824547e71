"""Handoffs between the agents of OpenAI's Agents SDK, whose result is for the next agent and not the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from halfbeat.models.interface import Message
from halfbeat.skeleton.tools import Tool
from halfbeat.tools.wording import parsed

_NAME = "transfer_to_"  # How the SDK names a handoff's tool, unless it is told otherwise.


@dataclass(frozen=True)
class AgentHandoffs:
    calls: frozenset[str]  # By id.
    just_made: frozenset[str]  # Their tools, since the user last spoke. To call one again would never end.

    @classmethod
    def among(cls, messages: Sequence[Message], offered: Iterable[Tool]) -> "AgentHandoffs":
        names = {call.id: call.name for message in messages for call in message.tool_calls}
        ordinary = {tool.name for tool in offered if not (tool.name.startswith(_NAME) or tool.other_agent)}
        calls, just_made = set[str](), set[str]()
        for message in messages:
            name = names.get(message.tool_call_id)
            if message.role == "user":
                just_made.clear()
            elif name and name not in ordinary and _names_an_agent(message.text):
                calls.add(message.tool_call_id)
                just_made.add(name)
        return cls(frozenset(calls), frozenset(just_made))

    def without(self, message: Message) -> Message | None:
        """None if nothing else is left of it."""
        others = tuple(call for call in message.tool_calls if call.id not in self.calls)
        if message.tool_call_id in self.calls or (message.tool_calls and not (others or message.text)):
            return None
        return replace(message, tool_calls=others)


def _names_an_agent(result: str) -> bool:
    value = parsed(result)
    return isinstance(value, dict) and [*value] == ["assistant"] and isinstance(value["assistant"], str)
