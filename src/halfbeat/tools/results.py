"""What a tool's result offers to the next call: items to choose from, and values by name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

from halfbeat.skeleton.slots import Slot, words_of
from halfbeat.skeleton.values import conform
from halfbeat.speech.reading import spoken
from halfbeat.tools.wording import MOST_LISTED, SENTENCES, STATES, labels_of, parsed
from halfbeat.values.text import plain_words


def items_of(result: str) -> list[Any]:
    """Those of the result's one list, as far as they are read out."""
    value = parsed(result)
    lists = [
        each for each in (value.values() if isinstance(value, dict) else [value]) if isinstance(each, list)
    ]
    return lists[0][:MOST_LISTED] if len(lists) == 1 else []


def record_of(result: str) -> dict[str, Any]:
    """The fields of a result that is about one thing, but for those that any result may have."""
    value, items = parsed(result), items_of(result)
    lone = items[0] if len(items) == 1 and isinstance(items[0], dict) else {}
    record = lone | (value if isinstance(value, dict) else {})
    return {key: each for key, each in record.items() if key not in ("name", *STATES, *SENTENCES)}


def item_named(items: Sequence[Any], texts: Iterable[str], today: date) -> Any:
    """The item that the first telling text names more fully than any other: "the 3:30", "Spoke"."""
    labels = [{*map(_as_said, labels_of(item, today))} for item in items]
    shared = set.intersection(*labels) if len(labels) > 1 else set()
    for text in map(_as_said, texts):
        sizes = [
            sum(len(label) for label in own - shared if label.strip() and label in text) for own in labels
        ]
        if (most := max(sizes, default=0)) and sizes.count(most) == 1:
            return items[sizes.index(most)]
    return None


def fields_for(slots: Iterable[Slot], record: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the fields that have the slots' names. A bare `id` fits a `room_id`."""
    fields = {tuple(words_of(key)): value for key, value in record.items()}
    names = {slot: tuple(words_of(slot.name)) for slot in slots}
    ids = [slot for slot, words in names.items() if words[-1:] == ("id",) and words not in fields]
    values = {
        slot.name: conform(slot, fields.get(("id",) if ids == [slot] else words))
        for slot, words in names.items()
    }
    return {name: value for name, value in values.items() if value is not None}


def _as_said(text: str) -> str:
    """Callers leave the half of the day out."""
    words = plain_words(spoken(re.sub(r"(?i)(?<=\d)\.(?=\d\d\b)", ":", text)))
    return " " + re.sub(r" (?:[ap] ?m|o'? ?clock)\b", "", words) + " "
