"""A labelled file: inputs with the values that should come out, as JSONL or CSV."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from halfbeat.documents.tables import Row, read_rows
from halfbeat.errors import InputError, SkeletonError
from halfbeat.lab.bench.fill.cases import Case
from halfbeat.lab.bench.fill.tally import leaves
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.presence import completed
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slots import Kind, Slot, words_of
from halfbeat.skeleton.stretches import split_list
from halfbeat.skeleton.values import conform, read_value
from halfbeat.tasks.fill import read_skeleton
from halfbeat.values.dates import day_first_in

_ABSENT = ("", "-", "n/a", "null")
_CURRENCIES = dict.fromkeys("$€£", 1.0)


def labelled_cases(path: Path, skeleton_file: Path | None = None) -> list[Case]:
    """A row has its labels under `values`, or in a column for each slot of the skeleton file."""
    shared = read_skeleton(skeleton_file) if skeleton_file else None
    columns = {slot.name: () for slot in shared.slots} if shared else {}
    taken = {_key(name) for name in columns}
    rows = read_rows(
        path,
        {"input": [] if "text" in taken else ["text"]},
        columns | {name: () for name in ("skeleton", "values") if name not in taken},
    )
    named = {name for row in rows for name in row.cells}
    in_columns = shared and "input" not in taken and "values" not in named - columns.keys()
    # One date that reads only one way, such as 25/03/2027, settles the others in its column.
    day_first = {
        slot.name: day_first_in(" ".join(str(row.cells.get(slot.name)) for row in rows))
        for slot in (shared.slots if shared else ())
        if slot.kind is Kind.DATE
    }
    cases = []
    for row in rows:
        text, skeleton = row.text("input"), shared or _from_row(row)
        labels = _in_columns(row, skeleton, named) if in_columns else _under_values(row, skeleton)
        for slot in skeleton.slots:
            if slot.name in day_first and isinstance(label := labels.get(slot.name), str):
                labels[slot.name] = read_value(slot, label, day_first=day_first[slot.name]) or label
        cases.append(Case(text, skeleton, _wanted(row, skeleton, labels)))
    return cases


def _key(name: str) -> str:
    return "".join(words_of(name))


def _from_row(row: Row) -> Skeleton:
    given = row.value("skeleton")
    if not given or not isinstance(given, str | dict):
        raise row.error("skeleton", "it holds no skeleton. Give one on each row, or a file with --skeleton.")
    try:
        return parse_skeleton(given)
    except SkeletonError as error:
        raise row.error("skeleton", str(error)) from error


def _under_values(row: Row, skeleton: Skeleton) -> dict[str, Any]:
    given = row.value("values")
    try:
        given = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise row.error("values", "it holds no JSON object. Give the labels there, by slot name.")
    names = {_key(slot.name): slot.name for slot in skeleton.slots}
    if unknown := [name for name in given if _key(name) not in names]:
        raise row.error("values", f"there is no slot {unknown[0]!r:.60}. Use: {', '.join(names.values())}.")
    return {name if name in names.values() else names[_key(name)]: label for name, label in given.items()}


def _in_columns(row: Row, skeleton: Skeleton, named: set[str]) -> dict[str, Any]:
    if absent := [slot.name for slot in skeleton.slots if slot.name not in named and not slot.written]:
        raise InputError(
            f"{row.path} has no column named {' or '.join(absent)}. "
            "Give each slot a column, left empty where the input holds no value."
        )
    return {slot.name: _in_column(row, slot) for slot in skeleton.slots}


def _in_column(row: Row, slot: Slot) -> Any:
    cell = row.value(slot.name)
    if not isinstance(cell, str):
        return cell
    if slot.kind in (Kind.INTEGER, Kind.NUMBER):
        return row.optional_number(slot.name, _CURRENCIES)
    is_option = slot.options and conform(slot, cell) is not None
    return None if cell.strip().casefold() in _ABSENT and not is_option else cell


def _wanted(row: Row, skeleton: Skeleton, labels: Mapping[str, Any]) -> Values:
    """Free text has no one right wording, so it is judged only where it has a label."""
    wanted = {}
    for slot in skeleton.slots:
        label = labels.get(slot.name)
        label = None if label == "" else _structured(slot, label)
        wanted[slot.name] = conform(slot, label)
        if len(leaves(wanted[slot.name])) < len(leaves(label)):
            raise row.error(slot.name, f"{label!r:.60} does not fit the slot. {_remedy(slot)}")
    judged = [slot for slot in skeleton.slots if not slot.written or wanted[slot.name] is not None]
    return completed(judged, wanted)


def _structured(slot: Slot, label: Any) -> Any:
    """A cell gives a list or an object as JSON, or a plain list with commas."""
    if not isinstance(label, str) or slot.kind not in (Kind.LIST, Kind.OBJECT):
        return label
    if label.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(label)
    is_plain = slot.kind is Kind.LIST and slot.item and slot.item.kind is not Kind.DATE
    return split_list(label, at_commas=True) if is_plain else label


def _remedy(slot: Slot) -> str:
    remedies = {
        Kind.DATE: "Write the date as 2025-03-14.",
        Kind.BOOLEAN: "Write true or false.",
        Kind.CHOICE: f"Use one of: {', '.join(str(option.value) for option in slot.options):.200}.",
        Kind.LIST: "Give a JSON list whose every item fits.",
        Kind.OBJECT: "Give a JSON object whose every field fits.",
    }
    return remedies.get(slot.kind, f"Give a legal {slot.kind}, or leave it empty.")
