"""Answers a question from the documents, or declines it."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from halfbeat.answers import questions
from halfbeat.answers.questions import SmallTalk
from halfbeat.documents.index import Hit, Index, Source
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline
from halfbeat.values.text import terms

MOST_READINGS, MOST_SOURCES, MOST_KEPT_VECTORS = 2, 4, 1_024
# Cosine similarities between the question and the nearest sentence.
WORTH_READING, ON_TOPIC = 0.2, 0.42
MOST_PHRASE_WORDS = 12
# Above the worker's own, since search and recognition err too. Set on SQuAD's tuning articles.
LEAST_CONFIDENCE = 0.55
MOST_WORDS = 32  # Of an excerpt. The worker's time grows with its length.
ENOUGH_SHARE = 0.8  # Of the likelihood that is still unread.
LEAST_UNREAD_SHARE = 0.2  # Below it, a second reading was wrong twice as often as right.
DONT_KNOW = "I don't know. I couldn't find that in the documents."
ATTRIBUTION = ", according to "
MOST_TITLE_WORDS = 6


@dataclass(frozen=True)
class Answer:
    model: str  # worker, planner, an endpoint's name, ears (when interpreting) or halfbeat (a set phrase).
    reply: str = ""  # What is said aloud.
    answer: str = ""  # The worker's bare answer, as the document spells it.
    sources: tuple[Source, ...] = ()
    confidence: float | None = None

    @property
    def declined(self) -> bool:
        return self.model == "worker" and self.reply == DONT_KNOW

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
    vector: Floats
    hits: list[Hit]

    @property
    def likeness(self) -> float:
        return max(hit.similarity for hit in self.hits)

    @property
    def sources(self) -> list[Source]:
        """The passages worth showing to a planner."""
        near = (hit.source for hit in self.hits if hit.similarity >= WORTH_READING)
        return list(dict.fromkeys(near))[:MOST_SOURCES]


class DocumentAnswers:
    def __init__(self, index: Index, worker: Worker) -> None:
        self.index = index
        self._embedder, self._worker = index.embedder, worker
        self._small_talk = SmallTalk(index.embedder)
        self._vectors: dict[str, Floats] = {}

    def search(self, question: str, job: Job) -> SearchResult:
        vector = self._embedder(question, job)
        return SearchResult(question, vector, self.index.search(question, vector))

    def likeness(self, one: str, other: str, job: Job) -> float:
        return float((self._vector(one, job) * self._vector(other, job)).sum())

    def likeness_to(self, found: SearchResult, text: str, job: Job) -> float:
        return float((found.vector * self._vector(text, job)).sum())

    def answer(
        self, found: SearchResult, general_answers: bool, timeline: Timeline, job: Job
    ) -> Answer | None:
        """The worker's answer or its "I don't know"; None when the planner should reply."""
        question, vector, hits, likeness = found.question, found.vector, found.hits, found.likeness
        asks = "?" in question or questions.asks_something(question)
        # "I lost my key card" asks nothing, but the documents may well have a reply to it.
        if (not asks and likeness < ON_TOPIC) or self._small_talk.matches(question, vector, likeness):
            return None
        if quoted := self._quote(question, hits[0]):
            return quoted
        with timeline.stage("worker"):
            answer = self._read(question, hits, job) if likeness >= WORTH_READING else None
        if answer or general_answers or (questions.is_personal(question) and not asks):
            return answer
        return Answer("worker", DONT_KNOW)

    def _vector(self, text: str, job: Job) -> Floats:
        """Kept, since the same tools are compared with every question."""
        if (vector := self._vectors.get(text)) is None:
            if len(self._vectors) >= MOST_KEPT_VECTORS:
                self._vectors.clear()
            vector = self._vectors[text] = self._embedder(text, job)
        return vector

    def _quote(self, question: str, hit: Hit) -> Answer | None:
        """A yes-or-no question gets a whole sentence, so one with all its words needs no reading."""
        sentence = hit.text
        settles = sentence.endswith(".") and mentions_all(hit, questions.last_sentence(question))
        if not (settles and questions.asks_yes_or_no(question)):
            return None
        return Answer(
            "worker", as_reply(sentence, sentence, hit.source.file, question), sentence, (hit.source,)
        )

    def _read(self, question: str, hits: Sequence[Hit], job: Job) -> Answer | None:
        for excerpt in itertools.islice(excerpts(hits), MOST_READINGS):
            reading = self._worker.read(question, excerpt.text, job, LEAST_CONFIDENCE)
            if reading.answer:
                hit = excerpt.hit_at(reading.start)
                # Aloud, a word too many does no harm and a word too few does.
                said = reading.phrase if len(reading.phrase.split()) <= MOST_PHRASE_WORDS else reading.answer
                reply = as_reply(said, hit.text, hit.source.file, question)
                return Answer("worker", reply, reading.answer, (hit.source,), round(reading.confidence, 3))
        return None


