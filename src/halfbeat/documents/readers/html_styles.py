"""Applies a page's own style sheets, as far as they decide whether and where text is shown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import soupsieve
import tinycss2
from bs4 import Tag

Style = dict[str, str]

_PROPERTIES = {
    *("display", "visibility", "opacity", "font-size", "clip", "left", "text-indent", "float"),
    *("text-decoration", "text-decoration-line", "vertical-align", "transform", "transition", "animation"),
}
# A linked sheet is not fetched, so these stand in for what Bootstrap and Tailwind define.
_FRAMEWORKS = """
.sr-only, .visually-hidden { display: none }
.d-none:not([class*="-block"], [class*="-flex"], [class*="-inline"], [class*="-table"]) { display: none }
.hidden:not([class*=":"]) { display: none }
.line-through, .text-decoration-line-through { text-decoration: line-through }
.flex, .d-flex { display: flex }
"""
_NOT_A_DESKTOP = re.compile(r"print|max-width|max-device-width|speech")
_NAME = re.compile(r"[.#][\w-]+")
_INLINE = (9, 0, 0)  # More specific than any selector.


@dataclass(frozen=True)
class _StyleRule:
    selector: str
    declarations: list[tuple[str, str, bool]]  # Each with whether it is important.
    order: int

    @property
    def subject(self) -> str:
        """The selector's last step, less its conditions."""
        return re.split(r"[\s>+~]+", re.sub(r"\(.*?\)|\[.*?]", "", self.selector))[-1].partition(":")[0]

    @property
    def specificity(self) -> tuple[int, int, int]:
        kinds = (r"#", r"[.\[]|:(?!not)", r"(?:^|[\s>+~])\w")
        ids, classes, tags = (len(re.findall(kind, self.selector)) for kind in kinds)
        return ids, classes, tags

    @property
    def shows(self) -> bool:
        return any(
            key in ("display", "visibility", "opacity") and value not in ("none", "hidden", "0")
            for key, value, _ in self.declarations
        )

    def matches(self, tag: Tag) -> bool:
        with suppress(soupsieve.SelectorSyntaxError, NotImplementedError):  # A browser skips those too.
            return soupsieve.match(self.selector, tag)
        return False


class StyleSheet:
    def __init__(self, tags: Sequence[Tag]) -> None:
        sheets = [
            tag.get_text()
            for tag in tags
            if tag.name == "style"
            and not _NOT_A_DESKTOP.search(str(tag.get("media")))
            and not tag.find_parent(["noscript", "template"])
        ]
        self._rules: dict[str, list[_StyleRule]] = defaultdict(
            list
        )  # By a name that their subject must have.
        self._styles: dict[int, Style] = {}
        found = (each for sheet in (_FRAMEWORKS, *sheets) for each in _rules(sheet))
        for order, (selector, declarations) in enumerate(found):
            rule = _StyleRule(selector, declarations, order)
            self._rules[[*_NAME.findall(rule.subject), rule.subject.lower().strip("*")][0]].append(rule)
        for tag in tags:  # Now, since the page is about to be changed.
            self.of(tag)

    def of(self, tag: Tag) -> Style:
        if id(tag) not in self._styles:
            found = [
                (is_important, rule.specificity, rule.order, key, value)
                for rule in self._candidates(tag)
                if rule.matches(tag)
                for key, value, is_important in rule.declarations
            ]
            inline = _declarations(str(tag["style"])) if tag.has_attr("style") else []
            found += [(is_important, _INLINE, 0, key, value) for key, value, is_important in inline]
            found.sort(key=lambda each: each[:3])
            self._styles[id(tag)] = {key: value for *_, key, value in found}
        return self._styles[id(tag)]

    def shows_in_another_state(self, tag: Tag) -> bool:
        """As `.open .answer` or `.answer.open` does for what `.answer` hides."""
        rules = self._candidates(tag)
        hiding = [rule.subject for rule in rules if not rule.shows and rule.matches(tag)]
        return any(
            rule.shows and rule.subject.startswith(subject) and not rule.matches(tag)
            for rule in rules
            for subject in filter(None, hiding)
        )

    def _candidates(self, tag: Tag) -> list[_StyleRule]:
        return [rule for name in ("", tag.name, *_names(tag)) for rule in self._rules.get(name, ())]


def _names(tag: Tag) -> list[str]:
    classes = [f".{each}" for each in tag.get_attribute_list("class") if each]
    return [*classes, f"#{tag['id']}"] if tag.has_attr("id") else classes


def _rules(sheet: object) -> Iterator[tuple[str, list[tuple[str, str, bool]]]]:
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule" and (declarations := _declarations(rule.content)):
            for selector in re.split(r",(?![^(]*\))", tinycss2.serialize(rule.prelude)):
                if not re.search(r"::|:before|:after", selector):
                    yield selector.strip(), declarations
        is_group = rule.type == "at-rule" and rule.lower_at_keyword in ("media", "supports", "layer")
        if is_group and rule.content and not _NOT_A_DESKTOP.search(tinycss2.serialize(rule.prelude)):
            yield from _rules(rule.content)


def _declarations(source: object) -> list[tuple[str, str, bool]]:
    return [
        (each.lower_name, tinycss2.serialize(each.value).strip().lower(), each.important)
        for each in tinycss2.parse_blocks_contents(source)
        if each.type == "declaration" and each.lower_name in _PROPERTIES
    ]
