"""Finds payment card numbers, as digits or words, whole or given over several turns, and masks them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from halfbeat.values.number_words import CARDINALS

MASK = "[masked]"
SHORTEST, LONGEST = 13, 19
LEAST_PART = 4  # Fewer digits than this say nothing of a card.
PATIENCE_TURNS = 3  # For the rest of a number, or for its expiry date and security code.
_WORDS = {word: str(value) for word, value in CARDINALS.items()} | {"oh": "0", "o": "0", "nought": "0"}
_TIMES = {"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
_ZEROS = {"hundred": 2, "thousand": 3}
_BETWEEN = {"uh", "um", "er", "erm", "dash", "hyphen", "space"}
# Dates, times, prices and fractions are matched whole, so that their digits join no run.
_TOKEN = re.compile(
    r"(?P<other>(?<![\d-])\d{4}-[01]\d-[0-3]\d(?![\d-])|(?<!\d)\d\d?:\d\d(?::\d\d)?(?!\d)"
    r"|[$£€]\d{1,6}(?:[.,]\d{2,3})?(?!\d)|(?<![\d.])\d{1,3}\.\d{5,11}(?![\d.])|\b0\.\d+)"
    r"|\d+|[^\W\d_]+"
)
_ISSUED = re.compile(r"2[2-7]|[3-6]|8[12]|9792")
_USUAL = re.compile(r"\d{16}|3[47]\d{13}|3[0689]\d{12}")


@dataclass(frozen=True)
class DigitRun:
    """Numbers that follow one another with no other word between them."""

    start: int
    end: int
    groups: tuple[str, ...]

    @property
    def digits(self) -> str:
        return "".join(self.groups)


def digit_runs(text: str) -> list[DigitRun]:
    runs: list[DigitRun] = []
    tokens: list[re.Match[str]] = []
    for token in (*_TOKEN.finditer(text), None):
        word = token[0].lower() if token and not token["other"] else ""
        if token and (word.isdecimal() or word in _WORDS or word in _TIMES or word in _ZEROS):
            tokens.append(token)
        elif tokens and word not in _BETWEEN and not (word == "and" and tokens[-1][0].lower() in _ZEROS):
            if groups := _groups([each[0].lower() for each in tokens]):
                runs.append(DigitRun(tokens[0].start(), tokens[-1].end(), groups))
            tokens = []
    return runs


def _groups(words: Sequence[str]) -> tuple[str, ...]:
    groups: list[str] = []
    room = 0  # The zeros at the end of the last group that a smaller number fills, as in "forty two".
    for before, word in zip(["", *words], words, strict=False):
        if word in _ZEROS and groups:
            zeros = _ZEROS[word]
            if room > zeros - 1 and len(groups[-1]) > 3:  # "Four thousand two hundred."
                groups[-1] = groups[-1][:-3] + groups[-1][-1] + "00"
            else:
                groups[-1] += "0" * zeros
            room = zeros
        elif word.isdecimal():
            groups.append("".join(str(int(digit)) for digit in word) * _TIMES.get(before, 1))
            room = 0
        elif digits := _WORDS.get(word):
            if digits != "0" and len(digits) <= room and before not in _TIMES:
                groups[-1] = groups[-1][: -len(digits)] + digits
                room = 2 if before == "thousand" and len(digits) == 1 else 0
            else:
                groups.append(digits * _TIMES.get(before, 1))
                room = 0
            room = 1 if int(digits) >= 20 else room
    return tuple(groups)


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _is_valid(digits: str) -> bool:
    return SHORTEST <= len(digits) <= LONGEST and bool(_ISSUED.match(digits)) and _passes_luhn(digits)


def _spans(parts: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Each stretch of parts that has as many digits as a card may."""
    for first in range(len(parts)):
        digits = ""
        for last in range(first, min(first + LONGEST, len(parts))):
            if len(digits := digits + parts[last]) > LONGEST:
                break
            if len(digits) >= SHORTEST:
                yield first, last + 1, digits


