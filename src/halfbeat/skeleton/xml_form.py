"""XML documents: empty and bracketed elements and attributes are slots. No entity is ever resolved."""

import re
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, TypeAlias

from lxml import etree

from halfbeat.errors import SkeletonError
from halfbeat.skeleton.documents import NO_SLOTS, hint_in
from halfbeat.skeleton.headers import plain_number, unescaped
from halfbeat.skeleton.hints import list_of, slot_from_hint
from halfbeat.skeleton.skeleton import Skeleton, Values
from halfbeat.skeleton.slips import check_pinned
from halfbeat.skeleton.slots import MAX_DEPTH, MAX_SLOTS, Kind, Slot

Element: TypeAlias = etree._Element
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class _Plan:
    """Where in an element its slot's value goes. A scalar with no other place is the element's text."""

    slot: Slot
    attributes: dict[str, str] = field(default_factory=dict)  # Each has the name of its field.
    text: str | None = None
    children: dict[int, "_Plan"] = field(default_factory=dict)  # By position.
    each: "_Plan | None" = None  # The element is repeated for each item.
    wraps: bool = False  # The value is that of the only child.


def from_xml(text: str) -> Skeleton:
    if found := re.search(r"<!(DOCTYPE|ENTITY)", text):
        line = text.count("\n", 0, found.start()) + 1
        raise SkeletonError.at(line, f"{found[1]} is not supported. Remove it")
    declared = re.match(r"\s*<\?xml\s[^>]*>", text)
    blank = "\n" * declared[0].count("\n") if declared else ""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_pis=True)
    try:
        root = etree.fromstring(blank + text[declared.end() if declared else 0 :], parser)
    except etree.XMLSyntaxError as error:
        cause = f"the XML is malformed ({error.msg.partition(', line')[0]})"
        raise SkeletonError.at(error.lineno, cause) from error
    comments = [(comment.text or "").strip() for comment in root.xpath("//comment()")]
    etree.strip_tags(root, etree.Comment)
    plan = _XmlReader(text).plan(root, 0)
    if plan is None:
        raise SkeletonError(NO_SLOTS)
    if plan.each:
        _fail(root, "the root element cannot be a list. Put the list in an element inside it")

    def write(values: Values) -> str:
        filled = deepcopy(root)
        _fill(filled, plan, values if plan.slot.fields else values[plan.slot.name])
        declaration = '<?xml version="1.0" encoding="UTF-8"?>\n' if declared else ""
        return declaration + str(etree.tostring(filled, encoding="unicode"))

    slots = plan.slot.fields or (plan.slot,)
    return Skeleton(slots, "\n".join(comments).strip(), "xml", write=write)


def _fail(element: Element, cause: str) -> NoReturn:
    raise SkeletonError.at(element.sourceline, cause)


def _local(name: Any) -> str:
    return str(name).rpartition("}")[2]


