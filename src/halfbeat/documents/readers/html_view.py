"""Cuts a page down to what a visitor sees or can open, and says it in plain tags."""

import re

from bs4 import BeautifulSoup, Tag

from halfbeat.documents.readers.html_styles import Style, StyleSheet

_NOT_CONTENT = {
    *("title", "script", "style", "nav", "noscript", "template", "svg", "datalist", "rp", "rt"),
    *("iframe", "object", "video", "audio", "canvas", "noframes", "noembed"),  # Their text is a fallback.
}
_TAGS_BY_ROLE = {
    "table": "table",
    "grid": "table",
    "row": "tr",
    "cell": "td",
    "gridcell": "td",
    "rowheader": "td",
    "columnheader": "th",
    "list": "ul",
    "listitem": "li",
}
_ICON = re.compile(r"(?:fa|bi|glyphicon|icon)-(?:(?P<tick>check|ok)|times|xmark|x|close|remove)(?:-.*)?")
_OPENERS = ("aria-controls", "data-target", "data-bs-target", "popovertarget", "commandfor", "href")


def keep_what_is_seen(page: BeautifulSoup) -> None:
    tags = page.find_all(True)
    styles = StyleSheet(tags)
    targets = {
        target.removeprefix("#")
        for tag in tags
        for key in _OPENERS
        for target in str(tag.get(key, "")).split()
    }
    hidden = [
        tag
        for tag in tags
        if _is_decoration(tag) or (_is_hidden(tag, styles.of(tag)) and not _opens(tag, targets, styles))
    ]
    for tag in hidden:
        if tag.name in ("td", "th"):  # Its neighbours must stay under their columns' names.
            tag.clear()
        else:
            tag.extract()
    for tag in tags:
        if tag.parent is not None:
            _restate(tag, styles)


def _is_decoration(tag: Tag) -> bool:
    if tag.name in _NOT_CONTENT or tag.get("role") == "navigation":
        return True
    if tag.name == "a" and {"headerlink", "anchor"} & set(tag.get_attribute_list("class")):
        return True
    if tag.name == "sup" and tag.a and str(tag.a.get("href")).startswith("#"):
        return True  # The mark of a note, even if it could be cents.
    # An icon font draws a picture in place of a word such as "check_circle".
    is_icon = tag.name in ("i", "span") and tag.get("aria-hidden") == "true"
    return is_icon and bool(re.fullmatch(r"[a-z_]+", tag.get_text().strip()))


def _is_hidden(tag: Tag, style: Style) -> bool:
    if tag.name in ("html", "body"):  # A page that is hidden whole is shown once it has loaded.
        return False
    is_closed = tag.has_attr("hidden") or (tag.name == "dialog" and not tag.has_attr("open"))
    # What moves starts out clear, and fades in.
    is_clear = _is_zero(style.get("opacity")) and not style.keys() & {"transform", "transition", "animation"}
    return (
        style.get("display", "none" if is_closed else "") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or is_clear
        or (_is_zero(style.get("font-size")) and tag.find(True) is None)
        or bool(re.match(r"rect\([01]", style.get("clip", "")))
        or any(re.match(r"-\d{3,}", style.get(key, "")) for key in ("left", "text-indent"))
    )


def _is_zero(value: str | None) -> bool:
    return bool(re.fullmatch(r"0(?:\.0*)?[a-z%]*", value or ""))


def _opens(tag: Tag, targets: set[str], styles: StyleSheet) -> bool:
    """Whether a visitor can open it, as they can an accordion, a tab or a dialog."""
    is_panel = tag.get("role") == "tabpanel" or tag.get("hidden") == "until-found"
    if is_panel or tag.get("id") in targets or styles.shows_in_another_state(tag):
        return True
    before, after = tag.find_previous_sibling(True), tag.find_next_sibling(True)
    return before is not None and _is_toggle(before) and (after is None or after.name == before.name)


def _is_toggle(tag: Tag) -> bool:
    if tag.get_text().rstrip(" \n\t+▼▾›").endswith("?"):
        return True
    return any(
        each.has_attr("aria-expanded")
        or each.has_attr("onclick")
        or (each.name == "button" and not each.find_parent("form"))
        for each in (tag, *tag.find_all(True, limit=3))
    )


def _restate(tag: Tag, styles: StyleSheet) -> None:
    style, role = styles.of(tag), str(tag.get("role"))
    if any("line-through" in style.get(key, "") for key in ("text-decoration", "text-decoration-line")):
        tag.clear()
    elif style.get("vertical-align") == "super" and tag.name == "span":
        tag.name = "sup"
    elif role in _TAGS_BY_ROLE and tag.name in ("div", "span"):
        tag.name = _TAGS_BY_ROLE[role]
    elif role == "heading":
        tag.name = f"h{level}" if (level := str(tag.get("aria-level"))) in tuple("123456") else "h2"
    elif tag.name == "select":
        tag.string = " " + ", ".join(option.get_text().strip() for option in tag.find_all("option")) + " "
    elif tag.name == "input":
        tag.string = _shown_in(tag)
    elif tag.name == "td" and tag.img and not tag.get_text().strip():  # A picture of a tick or a cross.
        tag.string = name if len((name := str(tag.img.get("alt", ""))).split()) <= 3 else ""
    elif tag.name in ("button", "label") or _stands_apart(tag, styles):
        tag.insert(0, " ")
        tag.append(" ")
    elif tag.name == "span" and _is_figure_after_label(tag):
        tag.insert(0, " ")
    if tag.name == "td" and not tag.get_text().strip():
        names = (name for each in tag.find_all(class_=True) for name in each.get_attribute_list("class"))
        if icon := next(filter(None, map(_ICON.fullmatch, names)), None):
            tag.string = "✓" if icon["tick"] else "✗"


def _is_figure_after_label(tag: Tag) -> bool:
    """Price lists leave the gap to a linked sheet. Editors also split a number, and that must stay whole."""
    if tag.previous_sibling is None or not re.match(r"[$€£]?\d", text := tag.get_text()):
        return False
    label = tag.previous_sibling.get_text()[-40:]
    is_price = text[0] in "$€£" or "price" in str(tag.get("class"))
    return bool(re.search(r"[a-z]{2}\)?(?: \d+)?$" if is_price else r"[a-z]{2}\)?$", label))


def _shown_in(field: Tag) -> str:
    kind = str(field.get("type", "text")).lower()
    if kind == "checkbox":
        return "☒ " if field.has_attr("checked") else "☐ " if field.has_attr("disabled") else ""
    is_text = kind in ("text", "number", "tel", "email", "url", "date", "time")
    return f" {field.get('value', '')} " if is_text else ""


def _stands_apart(tag: Tag, styles: StyleSheet) -> bool:
    """Whether its style sets it off from its neighbours, with no space written between them."""
    around = styles.of(tag.parent).get("display", "") if tag.parent else ""
    style = styles.of(tag)
    is_apart = around.endswith(("flex", "grid")) or style.get("display") in ("block", "table-cell")
    return tag.name != "sup" and (is_apart or style.get("float") in ("left", "right"))
