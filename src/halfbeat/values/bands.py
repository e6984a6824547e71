"""Ranges of numbers, as a table's rows name them: "Up to 5 miles", "6 to 10", "Over 50 kg"."""

import re
from fractions import Fraction

from halfbeat.values.numbers import read_number

_NUMBER = r"[$£€]?(\d[\d,]*(?:\.\d+)?)"
_BETWEEN = re.compile(rf"{_NUMBER}[a-z ]*?(?: to | ?[-–] ?){_NUMBER}")
_BOUND = re.compile(
    rf"(?P<before>up to|under|below|less than|over|above|more than|at least)? ?{_NUMBER}"
    r"(?P<after>\+|.* (?:or|and) (?:more|over|up|above|older|less|under|fewer|younger))?"
)
_BELOW = ("up to", "under", "below", "less than", "less", "fewer", "younger")


def in_band(name: str, text: str) -> bool | None:
    """Whether the one number in `text` is in the range. None if there is no range, or not one number."""
    number, name = read_number(text), name.lower()
    if number is None or (number == 1 and "1" not in text):  # "That one" is no amount.
        return None
    if (own := _BOUND.search(text.lower())) and own["before"] not in (None, "up to", "at least"):
        # "Over 800" is not in a range that ends there.
        number += Fraction(-1 if own["before"] in _BELOW else 1, 100)
    if between := _BETWEEN.search(name):
        low, high = (float(end.replace(",", "")) for end in between.groups())
        return low <= number <= high
    if not ((bound := _BOUND.search(name)) and (bound["before"] or bound["after"])):
        return None
    edge, word = float(bound[2].replace(",", "")), bound["before"] or bound["after"].split()[-1]
    if number == edge:
        return word in ("up to", "at least") or not bound["before"]
    return (number < edge) == (word in _BELOW)
