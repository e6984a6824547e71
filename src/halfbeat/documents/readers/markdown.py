"""Reads Markdown and plain text, by way of HTML."""

import html
import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from halfbeat.documents.encoding import decode
from halfbeat.documents.lines import BULLET
from halfbeat.documents.readers.contents import MAX_CHARACTERS, FileContents, TooDeepError, check_limit
from halfbeat.documents.readers.html import BLOCK_NAMES, read_markup
from halfbeat.values.text import with_full_stop

# Stricter than CommonMark, which takes "<your name>" and "a<b and c>d" for tags.
_REAL_TAG = re.compile(
    rf"\s*<(?:!--|/?(?:{BLOCK_NAMES}|a|b|i|u|s|em|strong|span|br|img|code|kbd|su[bp]|small|mark|del|ins|strike"
    r"|font|picture|source|video|iframe|svg|script|style|nav)(?:\s*/?>|\s+open>|\s[^>]*=))",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(
    r"\A\s*(?:---[ \t]*\n(?P<yaml>(?:#.*\n)*+"
    r"[\w\"'][\w\"' .-]{0,39}:(?:[ \t].*)?\n(?:.*\n){0,300}?)(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n(?P<toml>(?:.*\n){0,300}?)\+\+\+)[ \t]*(?:\n|\Z)"
)
_YAML_LINE = re.compile(r"[\w\"'][\w\"' .-]*:.*|[-#\s\]}].*|")
_NUMBERED_LINE = re.compile(r"^([ \t]*)(\d{1,9})([.)])(?=\s)", re.MULTILINE)
_MULTIPLICATION = re.compile(r"(?<=[^\W_]|\))\*(?=[^\W_]|\()|(?<=\d)\*\*(?=\d)")
_TEMPLATE_TAG = re.compile(
    r"(?P<code>^```(?s:.*?)^```|`[^`\n]+`)"
    r"|\{%-? *comment *-?%\}(?s:.{0,5000}?)\{%-? *endcomment *-?%\}"
    r"|\{%[^%]{0,500}%\}|\{\{[<%][^{}]{0,500}[>%]\}\}"
    # Any other variable stays, since a sentence would be false without it.
    r"|(?:(?<=\]\()|(?<=\]: ))\{\{[^{}\n]{0,500}\}\}",
    re.MULTILINE,
)
_MOST_LEVELS = 20  # The parser drops whatever is deeper.


def read(data: bytes, is_plain_text: bool = False) -> FileContents:
    check_limit(len(text := decode(data)), MAX_CHARACTERS, "characters")
    title, source = _without_front_matter("\n".join(text.splitlines()))
    if not is_plain_text:
        source = _TEMPLATE_TAG.sub(lambda match: match["code"] or "", source)
    source = re.sub(rf"^([ \t]*){BULLET.pattern}", r"\1- ", _protect_numbers(source), flags=re.MULTILINE)

    # Indented text is far more often a paragraph than code.
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).disable("code")
    if is_plain_text:
        parser.disable(["escape", "reference"])
    elif "[^" in source:
        parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.inline.ruler.before("emphasis", "multiplication", _keep_multiplication)
    tokens, has_tags = _with_notes_in_place(parser.parse(source)), False
    if any(token.level >= _MOST_LEVELS - 1 and token.nesting > 0 for token in tokens):
        raise TooDeepError(_MOST_LEVELS)
    for token in (token for block in tokens for token in [block, *(block.children or [])]):
        if token.type in ("html_block", "html_inline"):
            if _REAL_TAG.match(token.content):
                has_tags = True
            else:
                token.content = html.escape(token.content)
    markup = parser.renderer.render(tokens, parser.options, {})
    return FileContents(read_markup(markup, may_hide=has_tags).blocks, title)


def read_plain(data: bytes) -> FileContents:
    return read(data, is_plain_text=True)


def _without_front_matter(source: str) -> tuple[str, str]:
    """The title in the front matter, and the text below it."""
    found = _FRONT_MATTER.match(source)
    if not found or not all(map(_YAML_LINE.fullmatch, (found["yaml"] or "").splitlines())):
        return "", source
    named = re.search(r"(?im)^title *[:=](.*)", found["yaml"] or found["toml"])
    return named[1].strip(" \"'") if named else "", source[found.end() :]


def _with_notes_in_place(tokens: list[Token]) -> list[Token]:
    """A footnote often holds the condition, so it goes at the end of the paragraph that refers to it."""
    notes: dict[str, list[Token]] = {}
    kept: list[Token] = []
    note: list[Token] | None = None
    for token in tokens:
        if token.type.startswith("footnote_reference"):
            note = notes.setdefault(token.meta["label"], []) if token.nesting > 0 else None
        elif note is None:
            kept.append(token)
        elif token.children:
            note += [Token("text", "", 0, content=" ")]
            note += (each for each in token.children if each.type != "footnote_ref")
    for token in kept if notes else ():
        inline = token.children or []
        if labels := [each.meta["label"] for each in inline if each.type == "footnote_ref"]:
            token.children = [each for each in inline if each.type != "footnote_ref"]
            for last in [each for each in token.children if each.type == "text" and each.content][-1:]:
                last.content = with_full_stop(last.content.rstrip())
            token.children += (each for label in labels for each in notes.get(label, ()))
    return kept


def _protect_numbers(source: str) -> str:
    """A number that continues no list ("1850. The mill opened") is text, not a list marker."""
    expected = {1}

    def protect(match: re.Match[str]) -> str:
        indent, number, mark = match.groups()
        if int(number) not in expected:
            return f"{indent}{number}&#{ord(mark)};"
        expected.add(int(number) + 1)
        return match[0]

    # Odd parts are fenced code, where an entity would be shown as written.
    parts = re.split(r"(?ms)(^```.*?^```)", source)
    return "".join(part if at % 2 else _NUMBERED_LINE.sub(protect, part) for at, part in enumerate(parts))


def _keep_multiplication(state: StateInline, silent: bool) -> bool:
    match = _MULTIPLICATION.match(state.src, state.pos)
    if match is None:
        return False
    if not silent:
        state.pending += match[0]
    state.pos = match.end()
    return True
