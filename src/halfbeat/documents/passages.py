"""The unit that is indexed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Passage:
    """One paragraph, list or table, with the headings above it."""

    heading: str
    sentences: tuple[str, ...]
    page: int | None = None

    @property
    def text(self) -> str:
        return " ".join(self.sentences)
