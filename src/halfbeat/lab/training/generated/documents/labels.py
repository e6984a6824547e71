"""Chooses slots for a written document, and reads their values from its marks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from halfbeat.lab.training.examples import Span
from halfbeat.lab.training.generated.documents.forms import forms
from halfbeat.lab.training.generated.documents.writer import DocumentWriter, Entity
from halfbeat.skeleton.slots import Kind, Option, Slot

Labelled = tuple[Slot, Any]

_TYPED_PARTS = {"date": Kind.DATE, "integer": Kind.INTEGER, "number": Kind.NUMBER}
_PIECES = (("first", "last"), ("street", "city", "region", "postcode", "country"))
_GENERIC_ENDING = re.compile(r"_?(full_)?(name|address)$")


class Labeller:
    def __init__(self, writer: DocumentWriter, marked: str) -> None:
        self.source, self._spans = writer.marks.resolve(marked)
        self._settled = dict(path.split("=") for path in self._spans if "=" in path)
        self._writer, self._rng = writer, writer.rng

    def text(self, path: str) -> Span | str | None:
        """A value without weekday or honorific. A lone first name or currency sign stands for the whole."""
        endings = (".date", ".bare", "", ".first", ".last", ".sign")
        return next(filter(None, (self._place(path + ending) for ending in endings)), None)

    def truth(self, path: str) -> bool | None:
        return self._settled[path] == "yes" if path in self._settled else None

    def document(self) -> list[Labelled]:
        root, rng = self._writer.root, self._rng
        fields = root.form.fields
        minor = root.form.listed("minor")
        weights = {
            name: (0.25 if name in minor else 1)
            * (4 if spec.is_list else 1)
            * (1 if name in root.said else 0.35)
            for name, spec in fields.items()
            if spec.names
        }
        names = sorted(weights, key=lambda name: rng.expovariate(weights[name]))[: rng.randint(3, 12)]
        labelled = []
        while names:
            name = names.pop(0)
            details = [other for other in weights if other.startswith(f"{name}__")]
            if details and rng.random() < 0.25:
                labelled.append(self._party(name, rng.sample(details, rng.randint(1, min(3, len(details))))))
                names = [other for other in names if other not in details]
            else:
                labelled += self._whole_or_pieces(name)
        return _distinct(labelled)[:12]

    def _place(self, path: str) -> Span | str | None:
        if path not in self._spans:
            return None
        first, *others = self._spans[path]
        text = self.source[first.start : first.end]
        return text if others and self.source.count(text) == len(others) + 1 else first

    def _blank(self, entity: Entity, name: str) -> Slot:
        spec, write = entity.form.fields[name], self._writer.write
        description = write(spec.descriptions, entity) if self._rng.random() < 0.45 else ""
        return Slot(write(spec.names, entity), description=description, required=self._rng.random() < 0.5)

    def _part_name(self, part: str) -> str:
        return self._writer.write(forms()["part_names"].rules[part])

    def _parts(self, entity: Entity, name: str) -> set[str]:
        _, spans = self._writer.marks.resolve(self._writer.value(entity, name))
        prefix = f"{entity.path}{name}."
        return {path.removeprefix(prefix) for path in spans if path.startswith(prefix)}

    def _field(self, slot: Slot, entity: Entity, name: str) -> Labelled:
        spec, path = entity.form.fields[name], entity.path + name
        if spec.is_list:
            return self._list(slot, name)
        if spec.value == "bool":
            return replace(slot, kind=Kind.BOOLEAN), self.truth(path)
        if spec.options:
            is_quoted = self.text(path) is not None or path not in self._settled
            if is_quoted and spec.captions and self._rng.random() < 0.3:
                return slot, self.text(path)
            return self._choice(slot, spec.options, self._settled.get(path))
        for part in sorted(_TYPED_PARTS.keys() & self._parts(entity, name)):
            if self._rng.random() < (0.75 if part == "date" else 0.92):
                return replace(slot, kind=_TYPED_PARTS[part]), self._place(f"{path}.{part}")
        return slot, self.text(path)

    def _choice(self, slot: Slot, options: Sequence[Sequence[str]], settled: str | None) -> Labelled:
        rng, wording = self._rng, self._rng.randrange(6)
        offered = {option[0]: option[wording % len(option)] for option in options}
        spare = [key for key in offered if key != settled]
        for key in rng.sample(spare, rng.randint(0, max(0, len(offered) - 3))):
            del offered[key]
        choices = tuple(Option(value) for value in offered.values())
        return replace(slot, kind=Kind.CHOICE, options=choices), offered.get(settled or "")

    def _list(self, slot: Slot, name: str) -> Labelled:
        rng, item = self._rng, self._writer.root.form.fields[name].value.split()[1]
        if item not in forms():
            paths = [path for path in self._spans if re.fullmatch(rf"{name}\.\d+", path)]
            kind = Kind.DATE if item == "some_date" else Kind.TEXT
            return replace(slot, kind=Kind.LIST, item=Slot("item", kind)), [*map(self.text, paths)] or None
        form, entities = forms()[item], self._writer.items.get(name, [])
        sample = entities[0] if entities else Entity(form, set(), f"{name}.0.")
        key = form.rules["key"]
        if rng.random() < 0.1:
            keys = [self.text(entity.path + key) for entity in entities]
            return Slot(self._writer.write("<keys>", sample), Kind.LIST, item=Slot("item")), keys or None
        chances = {n: 0.85 if n in sample.said else 0.15 for n, spec in form.fields.items() if spec.names}
        names = [n for n, chance in (chances | {key: 1}).items() if rng.random() < chance]
        columns = _distinct([(self._field(self._blank(sample, n), sample, n)[0], n) for n in names])
        rows = [{s.name: self._cell(s, entity.path + n) for s, n in columns} for entity in entities]
        shape = Slot("item", Kind.OBJECT, fields=tuple(column for column, _ in columns))
        return replace(slot, kind=Kind.LIST, item=shape), rows or None

    def _cell(self, slot: Slot, path: str) -> Span | str | None:
        return self.text(path) if slot.kind is Kind.TEXT else self._place(f"{path}.{slot.kind}")

    def _whole_or_pieces(self, name: str) -> list[Labelled]:
        """A name or an address may be asked for in pieces, nested or side by side."""
        root, rng = self._writer.root, self._rng
        slot = self._blank(root, name)
        parts = set() if root.form.fields[name].is_list else self._parts(root, name)
        for pieces, chance in zip(_PIECES, (0.06, 0.35), strict=True):
            if pieces[0] in parts and _GENERIC_ENDING.search(slot.name) and rng.random() < chance:
                asked = [piece for piece in pieces if piece in pieces[:2] or rng.random() < 0.6]
                inner = [(Slot(self._part_name(p)), self._place(f"{name}.{p}")) for p in asked]
                if rng.random() < 0.6:
                    return [_object(slot, inner)]
                owner = _GENERIC_ENDING.sub("", slot.name)
                return [(Slot(f"{owner}_{piece.name}".lstrip("_")), value) for piece, value in inner]
        return [self._field(slot, root, name)]

    def _party(self, name: str, details: Sequence[str]) -> Labelled:
        """`customer` and `customer__email` as one object."""
        root = self._writer.root
        owner = _GENERIC_ENDING.sub("", self._blank(root, name).name) or "contact"
        inner = [self._field(Slot(self._part_name("name")), root, name)]
        inner += [self._field(Slot(self._part_name(d.partition("__")[2])), root, d) for d in details]
        return _object(Slot(owner), inner)


def _object(slot: Slot, inner: Sequence[Labelled]) -> Labelled:
    values = {field.name: value for field, value in inner}
    whole = replace(slot, kind=Kind.OBJECT, fields=tuple(field for field, _ in inner))
    return whole, values if any(value is not None for value in values.values()) else None


def _distinct(labelled: Sequence[Labelled]) -> list[Labelled]:
    return list({slot.name: (slot, value) for slot, value in labelled}.values())
