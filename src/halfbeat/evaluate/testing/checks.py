"""Whether a turn went as its test says. Words are compared by their form, so that a verdict never varies."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Any

from halfbeat.answers.answerer import Answer
from halfbeat.evaluate.testing.cases import DECLINED, ExpectedCall, ScriptedTurn
from halfbeat.models.interface import ToolCall
from halfbeat.values.number_words import CARDINALS, whole_number
from halfbeat.values.text import folded

WORDS_OF_A_PHRASE = 3  # A decline holds "no" or "I" by chance, and this many words only by design.
_CURRENCIES = {"$": "dollars", "£": "pounds", "€": "euros"}
_FORMS = (
    (r"(?<=\d)\s?([ap])\.?m\b", r" \1m"),
    (r"(?<=\d):00(?::00)?\b|(?<=:\d\d):00\b|(?<=\d)\.00?\b|(?<![\d.,:])0(?=\d\b)", ""),
    (r"(?<=\d\.\d)0\b", ""),
    (r"([$£€])\s?(\d+(?:\.\d+)?)", r"\2 \1"),
    (r"[$£€]", lambda sign: f" {_CURRENCIES[sign[0]]} "),
    (r"\b(dollar|pound|euro)\b", r"\1s"),
    (r"%|\bper cent\b", " percent "),
    (r"&", " and "),
    (r"(?<=[\dm])\s?[-–]\s?(?=\d)", " to "),
    (r"['’]", ""),
)


@dataclass
class TurnOutcome:
    heard: str = ""  # If it was spoken.
    reply: str = ""
    answer: Answer | None = None
    calls: list[ToolCall] = field(default_factory=list)
    then: str | None = None
    failure: str = ""

    @property
    def declined(self) -> bool:
        """A set phrase, such as "I can only answer questions about us", gives no answer either."""
        answer = self.answer
        return bool(answer and (answer.declined or answer.is_set_phrase))


def words_of(text: str) -> list[str]:
    """With one spelling for each amount, time and number."""
    text = folded(text)
    for form, plain in _FORMS:
        text = re.sub(form, plain, text)
    words: list[str] = []
    for is_number, group in groupby(re.findall(r"\d+(?:[.:]\d+)*|[^\W\d_]+|[,.;]", text), _is_number_word):
        run = list(group)
        words += [str(number)] if is_number and (number := whole_number(run)) is not None else run
    return [word for word in words if word not in (",", ".", ";")]


def holds(reply: str, expected: str) -> bool:
    """As whole words, together and in order."""
    said, wanted = words_of(reply), words_of(expected)
    if wanted in (["yes"], ["no"]) and said[:1] in (["yes"], ["no"]):
        return wanted == said[:1]
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(said)} "


def problems(turn: ScriptedTurn, outcome: TurnOutcome) -> Iterator[str]:
    if outcome.failure:
        yield outcome.failure
        return
    for group in (*([each] for each in turn.agent), *filter(None, [turn.any_of])):
        if any(_is_met(each, outcome) for each in group):
            continue
        if all(map(_is_decline, group)):
            yield "It should have declined."
        else:
            wanted = " or ".join(f'"{each}"' for each in group)
            yield (
                f"It declined, and should have said {wanted}."
                if outcome.declined
                else f"It did not say {wanted}."
            )
    yield from (f'It said "{each}".' for each in turn.never if holds(outcome.reply, each))
    for expected, made in zip_longest(turn.calls, outcome.calls):
        if not made:
            yield f"It did not call {_written(expected.tool, expected.arguments)}."
        elif not expected:
            yield f"It called {_written(made.name, made.arguments)}, which the test does not expect."
        elif not _is_call(expected, made):
            wanted = _written(expected.tool, expected.arguments)
            yield f"It called {_written(made.name, made.arguments)}, and not {wanted}."
    if turn.then and turn.then != outcome.then:
        yield "It did not hand the call off." if turn.then == "transfer" else "It did not hang up."


def _is_number_word(word: str) -> bool:
    return word in CARDINALS or word in ("hundred", "thousand")


def _is_decline(expected: str) -> bool:
    return expected.lower() in (DECLINED, DECLINED.strip("()"))


def _is_met(expected: str, outcome: TurnOutcome) -> bool:
    if _is_decline(expected):
        return outcome.declined
    if outcome.answer and outcome.answer.declined and len(words_of(expected)) < WORDS_OF_A_PHRASE:
        return False
    return holds(outcome.reply, expected)


def _is_call(expected: ExpectedCall, made: ToolCall) -> bool:
    return expected.tool == made.name and _is_value(expected.arguments, dict(made.arguments))


def _is_value(expected: Any, given: Any) -> bool:
    if isinstance(expected, dict) and isinstance(given, dict):
        return all(_is_value(value, given.get(name)) for name, value in expected.items())
    if isinstance(expected, list) and isinstance(given, list):
        return len(expected) == len(given) and all(map(_is_value, expected, given))
    return bool(expected == given) or str(expected).casefold() == str(given).casefold()


def _written(tool: str, arguments: Any) -> str:
    return f"{tool}({', '.join(f'{name}={json.dumps(value)}' for name, value in arguments.items())})"
