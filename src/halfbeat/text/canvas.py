"""The canvas: fixed text, then labelled slots of masks for the model to fill together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from halfbeat.tokens import Tokens

SLOT_WIDTH = 8
GROWN_WIDTH = 24


class Vocabulary(Tokens):
    """A tokenizer and the few tokens that have a meaning on the canvas."""

    def __init__(self, tokenizer_file: Path) -> None:
        super().__init__(tokenizer_file)
        self.start, self.end, self.mask = map(self.id_of, ("[CLS]", "[SEP]", "[MASK]"))
        (self.blank,) = self.encode("\n")  # Fills the unused places of a slot.


@dataclass
class Slot:
    label: str
    tokens: list[int]


class Canvas:
    """A source to copy from and a request (the head), followed by the slots (the tail)."""

    def __init__(self, vocabulary: Vocabulary, source: str, request: str, labels: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        # The leading space gives the first word the token that it has anywhere else.
        self.source = " " + " ".join(source.split())
        encoding = vocabulary.tokenizer.encode(self.source, add_special_tokens=False)
        self.source_tokens: list[int] = encoding.ids
        self.source_offsets: list[tuple[int, int]] = encoding.offsets
        request_tokens = vocabulary.encode("\n" + " ".join(request.split()))
        self.head = [vocabulary.start, *self.source_tokens, *request_tokens]
        self.slots = [Slot(label, [vocabulary.mask] * SLOT_WIDTH) for label in labels]

    def tail(self) -> tuple[list[int], list[slice]]:
        """The tokens after the head, and where each slot lies in them."""
        tokens: list[int] = []
        places = []
        for slot in self.slots:
            tokens += self.vocabulary.encode(f"\n{slot.label}:")
            places.append(slice(len(tokens), len(tokens) + len(slot.tokens)))
            tokens += slot.tokens
        return [*tokens, self.vocabulary.end], places


def question_canvas(vocabulary: Vocabulary, source: str, question: str) -> Canvas:
    return Canvas(vocabulary, source, f"Question: {question}", ["Answer"])
