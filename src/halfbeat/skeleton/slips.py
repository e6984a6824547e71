"""Text in a skeleton that would stay as it is, though its writer probably meant it as a slot."""

import re
from collections.abc import Iterator

from halfbeat.errors import SkeletonError

# A citation, a link, a ticked box, and instructions that speak of the brackets themselves.
LITERAL = re.compile(
    r"\[\d+\]|\[[^][]*\]\((?:\w+:|[/#.])|\[(?:square )?(?:bracket|placeholder)\w*(?: text)?\]", re.I
)
_OTHER_BRACKETS = re.compile(r"\{[a-z][a-z ,|/]*\}|<[a-z][a-z ,|]*>|\((?:text|number|integer|date|yes/no)\)")
_KIND_ALONE = re.compile(r"(?i)text|string|number|integer|date|yes/no|boolean")
_LABELLED = re.compile(
    r"(?P<lead>[\s*_>#-]*)(?:\d+[.)] )?(?P<label>[^\W\d][\w '/-]{0,40}?)[*_]*:[*_]*(?P<rest>.*)"
)
LONGEST_LABEL = 4  # Words. A longer line that ends in a colon is a sentence.


def check_pinned(text: str) -> None:
    """Of a document's field that is no slot."""
    text = text.strip()
    bare = re.sub(r"\\.", "", LITERAL.sub("", text))
    if text.startswith("\\"):
        return
    if bare.count("[") != bare.count("]") and (bare.startswith("[") or bare.endswith("]")):
        raise SkeletonError(
            "a bracket has no partner. Write [what goes here], or start with \\[ for a literal"
        )
    if re.fullmatch(r"[^][]{0,12}(?<![\w\]])\[[a-z][^][]*\][^][]{0,12}", bare) or _OTHER_BRACKETS.fullmatch(
        text
    ):
        raise SkeletonError("a slot must be a whole field in square brackets. Write [what goes here] alone")


def check_labels(text: str) -> None:
    """Of labelled text: a line that is like the slots' lines around it, but has no brackets."""
    for number, label in _unbracketed(text.split("\n")):
        raise SkeletonError.at(
            number, f"{label} has no slot. Write {label}: [what goes here], or ## {label} if it is a heading"
        )


def _unbracketed(lines: list[str]) -> Iterator[tuple[int, str]]:
    found = [_LABELLED.fullmatch(line[:500]) for line in lines]
    slots = {at: line for at, line in enumerate(found) if line and "[" in line["rest"]}
    filled = [at for at, line in enumerate(lines) if line.strip()]
    for before, at, after in zip([-2, *filled], filled, [*filled[1:], -2], strict=False):
        line, beside = found[at], [slots[each] for each in (before, after) if each in slots]
        if not line or at in slots or not beside or len(line["label"].split()) > LONGEST_LABEL:
            continue
        if all(_style(each) != _style(line) for each in beside) or "#" in line["lead"]:
            continue
        if rest := line["rest"].strip():
            is_kind = _KIND_ALONE.fullmatch(rest) and not re.search("(?i)type|format|kind", line["label"])
            is_slip = bool(
                is_kind or _OTHER_BRACKETS.fullmatch(rest) or re.fullmatch(r"_{2,}|\.{3}|…|\?+", rest)
            )
        elif after < 0 or after not in slots:  # What follows on other lines is its own.
            is_slip = after < 0 or bool(
                (below := found[after]) and not below["rest"].strip() and before == at - 1
            )
        else:  # A heading starts a group of lines. The first line is one only if others follow.
            has_groups = any(not lines[each - 1].strip() for each in slots if each > after)
            has_groups |= any(each and not each["rest"].strip() for each in found[after:])
            starts_group = before != at - 1 and after == at + 1
            is_first = before not in slots and not any(each < at for each in slots)
            is_slip = not has_groups and line["label"].isupper() if is_first else not starts_group
        if is_slip and not _parts_repeats(slots, after):
            yield at + 1, line["label"]


def _style(line: re.Match[str]) -> tuple[str, bool]:
    return line["lead"], line["label"].isupper()


def _parts_repeats(slots: dict[int, re.Match[str]], after: int) -> bool:
    """A line above a label that is used twice is the heading that tells them apart."""
    labels = [each["label"] for each in slots.values()]
    return after in slots and labels.count(slots[after]["label"]) > 1
