"""What a caller makes of the agent's words, which are all that it gets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

from halfbeat.lab.bench.simulated.material import SimulatedBusiness
from halfbeat.settings.tools import ToolWording
from halfbeat.speech.synthesis.phonemes import phonemize
from halfbeat.tools.questions import question_for, read_back
from halfbeat.tools.wording import value_in_words

_OPENING = "That's "


def bare(value: Any) -> str:
    """Without case and punctuation. In an email address, punctuation counts."""
    text = str(value).lower()
    return text.strip(" .") if "@" in text else re.sub(r"[\W_]", "", text)


def has_words(reply: str, words: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", reply, re.IGNORECASE))


@cache
def sound_of(words: str) -> str:
    return re.sub(r"[\Wˈˌ]", "", phonemize(words.lower(), "en-us"))


@dataclass(frozen=True)
class CallerHearing:
    business: SimulatedBusiness
    today: date
    aloud: bool

    def tells_result(self, reply: str, tool: str) -> bool:
        return all(
            has_words(reply, value_in_words(each, self.today)) for each in self.business.tools[tool].news
        )

    def asked_for(self, reply: str, tool: str) -> str | None:
        """The key of this tool's that the reply ends by asking for."""
        described = self.business.agent_tools[tool]
        keys = described.parameters["properties"]
        return next(
            (key for key in keys if reply.endswith(question_for(key, described, ToolWording()))), None
        )

    def reads_back(self, reply: str, tool: str) -> bool:
        described = self.business.tools[tool]
        (*title, _), question = self._read_back(tool, {described.takes[0]: "any"})
        return not described.read_only and reply.endswith(question) and all(each in reply for each in title)

    def faults(self, reply: str, tool: str, values: Mapping[str, Any]) -> tuple[list[str], bool]:
        """The keys that a read-back lacks or has wrong, and whether it has any but the right values."""
        question = self._read_back(tool, values)[1]
        heard, wrong = _parts(reply.removesuffix(question)), []
        for key, value in values.items():
            for part in _parts(self._read_back(tool, {key: value})[0][-1]):
                by_ear = self.aloud and self.business.field(key).type == "name"
                same = sound_of if by_ear else bare
                if found := next((each for each in heard if same(each) == same(part)), None):
                    heard.remove(found)
                elif key not in wrong:
                    wrong.append(key)
        # The caller listens to every letter of a name that is spelled back.
        letters = re.findall(r"\b(?:\w, )+\w\b", reply.rpartition(_OPENING)[0])
        for key in (key for key in values if self.business.field(key).type == "name" and key not in wrong):
            wrong += [key] * (not {*map(bare, letters)} <= {*map(bare, values[key].split())})
        return wrong, bool(heard)

    def _read_back(self, tool: str, values: Mapping[str, Any]) -> tuple[list[str], str]:
        return read_back(self.business.agent_tools[tool], values, ToolWording(), self.today)


def _parts(text: str) -> list[str]:
    """A read-back lists its values with commas, in any order."""
    return text.rpartition(_OPENING)[2].strip(" .").split(", ")