def _holds_a_card(run: DigitRun, text: str) -> bool:
    digits = run.digits
    if len(digits) < SHORTEST or (text[run.start - 1 : run.start] == "+" and len(digits) <= 15):
        return False
    # One digit misheard, dropped or doubled fails the checksum, and still gives the card away.
    if (14 <= len(digits) <= 17 and _ISSUED.match(digits)) or (
        len(digits) in (15, 16) and digits[0] != "0" and _passes_luhn(digits)
    ):
        return True
    with_more = len(digits) <= 32 and any(_is_valid(digits[:size]) for size in (15, 16))  # An expiry date.
    in_fours = "4444" in "".join(str(min(len(group), 9)) for group in run.groups) and _ISSUED.match(digits)
    return bool(with_more or in_fours) or any(_is_valid(each) for *_, each in _spans(run.groups))


def _in_parts(runs: Sequence[tuple[int, DigitRun]]) -> set[int]:
    """Which of the runs make a card together. Each comes with the number of its turn."""
    found: set[int] = set()
    for first, end, digits in _spans([run.digits for _, run in runs]):
        turns, parts = zip(*runs[first:end], strict=True)
        if len(parts) == 1 or not _ISSUED.match(digits):
            continue
        is_close = all(later - earlier <= PATIENCE_TURNS for earlier, later in pairwise(turns))
        if (_USUAL.fullmatch(digits) and _passes_luhn(digits)) or (is_close and _may_be_misheard(parts)):
            found.update(range(first, end))
    return found


def _may_be_misheard(parts: Sequence[DigitRun]) -> bool:
    """Recognition miscounts repeated digits. A phone number and a short code are as long, and are no card."""
    sizes = [len(part.digits) for part in parts]
    has_phone = any([*map(len, part.groups)] in ([3, 3, 4], [3, 4]) for part in parts)
    return 14 <= sum(sizes) <= 18 and min(sizes) >= (8 if max(sizes) == 10 else 3) and not has_phone


def card_parts(texts: Sequence[str]) -> set[str]:
    """The runs of digits in one speaker's turns that are a card, a part of one, or the code that follows."""
    runs = [(at, run) for at, text in enumerate(texts) for run in digit_runs(text)]
    found = {number for number, (at, run) in enumerate(runs) if _holds_a_card(run, texts[at])}
    for chosen in _streams([run for _, run in runs]):
        found |= {chosen[each] for each in _in_parts([runs[number] for number in chosen])}
    parts = {runs[number][1].digits for number in found}
    for number, (at, run) in enumerate(runs):
        follows = any(each < number and at - runs[each][0] <= PATIENCE_TURNS for each in found)
        if follows and 3 <= len(run.digits) <= 8 and len(run.digits) != 7:  # Seven make a phone number.
            parts.add(run.digits)
    return parts


def unfinished_parts(texts: Sequence[str]) -> set[str]:
    """Those that the speaker's next turns may yet make into a card."""
    runs = [(at, run) for at, text in enumerate(texts) for run in digit_runs(text)]
    parts: set[str] = set()
    for chosen in _streams([run for _, run in runs]):
        if chosen and runs[chosen[-1]][0] >= len(texts) - PATIENCE_TURNS:
            stream = [runs[number][1].digits for number in chosen[-LONGEST:]]
            for first in range(len(stream)):
                if LEAST_PART <= len(digits := "".join(stream[first:])) < 16 and _ISSUED.match(digits):
                    parts.update(stream[first:])
    return parts


def _streams(runs: Sequence[DigitRun]) -> Iterator[list[int]]:
    """All the runs, and again without the short ones that may come between, as in "one moment"."""
    for least in (1, 2, LEAST_PART):
        yield [number for number, run in enumerate(runs) if len(run.digits) >= least]


def masked(text: str, parts: Collection[str] = ()) -> str:
    """Without its card numbers, the given `parts` of one, or any piece or repeat of those."""
    long = [part for part in parts if len(part) >= LEAST_PART]
    for run in reversed(digit_runs(text)):
        digits = run.digits
        repeats = len(digits) >= LEAST_PART and any(
            digits in part or (part in digits and len(digits) % 4 == 0) for part in long
        )
        if digits in parts or repeats or _holds_a_card(run, text):
            text = text[: run.start] + MASK + text[run.end :]
    return text


def may_give_away(transcript: str, parts: Collection[str]) -> bool:
    """Whether a recording may hold some of a card. Its transcript may have fewer digits than were spoken."""
    runs = digit_runs(transcript)
    return any(len(run.digits) >= 3 or run.digits in parts for run in runs) or len(runs) >= LEAST_PART
