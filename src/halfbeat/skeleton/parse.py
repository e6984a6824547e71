"""Any form of skeleton in, a `Skeleton` out."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any, get_origin

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.documents import from_document
from halfbeat.skeleton.labelled import from_labelled
from halfbeat.skeleton.schema import from_schema, is_schema
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import MAX_CHARACTERS

_SUFFIXES = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".xml": "xml"}
_FENCED = re.compile(r"^``` *(\w*) *\n(.*)\n```\s*\Z", re.M | re.S)
_JSON_START = re.compile(r"""^[ \t]*(?:\{\s*(?:["'}]|$|\w+:)|\[\s*[{"])""", re.M)
_XML_START = re.compile(r"^[ \t]*<[?!a-zA-Z_]", re.M)
_YAML_LINE = re.compile(r"""([ \t]*)(?:- +)*(?:(["']?[\w$@][\w$. -]{0,80}["']?):(?: +|$))?(.*)""")


def parse_skeleton(given: Any, filename: str = "") -> Skeleton:
    """From text of any form, a JSON Schema or a document as Python data, or a Pydantic class.

    The form of text is told from the text itself, unless `filename` ends in .json, .yaml, .yml or .xml.
    """
    if isinstance(given, Skeleton):
        return given
    if isinstance(given, str):
        return _from_text(given, _SUFFIXES.get(PurePath(filename).suffix.lower(), ""))
    if isinstance(given, Mapping | list):
        try:
            return _from_text(json.dumps(given, ensure_ascii=False, default=dict), "data")
        except (TypeError, ValueError, RecursionError) as error:
            raise SkeletonError(f"The skeleton holds something that JSON cannot ({error}).") from None
    if isinstance(given, type) or get_origin(given):
        from halfbeat.skeleton.classes import from_class

        return from_class(given)
    raise SkeletonError(f"A skeleton is text, a JSON Schema or a Pydantic class, not {type(given).__name__}.")


def _from_text(text: str, form: str) -> Skeleton:
    if len(text) > MAX_CHARACTERS:
        raise SkeletonError(f"The skeleton is longer than {MAX_CHARACTERS:,} characters. Split it.")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).encode(errors="replace").decode()
    text = re.sub("(?m)(?<=:)\xa0|^\xa0+", lambda spaces: " " * len(spaces[0]), text)  # Pasted from a page.
    text = "\n".join(line.rstrip() for line in text.split("\n")).rstrip()
    if not text:
        raise SkeletonError("The skeleton is empty. Write a slot as LABEL: [what goes here].")
    start, end = 0, len(text)
    fenced = _FENCED.search(text) if text.endswith("\n```") else None
    if fenced and not _has_slot_line(text[: fenced.start()]):
        form, (start, end) = form or _SUFFIXES.get(f".{fenced[1].lower()}", ""), fenced.span(2)
    for name, opening, closers in (("json", _JSON_START, "}]"), ("xml", _XML_START, ">")):
        found = opening.search(text, start, end) if form in ("", name) else None
        above = text[start : found.start()] if found else ""
        if found and (not above.strip() or (text[end - 1] in closers and _is_prose(above, found[0]))):
            form, start = name, found.start()
            break
    instructions = re.sub(r"^```.*", "", text[:start], flags=re.M).strip()
    # The lines above stay as empty ones, so that errors have the right line.
    body = "\n" * text.count("\n", 0, start) + text[start:end]
    skeleton = _from_body(body, form)
    return replace(skeleton, instructions=f"{instructions}\n{skeleton.instructions}".strip())


def _has_slot_line(text: str) -> bool:
    return bool(re.search(r"(?<!\\)\]$", text, re.M))


def _is_prose(text: str, opening: str) -> bool:
    inside_yaml = opening[0].isspace() and _looks_like_yaml(text)
    return not (_has_slot_line(text) or inside_yaml or text.lstrip().startswith(("<", "[", "{")))


def _from_body(text: str, form: str) -> Skeleton:
    if form in ("json", "data"):
        return _from_json(text, has_lines=form == "json")
    if form == "xml":
        from halfbeat.skeleton.xml_form import from_xml

        return from_xml(text)
    if form == "yaml" or _looks_like_yaml(text):
        from halfbeat.skeleton.yaml_form import YamlSyntaxError, from_yaml

        try:
            return from_yaml(text)
        except YamlSyntaxError:
            if form or "[" not in text or re.search(r"^ ++[\w-].*:( |$)", text, re.M):
                raise
    return from_labelled(text)


def _looks_like_yaml(text: str) -> bool:
    """`name: [hint]` is both. It is YAML if its keys are a program's, or it has what labelled text cannot."""
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    if lines[:1] == ["---"] or re.search(r"^(type: (object|array)|\$schema:)", text, re.M):
        return True
    parts = [(len(found[1]), found[2], found[3]) for line in lines if (found := _YAML_LINE.match(line))]
    keys = [key for _, key, _ in parts if key]
    if not keys or any(
        not indent and not key and line[0] != "-" for line, (indent, key, _) in zip(lines, parts, strict=True)
    ):
        return False
    if any(re.match(r"""[^"'\[{#&!][^#]*\[|\[[^][]*\] *[^\s#]""", value) for _, _, value in parts):
        return False  # Text around a slot.
    nested = any(key and indent > parts[0][0] for indent, key, _ in parts)
    quoted = any(value.startswith(('"', "'")) for _, _, value in parts)
    if nested or quoted or "[" not in text:
        return True
    bulleted = all(line.startswith("-") for line in lines)
    return not bulleted and all(re.fullmatch(r"[a-z_$][\w.-]*", key) for key in keys)


def _from_json(text: str, has_lines: bool) -> Skeleton:
    try:
        data = json.loads(text, object_pairs_hook=partial(_without_repeats, text), parse_constant=str)
    except json.JSONDecodeError as error:
        line = text.split("\n")[error.lineno - 1]
        remedy = '. Put a hint in quotes, as "[hint]"' if re.search(r":\s*\[\s*[^\s\"{\]]", line) else ""
        cause = f"the JSON is malformed at column {error.colno} ({error.msg.removesuffix(' at')}){remedy}"
        raise SkeletonError.at(error.lineno, cause) from None
    except (RecursionError, ValueError):
        raise SkeletonError(
            "The skeleton's JSON is nested too deeply, or a number in it is too long."
        ) from None
    if is_schema(data):
        return from_schema(data, text if has_lines else "")
    indent = re.search(r"\n([ \t]+)\S", text.strip())
    dump = partial(json.dumps, indent=indent[1] if indent else None, ensure_ascii=False)
    return from_document(data, "json", dump, text, "")


def _without_repeats(text: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            line = text.count("\n", 0, max(text.rfind(f'"{key}"'), 0)) + 1
            raise SkeletonError.at(line, f"the key {key} is used twice. Rename one")
        data[key] = value
    return data
