"""Answers a question from the documents, or declines it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from halfbeat.answers import wording
from halfbeat.documents.index import Hit, Index, Source
from halfbeat.documents.pieces import Piece
from halfbeat.documents.ranker import Judgement, Ranker
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Settings
from halfbeat.values.bands import in_band

MOST_SOURCES, MOST_KEPT_VECTORS = 4, 1_024
WORTH_SHOWING = 0.2  # To a planner, as a cosine similarity with the question.
# The rest were set on the tuning businesses and SQuAD's tuning articles.
RANKED_TOGETHER, MOST_RANKED, FURTHEST_BEHIND, SURE_SCORE = 2, 6, 7.0, 2.0
TEMPERATURE = 1.4  # The ranker is surer of new businesses than it should be.
MOST_READ, LEAST_ODDS_TO_READ, LEAST_CONFIDENCE = 2, 0.03, 0.45
# The worker's chance of a span counts for a piece above these odds, and against it below them.
USUAL_SPAN_ODDS, SPAN_CHANCE_LIMITS, LEAST_SPAN_CHANCE = 2.7, (0.05, 0.99), 0.55
# A part is said if its chance is this share of the likeliest part's. A sentence too few does more harm
# than one too many, and with cells it is the other way round.
LEAST_PART_SHARE = {"text": 0.1, "list": 0.2, "steps": 0.2, "row": 0.8, "column": 0.8}
OPENING_SHARE = 0.6
LEAST_EXTREME_CHANCE = 0.5
MOST_YES_OR_NO_CHANCE = 0.5  # Past it, the sentence is the answer, and no span of it is.


@dataclass(frozen=True)
class Answer:
    model: str  # worker, planner, an endpoint's name, ears (when interpreting) or halfbeat (a set phrase).
    reply: str = ""  # What is said aloud.
    answer: str = ""  # The short answer, as the document spells it.
    sources: tuple[Source, ...] = ()
    confidence: float | None = None
    declined: bool = False
    more: tuple[str, ...] = ()  # The rest of a long list, a turn at a time.

    def as_json(self) -> dict[str, Any]:
        sources = [
            {
                "file": each.file,
                "heading": each.passage.heading,
                "page": each.passage.page,
                "text": each.passage.text,
            }
            for each in self.sources
        ]
        return {
            "answer": self.answer or self.reply,
            "reply": self.reply,
            "sources": sources,
            "model": self.model,
            "declined": self.declined,
            "confidence": self.confidence,
        }


@dataclass(frozen=True, eq=False)
class SearchResult:
    question: str
    earlier: Sequence[str]
    hits: list[Hit]

    @property
    def likeness(self) -> float:
        return max(hit.similarity for hit in self.hits)

    @property
    def sources(self) -> list[Source]:
        """The passages worth showing to a planner."""
        near = (hit.source for hit in self.hits if hit.similarity >= WORTH_SHOWING)
        return list(dict.fromkeys(near))[:MOST_SOURCES]


class Ranked(NamedTuple):
    score: float
    hit: Hit
    parts: list[int]  # Those that it would say.
    forms: dict[str, float]


class DocumentAnswers:
    def __init__(self, index: Index, ranker: Ranker, worker: Worker) -> None:
        self.index, self.ranker, self._worker = index, ranker, worker
        self._vectors: dict[str, Floats] = {}

    def search(self, question: str, earlier: Sequence[str], job: Job) -> SearchResult:
        return SearchResult(question, earlier, self.index.search(question, job, earlier))

    def likeness(self, one: str, other: str, job: Job) -> float:
        return float((self._vector(one, job) * self._vector(other, job)).sum())

    def answer(self, found: SearchResult, settings: Settings, timeline: Timeline, job: Job) -> Answer:
        with timeline.stage("rank"):
            ranked = self._ranked(found, job)
        for best in ranked[:MOST_READ]:
            if (odds := _odds(best, ranked)) < LEAST_ODDS_TO_READ:
                break
            piece, chosen = best.hit.piece, [best.hit.piece.parts[at] for at in best.parts]
            short, phrase = chosen[0] if len(chosen) == 1 and piece.kind != "text" else "", ""
            if piece.kind == "text" and best.forms["yes"] + best.forms["no"] < MOST_YES_OR_NO_CHANCE:
                with timeline.stage("worker"):
                    short, phrase, chance = self._span(found.question, piece.passage.heading, chosen, job)
                odds *= chance / (1 - chance) / USUAL_SPAN_ODDS
            if (confidence := odds / (1 + odds)) >= LEAST_CONFIDENCE:
                reply, *more = wording.worded(piece, best.parts, phrase)
                if settings.cite_sources and not more:
                    reply = f"{reply} {wording.citation(best.hit.file)}"
                sources = (best.hit.source,)
                return Answer("worker", reply, short, sources, round(confidence, 3), more=tuple(more))
        return Answer("worker", settings.phrases.dont_know, declined=True)

    def _span(
        self, question: str, heading: str, sentences: Sequence[str], job: Job
    ) -> tuple[str, str, float]:
        """The worker's short answer, how it is said if it is within one sentence, and its chance."""
        reading = self._worker.read(question, f"{heading}: {(text := ' '.join(sentences))}", job, 0)
        found = bool(reading.answer) and reading.answer in text
        chance = float(np.clip(reading.confidence * found, *SPAN_CHANCE_LIMITS))
        if chance < LEAST_SPAN_CHANCE:
            return "", "", chance
        within = [each for each in (reading.phrase, reading.answer) if any(each in one for one in sentences)]
        return reading.answer, next(iter(within), ""), chance

    def _ranked(self, found: SearchResult, job: Job) -> list[Ranked]:
        """Best first. Search's order is followed only until one piece is a sure answer."""
        hits = [hit for hit in _in_their_bands(found)[:MOST_RANKED] if hit.score >= -FURTHEST_BEHIND]
        ranked: list[Ranked] = []
        for start in range(0, len(hits), RANKED_TOGETHER):
            group = hits[start : start + RANKED_TOGETHER]
            judged = self.ranker.judge(found.question, found.earlier, [hit.piece.lines for hit in group], job)
            for hit, judgement in zip(group, judged, strict=True):
                score = judgement.score + self.ranker.prior_weight * hit.score
                ranked.append(
                    Ranked(score, hit, _parts(hit.piece, judgement, found.question), judgement.forms)
                )
            if max(each.score for each in ranked) >= SURE_SCORE:
                break
        return sorted(ranked, key=lambda each: -each.score)

    def _vector(self, text: str, job: Job) -> Floats:
        """Kept, since the same tools are compared with every question."""
        if (vector := self._vectors.get(text)) is None:
            if len(self._vectors) >= MOST_KEPT_VECTORS:
                self._vectors.clear()
            vector = self._vectors[text] = self.index.embedder(text, job)
        return vector


