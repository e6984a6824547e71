"""Draws a parameter's slot, its value, and the words that say it.

Words that are to be copied stand between two marks until the source is complete, and their value is a `Mark`.
"""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from halfbeat.lab.training.examples import Span
from halfbeat.lab.training.generated.requests.grammar import Grammar
from halfbeat.lab.training.generated.requests.toolbox import Parameter, ToolTemplate
from halfbeat.skeleton.slots import Kind, Option, Slot

OPENING = "[\ue000-\uefff]"
_CLOSING = "\uf000"
_ANY_MARK = re.compile("[\ue000-\uf000]")
_RANGE = re.compile(r"(-?[\d.]+)-(-?[\d.]+)")
_ARTICLE = re.compile(r"(?:(?:the|an?|my) )?")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = dict(enumerate(_COUNTING.split())) | {15: "fifteen", 20: "twenty", 25: "twenty-five"}
_NUMBER_WORDS |= {30: "thirty", 40: "forty", 45: "forty five", 50: "fifty", 60: "sixty", 90: "ninety"}
_AROUND_NUMBER = {
    "$": ("${}", "${}", "${}", "{} dollars", "£{}", "€{}", "{} euros", "{} USD", "{}"),
    "%": ("{}%", "{}%", "{} percent"),
}


@dataclass(frozen=True)
class Mark:
    opening: str


@dataclass(frozen=True)
class ArgumentMention:
    slot: Slot
    value: Any
    words: str  # As a phrasing says it.
    bare: str  # As an answer to a question about it.


def unmarked(text: str) -> str:
    return _ANY_MARK.sub("", text)


def with_spans(value: Any, marked: str) -> Any:
    """The value with each mark replaced by its place in the unmarked text."""
    if isinstance(value, dict):
        return {name: with_spans(inner, marked) for name, inner in value.items()}
    if isinstance(value, list):
        return [with_spans(inner, marked) for inner in value]
    if not isinstance(value, Mark):
        return value
    before, after = marked.split(value.opening, 1)
    start = len(unmarked(before))
    return Span(start, start + after.index(_CLOSING))


