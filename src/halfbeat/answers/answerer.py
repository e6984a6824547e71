"""Answers a question from the documents, or declines it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from halfbeat.answers import computed, wording
from halfbeat.answers.wording import Quote
from halfbeat.documents.index import Hit, Index, Source
from halfbeat.documents.pieces import Piece, joined
from halfbeat.documents.ranker import Ranker
from halfbeat.models.worker.answer_skeleton import Excerpt, Reading
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.settings import Settings
from halfbeat.values.bands import in_band

MOST_SOURCES = 4
WORTH_SHOWING = 0.2  # To a planner, as a cosine similarity with the question.
REMEMBERED_WORDS = 10
# The rest were set on the tuning splits. Scores are logits.
RANKED_TOGETHER, MOST_RANKED, FURTHEST_IN_SEARCH, SURE_SCORE = 4, 12, 8.0, 2.0
MOST_READ, MOST_READ_WORDS, FURTHEST_READ, LEAST_READ_SCORE = 5, 125, 5.0, -6.0
RANKER_WEIGHT, LEAST_CONFIDENCE = 0.4, 0.65
# A sentence too few does more harm than one too many, and with cells it is the other way round.
LEAST_SAID = {"text": 0.1, "list": 0.3, "steps": 0.2, "row": 0.5, "column": 0.7}
LEAST_OPENING, LEAST_SAID_ELSEWHERE = 0.4, 0.6
LEAST_LONE_ITEM = 0.7  # Its share of its list's chance.
LEAST_VALUE = 0.05  # Programs want a short answer wherever there may be one, even if a passage is said.


@dataclass(frozen=True)
class Answer:
    model: str  # worker, planner, an endpoint's name, ears (when interpreting) or halfbeat (a set phrase).
    reply: str = ""  # What is said aloud.
    answer: str = ""  # The short answer, as the document spells it.
    sources: tuple[Source, ...] = ()
    confidence: float | None = None
    declined: bool = False
    more: tuple[str, ...] = ()  # The rest of a long list, a turn at a time.

    @property
    def is_set_phrase(self) -> bool:
        """One of the settings' phrases. The operator's own replies and answers have a short answer."""
        return self.model == "halfbeat" and not self.answer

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
    index: Index  # The version that was searched. Another may be in use before the turn ends.

    @property
    def sources(self) -> list[Source]:
        """The passages worth showing to a planner."""
        near = (hit.source for hit in self.hits if hit.similarity >= WORTH_SHOWING)
        return list(dict.fromkeys(near))[:MOST_SOURCES]


def earlier_turns(asked: Sequence[str], said: str) -> list[str]:
    """The caller's turns, the last with the opening of its answer, which may alone name the subject."""
    return [*asked[:-1], *(" ".join([last, *said.split()[:REMEMBERED_WORDS]]) for last in asked[-1:])]


def excerpt(piece: Piece, shown: Sequence[int]) -> Excerpt:
    parts = piece.lines[1:]
    return Excerpt([parts[at] for at in shown], piece.topic, piece.lead.rstrip(".:"))


class DocumentAnswers:
    def __init__(self, index: Index, ranker: Ranker, worker: Worker) -> None:
        self.index, self.ranker, self._worker = index, ranker, worker
        worker.answering()  # Loaded here, or the first reply's thread would do it.

    def search(self, question: str, earlier: Sequence[str], job: Job) -> SearchResult:
        index = self.index
        return SearchResult(question, earlier, index.search(question, job, earlier), index)

    def answer(self, found: SearchResult, settings: Settings, timeline: Timeline, job: Job) -> Answer:
        declined = Answer("worker", settings.phrases.dont_know, declined=True)
        with timeline.stage("rank"):
            chosen = _worth_reading(self._ranked(found, job))
        if not chosen:
            return declined
        hits = {hit.piece.passage: hit for hit in reversed(chosen)}
        pieces = joined([hit.piece for hit in sorted(chosen, key=lambda hit: hit.number)])
        shown = [piece.shown(found.question) for piece in pieces]
        with timeline.stage("worker"):
            reading = self._worker.read(found.question, [*map(excerpt, pieces, shown)], job, found.earlier)
        parts = [(piece, at) for piece, ats in zip(pieces, shown, strict=True) for at in ats]
        quotes, confidence = _quoted(reading, parts, [hits[piece.passage].score for piece, _ in parts])
        if confidence < LEAST_CONFIDENCE:
            return declined
        main = hits[quotes[0].piece.passage]
        form, short, opening, closing = reading.form, "", "", ""
        if form in ("yes", "no"):
            short = opening = form
        elif (
            form in ("value", "passage")
            and reading.forms["value"] >= LEAST_VALUE
            and main.piece.kind == "text"
        ):
            short = reading.short([number for number, part in enumerate(parts) if quotes[0].has(*part)])
        elif form in ("least", "most"):
            quotes = [computed.extreme(quotes[0], found.index.section(main), form == "most")]
        elif form in ("less", "more"):
            quotes, short = computed.compared(quotes, form == "more")
            opening = short
        elif form == "total":
            with timeline.stage("worker"):
                terms = self._worker.read(
                    found.question, reading.canvas.excerpts, job, found.earlier, True
                ).terms()
            quotes, closing = computed.totalled(quotes, [(*term[:2], *parts[term[2]]) for term in terms])
        elif form == "now":
            quotes, opening = computed.open_now(quotes, found.index.section(main), settings.now())
        if form == "value" and main.piece.kind == "column":
            quotes = [computed.in_its_band(quotes[0], found.question)]
        kind_of = partial(self.ranker.column_kind, job=job)
        reply, *more = wording.worded(quotes, kind_of, short if form == "value" else "", opening, closing)
        if settings.cite_sources and not more:
            reply = f"{reply} {wording.citation(main.file)}"
        sources = (Source(hits.get(each.piece.passage, main).file, each.piece.passage) for each in quotes)
        answer = short or closing or quotes[0].text
        return Answer(
            "worker", reply, answer, (*dict.fromkeys(sources),), round(confidence, 3), more=(*more,)
        )

    def _ranked(self, found: SearchResult, job: Job) -> list[Hit]:
        """With the ranker's scores, best first. Search's order is followed until one is a sure answer."""
        hits = [hit for hit in _in_their_bands(found)[:MOST_RANKED] if hit.score >= -FURTHEST_IN_SEARCH]
        ranked: list[Hit] = []
        for start in range(0, len(hits), RANKED_TOGETHER):
            group = hits[start : start + RANKED_TOGETHER]
            scores = self.ranker.scores(
                found.question, found.earlier, [hit.piece.lines for hit in group], job
            )
            for hit, score in zip(group, scores, strict=True):
                ranked.append(replace(hit, score=score + self.ranker.prior_weight * hit.score))
            if max(hit.score for hit in ranked) >= SURE_SCORE:
                break
        return sorted(ranked, key=lambda hit: -hit.score)


