"""The caller's open requests, and what each needs next. Nothing here uses a model, a clock or a thread."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from halfbeat.skeleton.presence import missing
from halfbeat.skeleton.skeleton import Values
from halfbeat.tools.tool import AgentTool

# Said for this request, picked from a result, told earlier in the call, a look-up's argument, a field of a
# result, or a remote planner's.
Origin = Literal["said", "picked", "known", "look-up", "result", "planner"]


class Given(NamedTuple):
    value: Any
    origin: Origin


@dataclass(frozen=True)
class Task:
    tool: str
    given: Mapping[str, Given] = field(default_factory=dict)
    awaits: Literal["nothing", "argument", "yes", "change"] = "nothing"
    asked: str = ""  # The argument that it awaits.
    read_back: str = ""  # The words that must have been heard for a yes to count.
    disowned: frozenset[str] = frozenset()  # The caller called these wrong, so only they can give them.
    spelled: Mapping[str, str] = field(default_factory=dict)  # By argument, the words to spell back.
    offered: str = ""  # The number that they are calling from, which a yes gives for that argument.
    planned: bool = False  # A remote planner made it, and nothing has changed since.

    @property
    def values(self) -> Values:
        return {name: each.value for name, each in self.given.items()}

    def given_also(self, values: Values, origin: Origin) -> "Task":
        added = {name: Given(_merged(self.values.get(name), value), origin) for name, value in values.items()}
        return replace(self, given={**self.given, **added}, planned=self.planned and not values)

    def lacking(self, tool: AgentTool) -> list[str]:
        """The paths of the values that must be asked for."""
        if self.planned:  # A planner's values may be of shapes that the slots are not.
            required = tool.parameters.get("required", ()) if tool.fillable else ()
            return [name for name in required if name not in self.given]
        return [*sorted(self.disowned - self.given.keys()), *missing(tool.skeleton.slots, self.values)]

    def arguments(self, tool: AgentTool) -> Values:
        return self.values if self.planned else dict(json.loads(tool.skeleton.render(self.values)))


@dataclass(frozen=True)
class Agenda:
    tasks: tuple[Task, ...] = ()  # The one in hand is first.
    known: Mapping[str, Any] = field(default_factory=dict)  # The caller's name, phone number and the like.
    misses: int = 0  # Turns in a row that were not understood.
    digressions: int = 0  # Turns in a row that were about something else.
    offered_person: bool = False
    offered_message: bool = False
    offered_task: Task | None = None  # It reaches a person, and a yes begins it.
    asked_again: bool = False  # Since recognition was unsure of the last turn.

    @property
    def asking(self) -> Task | None:
        """The task in hand, if one of its arguments has been asked for."""
        return next((task for task in self.tasks[:1] if task.awaits == "argument"), None)

    def with_first(self, task: Task | None) -> "Agenda":
        """With the task in hand replaced, or gone."""
        return replace(self, tasks=(*filter(None, [task]), *self.tasks[1:]))


def _merged(old: Any, new: Any) -> Any:
    """An object's fields may be given a turn at a time."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {name: _merged(old.get(name), each) for name, each in new.items() if each is not None}
    return new
