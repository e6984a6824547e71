"""YAML read as plain data, with no tag or alias ever resolved, and written so that text stays text."""

import json
import re
from typing import Any, NoReturn

import yaml

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.documents import from_document
from halfbeat.skeleton.schema import from_schema, is_schema
from halfbeat.skeleton.skeleton import Skeleton
from halfbeat.skeleton.slots import MAX_DEPTH

_MAX_NODES = 20_000
_UNQUOTED_HINT = re.compile(
    r"""^(?P<key>[ ]*(?:-[ ]+)*(?:(?:"[^"\n]*"|'[^'\n]*'|[^\s\[{"'\#][^:\n]*):[ \t]+)?)
        (?P<hint>\[(?![ ]*[\]\[{"']).*?\])(?=[ \t]*$|[ \t]+\#)""",
    re.X | re.M,
)
_SCHEMA_KEY = re.compile(
    r"""^["']?(type|properties|\$schema|\$ref|schema|parameters|input_schema|response_format)["']?:""", re.M
)
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}


class YamlSyntaxError(SkeletonError):
    """The text is not YAML, though it may be another form."""


class _Unquoted(str):
    """A pinned scalar, written back as it was: `1.10` is not 1.1."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, _Unquoted):
            tag = self.resolve(yaml.ScalarNode, data, (True, False))  # type: ignore[no-untyped-call]
            return self.represent_scalar(tag, str(data))
        # PyYAML quotes only what its own version of YAML would misread.
        if isinstance(data, str) and (not data.isprintable() or re.fullmatch(r"[-+.\d]\S*|[yYnN]", data)):
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)


def from_yaml(text: str) -> Skeleton:
    if _SCHEMA_KEY.search(text):
        try:
            data = _data(_root(text), typed=True)
        except YamlSyntaxError:
            data = None  # It may be a document with hints, which are not YAML.
        if is_schema(data):
            return from_schema(data, text)
    quoted = _UNQUOTED_HINT.sub(lambda line: line["key"] + json.dumps(line["hint"], ensure_ascii=False), text)
    data = _data(_root(quoted), typed=False)
    if not isinstance(data, dict | list):
        raise YamlSyntaxError("The skeleton has no slots. Write one as name: [what goes here].")
    comments = re.findall(r"^#+ *(.*)", text, re.M)
    return from_document(data, "yaml", _dump, text, "\n".join(comments).strip())


def _dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=10**9).rstrip("\n")


def _fail(mark: Any, cause: str) -> NoReturn:
    raise SkeletonError.at(mark.line + 1, cause)


def _root(text: str) -> yaml.Node | None:
    try:
        depth = 0
        for count, event in enumerate(yaml.parse(text, Loader=yaml.SafeLoader)):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if getattr(event, "tag", None):
                _fail(event.start_mark, "YAML tags are not supported. Remove the tag, or quote the value")
            if isinstance(event, yaml.AliasEvent):
                _fail(event.start_mark, "YAML aliases are not supported. Write the value out, or quote it")
            if depth > 4 * MAX_DEPTH or count > _MAX_NODES:
                _fail(event.start_mark, "the YAML is too large or nested too deeply. Split or flatten it")
        root: yaml.Node | None = yaml.compose(text, Loader=yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "scanning a" in (error.context or "") else error.problem_mark
        line = mark.line + 1 if mark else 1
        raise YamlSyntaxError.at(line, f"the YAML is malformed ({error.problem})") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise YamlSyntaxError(f"The skeleton's YAML is malformed: {str(error).splitlines()[0]}.") from None
    return root


def _data(node: yaml.Node | None, typed: bool) -> Any:
    """Scalars follow JSON's rules, so `no` is text. Unless `typed`, all but empty ones stay as spelled."""
    if isinstance(node, yaml.SequenceNode):
        return [_data(item, typed) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        data = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise YamlSyntaxError.at(key.start_mark.line + 1, "a key must be text")
            if key.value in data:
                _fail(key.start_mark, f"the key {key.value} is used twice. Rename one")
            data[key.value] = _data(value, typed)
        return data
    if not isinstance(node, yaml.ScalarNode) or node.style:
        return node and node.value
    text = node.value
    value = json.loads(text) if _JSON_NUMBER.fullmatch(text) else _CONSTANTS.get(text.lower(), text)
    return value if typed or not value else _Unquoted(text)
