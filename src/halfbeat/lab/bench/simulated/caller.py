"""The caller: it answers what is asked, checks each read-back, and gives up when it gets nowhere."""

import re
from random import Random
from typing import Any

from halfbeat.lab.bench.simulated.goals import CallerGoal, Errand
from halfbeat.lab.bench.simulated.hearing import CallerHearing, has_words
from halfbeat.lab.bench.simulated.material import named_in
from halfbeat.lab.bench.simulated.values import CallerValue, letters, ordinal
from halfbeat.tools.wording import WHAT_TO_CHANGE

OFFERS_A_PERSON = "Would you like to speak to a person?"
MOST_TURNS, MOST_RESTATEMENTS, BARE_NO_SHARE = 20, 2, 0.25


class SimulatedCaller:
    def __init__(self, goal: CallerGoal, hearing: CallerHearing, draw: Random) -> None:
        self.turns = 0
        self.ending = ""  # "done", or why it gave up.
        self.answered: bool | None = None  # Whether its digression was, if it made one.
        self.spelled: set[str] = set()
        self._goal, self._hearing, self._business, self._draw = goal, hearing, hearing.business, draw
        self._waiting = list(goal.errands)
        self._open: list[Errand] = []  # Asked for, and not yet heard to be done.
        self._fact, self._mistake, self._dropped = goal.fact, goal.mistake, goal.dropped
        self._given: set[tuple[Errand, str]] = set()
        self._corrected: set[tuple[Errand, str]] = set()
        self._held_back = ""  # The correction behind a bare no.
        self._prompts = self._restatements = 0

    def respond(self, reply: str = "") -> str | None:
        """What it says next, or None as it hangs up."""
        words = self._answer(reply.strip()) if self.turns else self._opening()
        if words is None or self.turns == MOST_TURNS:
            self.ending = self.ending or "turn limit"
            return None
        self.turns += 1
        return re.sub(r"(?:^|[.?] )[a-z]", lambda start: start[0].upper(), words)

    def _opening(self) -> str:
        if self._dropped:
            self._open.append(self._dropped)
            request = self._request(self._dropped, self._dropped.request)
        elif self._goal.kind == "two requests":
            request = self._line("both", first=self._next_request(), second=self._next_request())
        else:
            request = self._next_request()
        return self._line("opening", request=request)

    def _answer(self, reply: str) -> str | None:
        hearing, held_back, self._held_back = self._hearing, self._held_back, ""
        if self._goal.fact and not self._fact and self.answered is None:
            self.answered = has_words(reply, self._goal.fact.answer)
        self._open = [errand for errand in self._open if not hearing.tells_result(reply, errand.tool)]
        if reply.endswith(OFFERS_A_PERSON):
            self.ending = "offered a person"
            return None
        if held_back and reply.endswith(WHAT_TO_CHANGE):
            return f"{held_back}."
        for errand in self._open:
            if hearing.reads_back(reply, errand.tool):
                return self._detour(last_chance=True) or self._check(errand, reply)
            if (key := hearing.asked_for(reply, errand.tool)) and key in errand.values and key != errand.fed:
                return self._detour(last_chance=False) or self._supply(errand, key)
        if self._open:
            return self._restate(self._open[0])
        if self._waiting:
            return self._next_request()
        # It does not hang up on an agent that is about to do something unwanted.
        if any(
            hearing.reads_back(reply, tool) or hearing.asked_for(reply, tool) for tool in self._business.tools
        ):
            return self._line("call_off") if self._has_patience() else None
        self.ending = "done"
        return None

    def _detour(self, last_chance: bool) -> str | None:
        """The digression or the change of mind, once it is due."""
        self._prompts += 1
        if not (last_chance or self._prompts > self._goal.after):
            return None
        if fact := self._fact:
            self._fact = None
            return self._line("digression", question=self._draw.choice(fact.questions))
        if self._dropped:
            self._dropped, self._open = None, []
            return (
                self._line("switch", request=self._next_request())
                if self._waiting
                else self._line("call_off")
            )
        return None

    def _supply(self, errand: Errand, key: str) -> str:
        others = [each for each in errand.values if each != key and (errand, each) not in self._given]
        if self._goal.kind == "any order" and others:
            other = self._statement(errand, self._draw.choice(others))
            if self._draw.random() < 0.5:
                return self._line("ahead", statement=other)
            return self._line("several", first=self._statement(errand, key), second=other)
        value = self._words(errand, key, clearly=(errand, key) in self._given)
        return self._line("answer", value=value, statement=self._stated(key, value))

    def _check(self, errand: Errand, reply: str) -> str | None:
        if self._mistake:
            (key, _), self._mistake = self._mistake, None
            return self._line("own_mistake", statement=self._statement(errand, key))
        values = {key: value.true for key, value in errand.values.items()}
        wrong, has_more = self._hearing.faults(reply, errand.tool, values)
        if errand.fed in wrong:
            return self._restate(errand)
        if not wrong:
            return self._refuse_extra(errand) if has_more else self._line("yes")
        key = wrong[0]
        value = self._words(errand, key, clearly=True, spells=(errand, key) in self._corrected)
        self._corrected.add((errand, key))
        if self._draw.random() < BARE_NO_SHARE:
            self._held_back = self._stated(key, value)
            return self._line("no")
        return self._line("correction", statement=self._stated(key, value))

    def _refuse_extra(self, errand: Errand) -> str | None:
        unwanted = [key for key in self._business.tools[errand.tool].optional if key not in errand.values]
        return self._line("extra", label=unwanted[0].replace("_", " ")) if unwanted else self._restate(errand)

    def _restate(self, errand: Errand) -> str | None:
        if not self._has_patience():
            return None
        return self._line("again", request=self._request(errand, self._draw.choice(errand.requests), True))

    def _has_patience(self) -> bool:
        self._restatements += 1
        if self._restatements > MOST_RESTATEMENTS:
            self.ending = "got nowhere"
        return not self.ending

    def _next_request(self) -> str:
        self._open.append(errand := self._waiting.pop(0))
        return self._request(errand, errand.request)

    def _request(self, errand: Errand, wording: str, clearly: bool = False) -> str:
        values = {key: self._words(errand, key, clearly) for key in named_in(wording) if key != "choice"}
        if errand.chosen:
            key, place = errand.chosen
            way = self._draw.choice(["by_place", "by_name"])
            values["choice"] = self._line(
                way, place=ordinal(place + 1), value=self._form(errand.values[key], clearly)
            )
        return wording.format(**values)

    def _statement(self, errand: Errand, key: str) -> str:
        return self._stated(key, self._words(errand, key))

    def _stated(self, key: str, value: str) -> str:
        return self._draw.choice(self._business.field(key).says).format(value=value)

    def _words(self, errand: Errand, key: str, clearly: bool = False, spells: bool = False) -> str:
        """A code's clearest form is already spelled, a character at a time."""
        self._given.add((errand, key))
        value = self._mistake[1] if self._mistake and self._mistake[0] == key else errand.values[key]
        words = self._form(value, clearly)
        if self._business.field(key).type != "name" or not (spells or self._goal.kind == "spelled name"):
            return words
        parts = words.split() if spells else words.split()[-1:]
        self.spelled.update(parts)
        spelling = ", and then ".join(letters(part, self._hearing.aloud) for part in parts)
        return self._line("spelled", value=words, letters=spelling)

    def _form(self, value: CallerValue, clearly: bool) -> str:
        forms = value.forms if self._hearing.aloud else (*value.forms, *value.written)
        return forms[0] if clearly else self._draw.choice(forms)

    def _line(self, kind: str, **parts: Any) -> str:
        return self._draw.choice(self._business.wordings.lines[kind]).format(**parts)
