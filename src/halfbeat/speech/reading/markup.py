"""Markdown reduced to the sentences it shows."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from halfbeat.speech.reading.words import ordinal

_PARSER = MarkdownIt("js-default").disable("code")
_MAY_BE_MARKDOWN = re.compile(r"[\n\r*_`\[<\\]|~~|&#?\w{1,31};|^ *(?:[#>]|[-+] )")
_LIST_ITEM = re.compile(r"^[ >]*+\d{1,2}[.)] +\S", re.MULTILINE)
_NUMBER_OPENING_LINE = re.compile(r"^( *+\d++)([.)])(?!\S)", re.MULTILINE)
_GREATER_THAN_OPENING_LINE = re.compile(r"^>(?=[\d$=])", re.MULTILINE)
_PRODUCT = re.compile(r"(?<=\d) ?\* ?(?=\d)")
_HTML_TAG = re.compile(
    r"</?(?:a|b|i|u|p|br|hr|em|strong|code|div|span|ul|ol|li|h[1-6]|img)(?: \w{1,20}=[^<>]{0,300})? ?/?>"
)


def without_markdown(text: str) -> str:
    if not _MAY_BE_MARKDOWN.search(text):
        return text
    blocks = _blocks(_PARSER.parse(_protect_numbers(_HTML_TAG.sub(" ", text))))
    return " ".join(block for block in blocks if block)


def _protect_numbers(text: str) -> str:
    """Escape what only looks like markup: "1850." is an answer, and ">5" and "2*3*4" are arithmetic."""
    is_list = len(_LIST_ITEM.findall(text)) > 1

    def escape_unless_marker(match: re.Match[str]) -> str:
        return match[0] if is_list and len(match[1].strip()) <= 2 else f"{match[1]}\\{match[2]}"

    text = _NUMBER_OPENING_LINE.sub(escape_unless_marker, text)
    return _PRODUCT.sub(" × ", _GREATER_THAN_OPENING_LINE.sub(r"\\>", text))


def _blocks(tokens: list[Token]) -> list[str]:
    if len(tokens) == 3 and tokens[0].type == "paragraph_open":
        return [_visible_text(tokens[1])]  # A lone paragraph may be an unfinished sentence.
    blocks: list[str] = []
    cells: list[str] | None = None
    for token in tokens:
        if token.type == "list_item_open" and token.info:
            blocks.append(ordinal(int(token.info)).capitalize() + ",")
        elif token.type == "tr_open":
            cells = []
        elif token.type == "tr_close" and cells is not None:
            blocks.append(_as_sentence(", ".join(cell for cell in cells if cell)))
            cells = None
        elif token.type == "inline" and cells is not None:
            cells.append(_visible_text(token))
        elif token.type == "inline":
            blocks.append(_as_sentence(_visible_text(token)))
        elif token.type == "fence":
            blocks.extend(map(_as_sentence, token.content.splitlines()))
    return blocks


def _visible_text(inline: Token) -> str:
    children = inline.children or ()
    return "".join(" " if child.type.endswith("break") else child.content for child in children).strip()


def _as_sentence(text: str) -> str:
    text = text.strip().rstrip(",;:")
    return text if not text or text[-1] in ".!?" else text + "."
