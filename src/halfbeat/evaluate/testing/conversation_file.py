"""Tests in YAML: whole conversations, with the tool calls that they should lead to."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import yaml
from pydantic import ValidationError

from halfbeat.documents.rewriting import rewrite
from halfbeat.documents.tables import read_text
from halfbeat.errors import InputError, describe
from halfbeat.evaluate.testing.cases import ScriptedCall

SUFFIXES = (".yaml", ".yml")
_REMEDY = "A conversation has `turns`, and a turn has `caller`, `agent` and `calls`."


class _PlainLoader(yaml.SafeLoader):
    """Only JSON's words and numbers lose their text. YAML's own rules make No false, and 7:30 into 450."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for at, (key, _) in enumerate(node.value):
            if key.value in names[:at]:  # A turn has lost its dash, and would silently replace the last.
                problem = f"{key.value} is given twice. Start each turn with a dash"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


for _tag, _form in {
    "bool": "true|false",
    "null": "null|",
    "int": r"-?(?:0|[1-9]\d{0,14})",
    "float": r"-?(?:0|[1-9]\d*)\.\d+",
    "merge": "<<",
}.items():
    _PlainLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_form})$"), None)


def read_conversations(path: Path) -> list[ScriptedCall]:
    if not (tests := list(_conversations(path, read_text(path)))):
        raise InputError(f"{path} has no conversation. {_REMEDY}")
    return tests


def save_conversation(path: Path, test: ScriptedCall) -> None:
    """As a document of its own at the file's end, which leaves the rest as it was written."""
    fields = test.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    for turn in fields["turns"]:
        if len(turn.get("agent", ())) == 1:
            [turn["agent"]] = turn["agent"]
    written = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, explicit_start=True, width=110)

    def changed(text: str) -> str:
        is_there = test in list(_conversations(path, text))
        return text if is_there else f"{text.rstrip()}\n{written}".lstrip("\n")

    rewrite(path, changed)


def _conversations(path: Path, text: str) -> Iterator[ScriptedCall]:
    """Each document is a conversation, or a list of them."""
    try:
        # Text from a web page has no-break spaces, which YAML does not take for spaces.
        documents = list(yaml.load_all(text.replace("\xa0", " "), _PlainLoader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}" if mark else path
        remedy = "Indent with spaces, and quote text that has a colon."
        raise InputError(f"{where}: {getattr(error, 'problem', error)}. {remedy}") from error
    given = (each for one in documents if one for each in (one if isinstance(one, list) else [one]))
    for number, fields in enumerate(given, 1):
        try:
            yield ScriptedCall.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            place = [f"{part + 1}" if isinstance(part, int) else part for part in first["loc"]]
            problem = describe([{**first, "loc": place}]).removeprefix("request: ")
            remedy = "Write it like 2026-03-02 10:00." if place == ["at"] else _REMEDY
            raise InputError(f"{path}, conversation {number}: {problem} {remedy}") from error
