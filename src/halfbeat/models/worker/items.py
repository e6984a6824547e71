"""The picks of a list's fields, put together into its items."""

from collections.abc import Mapping, Sequence

from halfbeat.models.worker.canvas import ITEM, Address
from halfbeat.models.worker.picks import LEAST_PRESENCE, Pick, overlap
from halfbeat.skeleton.slots import Kind, Slot

Picks = Mapping[Address, Sequence[Pick]]
Group = dict[Address, list[Pick]]

SURE_ITEM = 0.75
FARTHEST = 40  # Characters between an item and a faint value that completes it.


def present(picks: Picks, address: Address) -> list[Pick]:
    return [pick for _, pick in _under(picks, address) if pick.presence >= LEAST_PRESENCE]


def items_in(item: Slot, address: Address, picks: Picks, least: float) -> Sequence[Picks]:
    """The picks of each item, in the source's order. With none, one of `least` presence will do."""
    if item.kind not in (Kind.OBJECT, Kind.LIST):
        faint = [pick for pick in picks.get(address, ()) if pick.presence >= least and pick.span[1]]
        best = sorted(faint, key=lambda pick: pick.presence)[-1:]
        return [{address: [pick]} for pick in _alike(present(picks, address)) or best]
    inner = sorted(
        (each for each in _under(picks, address) if each[0] != address), key=lambda each: each[1].span
    )
    sure = [(at, pick) for at, pick in inner if pick.presence >= LEAST_PRESENCE]
    groups = _in_step(sure, address) or _by_openers(sure, address, picks.get(address, ()))
    for at, pick in sorted(inner, key=lambda each: -each[1].presence):
        if not any(overlap(pick.span, other.span) for group in groups for _, other in _under(group, ())):
            nearest = min(groups, key=lambda group: (_distance(group, at, pick), at in group), default=None)
            if nearest is not None and _distance(nearest, at, pick) <= FARTHEST:
                nearest.setdefault(at, []).append(pick)
    return groups


def _under(picks: Picks, address: Address) -> list[tuple[Address, Pick]]:
    return [(at, pick) for at, found in picks.items() if at[: len(address)] == address for pick in found]


def _alike(picks: list[Pick]) -> list[Pick]:
    """Among codes a doubtful word is no item, and nor among words a doubtful code."""

    def has_digits(pick: Pick) -> bool:
        return any(map(str.isdecimal, str(pick.value)))

    surest = max(picks, key=lambda pick: pick.presence, default=None)
    return [
        pick
        for pick in picks
        if not pick.span[1]
        or pick.presence >= SURE_ITEM
        or (surest and has_digits(pick) == has_digits(surest))
    ]


def _distance(group: Group, at: Address, pick: Pick) -> int:
    """A field that the item already has counts as far."""
    gaps = (max(other.span[0] - pick.span[1], pick.span[0] - other.span[1]) for _, other in _under(group, ()))
    return min(gaps) + FARTHEST * (at in group)


def _in_step(sure: Sequence[tuple[Address, Pick]], address: Address) -> list[Group]:
    """If each of the fields comes once before any comes again, they need no marks between the items."""
    fields = {at for at, _ in sure}
    if not sure or any(ITEM in at[len(address) :] for at in fields):
        return []
    groups = [
        {at: [pick] for at, pick in sure[start : start + len(fields)]}
        for start in range(0, len(sure), len(fields))
    ]
    return groups if all(len(group) == len(fields) for group in groups) else []


def _by_openers(
    sure: Sequence[tuple[Address, Pick]], address: Address, openers: Sequence[Pick]
) -> list[Group]:
    groups: list[Group] = []
    previous = -1
    for at, pick in sure:
        opening = max(
            (each.presence for each in openers if previous < each.span[0] <= pick.span[0]), default=0.0
        )
        previous = pick.span[0]
        # A field that comes a second time opens an item too, even where the model missed its start.
        again = ITEM not in at[len(address) :] and groups and at in groups[-1]
        if not groups or opening >= LEAST_PRESENCE or (again and (opening or pick.presence > 0.9)):
            groups.append({})
        groups[-1].setdefault(at, []).append(pick)
    return groups
