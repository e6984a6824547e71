r"""The template language of `material/`.

a|b          Alternatives, also one to a line. `3#a` is three times as likely.
[a|b] [a]    Alternatives inside a text, and an optional part. `[&a|b]` gives all, in any order.
<rule>       Another template, or a value such as `<2-9>`, `<date 1-30>` or `<code AA-999>`.
<!rule>      The same throughout a document. `<~rule>` labels none of its parts.
{field}      A field's value, labelled. `{}` is the field whose template this is.
{field.part} One part of it. `{.part:text}` defines a part, and `{field:text}` rewords a value.
{?field}     An unlabelled look-alike. `{-field}` sets a list out as a block, `{#field}` is a caption.
{field=yes}  Says that the words nearby settle a choice or a boolean.
\n \t \v     A new line, a tab, and a break that may become a comma. Other escapes are literal.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

_TOKEN = re.compile(r"\\.|<[^<>]+>|\{[^{}:]*[:}]|\[&?|[\]|}\n]|[^\\<{}\[\]|\n]+")
_WEIGHT = re.compile(r"(\d+)#")
_ESCAPES = {"n": "\n", "t": "\t", "v": "\v"}


@dataclass(frozen=True)
class Template:
    alternatives: tuple[tuple["Node", ...], ...]
    shuffled: bool = False


@dataclass(frozen=True)
class Placeholder:
    sigil: str
    name: str
    arguments: tuple[str, ...]


@dataclass(frozen=True)
class Mention:
    sigil: str
    name: str
    wording: Template | None


Node = str | Template | Placeholder | Mention


@cache
def parse(text: str) -> Template:
    return _until("", iter(_TOKEN.findall(text.strip("\n"))), text)


def _until(closer: str, tokens: Iterator[str], text: str, shuffled: bool = False) -> Template:
    alternatives: list[list[Node]] = [[]]
    weights = [1]
    while (token := next(tokens, "")) != closer:
        if token in ("", "]", "}"):
            raise ValueError(f"Unbalanced brackets in the template {text!r}")
        if token in ("|", "\n"):
            alternatives.append([])
            weights.append(1)
        elif not alternatives[-1] and (weight := _WEIGHT.match(token)):
            weights[-1] = int(weight[1])
            alternatives[-1].append(token[weight.end() :])
        else:
            alternatives[-1].append(_node(token, tokens, text))
    weighted = [
        tuple(nodes) for nodes, times in zip(alternatives, weights, strict=True) for _ in range(times)
    ]
    if closer == "]" and len(alternatives) == 1:
        weighted.append(())
    return Template(tuple(weighted), shuffled)


def _node(token: str, tokens: Iterator[str], text: str) -> Node:
    inside = token[1:-1]
    name = inside.lstrip("!~?-#.")
    sigil = inside.removesuffix(name)
    match token[0]:
        case "\\":
            return _ESCAPES.get(token[1], token[1])
        case "[":
            return _until("]", tokens, text, shuffled=token == "[&")
        case "<":
            return Placeholder(sigil, name.split()[0], tuple(name.split()[1:]))
        case "{":
            return Mention(sigil, name, _until("}", tokens, text) if token.endswith(":") else None)
    return token
