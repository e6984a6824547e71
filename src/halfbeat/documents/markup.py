"""Reads HTML into blocks, and Markdown and plain text by way of HTML."""

import html
import re
from collections.abc import Iterable, Iterator

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement, PreformattedString
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from halfbeat.documents.lines import BULLET, unwrap
from halfbeat.documents.outline import Block, Heading, ItemList, ListItem, Paragraph, Table

_NOT_CONTENT = "title, script, style, nav, noscript, template, svg, select, [hidden], [role=navigation]"
_PERMALINKS = "a.headerlink, a.anchor"
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK_NAMES = (
    "html|body|main|article|section|aside|header|footer|div|p|pre|blockquote|address|center|hr|h[1-6]"
    "|figure|figcaption|details|summary|form|fieldset|ul|ol|li|dl|dt|dd|table|caption|thead|tbody|tfoot|t[rdh]"
)
_BLOCK_TAG = re.compile(f"^(?:{_BLOCK_NAMES})$")
# Stricter than CommonMark, which takes "<your name>" and "a<b and c>d" for tags.
_REAL_TAG = re.compile(
    rf"\s*<(?:!--|/?(?:{_BLOCK_NAMES}|a|b|i|u|s|em|strong|span|br|img|code|kbd|su[bp]|small|mark|del|ins"
    r"|font|picture|source|video|iframe|svg|script|style|nav)(?:\s*/?>|\s+open>|\s[^>]*=))",
    re.IGNORECASE,
)
_FRONT_MATTER = re.compile(r"\A---\n((?:[a-z][\w-]*:.*\n(?:[ -] .*\n)*)+)---\n")
_NUMBERED_LINE = re.compile(r"^([ \t]*)(\d{1,9})([.)])(?=\s)", re.MULTILINE)
_MULTIPLICATION = re.compile(r"(?<=[^\W_]|\))\*(?=[^\W_]|\()|(?<=\d)\*\*(?=\d)")
_LINE_BREAK = "\u2028"
_MAX_SPAN = 50


def read_html(source: str) -> tuple[list[Block], str]:
    """The page's blocks and its title."""
    # The leading tag keeps Beautiful Soup from warning that short text looks like a URL or like XML.
    page = BeautifulSoup(f"<html>{source}", "lxml")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for tag in page.select(f"{_NOT_CONTENT}, {_PERMALINKS}"):
        tag.extract()
    return list(_blocks(page.children)), title


def read_markdown(source: str, *, is_plain_text: bool) -> tuple[list[Block], str]:
    """The text's blocks and the title in its front matter."""
    title = ""
    if front_matter := _FRONT_MATTER.match(source):
        source = source[front_matter.end() :]
        if named := re.search(r"^title:(.*)", front_matter[1], re.MULTILINE):
            title = named[1].strip(" \"'")
    source = re.sub(rf"^([ \t]*){BULLET.pattern}", r"\1- ", _protect_numbers(source), flags=re.MULTILINE)

    # Indented text is far more often a paragraph than code.
    parser = MarkdownIt("commonmark", {"breaks": True}).enable(["table", "strikethrough"]).disable("code")
    if is_plain_text:
        parser.disable(["escape", "reference"])
    parser.inline.ruler.before("emphasis", "multiplication", _keep_multiplication)
    tokens = parser.parse(source)
    for token in (token for block in tokens for token in [block, *(block.children or [])]):
        if token.type in ("html_block", "html_inline") and not _REAL_TAG.match(token.content):
            token.content = html.escape(token.content)
    blocks, _ = read_html(parser.renderer.render(tokens, parser.options, {}))
    return blocks, title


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


def _blocks(nodes: Iterable[PageElement]) -> Iterator[Block]:
    run: list[PageElement] = []
    for node in nodes:
        if isinstance(node, Tag) and (_BLOCK_TAG.fullmatch(node.name) or node.find(_BLOCK_TAG)):
            yield from _paragraphs(run)
            yield from _blocks_of(node)
            run = []
        else:
            run.append(node)
    yield from _paragraphs(run)


