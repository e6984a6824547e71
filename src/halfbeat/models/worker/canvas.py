"""The canvas: a source and pinned labels, with gaps of masks for the model to fill together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from halfbeat.runtime.tokens import Tokens
from halfbeat.skeleton.slots import Kind, Option, Slot
from halfbeat.skeleton.unions import several_of

GAP_WIDTH = 3
GROWN_WIDTH = 12  # A longer value shows only its start. The copy head says where it ends.
MOST_DESCRIPTION_WORDS = 60
MOST_INSTRUCTION_WORDS = 120
ITEM = "*"  # Stands for a list's item in an address.
MASK_MARK = "░"

Address = tuple[str, ...]
_YES_OR_NO = (Option(True), Option(False))
_WORD_BREAK = re.compile(r"[_\s]+|(?<=[a-z])(?:\.(?=[A-Za-z])|(?=[A-Z]))|(?<=[A-Z])(?=[A-Z][a-z]{2})")


class Vocabulary(Tokens):
    """A tokenizer and the few tokens that have a meaning on the canvas."""

    def __init__(self, tokenizer_file: Path) -> None:
        super().__init__(tokenizer_file)
        self.start, self.end, self.mask = map(self.id_of, ("[CLS]", "[SEP]", "[MASK]"))
        (self.blank,) = self.encode("\n")  # Fills the unused places of a gap.


@dataclass(frozen=True)
class Field:
    """One line of the canvas: a scalar slot, or the slot whose values open the items of a list."""

    address: Address
    slot: Slot

    @property
    def name(self) -> str:
        return in_words(" ".join(part for part in self.address if part != ITEM)).lower()

    @property
    def repeated(self) -> bool:
        return ITEM in self.address

    @property
    def opens_items(self) -> bool:
        return self.slot.kind in (Kind.OBJECT, Kind.LIST)

    @property
    def options(self) -> tuple[Option, ...]:
        """Inside a list's item a value needs a place in the source, so there an option is quoted."""
        if ITEM in self.address[:-1]:
            return ()
        return _YES_OR_NO if self.slot.kind is Kind.BOOLEAN else self.slot.options


def fields_of(slots: Sequence[Slot]) -> list[Field]:
    return [field for slot in slots for field in _fields(slot, (slot.name,))]


def item_of(slot: Slot) -> Slot | None:
    """What a slot repeats, if it does. An object that takes any keys is read as a list of pairs."""
    if not slot.item:
        return None
    item = replace(slot.item, description=slot.description or slot.item.description)
    if slot.kind is Kind.LIST:
        return item
    return Slot("", Kind.OBJECT, fields=(Slot("name"), replace(item, name="value")))


def _fields(slot: Slot, address: Address) -> Iterator[Field]:
    if item := item_of(slot):
        if item.kind in (Kind.OBJECT, Kind.LIST):
            yield Field((*address, ITEM), item)
        yield from _fields(item, (*address, ITEM))
    elif slot.kind is Kind.OBJECT:
        for part in slot.fields:
            yield from _fields(part, (*address, part.name))
    else:
        yield Field(address, slot)
        if several := several_of(slot):
            yield from _fields(several, address)


def question_slot(question: str) -> Slot:
    return Slot("Answer", description=question, required=False)


def in_words(name: str) -> str:
    """`dueDate`, `due_date` and `DUE_DATE` read alike."""
    words = _WORD_BREAK.sub(" ", name).strip()
    return words.lower() if words.isupper() and len(words) > 3 else words


def _clipped(text: str, words: int) -> str:
    return " ".join(text.split()[:words])[: words * 20]