class Mentions:
    """The mentions of one request."""

    def __init__(self, grammar: Grammar, objects: Mapping[str, ToolTemplate]) -> None:
        self._grammar, self._rng, self._objects = grammar, grammar.rng, objects
        self._openings = map(chr, itertools.count(0xE000))
        self._last_number = 0.0

    def of_all(self, parameters: Sequence[Parameter], in_item: bool = False) -> list[ArgumentMention]:
        """One for each parameter, with different words where the pools allow."""
        mentions: dict[str, ArgumentMention] = {}
        for parameter in parameters:
            mention = self.of(parameter, in_item)
            for _ in range(4):
                if unmarked(mention.bare) in map(unmarked, (other.bare for other in mentions.values())):
                    mention = self.of(parameter, in_item)
            mentions[parameter.names[0]] = mention
        return list(mentions.values())

    def of(self, parameter: Parameter, in_item: bool = False) -> ArgumentMention:
        slot = Slot(self._rng.choice(parameter.names), description=parameter.description)
        if "*" in parameter.signs:
            return self._list(slot, parameter)
        return self._single(slot, parameter, in_item)

    def _single(self, slot: Slot, parameter: Parameter, in_item: bool) -> ArgumentMention:
        if parameter.type[0] == "&":
            return self._object(slot, self._objects[parameter.type], in_item)
        if "?" in parameter.signs:
            return self._boolean(slot, parameter.type[1:-1].split("|"))
        if parameter.type[0] == "{":
            return self._choices(slot, parameter.type[1:-1], 1, in_item)[0]
        if parameter.type == "#":
            return self._copied(replace(slot, kind=Kind.INTEGER), str(int(10 ** self._rng.uniform(1.3, 7))))
        if bounds := _RANGE.fullmatch(parameter.type):
            return self._number(slot, parameter.signs, bounds[1], bounds[2])
        return self._text(slot, parameter)

    def _copied(self, slot: Slot, text: str, around: str = "{}") -> ArgumentMention:
        mark = Mark(next(self._openings))
        words = around.format(mark.opening + text + _CLOSING)
        return ArgumentMention(slot, mark, words, words)

    def _text(self, slot: Slot, parameter: Parameter) -> ArgumentMention:
        text = " ".join(self._grammar.say(("" if "(" in parameter.type else "@") + parameter.type).split())
        if '"' in parameter.signs:
            return self._copied(slot, text, self._rng.choice(("{}", "{}", "'{}'", '"{}"')))
        if parameter.type == "date" and self._rng.random() < 0.5:
            slot = replace(slot, kind=Kind.DATE)
        value = _ARTICLE.sub("", text, count=1)
        return self._copied(slot, value, text.removesuffix(value) + "{}")

    def _number(self, slot: Slot, signs: str, least: str, most: str) -> ArgumentMention:
        rng, low, high = self._rng, float(least), float(most)
        decimals = len(least.partition(".")[2])
        wide = low > 0 and high / low >= 20
        number = math.exp(rng.uniform(math.log(low), math.log(high))) if wide else rng.uniform(low, high)
        if wide and number > 100 and rng.random() < 0.75:
            number = float(f"{number:.2g}")
        number += self._last_number if "+" in signs else 0
        places = decimals if abs(number) < 1 or rng.random() < 0.5 else 0
        number = self._last_number = round(number, places) + 0.0
        text = f"{number:{',' if wide and rng.random() < 0.5 else ''}.{places}f}"
        around = rng.choice(_AROUND_NUMBER.get(signs.strip("*+"), ("{}",)))
        if around in ("{}", "{} dollars", "{} percent") and "*" not in signs and rng.random() < 0.2:
            text = _NUMBER_WORDS.get(int(text), text) if text.isdigit() else text
        kind = (
            Kind.NUMBER if decimals or rng.random() < (0.6 if signs.strip("*+") else 0.15) else Kind.INTEGER
        )
        return self._copied(replace(slot, kind=kind), text, around)

    def _boolean(self, slot: Slot, sides: list[str]) -> ArgumentMention:
        value = self._rng.random() < 0.6
        words = self._grammar.say(self._rng.choice(sides[not value].split("~")))
        return ArgumentMention(replace(slot, kind=Kind.BOOLEAN), value, words, "yes" if value else "no")

    def _choices(self, slot: Slot, pattern: str, count: int, in_item: bool) -> list[ArgumentMention]:
        rng = self._rng
        options = pattern.split("|")
        if pattern[0] == "@":
            drawn = (self._grammar.say(pattern) for _ in range(rng.choice((5, 8, 12, 25, 50))))
            options = list(dict.fromkeys(" ".join(option.split()) for option in drawn))[:40]
        ways = {re.split("[~:]", option)[0]: option.split(":")[-1].split("~") for option in options}
        chosen = rng.sample(list(ways), min(count, len(ways)))
        said = [rng.choice(ways[name]).replace("_", " ") for name in chosen]
        literally = said == [name.replace("_", " ") for name in chosen]
        if in_item or (literally and rng.random() < 0.15):
            return [self._copied(slot, words) for words in said]
        case = rng.choice((str, str, str, str.lower, str.upper, str.title))
        gap = rng.choice("_ ")
        values = {name: int(name) if name.isdigit() else case(re.sub("[ _]", gap, name)) for name in ways}
        slot = replace(slot, kind=Kind.CHOICE, options=tuple(map(Option, dict.fromkeys(values.values()))))
        return [
            ArgumentMention(slot, values[name], words, name.replace("_", " "))
            for name, words in zip(chosen, said, strict=True)
        ]

    def _object(self, slot: Slot, entry: ToolTemplate, in_item: bool) -> ArgumentMention:
        fields = self.of_all(entry.parameters, in_item)
        values = {}

        def mention(index: int) -> str:
            values[entry.parameters[index].names[0]] = fields[index].value
            return fields[index].words

        words = self._grammar.say(self._rng.choice(entry.phrasings), mention).strip(" ,")
        # The items of a list share one slot, so their fields keep their first names.
        slots = tuple(
            replace(field.slot, name=parameter.names[0], required=False)
            for field, parameter in zip(fields, entry.parameters, strict=True)
        )
        return ArgumentMention(replace(slot, kind=Kind.OBJECT, fields=slots), values, words, words)

    def _list(self, slot: Slot, parameter: Parameter) -> ArgumentMention:
        rng, item = self._rng, Slot(slot.name)
        numeric = bool(_RANGE.fullmatch(parameter.type))
        count = rng.randint(3, 8) if numeric else rng.choice((1, 2, 2, 2, 3, 3, 4))
        if parameter.type[0] == "{":
            items = self._choices(item, parameter.type[1:-1], min(count, 3), in_item=False)
        else:
            drawn = [self._single(item, parameter, in_item=True) for _ in range(count)]
            items = drawn if numeric else list({unmarked(one.words): one for one in drawn}.values())
        *others, last = (one.words for one in items)
        joint = rng.choice((" and ", " and ", ", and ", ", "))
        words = ", ".join(others) + joint + last if others else last
        if parameter.type[0] != "&" and rng.random() < (0.35 if numeric else 0.04):
            words = f"[{rng.choice((', ', ', ', ',')).join([*others, last])}]"
        slot = replace(slot, kind=Kind.LIST, item=items[0].slot)
        return ArgumentMention(slot, [one.value for one in items], words, words)
