"""From each field's picks to a skeleton's values: absent ones left empty, list items put together."""

from collections.abc import Mapping, Sequence
from typing import Any

from halfbeat.models.worker.canvas import ITEM, Address, item_of
from halfbeat.models.worker.items import Picks, items_in, present
from halfbeat.models.worker.picks import LEAST_PRESENCE, Pick, Unread
from halfbeat.skeleton.doubts import doubt_about
from halfbeat.skeleton.slots import Kind, Slot
from halfbeat.skeleton.unions import several_of

LEAST_REQUIRED_PRESENCE = 0.15  # The skeleton's author expects a value, and refusing loses the record.
LEAST_IN_ITEM = 0.03  # Of a required field, in an item that its other fields show to be there.
LEAST_UNREAD = 0.3


class Assembly:
    def __init__(self, slots: Sequence[Slot], picks: Picks, unread: Mapping[Address, Unread] = {}) -> None:
        self.confidences: dict[str, float] = {}
        self.unclear: dict[str, str] = {}
        self._unread = unread
        self.values = {slot.name: self._value(slot, (slot.name,), slot.name, picks, True) for slot in slots}

    def _value(self, slot: Slot, address: Address, path: str, picks: Picks, expected: bool) -> Any:
        """`expected` says that the object around the slot must be there."""
        expected = expected and slot.required
        if (several := several_of(slot)) and len(present(picks, (*address, ITEM))) > 1:
            slot = several
        if item := item_of(slot):
            least = LEAST_REQUIRED_PRESENCE if expected else LEAST_PRESENCE
            groups = items_in(item, (*address, ITEM), picks, least)
            self._is_unclear(item, (*address, ITEM), path, 0.0)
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
            if not (expected or any(present(picks, address))):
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
        if best and slot.kind is Kind.BOOLEAN:  # Half a yes and half a no are not a value.
            presence = best.confidence
        least = LEAST_IN_ITEM if ITEM in address else LEAST_REQUIRED_PRESENCE
        if not (best and ITEM in address) and self._is_unclear(slot, address, path, presence):
            return None
        if best and presence >= (least if expected else LEAST_PRESENCE):
            self.confidences[path] = best.confidence
            return best.value
        self.confidences[path] = 1 - presence
        return None

    def _is_unclear(self, slot: Slot, address: Address, path: str, presence: float) -> bool:
        """Whether the words that the model believes in most are no legal value. If so, it notes why."""
        unread = self._unread.get(address)
        doubt = unread and unread.chance > max(presence, LEAST_UNREAD) and doubt_about(slot, unread.text)
        if unread and doubt:
            self.unclear[path], self.confidences[path] = f"{path} {doubt}.", 1 - unread.chance
        return bool(doubt)


def _rank(pick: Pick) -> tuple[bool, float]:
    return pick.presence >= LEAST_PRESENCE and pick.value is True, pick.presence * pick.confidence
