"""Questions with the pieces that search finds for them, and where in those their evidence stands."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halfbeat.answers.answerer import earlier_turns
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.index import FEATURE_WEIGHTS, Index
from halfbeat.documents.pieces import Piece
from halfbeat.lab.questions import sets, shoppers
from halfbeat.lab.questions.cases import CallerQuestion, Collection
from halfbeat.lab.training.generated.requests.hearing import heard
from halfbeat.lab.training.labelled_lines import labelled_lines
from halfbeat.lab.training.turns.examples import TURN_KINDS
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import is_finished, plain_words

SQUAD_QUESTIONS, DOC2DIAL_QUESTIONS, HETPQA_PRODUCTS = 2_000, 600, 220
UNRELATED_EARLIER_SHARE = 0.3  # In a call, most questions follow one about something else.
KEPT_WITHOUT_EVIDENCE = 8
FEW_WORDS = 3
_words = cache(plain_words)


@dataclass(frozen=True)
class Candidate:
    number: int  # In the index.
    piece: Piece
    features: NDArray[np.float64]
    units: frozenset[int]  # Which of the question's evidence it holds.

    @property
    def prior(self) -> float:
        return float(self.features @ list(FEATURE_WEIGHTS.values()))


@dataclass(frozen=True)
class SearchedQuestion:
    case: CallerQuestion
    earlier: tuple[str, ...]
    candidates: list[Candidate]  # In search's order.

    @property
    def needed(self) -> list[list[Candidate]]:
        """The fewest pieces that hold its evidence, the main one first. Any of a group will do."""
        groups, held = [], set[int]()
        for unit in range(len(self.case.evidence)):
            if unit not in held and (holders := [each for each in self.candidates if unit in each.units]):
                most = max(len(each.units - held) for each in holders)
                groups.append([each for each in holders if len(each.units - held) == most])
                held |= groups[-1][0].units
        return groups

    @property
    def others(self) -> list[Candidate]:
        return [each for each in self.candidates if not each.units]


def training_questions(data: Path | None) -> list[SearchedQuestion]:
    collections = list(sets.businesses("train", data))
    if data:
        collections += sets.squad("train", data, SQUAD_QUESTIONS)
        collections += sets.doc2dial("train", data, DOC2DIAL_QUESTIONS)
    if data and (data / "hetpqa").is_dir():
        collections += shoppers.hetpqa(data, HETPQA_PRODUCTS)
    return searched(collections)


def searched(collections: Iterable[Collection]) -> list[SearchedQuestion]:
    embedder, rng = Embedder(), random.Random(0)
    return [each for one in collections for each in _searched(Index(one.docs, embedder), one.cases, rng)]


def _searched(
    index: Index, cases: Sequence[CallerQuestion], rng: random.Random
) -> Iterator[SearchedQuestion]:
    replies = {case.question: " ".join(case.evidence).replace("| ", "").replace(" |", "") for case in cases}
    chatter = [line for kind, lines in labelled_lines(TURN_KINDS).items() for line in lines]
    for case in cases:
        asked = case.earlier[-2:]
        if not asked and rng.random() < UNRELATED_EARLIER_SHARE:
            unrelated = [
                rng.choice(cases).question,
                rng.choice([rng.choice(cases).question, rng.choice(chatter)]),
            ]
            asked = tuple(unrelated[: rng.choice((1, 2))])
        earlier = tuple(earlier_turns(asked, replies.get(asked[-1], "") if asked else ""))
        numbers, features = index.candidates(case.question, Job(), earlier)
        found = [
            Candidate(
                number, piece := index.pieces[number][1], row, frozenset(evidence_in(case, piece).values())
            )
            for number, row in zip(numbers.tolist(), features, strict=True)
        ]
        found.sort(key=lambda each: -each.prior)
        holders, others = [one for one in found if one.units], [one for one in found if not one.units]
        # A bare "Yes." stands under many questions, and the label does not say which it means.
        is_bare = all(len(unit.split()) <= FEW_WORDS for unit in case.evidence)
        is_ambiguous = is_bare and sum(each.piece.kind == "text" for each in holders) > 1
        if not case.evidence or (any(0 in each.units for each in holders) and not is_ambiguous):
            kept = sorted([*holders, *others[:KEPT_WITHOUT_EVIDENCE]], key=lambda each: -each.prior)
            yield SearchedQuestion(case, earlier, kept)


def evidence_in(case: CallerQuestion, piece: Piece) -> dict[int, int]:
    """For each part that is evidence, which of the question's it is."""
    units = [[_words(cell) for cell in unit.strip("| ").split(" | ")] for unit in case.evidence]
    if piece.kind in ("row", "column"):
        cells = [[*map(_words, piece.cell(at))] for at in range(len(piece.parts))]
        if case.computed in ("least", "most") and len(units[0]) == len(cells[0]):
            # Code searches the column, so any of its cells will do.
            return {at: 0 for at, cell in enumerate(cells) if cell[1] == units[0][1]}
        return {at: units.index(cell) for at, cell in enumerate(cells) if cell in units}
    found = {
        at: number
        for at, part in enumerate(map(_words, piece.parts))
        for number, unit in reversed(list(enumerate(units)))
        if len(unit) == 1 and _is_same_text(part, unit[0])
    }
    # A sentence of a word or two may stand anywhere, so it counts only beside the rest of the evidence.
    long = {number for number, unit in enumerate(units) if len(unit[0].split()) > FEW_WORDS}
    return {} if piece.kind == "text" and long and not long & set(found.values()) else found


def _is_same_text(part: str, evidence: str) -> bool:
    shorter, longer = sorted((part, evidence), key=len)
    is_most = len(shorter.split()) > FEW_WORDS or len(longer) - len(shorter) < FEW_WORDS
    return bool(shorter) and f" {shorter} " in f" {longer} " and is_most


def as_recognised(question: str, rng: random.Random) -> str:
    """Recognition may add capitals and punctuation, lose them, or mishear a word."""
    chance = rng.random()
    if chance < 0.15:
        return heard(question, rng)
    if chance < 0.4 and not is_finished(question):
        return question[:1].upper() + question[1:] + rng.choice("???.")
    return plain_words(question) or question if chance < 0.3 else question
