"""HTML and SVG in which every plain string is text."""

from html import escape

from halfbeat.values.text import printable


class Markup(str):
    """Made by `tag` alone, so it is safe to put in a page as it is."""


def tag(name: str, classes: str = "", *children: str, **attributes: object) -> Markup:
    named = {"class": classes} | {key.replace("_", "-"): value for key, value in attributes.items()}
    opening = "".join(f' {key}="{_text(str(value))}"' for key, value in named.items() if value != "")
    inner = "".join(child if isinstance(child, Markup) else _text(child) for child in children)
    return Markup(f"<{name}{opening}>{inner}</{name}>")


def _text(text: str) -> str:
    return escape(printable(text))
