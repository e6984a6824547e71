"""From each field's picks to a skeleton's values: absent ones left empty, list items put together."""

from collections.abc import Mapping, Sequence
from typing import Any

from halfbeat.models.worker.canvas import ITEM, Address, item_of
from halfbeat.models.worker.guesses import Pick
from halfbeat.skeleton.slots import Kind, Slot

Picks = Mapping[Address, Sequence[Pick]]

LEAST_PRESENCE = 0.5
LEAST_REQUIRED_PRESENCE = 0.15  # The skeleton's author expects a value, and refusing loses the record.


class Assembly:
    def __init__(self, slots: Sequence[Slot], picks: Picks) -> None:
        self.confidences: dict[str, float] = {}
        self.values = {slot.name: self._value(slot, (slot.name,), slot.name, picks, True) for slot in slots}

    def _value(self, slot: Slot, address: Address, path: str, picks: Picks, expected: bool) -> Any:
        """`expected` says that the object around the slot must be there."""
        expected = expected and slot.required
        if item := item_of(slot):
            groups = _items(item, (*address, ITEM), picks)
            items = [
                self._value(item, (*address, ITEM), f"{path}.{number}", group, True)
                for number, group in enumerate(groups)
            ]
            if not (items or expected):
                return None
            if slot.kind is Kind.LIST:
                return items
            return {pair["name"]: pair["value"] for pair in items if pair["name"]}
        if slot.kind is Kind.OBJECT:
            if not (expected or any(_present(picks, address))):
                return None
            return {
                part.name: self._value(part, (*address, part.name), f"{path}.{part.name}", picks, True)
                for part in slot.fields
            }
        best = max(picks.get(address, ()), key=_rank, default=None)
        presence = best.presence if best else 0.0
        if slot.kind is Kind.BOOLEAN and expected:
            # A flag that must be set is false unless the input says otherwise.
            true = 0.0 if not best else best.confidence if best.value else best.presence - best.confidence
            self.confidences[path] = max(true, 1 - true)
            return true >= LEAST_PRESENCE
        if best and presence >= (LEAST_REQUIRED_PRESENCE if expected else LEAST_PRESENCE):
            self.confidences[path] = best.confidence
            return best.value
        self.confidences[path] = 1 - presence
        return None


def _rank(pick: Pick) -> tuple[bool, float]:
    return pick.presence >= LEAST_PRESENCE and pick.value is True, pick.presence * pick.confidence


def _under(picks: Picks, address: Address) -> list[tuple[Address, Pick]]:
    return [(at, pick) for at, found in picks.items() if at[: len(address)] == address for pick in found]


def _present(picks: Picks, address: Address) -> list[Pick]:
    return [pick for _, pick in _under(picks, address) if pick.presence >= LEAST_PRESENCE]


def _items(item: Slot, address: Address, picks: Picks) -> list[Picks]:
    """The picks of each item of a list, in the source's order."""
    if item.kind not in (Kind.OBJECT, Kind.LIST):
        return [{address: [pick]} for pick in _present(picks, address)]
    openers = picks.get(address, ())
    inner = [(at, pick) for at, pick in _under(picks, address) if at != address]
    groups: list[dict[Address, list[Pick]]] = []
    previous = -1
    for at, pick in sorted(inner, key=lambda each: each[1].span):
        opening = max(
            (each.presence for each in openers if previous < each.span[0] <= pick.span[0]), default=0.0
        )
        previous = pick.span[0]
        # A field that comes a second time opens an item too, even where the model missed its start.
        is_sure_scalar = ITEM not in at[len(address) :] and pick.presence >= LEAST_PRESENCE
        again = is_sure_scalar and groups and _present(groups[-1], at)
        if not groups or opening >= LEAST_PRESENCE or (again and (opening or pick.presence > 0.9)):
            groups.append({})
        groups[-1].setdefault(at, []).append(pick)
    return [group for group in groups if _present(group, address)]