@dataclass(frozen=True)
class Excerpt:
    text: str
    starts: list[tuple[int, Hit]]  # Where each sentence, with any heading before it, begins in the text.

    def hit_at(self, position: int) -> Hit:
        return next(hit for start, hit in reversed(self.starts) if start <= position)


def mentions_all(hit: Hit, text: str) -> bool:
    """Whether the sentence, with its heading, has every content word of `text`, and those are several."""
    wanted = set(terms(text))
    return len(wanted) > 1 and wanted <= {*terms(hit.source.passage.heading), *terms(hit.text)}


def excerpts(hits: Sequence[Hit]) -> Iterator[Excerpt]:
    """The likeliest sentences, then the next likeliest, while those left might hold the answer."""
    unread = list(hits)
    while (left := sum(hit.share for hit in unread)) >= LEAST_UNREAD_SHARE:
        chosen = unread[:1]
        for hit in unread[1:5]:
            if sum(each.share for each in chosen) >= ENOUGH_SHARE * left:
                break
            if sum(len(each.text.split()) for each in (*chosen, hit)) <= MOST_WORDS:
                chosen.append(hit)
        unread = [hit for hit in unread if hit not in chosen]
        yield _joined(chosen)


def _joined(hits: Sequence[Hit]) -> Excerpt:
    by_source: dict[Source, list[Hit]] = {}
    for hit in hits:
        by_source.setdefault(hit.source, []).append(hit)
    text, heading = "", None
    starts = []
    for source, group in by_source.items():
        for place, hit in enumerate(sorted(group, key=lambda hit: hit.sentence)):
            starts.append((len(text), hit))
            if source.passage.heading != heading:
                text += f"{(heading := source.passage.heading)}: "
            lead_in = source.passage.sentences[0]
            # A list's items and a listed question's answer mean little without the line above them.
            if place == 0 and hit.sentence and lead_in.endswith((":", "?")):
                text += f"{lead_in} "
            text += f"{hit.text} "
    return Excerpt(text.rstrip(), starts)


def as_reply(answer: str, sentence: str, file: str, question: str) -> str:
    """The answer first, then where it comes from."""
    if questions.asks_yes_or_no(question):
        # The worker only copies, and a yes or no guessed from a copied phrase could turn its sense around.
        answer = sentence
    elif re.search(r"(?i)\b(when|where|what time)\b", question):
        led = re.search(
            rf"(?i)\b(?:in|on|at|by|from|until|before|after|since) (?:the )?{re.escape(answer)}", sentence
        )
        answer = led[0] if led else answer
    title = re.sub(r"[\W_]+", " ", PurePosixPath(file).stem).strip()
    # A name such as "scan 0042 v3" would only be noise when spoken.
    sayable = re.fullmatch(r"\D+(?: \d{1,4})?", title) if len(title.split()) <= MOST_TITLE_WORDS else None
    if not re.search(r"\.\w\.$", answer):
        answer = answer.rstrip(".!?;:, ")
    opening = answer[:1].upper() + answer[1:] if re.match(r"[a-z]+(?:[ ,]|$)", answer) else answer
    return f"{opening}{ATTRIBUTION}{f'the {title} document' if sayable else 'the documents'}."
