"""A slot that may be of several types: the one slot that a model is shown for them all."""

from collections.abc import Sequence
from dataclasses import replace

from halfbeat.skeleton.slots import Kind, Slot


def union_of(slot: Slot, branches: Sequence[Slot]) -> Slot:
    """It is as simple as its simplest branches. A value is legal if some branch takes it."""
    scalars = [each for each in branches if each.kind not in (Kind.LIST, Kind.OBJECT)]
    objects = [each for each in branches if each.fields]
    if len(scalars) > 1:
        named = ", ".join(str(option.value) for each in scalars for option in each.options)
        description = " ".join(filter(None, [slot.description, named and f"(such as {named})"]))
        is_number = all(each.kind in (Kind.INTEGER, Kind.NUMBER) for each in scalars)
        is_number |= [each.kind for each in scalars] == [Kind.NUMBER, Kind.TEXT]  # Pydantic's `Decimal`.
        shown = replace(slot, kind=Kind.NUMBER if is_number else Kind.TEXT, description=description)
    elif objects and not scalars:
        shown = replace(slot, kind=Kind.OBJECT, fields=_all_fields(objects))
    else:
        shown = (scalars or branches)[0]
    return replace(shown, alternatives=tuple(branches)) if len(branches) > 1 else branches[0]


def several_of(slot: Slot) -> Slot | None:
    """The list, of a slot that takes one value or a list of them."""
    lists = (each for each in slot.alternatives if each.kind is Kind.LIST and each.item)
    simple = (each for each in lists if each.item and each.item.kind not in (Kind.LIST, Kind.OBJECT))
    return None if slot.kind in (Kind.LIST, Kind.OBJECT) else next(simple, None)


def needing_one_of(slots: Sequence[Slot], groups: Sequence[Sequence[str]]) -> tuple[Slot, ...]:
    """All the slots of at least one group must have values. Failing that, the first group's are missing."""
    if not groups or not all(groups):
        return tuple(slots)
    others = tuple(map(tuple, groups))
    return tuple(replace(slot, needed_unless=others) if slot.name in groups[0] else slot for slot in slots)


def _all_fields(objects: Sequence[Slot]) -> tuple[Slot, ...]:
    merged = []
    for name in dict.fromkeys(field.name for each in objects for field in each.fields):
        first, *others = uses = [field for each in objects for field in each.fields if field.name == name]
        if others and all(field.options for field in uses):  # It tells the branches apart.
            options = {option.value: option for field in uses for option in field.options}
            first = replace(first, options=tuple(options.values()), default=None)
        in_all = len(uses) == len(objects)
        merged.append(
            replace(
                first,
                required=in_all and all(field.required for field in uses),
                nullable=in_all and all(field.nullable for field in uses),
            )
        )
    return needing_one_of(
        merged, [[field.name for field in each.fields if field.required] for each in objects]
    )