def _in_their_bands(found: SearchResult) -> list[Hit]:
    """Where a table has a row for the caller's number, its rows for other ranges are left out."""
    rows = [hit for hit in found.hits if hit.piece.kind == "row" and any(map(str.isdigit, hit.piece.lead))]
    fits = {hit: in_band(hit.piece.lead, found.question) for hit in rows}
    tables = {hit.piece.topic for hit in rows if fits[hit]}
    hits = [hit for hit in found.hits if hit.piece.topic not in tables or fits.get(hit) is not False]
    return [replace(hit, score=hit.score - hits[0].score) for hit in hits]


def _parts(piece: Piece, judgement: Judgement, question: str) -> list[int]:
    chances, forms = judgement.parts, judgement.forms
    if piece.kind == "column":
        is_extreme = forms["least"] + forms["most"] >= LEAST_EXTREME_CHANCE
        banded = [
            at
            for at, name in enumerate(piece.names)
            if any(map(str.isdigit, name)) and in_band(name, question)
        ]
        if computed := banded or (is_extreme and wording.extreme(piece, forms["most"] > forms["least"])):
            return computed
    chosen: list[int] = np.flatnonzero(chances >= LEAST_PART_SHARE[piece.kind] * chances.max()).tolist()
    if piece.kind == "text":  # The reply should open with its answer, and not lead up to it.
        return [at for at in chosen if at >= np.argmax(chances >= OPENING_SHARE * chances.max())]
    # One item can answer by itself. Several would pass for the whole list.
    return list(range(len(chances))) if piece.kind in ("list", "steps") and len(chosen) > 1 else chosen


def _odds(best: Ranked, ranked: Sequence[Ranked]) -> float:
    """Against there being no answer, and against its rivals. A piece that would say the same is no rival."""
    said = {best.hit.piece.parts[at] for at in best.parts}
    agrees = np.array([any(each.hit.piece.parts[at] in said for at in each.parts) for each in ranked])
    odds = np.exp([each.score / TEMPERATURE for each in ranked])
    return float(odds[agrees].sum() / (1 + odds[~agrees].sum()))