def _in_their_bands(found: SearchResult) -> list[Hit]:
    """Where a table has a row for the caller's number, its rows for other ranges are left out."""
    rows = [hit for hit in found.hits if hit.piece.kind == "row" and any(map(str.isdigit, hit.piece.lead))]
    fits = {hit: in_band(hit.piece.lead, found.question) for hit in rows}
    tables = {hit.piece.topic for hit in rows if fits[hit]}
    hits = [hit for hit in found.hits if hit.piece.topic not in tables or fits.get(hit) is not False]
    return [replace(hit, score=hit.score - hits[0].score) for hit in hits]


def _worth_reading(ranked: Sequence[Hit]) -> list[Hit]:
    chosen, words = list[Hit](), 0
    for hit in ranked:
        size = min(len(hit.piece.text.split()), MOST_READ_WORDS * 2 // 3)
        is_close = hit.score >= max(ranked[0].score - FURTHEST_READ, LEAST_READ_SCORE)
        if is_close and len(chosen) < MOST_READ and words + size <= MOST_READ_WORDS:
            chosen.append(hit)
            words += size
    return chosen


def _quoted(
    reading: Reading, parts: Sequence[tuple[Piece, int]], scores: Sequence[float]
) -> tuple[list[Quote], float]:
    """What to say, from the likeliest piece and at most one other, and the chance that it answers."""
    odds, said, forms = reading.holds * np.exp(RANKER_WEIGHT * np.array(scores)), reading.said, reading.forms
    chances = odds / (odds.sum() + max(1 - reading.holds.sum(), 0))
    numbers = {piece: [number for number, part in enumerate(parts) if part[0] is piece] for piece, _ in parts}

    def quote(piece: Piece, likeliest: Floats) -> Quote:
        best = max(numbers[piece], key=likeliest.__getitem__)
        # The reply should open with its answer, and not lead up to it.
        least = [max(LEAST_SAID[piece.kind], LEAST_OPENING * (each < best)) for each in numbers[piece]]
        ats = [parts[each][1] for each, bar in zip(numbers[piece], least, strict=True) if said[each] >= bar]
        ats = sorted({*ats, parts[best][1]})
        if piece.kind == "text":
            # A bare "No." means nothing to a caller who put the question another way.
            is_bare = len(ats) == 1 and wording.is_only_verdict(piece.parts[ats[0]])
            return Quote(piece, range(ats[0], min(ats[-1] + 1 + is_bare, len(piece.parts))))
        is_lone = len(ats) == 1 and likeliest[best] >= LEAST_LONE_ITEM * likeliest[numbers[piece]].sum()
        # One item can answer by itself, and two cells can be compared. More would pass for the whole list.
        is_list = piece.kind in ("list", "steps") and (not is_lone or forms["passage"] > 0.5)
        is_whole = is_list or (piece.kind == "column" and len(ats) > 1 + (forms["passage"] < 0.5))
        return Quote(piece, range(len(piece.parts)) if is_whole else ats)

    quotes = [quote(max(numbers, key=lambda piece: chances[numbers[piece]].sum()), chances)]
    rest = [number for number, part in enumerate(parts) if not quotes[0].has(*part)]
    elsewhere = [number for number in rest if parts[number][0] is not quotes[0].piece]
    if elsewhere and said[other := max(elsewhere, key=said.__getitem__)] >= LEAST_SAID_ELSEWHERE:
        quotes.append(quote(parts[other][0], said))
    held = [any(each.has(*part) for each in quotes) for part in parts]
    main = quotes[0].piece
    has_band = main.kind == "column" and any(in_band(name, reading.canvas.question) for name in main.names)
    if forms["least"] + forms["most"] > 0.5 or (has_band and forms["value"] > 0.5):
        # Code will choose the cell, so any of the column's will do.
        held = [piece.cell(at)[1] == main.cell(quotes[0].parts[0])[1] for piece, at in parts]
    return quotes, float(chances[held].sum())
