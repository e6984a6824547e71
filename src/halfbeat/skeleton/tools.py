"""Tools as skeletons: one slot chooses the tool, and the tool's parameters are slots too."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import Kind, Option, Slot

MOST_NAMED = 5  # Of the tools, and of the arguments, that a client is told about.
# How OpenAI's Agents SDK describes the tool that passes a conversation to another agent.
_HANDOFF = re.compile(r"Handoff to the (.+?) agent to handle the request\.\s*(.*)", re.DOTALL)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)  # A JSON Schema.

    @property
    def other_agent(self) -> Option | None:
        """If it is a handoff, the agent's name and field. Users ask for those, and not for a transfer."""
        if not (found := _HANDOFF.match(self.description)):
            return None
        return Option("_".join(found[1].lower().split()), found[2] or f"Help with {found[1]}.")

    @property
    def instructions(self) -> str:
        """What stands above the slots of its arguments."""
        return f"{self.name}: {self.description}".removesuffix(": ")

    @cached_property
    def skeleton(self) -> Skeleton:
        """Its arguments, of which there may be none. Only `x-written` makes one a written slot."""
        from halfbeat.skeleton.schema import from_parameters

        return from_parameters(self.name, self.parameters, self.instructions)

    @cached_property
    def problem(self) -> str:
        """Why a local model cannot fill its arguments, if it cannot. A remote one takes any schema."""
        try:
            _ = self.skeleton
        except SkeletonError as error:
            return str(error)
        return ""

    @property
    def fillable(self) -> bool:
        return not self.problem


def shortfalls(tools: Iterable[Tool]) -> str:
    """What a client should be told of the tools and arguments that local models cannot fill."""
    tools = tuple(tools)
    lost = [tool for tool in tools if not tool.fillable]
    sentences = [f"Only a remote model can call {tool.name}. {tool.problem}" for tool in lost[:MOST_NAMED]]
    if others := ", ".join(tool.name for tool in lost[MOST_NAMED:]):
        sentences.append(f"The same holds for {others}.")
    if paths := [path for tool in tools if tool.fillable for path in tool.skeleton.left_out]:
        more = f" and {len(paths) - MOST_NAMED} more" if len(paths) > MOST_NAMED else ""
        sentences.append(f"Only a remote model can fill {', '.join(paths[:MOST_NAMED])}{more}.")
    return " ".join(sentences)


def choice_of(tools: Iterable[Tool]) -> Slot:
    """The slot that names the tool to call, and stays empty when none fits."""
    options = (
        Option(tool.name, f"{tool.description} Takes {', '.join(names)}.".strip())
        if (names := tool.parameters.get("properties"))
        else Option(tool.name, tool.description)
        for tool in tools
    )
    return Slot("tool", Kind.CHOICE, required=False, options=tuple(options))
