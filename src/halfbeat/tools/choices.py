"""A tool's choices as they are spoken: what the ears listen for, and which of them were plainly said."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from halfbeat.models.worker.canvas import in_words
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Slot
from halfbeat.speech.reading import spoken
from halfbeat.tools.tool import AgentTool
from halfbeat.values.text import plain_words

MOST_WORDS, LONGEST_OPTION_WORDS = 80, 8
LEAST_LETTERS = 4  # "On", "no" and "one" are said all the time without being meant as choices.
LETTERS_PER_SLIP = 5  # Recognition may get one letter in so many wrong.
SLIP_COST = 3
_NEGATIONS = {"no", "not", "without", "hold", "except", "instead", "than"}
# Words that ask for something and say nothing about it.
_ASKING = set(
    plain_words(
        "a an the and with also of for to in it that i i'd i'll i'm me my we we'd us you can could may would "
        "will like love want need get have take give make bring order please thanks thank hi hello hey um uh "
        "okay ok yes just some one"
    ).split()
)


@dataclass(frozen=True)
class Said:
    values: Values
    ruled_out: set[str]  # The slots of which a choice was refused: "no sugar".
    is_all: bool  # The words ask for those choices, and say nothing else.


def phrases(tools: Iterable[AgentTool]) -> tuple[str, ...]:
    """Few of the choices that between them have every word of all, since a long prompt slows the ears."""
    kept: list[str] = []
    for slot in _with_options(slot for tool in tools if tool.fillable for slot in tool.skeleton.slots):
        covered: set[str] = set()
        options = [in_words(each.value) for each in slot.options if isinstance(each.value, str)]
        for option in sorted(options, key=lambda option: -len(option.split())):
            if not covered.issuperset(words := option.lower().split()):
                covered.update(words)
                kept.append(option)
    return tuple(dict.fromkeys(kept))


def said_in(text: str, slots: Sequence[Slot]) -> Said:
    """A slot with two of its choices said, or whose choices another slot shares, is left to the worker."""
    words = plain_words(spoken(text)).split()[-MOST_WORDS:]
    options = [
        (slot.name, option.value, letters)
        for slot in slots
        for option in slot.options
        if isinstance(option.value, str) and len(letters := _letters(option.value)) >= LEAST_LETTERS
        if not option.value.isdecimal()  # "Right" is nearly "eight", and "4.2" has a four in it.
    ]
    uses = Counter(letters for *_, letters in options)
    options = [option for option in options if uses[option[2]] == 1]
    free, found, ruled_out = [True] * len(words), [], set()
    for start, end, number in _matches(words, [letters for *_, letters in options]):
        if all(free[start:end]):
            free[start:end] = [False] * (end - start)
            name, value, _ = options[number]
            before = [
                word
                for word in words[max(start - 2, 0) : start]
                if word not in ("a", "an", "the", "any", "of")
            ]
            if before and before[-1] in _NEGATIONS:
                ruled_out.add(name)
            else:
                found.append((name, value))
    times = Counter(name for name, _ in set(found))
    values: Values = {name: value for name, value in found if times[name] == 1}
    rest = {word for word, is_free in zip(words, free, strict=True) if is_free}
    return Said(values, ruled_out - times.keys(), rest <= _ASKING and len(values) == len(times))


def _with_options(slots: Iterable[Slot]) -> Iterator[Slot]:
    for slot in slots:
        if slot.options:
            yield slot
        yield from _with_options([*slot.fields, *([slot.item] if slot.item else [])])


@lru_cache(maxsize=4_096)
def _letters(option: str) -> str:
    """Without spaces, since where one word ends is the first thing that recognition gets wrong."""
    return plain_words(spoken(in_words(option))).replace(" ", "")


def _matches(words: Sequence[str], options: Sequence[str]) -> list[tuple[int, int, int]]:
    """The start, end and option of each match: long and exact ones first."""
    spans = [
        (start, end)
        for start in range(len(words))
        for end in range(start + 1, min(start + LONGEST_OPTION_WORDS, len(words)) + 1)
    ]
    if not (spans and options):
        return []
    heard = ["".join(words[start:end]) for start, end in spans]
    slips = process.cdist(heard, options, scorer=Levenshtein.distance, dtype=np.int32)
    lengths = np.array([len(option) for option in options])
    worth = lengths - SLIP_COST * slips
    near = np.argwhere(slips * LETTERS_PER_SLIP <= lengths).tolist()
    return [(*spans[span], option) for span, option in sorted(near, key=lambda at: -worth[at[0], at[1]])]
