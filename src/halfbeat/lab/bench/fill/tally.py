"""Filled values against their labels. Letter case, spacing and the order of a list do not count."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from halfbeat.lab.bench.fill.cases import Tally
from halfbeat.skeleton.skeleton import Values

Path = tuple[str, ...]


@dataclass(frozen=True)
class _Pair:
    path: Path  # In what was given.
    wanted: Any
    given: Any
    is_slot: bool = True  # A list's surplus item is wrong, but fills no absent slot.


def tally(wanted: Values, values: Values, confidences: Mapping[str, float]) -> Tally:
    """Top-level slots that `wanted` leaves out are not judged."""
    given = {name: values.get(name) for name in wanted}
    pairs = list(_pairs(wanted, given, ()))
    right = {pair.path for pair in pairs if _same(pair.wanted, pair.given)}
    absent = [pair for pair in pairs if pair.is_slot and not leaves(pair.wanted)]
    rated = ((_confidence(path, confidences), path in right) for path in leaves(given))
    return Tally(
        wanted=len(leaves(wanted)),
        given=len(leaves(given)),
        right=len(right),
        absent=len(absent),
        invented=sum(bool(leaves(pair.given)) for pair in absent),
        confidences=tuple((level, is_right) for level, is_right in rated if level is not None),
    )


def leaves(value: Any, path: Path = ()) -> list[Path]:
    """The paths of the single values in it."""
    if not isinstance(value, dict | list):
        return [] if value is None else [path]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return [found for key, part in parts for found in leaves(part, (*path, str(key)))]


def _pairs(wanted: Any, given: Any, path: Path) -> Iterator[_Pair]:
    if wanted and isinstance(wanted, dict) and isinstance(given, dict | None):
        given = given or {}
        for key in wanted | given:
            yield from _pairs(wanted.get(key), given.get(key), (*path, key))
    elif wanted and isinstance(wanted, list) and isinstance(given, list):
        partners = _partners(wanted, given)
        for at, item in enumerate(given):
            if at in partners:
                yield from _pairs(wanted[partners[at]], item, (*path, str(at)))
            else:
                yield _Pair((*path, str(at)), None, item, is_slot=False)
    else:
        yield _Pair(path, wanted, given)


def _partners(wanted: list[Any], given: list[Any]) -> dict[int, int]:
    """For given items, the wanted ones most like them, so that one skipped item spoils no others."""
    likeness = {
        (at, other): sum(_same(pair.wanted, pair.given) for pair in _pairs(label, item, ()))
        for at, item in enumerate(given)
        for other, label in enumerate(wanted)
    }
    partners: dict[int, int] = {}
    for at, other in sorted(likeness, key=lambda both: -likeness[both]):
        if at not in partners and other not in partners.values():
            partners[at] = other
    return partners


def _same(wanted: Any, given: Any) -> bool:
    if isinstance(wanted, tuple):
        return any(_same(spelling, given) for spelling in wanted)
    if isinstance(wanted, str) and isinstance(given, str):
        return wanted.casefold().split() == given.casefold().split()
    if isinstance(wanted, int | float) and isinstance(given, int | float):
        return wanted == given and isinstance(wanted, bool) == isinstance(given, bool)
    return False


def _confidence(path: Path, confidences: Mapping[str, float]) -> float | None:
    """Its own, or that of the nearest list or object around it."""
    around = (".".join(path[:length]) for length in range(len(path), 0, -1))
    return next((confidences[name] for name in around if name in confidences), None)
