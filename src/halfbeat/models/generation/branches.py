"""Several decodings of one prompt, written as if each were alone and computed in shared passes.

A decoding is a generator. It yields the branches (tokens past the prompt) that it needs logits after,
and is sent those that are ready. `together` makes one such generator out of many.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

from halfbeat.runtime.graphs import Floats

T = TypeVar("T")
Branch = tuple[int, ...]


class Ask(NamedTuple):
    branch: Branch
    goes_on: bool = False  # It is free text, so its next tokens are worth drafting.
    start: int | None = None  # On a joint canvas: how far past the prompt it stands. It sees those before it.


Answers = list[Floats | None]  # None where the logits are not ready. At least one is.
Decoding = Generator[list[Ask], Answers, T]


def logits_after(branch: Branch, goes_on: bool = False, start: int | None = None) -> Decoding[Floats]:
    [logits] = yield [Ask(branch, goes_on, start)]
    assert logits is not None
    return logits


def together(decodings: Sequence[Decoding[T]]) -> Decoding[list[T]]:
    results: dict[int, T] = {}
    asked: dict[int, list[Ask]] = {}

    def advance(index: int, answers: Answers | None) -> None:
        try:
            asked[index] = next(decodings[index]) if answers is None else decodings[index].send(answers)
        except StopIteration as end:
            results[index] = end.value
            asked.pop(index, None)

    for index in range(len(decodings)):
        advance(index, None)
    while asked:
        given = iter((yield [ask for asks in asked.values() for ask in asks]))
        for index, asks in list(asked.items()):
            answers = [next(given) for _ in asks]
            if any(answer is not None for answer in answers):
                advance(index, answers)
    return [results[index] for index in sorted(results)]
