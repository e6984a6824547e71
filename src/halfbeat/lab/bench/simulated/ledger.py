"""The business's side of one call: it runs the tools, and judges what ran against the caller's goal."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from halfbeat.lab.bench.simulated.goals import CallerGoal, Errand
from halfbeat.lab.bench.simulated.hearing import bare, has_words, sound_of
from halfbeat.lab.bench.simulated.material import SimulatedBusiness
from halfbeat.models.interface import ToolCall

NOT_FOUND = {"error": "I have nothing that matches."}


class CallLedger:
    def __init__(self, business: SimulatedBusiness, goal: CallerGoal, aloud: bool) -> None:
        self.ran: list[ToolCall] = []
        self.tools = tuple(
            replace(tool, function=partial(self._run, name)) for name, tool in business.agent_tools.items()
        )
        self._business, self._goal, self._aloud = business, goal, aloud

    def judge(self, spelled: Collection[str]) -> tuple[bool, bool]:
        """Whether all that was wanted ran, and whether anything else changed something."""
        left, changed_wrongly = list(self._goal.errands), False
        for call in self.ran:
            if errand := next((each for each in left if self._meets(call, each, spelled)), None):
                left.remove(errand)
            elif not self._business.tools[call.name].read_only:
                changed_wrongly = True
        return not left, changed_wrongly

    def _run(self, name: str, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """A look-up finds only what the caller asked for, so that a misheard value can be noticed."""
        self.ran.append(call := ToolCall(name, dict(arguments)))
        tool = self._business.tools[name]
        is_wanted = any(self._meets(call, errand, ()) for errand in self._goal.errands)
        return tool.result if is_wanted or not tool.read_only else NOT_FOUND

    def _meets(self, call: ToolCall, errand: Errand, spelled: Collection[str]) -> bool:
        given = {key: str(value) for key, value in call.arguments.items() if value not in (None, "")}
        return (call.name, set(given)) == (errand.tool, set(errand.values)) and all(
            self._is_right(key, given[key], str(value.true), spelled) for key, value in errand.values.items()
        )

    def _is_right(self, key: str, given: str, true: str, spelled: Collection[str]) -> bool:
        """Aloud, a name need only sound right, except for the words that the caller has spelled."""
        kind = self._business.field(key).type
        if kind == "name" and self._aloud and sound_of(given) == sound_of(true):
            return all(has_words(given, word) for word in spelled)
        return bare(given) == bare(true) or (kind == "time" and f"{given}:00" == true)