class _XmlReader:
    def __init__(self, source: str) -> None:
        self.source, self.slots = source, 0

    def slot(self, name: str, text: str, element: Element) -> Slot | None:
        try:
            if (hint := hint_in(text)) is None:
                check_pinned(text)
                return None
            self.slots += 1
            if self.slots > MAX_SLOTS:
                raise SkeletonError(f"there are more than {MAX_SLOTS} slots. Split the skeleton")
            return slot_from_hint(name, hint)
        except SkeletonError as error:
            _fail(element, str(error))

    def plan(self, element: Element, depth: int, name: str = "") -> _Plan | None:
        if depth > MAX_DEPTH:
            _fail(element, f"elements are nested more than {MAX_DEPTH} deep. Flatten them")
        name, text = name or _local(element.tag), element.text or ""
        found = {str(key): self.slot(_local(key), str(value), element) for key, value in element.items()}
        attributes = {key: slot for key, slot in found.items() if slot}
        if len(element) and any(hint_in(part or "") for part in (text, *(child.tail for child in element))):
            _fail(element, "a hint beside child elements is not supported. Give it an element")
        # `<item sku=""/>` asks for no text, and `<price currency=""></price>` does.
        closed = attributes and not text and f"></{_local(element.tag)}>" not in self.source
        own = None if len(element) or closed else self.slot(name, text, element)
        if not own and text.strip().startswith("\\["):
            element.text = unescaped(text)
        if own and not attributes:
            return _Plan(own, each=_Plan(own.item) if own.item else None)
        children = self.children(element, depth)
        fields = [*attributes.values(), *(child.slot for child in children.values())]
        fields += [replace(own, name="text")] if own else []
        if twice := [key for key, count in Counter(slot.name for slot in fields).items() if count > 1]:
            _fail(element, f"two slots in this element are named {twice[0]}. Rename one")
        if len(element) == 1 and children and not attributes:
            only = children[0]
            only = _repeated(only) if not only.each and _is_plural(name, only.slot.name) else only
            if only.each:
                return _Plan(replace(only.slot, name=name), children={0: only}, wraps=True)
        names = {key: slot.name for key, slot in attributes.items()}
        slot = Slot(name, Kind.OBJECT, fields=tuple(fields))
        return _Plan(slot, names, "text" if own else None, children) if fields else None

    def children(self, element: Element, depth: int) -> dict[int, _Plan]:
        """Identical elements are a list, of which one is kept as the sample."""
        tags = Counter(child.tag for child in element)
        plans: dict[int, _Plan] = {}
        samples: dict[bytes, int] = {}
        at = 0
        for child in list(element):
            spelling = re.sub(rb">\s+<", b"><", etree.tostring(child, with_tail=False))
            if spelling in samples:
                sample = plans[samples[spelling]]
                plans[samples[spelling]] = sample if sample.each else _repeated(sample)
                _remove(child)
                continue
            # `<field name="city"/>` among other fields is named by its attribute.
            label = str(child.get("name") or child.get("id") or "") if tags[child.tag] > 1 else ""
            if plan := self.plan(child, depth + 1, "" if hint_in(label) is not None else label):
                plans[at], samples[spelling] = plan, at
            at += 1
        return plans


def _is_plural(parent: str, child: str) -> bool:
    parent, child = parent.lower(), child.lower()
    return child in ("item", "li") or parent.endswith(
        (f"{child}s", f"{child}es", f"{child[:-1]}ies", f"{child}list", f"{child}_list")
    )


def _repeated(plan: _Plan) -> _Plan:
    return _Plan(list_of(plan.slot), each=plan)


def _remove(element: Element) -> None:
    """What follows it takes the place of the white space before it."""
    parent, previous = element.getparent(), element.getprevious()
    assert parent is not None
    if previous is None:
        parent.text = (parent.text or "").rstrip() + (element.tail or "")
    else:
        previous.tail = (previous.tail or "").rstrip() + (element.tail or "")
    parent.remove(element)


def _fill(element: Element, plan: _Plan, value: Any) -> None:
    if plan.each:
        parent, previous = element.getparent(), element.getprevious()
        before = (parent.text if previous is None and parent is not None else previous.tail) or ""
        for item in value or ():
            copy = deepcopy(element)
            copy.tail = before[len(before.rstrip()) :]
            element.addprevious(copy)
            _fill(copy, plan.each, item)
        _remove(element)
    elif plan.wraps:
        _fill(element[0], plan.children[0], value)
    elif plan.slot.kind is Kind.OBJECT:
        value = value or {}
        for key, name in plan.attributes.items():
            element.set(key, _text(value.get(name)))
        if plan.text:
            element.text = _text(value.get(plan.text))
        for child, part in [(element[at], part) for at, part in plan.children.items()]:
            _fill(child, part, value.get(part.slot.name))
    else:
        element.text = _text(value) or None


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return plain_number(value)
    return "" if value is None else _NOT_IN_XML.sub("\ufffd", str(value))
