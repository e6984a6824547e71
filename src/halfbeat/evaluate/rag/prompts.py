"""A question's prompt, filled to a length with the passages that the retriever ranks first."""

import secrets
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path

from halfbeat.documents.corpus import read_whole
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import Index
from halfbeat.models.interface import Message
from halfbeat.routing.needs import BYTES_PER_TOKEN, rough_tokens
from halfbeat.routing.profile import CONTROL
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import Passage

INSTRUCTION = "Reply with the answer alone, in as few words as possible. Do not write a sentence."


def messages(passages: str, question: str) -> tuple[Message, Message]:
    # No cache holds a prompt that opens with a new tag. It is not seeded, or a second run would repeat it.
    return (
        Message("system", f"{secrets.token_hex(4)}. {INSTRUCTION}"),
        Message("user", f"Passages:\n{passages}\n\n" * bool(passages) + f"Question: {question}"),
    )


class Retriever(Index):
    def __init__(self, path: Path, embedder: Embedder, left_out: Iterable[Path] = ()) -> None:
        """The run's questions and results are `left_out`, since they may lie among the documents."""
        contents, own = read_whole(path, embedder), {file.resolve() for file in left_out}
        entries = {
            name: each for name, each in contents.entries.items() if (path / name).resolve() not in own
        }
        super().__init__(path, embedder, replace(contents, entries=entries))
        self.texts = [_written(source.passage) for source in self.sources]
        self.tokens = sum(map(rough_tokens, self.texts))

    def ranked(self, question: str) -> list[str]:
        """Every passage: first those that the agent would read, then the rest by their FAISS distance."""
        likeliest = [hit.piece for hit in self.search(question, Job())]
        nearest = (
            self.pieces[at][1] for at in self.nearest(self.embedder(question, Job()), len(self.pieces))
        )
        pieces = (piece for piece in chain(likeliest, nearest) if piece.kind != "column")  # Rows have it all.
        return list(dict.fromkeys(_written(piece.passage) for piece in pieces))


def filled(ranked: list[str], question: str, tokens: int) -> str:
    """The passages that bring the whole prompt to `tokens`, as the router counts them."""
    if tokens == CONTROL:
        return ""
    room = tokens * BYTES_PER_TOKEN - sum(len(message.text.encode()) for message in messages(" ", question))
    text = bytearray()
    # When the documents run out, their less relevant half repeats, so that the answer does not.
    passages = chain(ranked, cycle(ranked[len(ranked) // 2 :]))
    while len(text) <= room:
        text += f"{next(passages)}\n\n".encode()
    cut = text[: max(room, 0) + 1].decode(errors="ignore")
    whole_words = cut.rpartition(" ")[0]
    return (whole_words if len(cut) - len(whole_words) < 40 else cut).strip()


def _written(passage: Passage) -> str:
    return f"{passage.heading}: {passage.text}"
