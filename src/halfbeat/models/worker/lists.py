"""A list's items, chosen with the other slots and the source's own brackets in view."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from halfbeat.models.worker.canvas import ITEM, Gap
from halfbeat.models.worker.picks import LEAST_PRESENCE, Guess, Pick, ReadValue, Span, overlap
from halfbeat.skeleton.slots import Kind

# Set on the tuning splits.
ALSO_AN_ITEM = 0.01  # The odds for words that another slot is sure of.
IN_ORDER = 0.3  # Added for each list, if the lists take the brackets in the skeleton's order.
MOST_LISTS = 4  # Every way to pair them with brackets is tried.
_ELEMENT = r"""(?:"[^"\n]*"|'[^'\n]*'|[^][(){},\s"'][^][(){},\n]*)"""
_BRACKETED = re.compile(rf"[\[(] ?({_ELEMENT}(?:, ?{_ELEMENT})+) ?[\])]")


def settled_lists(source: str, guesses: Mapping[Gap, Guess], read_value: ReadValue) -> dict[Gap, Guess]:
    """New guesses for the lists of copied values."""
    taken = [pick for gap, guess in guesses.items() if not gap.field.repeated for pick in guess.picks]
    lists = {
        gap: replace(guess, picks=[_beside(pick, taken) for pick in guess.picks])
        for gap, guess in guesses.items()
        if gap.field.address[-1] == ITEM
        and gap.field.address.count(ITEM) == 1
        and not (gap.field.opens_items or gap.field.options)
        and gap.field.address[:-1] not in (other.field.address for other in guesses)  # One value or several.
    }
    return lists | _from_brackets(source, lists, read_value)


def _beside(item: Pick, taken: list[Pick]) -> Pick:
    claim = max((pick.confidence for pick in taken if overlap(pick.span, item.span)), default=0.0)
    odds = 1 - claim * (1 - ALSO_AN_ITEM)
    kept = odds / (item.presence * odds + 1 - item.presence)
    return replace(item, presence=item.presence * kept, confidence=item.confidence * kept)


def _from_brackets(source: str, lists: Mapping[Gap, Guess], read_value: ReadValue) -> dict[Gap, Guess]:
    """The model says which brackets a list means, and all that is in them is its items."""
    offers: dict[tuple[Gap, Span], list[Pick]] = {}
    for (gap, guess), found in itertools.product(lists.items(), _BRACKETED.finditer(source)):
        picks = [*_elements(gap, guess, found, read_value)]
        if all(picks) and (found[0][0] == "[" or gap.field.slot.kind is not Kind.TEXT):
            offers[gap, found.span()] = [pick for pick in picks if pick]
    belief = {key: sum(pick.presence for pick in picks) / len(picks) for key, picks in offers.items()}
    spans = sorted({span for (_, span), share in belief.items() if share >= LEAST_PRESENCE / 2})
    gaps = [
        gap
        for gap, guess in lists.items()
        if any((gap, span) in offers for span in spans) and _is_only_in(guess, spans)
    ]
    if not 0 < len(gaps) == len(spans) <= MOST_LISTS:
        return {}

    def worth(order: tuple[Span, ...]) -> float:
        shares = (belief.get(key, -MOST_LISTS) for key in zip(gaps, order, strict=True))
        return sum(shares) + IN_ORDER * len(gaps) * ([*order] == spans)

    return {
        key[0]: Guess([replace(pick, presence=1.0, confidence=belief[key]) for pick in offers[key]], 1.0)
        for key in zip(gaps, max(itertools.permutations(spans), key=worth), strict=True)
        if key in offers
    }


def _elements(gap: Gap, guess: Guess, found: re.Match[str], read_value: ReadValue) -> Iterator[Pick | None]:
    for element in re.compile(_ELEMENT).finditer(found.string, *found.span(1)):
        near = (pick.presence for pick in guess.picks if overlap(pick.span, element.span()))
        value, presence = read_value(gap.field.slot, element[0]), max(near, default=0.0)
        yield None if value is None else Pick(value, [], presence, presence, element.span())


def _is_only_in(guess: Guess, spans: list[Span]) -> bool:
    sure = (pick for pick in guess.picks if pick.presence >= LEAST_PRESENCE)
    return all(any(overlap(pick.span, span) for span in spans) for pick in sure)
