"""Questions with the pieces that search finds for them, each labelled by the reply that it could give."""

import random
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from halfbeat.answers.wording import extreme, worded
from halfbeat.documents.index import Index
from halfbeat.documents.pieces import Piece
from halfbeat.lab.questions.cases import CallerQuestion, grade, holds
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import plain_words

UNRELATED_EARLIER_SHARE = 0.4  # In a call, most questions follow one about something else.
# Model-written. The businesses' own questions have too few of these.
_PRICE_QUESTIONS = {
    "least": "which {} is the cheapest|What's your cheapest {}?|what's the least expensive {} you have"
    "|I'm on a budget, which {} costs the least?|um what's the lowest price {}|Which {} is most affordable?",
    "most": "which {} is the most expensive|What's your priciest {}?|what's the dearest {} you do"
    "|Which {} costs the most?|so what's the top price {}",
}
_AMOUNT_QUESTIONS = {
    "least": "which {} has the lowest {}|Which {} is the smallest for {}?|what's the shortest {} by {}"
    "|Which {} has the fewest {}?",
    "most": "which {} has the most {}|Which {} is the biggest for {}?|what's the longest {} by {}"
    "|Which {} {} the most?|What's the largest {}, going by {}?",
}


@dataclass(frozen=True)
class Candidate:
    piece: Piece
    features: NDArray[np.float64]
    parts: list[int]  # Those that hold evidence.
    right: bool  # Whether saying them is a right reply.
    form: str | None  # None if it is not known.


@dataclass(frozen=True)
class RankedQuestion:
    question: str
    earlier: tuple[str, ...]
    candidates: list[Candidate]


def turn_kinds() -> dict[str, list[str]]:
    written = tomllib.loads(Path(__file__).with_name("turn_kinds.toml").read_text(encoding="utf-8"))
    return {kind: lines.strip().splitlines() for kind, lines in written.items()}


def ranked_questions(
    index: Index, cases: Sequence[CallerQuestion], rng: random.Random
) -> Iterator[RankedQuestion]:
    chatter = [line for kind, lines in turn_kinds().items() if kind != "question" for line in lines]
    for case in [*cases, *_extreme_questions(index, rng)]:
        earlier = case.earlier[-2:]
        if not earlier and rng.random() < UNRELATED_EARLIER_SHARE:
            others = [
                rng.choice(cases).question,
                rng.choice([rng.choice(cases).question, rng.choice(chatter)]),
            ]
            earlier = tuple(others[: rng.choice((1, 2))])
        numbers, features = index.candidates(case.question, Job(), earlier)
        pieces = (index.pieces[number][1] for number in numbers)
        candidates = [_labelled(case, piece, row) for piece, row in zip(pieces, features, strict=True)]
        yield RankedQuestion(case.question, earlier, candidates)


def _extreme_questions(index: Index, rng: random.Random) -> Iterator[CallerQuestion]:
    for _, column in index.pieces:
        if not extreme(column, most=True):
            continue
        form, things = rng.choice(["least", "most"]), column.passage.sentences[-1].partition(":")[0]
        is_price = column.parts[0][0] in "$£€"
        written = (_PRICE_QUESTIONS if is_price else _AMOUNT_QUESTIONS)[form].split("|")
        question = rng.choice(written).format(things.lower(), column.lead.lower())
        yield CallerQuestion(
            kind=form, question=question, answer=f"{column.topic}|{'' if is_price else column.lead}"
        )


def _labelled(case: CallerQuestion, piece: Piece, features: NDArray[np.float64]) -> Candidate:
    if case.kind in ("least", "most"):
        topic, _, lead = case.answer.partition("|")
        # Asked only for the cheapest, any column of prices in that table will do.
        fits = piece.topic == topic and (piece.lead == lead if lead else piece.parts[0][0] in "$£€")
        parts = extreme(piece, case.kind == "most") if fits else []
        return Candidate(piece, features, parts, bool(parts), case.kind)
    parts = _parts_with_evidence(case, piece)
    form: str | None = case.yes_no or ("plain" if case.kind != "list" else None)
    if case.kind == "comparison" and piece.kind in ("row", "column"):
        rows = piece.names if piece.kind == "column" else (piece.lead,)
        if not any(holds(case.question, row) or any(map(str.isdigit, row)) for row in rows):
            # No row shows by itself that it is the cheapest or the latest. Only code can tell.
            winners = [at for at, row in enumerate(rows) if any(holds(row, one) for one in _needed(case))]
            forms = [
                name for name in ("least", "most") if parts and extreme(piece, name == "most") == winners
            ]
            parts, form = (winners, forms[0]) if forms else ([], None)
    if parts and piece.kind == "steps" and case.kind == "steps":
        parts = list(range(len(piece.parts)))
    # Where a fact stands in a reply, and a yes that the document opens with, are for the wording to mend.
    lenient = case.model_copy(update={"kind": "", "yes_no": None})
    right = bool(parts) and grade(lenient, worded(piece, parts)[0]) == "right"
    # Half of a total or of a comparison misleads, so that is to be declined.
    return Candidate(piece, features, parts if right or case.kind != "comparison" else [], right, form)


def _needed(case: CallerQuestion) -> list[str]:
    return [string for group in case.must for string in group]


def _parts_with_evidence(case: CallerQuestion, piece: Piece) -> list[int]:
    rows = [
        [plain_words(cell) for cell in line.strip("| ").split("|")] for line in case.evidence if "|" in line
    ]
    if piece.kind in ("row", "column"):
        names = [piece.lead] * len(piece.parts) if piece.kind == "row" else piece.names
        inside = [
            at
            for at, (name, cell) in enumerate(zip(names, piece.parts, strict=True))
            if any(row[0] == plain_words(name) and plain_words(cell) in row[1:] for row in rows)
        ]
        needed = [at for at in inside if any(holds(piece.parts[at], string) for string in _needed(case))]
        return needed or [at for at in inside if holds(case.answer, piece.parts[at])]
    prose = [plain_words(line) for line in case.evidence if "|" not in line]
    if piece.lead and any(_is_same_text(plain_words(piece.lead), line) for line in prose if line):
        prose += map(plain_words, piece.parts) if case.kind == "fact" else []
    firsts = [row[0] for row in rows] if case.kind in ("list", "yes_no") else []
    return [
        at
        for at, part in enumerate(map(plain_words, piece.parts))
        if part in firsts or any(_is_same_text(part, line) for line in prose if part and line)
    ]


def _is_same_text(part: str, evidence: str) -> bool:
    """A word or two may stand in any sentence, so those must be all of it."""
    shorter, longer = sorted((part, evidence), key=len)
    return f" {shorter} " in f" {longer} " and (len(shorter.split()) > 3 or len(longer) - len(shorter) < 4)
