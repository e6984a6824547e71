"""JSON and YAML documents, once loaded: empty and bracketed fields are slots, and the rest is pinned."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.headers import unescaped
from halfbeat.skeleton.hints import list_of, slot_from_hint
from halfbeat.skeleton.skeleton import Form, Skeleton, Values
from halfbeat.skeleton.slips import check_pinned
from halfbeat.skeleton.slots import MAX_DEPTH, MAX_SLOTS, Kind, Slot

NO_SLOTS = "The skeleton has no slots. Leave a field empty, or put a [hint] in it."


@dataclass(frozen=True)
class _DocumentPart:
    slot: Slot | None  # None if all of it is pinned.
    fill: Callable[[Any], Any]  # From the slot's value to this part of the document.


def hint_in(text: str) -> str | None:
    """The hint of a field that is empty or all in brackets."""
    text = text.strip()
    if text.startswith("[") and text.endswith("]") and not re.match(r"\[[^][/]*\].*\[", text):
        return text[1:-1]
    return None if text else ""


def from_document(
    data: Any, form: Form, dump: Callable[[Any], str], source: str, instructions: str
) -> Skeleton:
    root = _DocumentReader(source).part("items", data, ())
    if root.slot is None:
        raise SkeletonError(NO_SLOTS)
    bare = not root.slot.fields

    def write(values: Values) -> str:
        return dump(root.fill(values["items"] if bare else values))

    return Skeleton(root.slot.fields or (root.slot,), instructions, form, bare, write)


class _DocumentReader:
    def __init__(self, source: str) -> None:
        self.source, self.slots = source, 0

    def part(self, name: str, data: Any, path: tuple[str, ...]) -> _DocumentPart:
        if len(path) > MAX_DEPTH:
            self.fail(path, f"fields are nested more than {MAX_DEPTH} deep. Flatten them")
        if isinstance(data, dict) and (data or not path):
            return self.mapping(name, data, path)
        if isinstance(data, list) and data:
            return self.sample(name, data, path)
        try:
            if (slot := _blank(name, data)) is None and isinstance(data, str):
                check_pinned(data)
        except SkeletonError as error:
            self.fail(path, str(error))
        if slot is None:
            pinned = unescaped(data) if isinstance(data, str) and data.startswith("\\[") else data
            return _DocumentPart(None, lambda _: pinned)
        self.slots += 1
        if self.slots > MAX_SLOTS:
            self.fail(path, f"there are more than {MAX_SLOTS} slots. Split the skeleton")
        return _DocumentPart(
            slot, lambda value: int(value) if _is_whole(value) and type(data) is not float else value
        )

    def mapping(self, name: str, data: dict[str, Any], path: tuple[str, ...]) -> _DocumentPart:
        parts = {key: self.part(str(key), value, (*path, key)) for key, value in data.items()}
        fields = tuple(part.slot for part in parts.values() if part.slot)
        return _DocumentPart(
            Slot(name, Kind.OBJECT, fields=fields) if fields else None,
            lambda values: {key: part.fill((values or {}).get(key)) for key, part in parts.items()},
        )

    def sample(self, name: str, data: list[Any], path: tuple[str, ...]) -> _DocumentPart:
        parts = [self.part(name, item, (*path, "*")) for item in data if item not in ("...", "…")]
        varied = len(data) > 1 and data.count(data[0]) < len(parts)
        if not any(part.slot for part in parts) or (varied and _is_data(data)):
            return _DocumentPart(None, lambda _: data)
        first = parts[0]
        if first.slot is None or any(
            part.slot != first.slot or part.fill(None) != first.fill(None) for part in parts
        ):
            self.fail(path, "the list's items differ. Show one sample item")
        return _DocumentPart(list_of(first.slot), lambda items: [first.fill(item) for item in items or ()])

    def fail(self, path: tuple[str, ...], cause: str) -> NoReturn:
        at = 0
        for key in path:
            found = re.compile(rf"""(?<!\w){re.escape(key)}["']?\s*:""").search(self.source, at)
            at = found.end() if found else at
        line = self.source.count("\n", 0, at) + 1
        raise SkeletonError.at(f"{line} ({'.'.join(path) or 'the root'})", cause)


def _is_data(items: list[Any]) -> bool:
    """The 0 of `[0, 1, 2]` is no empty field."""
    return all(
        isinstance(item, int | float) or (isinstance(item, str) and hint_in(item) is None) for item in items
    )


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) < 1e15


def _blank(name: str, data: Any) -> Slot | None:
    match data:
        case str():
            hint = hint_in(data)
            return None if hint is None else slot_from_hint(name, hint)
        case None:
            return slot_from_hint(name, "")
        case []:
            return list_of(slot_from_hint(name, ""))
        case {}:
            return Slot(name, Kind.OBJECT, item=Slot(name, untyped=True))
    kind = Kind.BOOLEAN if data is False else Kind.NUMBER
    return None if data else replace(slot_from_hint(name, ""), kind=kind, written=False)
