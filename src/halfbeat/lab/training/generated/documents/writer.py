"""Expands a form's templates into one marked document."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from halfbeat.lab.training.generated.documents import layout, values
from halfbeat.lab.training.generated.documents.forms import Form, forms
from halfbeat.lab.training.generated.documents.marks import MARK, Marks, capitalised, plain
from halfbeat.lab.training.generated.documents.template import Mention, Placeholder, Template, parse

_UNLABELLED = "-"


@dataclass
class Entity:
    """What a document, or an item of one of its lists, is about."""

    form: Form
    kept: set[str]  # The fields that it means to state.
    path: str = ""
    row: int = 0
    values: dict[str, str] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)


class Scope(NamedTuple):
    entity: Entity
    shape: random.Random  # Picks the wording. The rows of one list replay it, and so look alike.
    own: str = ""  # The field that `{}` means.
    parts: str = _UNLABELLED  # The path that `{.part:}` labels under.


class DocumentWriter:
    def __init__(self, form: Form, rng: random.Random) -> None:
        self.rng = rng
        self.marks = Marks()
        self.root = Entity(form, self.keep(form))
        self.items: dict[str, list[Entity]] = {}
        self._habits: dict[str, str] = {}
        self._today = values.some_day(rng)
        self._ledger = values.LineItems(self.root.kept, rng)
        self._currency = rng.choice(values.CURRENCIES)
        self.root.values["currency"] = self._currency_mark("currency", self._currency.code)

    def keep(self, form: Form) -> set[str]:
        chances = dict.fromkeys(form.fields, self.rng.uniform(0.6, 0.98))
        for rule, chance in (("seldom", 0.3), ("afterthoughts", 0.15), ("always", 1), ("never", 0)):
            chances |= dict.fromkeys(form.listed(rule), chance)
        return {name for name, chance in chances.items() if self.rng.random() < chance}

    def write(self, template: str, entity: Entity | None = None, own: str = "") -> str:
        return self._expand(parse(template), Scope(entity or self.root, self.rng, own))

    def value(self, entity: Entity, name: str) -> str:
        if name not in entity.values:
            entity.values[name] = self._fresh(entity, name, entity.path + name)
        return entity.values[name]

    def _fresh(self, entity: Entity, name: str, path: str) -> str:
        spec = entity.form.fields[name]
        if spec.value == "bool":
            answer = self.rng.choice(("yes", "no"))
            return self.marks.put(f"{path}={answer}", self.write(f"<{answer}>"))
        if spec.options:
            option = self.rng.choice(spec.options)
            word = self.marks.put(path, self.rng.choice(option).replace("_", " "))
            return self.marks.put(f"{path}={option[0]}", word)
        return self.marks.put(path, self._expand(parse(spec.value), Scope(entity, self.rng, name, path)))

    def _expand(self, template: Template, at: Scope) -> str:
        choices = template.alternatives
        if template.shuffled:
            nodes = tuple(node for choice in at.shape.sample(choices, len(choices)) for node in choice)
        else:
            nodes = choices[int(at.shape.random() * len(choices))]
        text = ""
        for node in nodes:
            if isinstance(node, str):
                text += node
            elif isinstance(node, Template):
                text += self._expand(node, at)
            elif isinstance(node, Placeholder):
                text += self._call(node, at)
            else:
                text += self._mention(node, at)
        return text

    def _mention(self, mention: Mention, at: Scope) -> str:
        entity = at.entity
        if mention.wording and mention.sigil == ".":
            return self.marks.put(f"{at.parts}.{mention.name}", self._expand(mention.wording, at))
        name, _, option = mention.name.partition("=")
        name, _, part = name.partition(".")
        name = name or at.own
        path = entity.path + name
        if mention.sigil == "?":
            return self._fresh(entity, name, _UNLABELLED)
        if mention.sigil == "#":
            caption = self.write(entity.form.fields[name].captions, entity)
            return caption.upper() if self._habit("caption_case") == "upper" else caption
        entity.said.add(name)
        if option:
            entity.values[name] = self.marks.put(f"{path}={option}", option.replace("_", " "))
            return self.marks.put(f"{path}={option}")
        if mention.wording:
            wording = self._expand(mention.wording, at._replace(shape=self.rng, parts=path))
            entity.values[name] = self.marks.put(path, wording)
        if part:
            text, spans = self.marks.resolve(self.value(entity, name))
            span = spans[f"{path}.{part}"][0]
            return self.marks.put(f"{path}.{part}", text[span.start : span.end])
        if entity.form.fields[name].is_list:
            return self._list(name, as_block=mention.sigil == "-")
        return self.value(entity, name)

    def _call(self, call: Placeholder, at: Scope) -> str:
        if call.sigil == "!":
            return self._habit(call.name, at.entity)
        if call.sigil == "~":
            at = at._replace(parts=_UNLABELLED)
        if call.name in at.entity.form.rules:
            return self._expand(parse(at.entity.form.rules[call.name]), at)
        if call.name in values.FAKED:
            return self.rng.choice(values.faked(call.name))
        if call.name[0].isdigit():
            return str(values.between(call.name, self.rng))
        match call.name, *call.arguments:
            case "prose", *names:
                return self._prose(at.entity, names)
            case "pairs" | "column", *names:
                return self._pairs(at, names, shuffled=call.name == "pairs")
            case "capital", rule:
                return capitalised(self._call(Placeholder("", rule, ()), at))
            case "sentence", rule:
                return layout.sentence(self._call(Placeholder("", rule, ()), at))
            case "slug", name:
                words = re.findall(r"[a-z]+", plain(self.value(at.entity, name)).lower())
                return self.rng.choice(("", ".") if len(words) == 2 else ("",)).join(words[:2])
            case "counted", rule:
                noun = self.write(f"<{rule}>", at.entity)
                return values.plural(noun) if self._ledger.quantities[at.entity.row] > 1 else noun
        return self._figure(call, at)

    def _figure(self, call: Placeholder, at: Scope) -> str:
        rng, ledger = self.rng, self._ledger
        match call.name, *call.arguments:
            case "code", pattern:
                return values.code(pattern, rng)
            case "count", bounds:
                number = values.counted(values.between(bounds, rng), rng.random() < 0.4)
                return self.marks.put(f"{at.parts}.integer", number)
            case "quantity", spelling:
                number = values.counted(ledger.quantities[at.entity.row], spelling == "words")
                return self.marks.put(f"{at.parts}.integer", number)
            case ("row_number",):
                return str(at.entity.row + 1)
            case "rate", name:
                rate = ledger.tax_rate if name == "tax" else ledger.discount_rate
                return self.marks.put(f"{at.parts}.number", str(rate)) + "%"
            case "date", bounds:
                day = self._today + timedelta(values.between(bounds, rng) - 100)
                spelling = (
                    self._habit("date_spelling") if rng.random() < 0.9 else self.write("<date_spelling>")
                )
                weekday = day.strftime(self._habit("weekday_spelling"))
                return weekday + self.marks.put(f"{at.parts}.date", values.spelled_date(day, spelling))
            case "money", low, high:
                return self._money(values.amount(int(low), int(high), rng), at)
            case "sum", name:
                return self._money(ledger.sum(name, at.entity.row), at)
        raise ValueError(f"No rule or value is called {call.name!r}")

    def _habit(self, rule: str, entity: Entity | None = None) -> str:
        if rule not in self._habits:
            self._habits[rule] = self.write(f"<{rule}>", entity)
        return self._habits[rule]

    def _currency_mark(self, path: str, text: str) -> str:
        return self.marks.put(f"currency={self._currency.code}", self.marks.put(path, text))

    def _money(self, amount: float, at: Scope) -> str:
        number = format(amount, self._habit("number_spelling"))
        if self._habit("cents") == "dropped":
            number = number.removesuffix(".00")
        if self._currency.code == "EUR" and self._habit("decimal_mark") == ",":
            number = number.translate(str.maketrans(",.", ".,"))
        number = self.marks.put(f"{at.parts}.number", number)
        if at.entity.path and self._habit("row_money") == "bare":
            return number
        return self._habit("money_spelling").format(
            number=number,
            sign=self._currency_mark("currency.sign", self._currency.sign),
            code=self._currency_mark("currency", self._currency.code),
            word=self._currency_mark("currency.sign", self._currency.word),
        )

    def _unsaid(self, entity: Entity, names: Sequence[str]) -> list[str]:
        fields = entity.form.fields
        return [n for n in names or fields if n in fields and n in entity.kept and n not in entity.said]

    def _prose(self, entity: Entity, names: Sequence[str]) -> str:
        """Sentences for what is not yet said, roughly in the form's order, among decoys and small talk."""
        rng, fields = self.rng, entity.form.fields
        disorder = rng.choice((1, 4, 20))
        order = {name: place + rng.uniform(0, disorder) for place, name in enumerate(names or fields)}
        order |= {name: rng.uniform(2, 40) for name in entity.form.listed("afterthoughts") if name in order}
        clauses = []
        for name in sorted(order, key=order.__getitem__):
            if self._unsaid(entity, [name]) and fields[name].sentences:
                clauses.append(self.write(fields[name].sentences, entity, name))
            if (
                name in fields
                and fields[name].decoys
                and rng.random() < (0.1 if name in entity.said else 0.2)
            ):
                clauses.insert(
                    len(clauses) - rng.randint(0, 1), self.write(fields[name].decoys, entity, name)
                )
        if not names and not entity.path and rng.random() < 0.4:
            clauses.insert(rng.randint(0, len(clauses)), self.write("<aside>", entity))
        if "pronoun" in entity.form.rules and rng.random() < 0.75:
            subject = re.compile(
                f"^({MARK}*)(?:the |order )?{re.escape(self.value(entity, 'name'))}(?! plan)"
            )
            pronoun = self.write("<pronoun>", entity)
            clauses[1:] = [subject.sub(rf"\1{pronoun}", clause) for clause in clauses[1:]]
        return layout.paragraphs(clauses, rng)

    def _pairs(self, at: Scope, names: Sequence[str], shuffled: bool) -> str:
        """Captions and values for what is not yet said."""
        entity, fields = at.entity, at.entity.form.fields
        names = list(names or fields)
        if shuffled and at.shape.random() < 0.6:
            at.shape.shuffle(names)
        names = [name for name in self._unsaid(entity, names) if fields[name].captions]
        captions = [self.write("{#}", entity, name) for name in names]
        cells = [self.write("<list_cell>" if fields[n].is_list else "{}", entity, n) for n in names]
        is_flat = not any(fields[name].is_list for name in names)
        if 1 < len(names) < 6 and is_flat and not entity.path and self.rng.random() < 0.08:
            return layout.table([captions, cells], self.rng)
        opener, colon = "" if entity.path else self._habit("pair_opener"), self._habit("colon", entity)
        pairs = [opener + caption + colon + cell for caption, cell in zip(captions, cells, strict=True)]
        gap = self._habit("pair_gap", entity) if is_flat and "\n" not in colon and not opener else "\n"
        width = at.shape.choice((2, 3, 9))
        return "\n".join(gap.join(pairs[start : start + width]) for start in range(0, len(pairs), width))

    def _list(self, name: str, as_block: bool) -> str:
        rng = self.rng
        _, item, bounds = self.root.form.fields[name].value.split()
        count = len(self._ledger.prices) if bounds == "ledger" else values.between(bounds, rng)
        if item in forms():
            kept = self.keep(forms()[item])
            self.items[name] = [Entity(forms()[item], kept, f"{name}.{row}.", row) for row in range(count)]
            if as_block:
                return f"\n{self.block(self.items[name])}\n"
            texts = [self.write("<phrase>", entity) for entity in self.items[name]]
        else:
            paths = [f"{name}.{row}" for row in range(count)]
            drawn = [self._expand(parse(f"<{item}>"), Scope(self.root, rng, name, path)) for path in paths]
            distinct = {plain(text): self.marks.put(p, text) for p, text in zip(paths, drawn, strict=True)}
            texts = list(distinct.values())
            rng.shuffle(texts)
        if as_block:
            return f"\n{layout.bulleted(texts, rng)}\n"
        return layout.inline(texts, rng)

    def block(self, entities: Sequence[Entity]) -> str:
        """Entities of one form as a table, or as rows that are worded alike."""
        rng, form = self.rng, entities[0].form
        if rng.random() < float(form.rules["table_share"]):
            columns = self.write("<columns>", entities[0]).split() or list(form.fields)
            columns = [name for name in columns if any(name in entity.kept for entity in entities)]
            header = [self.write("{#}", entities[0], name) for name in columns]
            rows = [
                [self.write("{}", e, name) if name in e.kept else "" for name in columns] for e in entities
            ]
            return layout.table([header, *rows], rng)
        seed, is_alike = rng.random(), rng.random() < 0.85
        shapes = [random.Random(seed) if is_alike else rng for _ in entities]
        lines = [self._expand(parse("<row>"), Scope(e, s)) for e, s in zip(entities, shapes, strict=True)]
        return "\n\n".join(lines) if any("\n" in line for line in lines) else layout.bulleted(lines, rng)