class Gap:
    """A field's pinned label, and the places for its value."""

    def __init__(self, vocabulary: Vocabulary, field: Field) -> None:
        self.field, slot = field, field.slot
        text = f"\n {field.name}"
        if description := _clipped(slot.description, MOST_DESCRIPTION_WORDS):
            text += f" - {description}"
        if slot.options and not field.options:
            listed = ", ".join(str(each.value) for each in slot.options)
            text += f" - {_clipped(listed, MOST_DESCRIPTION_WORDS)}"
        kinds = {Kind.INTEGER: "number", Kind.NUMBER: "number", Kind.DATE: "date"}
        kind = "records" if field.opens_items else kinds.get(slot.kind, "")
        if note := f"{'all' if field.repeated else ''} {kind}".strip():
            text += f" ({note})"
        self.label = vocabulary.encode(text)
        self.option_places: list[int] = []
        self.option_tokens: list[list[int]] = []
        for option in field.options:
            said = ("yes" if option.value else "no") if isinstance(option.value, bool) else str(option.value)
            self.option_tokens.append(vocabulary.encode(f" {_clipped(in_words(said), GROWN_WIDTH)}"))
            self.option_places.append(len(self.label))
            self.label += [*vocabulary.encode(" |"), *self.option_tokens[-1]]
            if option.description:
                self.label += vocabulary.encode(f" - {_clipped(option.description, MOST_DESCRIPTION_WORDS)}")
        self.label += vocabulary.encode(":")
        self.tokens = [vocabulary.mask] * GAP_WIDTH


class Canvas:
    """The head is a source to copy from and any instructions. The tail is the gaps, each after its label."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        source: str,
        slots: Sequence[Slot],
        instructions: str = "",
        seen: str | None = None,
    ) -> None:
        """`seen` is the source as the model reads it, if that differs, and is of the same length."""
        self.vocabulary, self.source = vocabulary, source
        self.users_words: str | None = None  # Of a dialogue, in lower case.
        # The leading space gives the first word the token that it has anywhere else.
        encoding = vocabulary.tokenizer.encode(f" {seen or source}", add_special_tokens=False)
        self.source_tokens: list[int] = encoding.ids
        self.offsets = [(max(left - 1, 0), right - 1) for left, right in encoding.offsets]
        self.head = [vocabulary.start, *self.source_tokens, vocabulary.end]
        if instructions := _clipped(in_words(instructions), MOST_INSTRUCTION_WORDS):
            self.head += vocabulary.encode(f" {instructions}")
        self.gaps = [Gap(vocabulary, field) for field in fields_of(slots)]

    def tail(self) -> tuple[list[int], list[slice]]:
        """The tokens after the head, and where each gap lies in them."""
        tokens: list[int] = []
        places = []
        for gap in self.gaps:
            tokens += gap.label
            places.append(slice(len(tokens), len(tokens) + len(gap.tokens)))
            tokens += gap.tokens
        return [*tokens, self.vocabulary.end], places

    def targets(self, gap: Gap, place: slice) -> list[int]:
        """The places of head and tail that a gap can point at. The first stands for no value."""
        if not gap.option_places:
            return list(range(len(self.source_tokens) + 1))
        label_start = len(self.head) + place.start - len(gap.label)
        return [0, *(label_start + offset for offset in gap.option_places)]

    def shown(self, values: Sequence[Sequence[int]]) -> list[int]:
        """What a settled gap holds, given the tokens of each of its values."""
        separator = self.vocabulary.encode(";")
        joined = [token for value in values for token in (*separator, *value)][len(separator) :]
        return joined[:GROWN_WIDTH] or [self.vocabulary.blank]

    def as_text(self) -> str:
        """The gaps as they stand, a line each."""
        lines = []
        for gap in self.gaps:
            known = [token for token in gap.tokens if token != self.vocabulary.mask]
            value = " ".join(self.vocabulary.tokenizer.decode(known).split())
            rest = MASK_MARK * (len(gap.tokens) - len(known)) or ("…" if len(known) == GROWN_WIDTH else "")
            if not gap.field.opens_items:
                lines.append(f"{gap.field.name}: {value}{rest}")
        return "\n".join(lines)
