"""Rewrite rules and the pattern fragments they share.

To keep time linear, an unbounded repeat may only start at the beginning of the run it consumes.
"""

import re
from collections.abc import Callable, Iterable

Match = re.Match[str]

NUMBER_START = r"(?<![\w.])(?<!\d,)"
NUMBER = r"(?:(?:\d{1,3}(?:,\d{3}(?!\d))++|\d++)(?:\.\d++)?+|\.\d++)"
DASH = r" ?[-–] ?"
# A count has its noun after it. A price, a time or a name has punctuation or one of these.
NO_NOUN = (
    r"(?![\w%°]|[.,:/]\d| (?!(?:a|an|the|and|or|but|to|at|on|in|of|off|for|from|by|with|as|if|when|then|so|is"
    r"|are|was|were|has|have|will|can|per|each|every|plus|only|now|before|after|until|please|that|which|you"
    r"|your|we)\b)[a-z%])"
)
NOT_COUNTED = (
    r"(?![\w%°]|[.,:/]\d| ?%| (?:people|guests|items|units|points|words|pages|times|years|months|weeks|days"
    r"|hours|minutes|seconds|miles|feet|meters|metres|kilometers|kilometres|pounds|dollars|euros|tons|calories"
    r"|men|soldiers|students|employees|digits|characters|percent)\b)"
)

_NEW_SENTENCE = re.compile(
    r"""["')]{0,2}(?:$| ["(]?(?:The|This|These|That|Then|There|They|Its?|He|She|We|Your?|I|An?|In|On|At|If"""
    r"|But|And|So|Yes|No|Please|What|When|Where|Who|Why|How|Do|Does|Did|Is|Are|Was|Can|Would|Will|Shall"
    r"|Should|His|Her|Our|My|Their|For|After|Before|However|Call|See|Let|Bring|Take|Turn|Thanks?)\b(?!\.))"
)


class Rule:
    """A pattern and what to say instead. Text without the `cue` skips the slower pattern."""

    def __init__(self, pattern: str, reading: str | Callable[[Match], str], cue: str = "") -> None:
        self._pattern = re.compile(pattern)
        self._reading = reading
        self._cue = re.compile(cue)

    def apply(self, text: str) -> str:
        return self._pattern.sub(self._reading, text) if self._cue.search(text) else text


def any_of(options: Iterable[str]) -> str:
    """Return a pattern for the longest of the literal `options` that matches."""
    return "(?:" + "|".join(map(re.escape, sorted(options, key=len, reverse=True))) + ")"


def table(entries: str) -> dict[str, str]:
    """Parse comma-separated `written=said` pairs."""
    return dict(entry.strip().split("=") for entry in entries.split(","))


def full_stop(match: Match) -> str:
    """Return "." if the match swallowed an abbreviation's dot that also ends the sentence."""
    return "." if match[0].endswith(".") and _NEW_SENTENCE.match(match.string, match.end()) else ""
