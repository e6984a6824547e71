"""Kinds of document, read from `material/`.

Each table there is a form. Its strings are rules, and its arrays are fields: the value, slot names,
descriptions or questions, captions, sentences that state it, and sentences that only seem to. A value is a
template, `bool`, `choice a/synonym b`, or `list ITEM 2-5`, where ITEM is a rule or a form. `like` names the
form to inherit from, and an empty array drops an inherited field. `always`, `seldom`, `afterthoughts` and
`never` list fields by how often they are stated, and `minor` those that few slots ask for.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class FormField:
    value: str
    names: str = ""
    descriptions: str = ""
    captions: str = ""
    sentences: str = ""
    decoys: str = ""

    @property
    def is_list(self) -> bool:
        return self.value.startswith("list ")

    @property
    def options(self) -> list[list[str]]:
        """Each option of a choice, as its synonyms."""
        kind, _, options = self.value.partition(" ")
        return [option.split("/") for option in options.split()] if kind == "choice" else []


@dataclass(frozen=True)
class Form:
    rules: dict[str, str]
    fields: dict[str, FormField]

    def listed(self, rule: str) -> list[str]:
        return self.rules.get(rule, "").split()


@cache
def forms() -> dict[str, Form]:
    tables: dict[str, dict[str, Any]] = {}
    for file in sorted(Path(__file__).with_name("material").glob("*.toml")):
        for name, table in tomllib.loads(file.read_text(encoding="utf-8")).items():
            tables.setdefault(name, {}).update(table)

    def form(name: str) -> Form:
        parent = Form({}, {}) if name == "words" else form(tables[name].get("like", "words"))
        rules = {key: value for key, value in tables[name].items() if isinstance(value, str)}
        own = {
            key: FormField(*value) if value else None
            for key, value in tables[name].items()
            if key not in rules
        }
        return Form(parent.rules | rules, {key: spec for key, spec in (parent.fields | own).items() if spec})

    return {name: form(name) for name in tables}