def _blocks_of(tag: Tag) -> Iterator[Block]:
    if tag.name in _HEADINGS:
        lines = _lines([tag])
        # Several lines above a rule of dashes are a paragraph, whatever Markdown makes of them.
        if len(lines) > 1 and any(line.endswith(".") for line in lines):
            yield Paragraph(unwrap(lines))
        elif lines:
            yield Heading(int(tag.name[1]), " ".join(lines))
    elif tag.name in ("ul", "ol", "dl") and not tag.find([*_HEADINGS, "table"]):
        yield ItemList(_definitions(tag) if tag.name == "dl" else _items(tag), ordered=tag.name == "ol")
    elif tag.name == "table" and not tag.find([*_HEADINGS, "table"]):
        yield from _table(tag)
    elif tag.name == "pre":
        if lines := _split_lines(tag.get_text().replace("\n", _LINE_BREAK)):
            yield Paragraph(unwrap(lines))
    else:
        yield from _blocks(tag.children)


def _paragraphs(nodes: list[PageElement]) -> Iterator[Paragraph]:
    # Two line breaks in a row are how many pages end a paragraph.
    for text in re.split(rf"{_LINE_BREAK}\s*{_LINE_BREAK}", "".join(map(_raw_text, nodes))):
        lines = [line for line in _split_lines(text) if any(map(str.isalnum, line))]
        if lines:
            yield Paragraph(unwrap(lines))


def _raw_text(node: PageElement) -> str:
    if isinstance(node, Tag):
        text = "".join(map(_raw_text, node.children))
        if node.name in ("s", "del"):
            return ""  # Struck-out text has been withdrawn, so it must not become an answer.
        if node.name == "br":
            return _LINE_BREAK
        return f" {text} " if _BLOCK_TAG.fullmatch(node.name) else text
    is_comment = isinstance(node, PreformattedString)
    return str(node) if isinstance(node, NavigableString) and not is_comment else ""


def _split_lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.split(_LINE_BREAK) if line.strip()]


def _lines(nodes: Iterable[PageElement]) -> list[str]:
    return _split_lines("".join(map(_raw_text, nodes)))


def _text(tag: Tag) -> str:
    return " ".join(_lines([tag]))


def _items(tag: Tag) -> list[ListItem]:
    items: list[ListItem] = []
    for child in tag.children:
        if isinstance(child, Tag) and child.name in ("ul", "ol") and items:
            items[-1].children += _items(child)
            continue
        parts = list(child.children) if isinstance(child, Tag) else [child]
        sublists = [part for part in parts if isinstance(part, Tag) and part.name in ("ul", "ol")]
        lines = unwrap(_lines(part for part in parts if part not in sublists))
        nested = [item for sublist in sublists for item in _items(sublist)]
        if lines or nested:
            first, *rest = lines or [""]
            items.append(ListItem(first, [*map(ListItem, rest), *nested]))
    return items


def _definitions(tag: Tag) -> list[ListItem]:
    items: list[ListItem] = []
    for entry in tag.find_all(["dt", "dd"]):
        if entry.find_parent(["dl", "dd"]) is not tag:
            continue
        text = _text(entry)
        if entry.name == "dd" and items:
            items[-1].text += f" {text}"
        else:
            items.append(ListItem(text if text.endswith(("?", ":")) else f"{text}:"))
    return items


def _table(tag: Tag) -> Iterator[Block]:
    source_rows = [cells for row in tag.find_all("tr") if (cells := row.find_all(["th", "td"]))]
    if all(len(cells) == 1 for cells in source_rows):
        yield from _blocks(tag.children)
        return
    grid: list[dict[int, str]] = [{} for _ in source_rows]
    for top, cells in enumerate(source_rows):
        for cell in cells:
            left = next(column for column in range(len(grid[top]) + 1) if column not in grid[top])
            for row in grid[top : top + _span(cell, "rowspan")]:
                row.update(dict.fromkeys(range(left, left + _span(cell, "colspan")), _text(cell)))
    rows = [[row.get(column, "") for column in range(max(row) + 1)] for row in grid]
    if tag.caption and (caption := _text(tag.caption)):
        yield Paragraph([caption.rstrip(".:") + ":"])
    # Markdown cannot leave out the header row, so writers leave it blank instead.
    yield Table(rows, marks_header=any(rows[0]) and source_rows[0][-1].name == "th")


def _span(cell: Tag, direction: str) -> int:
    span = str(cell.get(direction, ""))
    return min(max(int(span), 1), _MAX_SPAN) if span.isdecimal() else 1
