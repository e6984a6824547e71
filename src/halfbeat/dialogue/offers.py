"""What a tool's result offers when it is sentences and not data, as most MCP servers' results are."""

from collections.abc import Callable, Sequence

from halfbeat.models.worker.assembly import Assembly
from halfbeat.skeleton.skeleton import Values
from halfbeat.skeleton.slots import Kind, Slot

LEAST_SURE = 0.8  # The worker is less sure of one value where the words hold several.


def offered_items(slots: Sequence[Slot], read: Callable[[Sequence[Slot]], Assembly]) -> list[Values]:
    """One item for "Friday at 3 is free", and two for "Friday at 3 or 4". `read` fills from the result."""
    single = read(slots)
    found = {name: value for name, value in single.values.items() if value is not None}
    sure = {name: value for name, value in found.items() if single.confidences.get(name, 0) >= LEAST_SURE}
    if sure == found:
        return [sure] if sure else []
    lists = read([Slot(slot.name, Kind.LIST, item=slot) for slot in slots if slot.name in found]).values
    several = {name: values for name, values in lists.items() if len(values or ()) > 1}
    if len({*map(len, several.values())}) != 1:  # Which goes with which is not known.
        return []
    return [sure | dict(zip(several, each, strict=True)) for each in zip(*several.values(), strict=True)]
