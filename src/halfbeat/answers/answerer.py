"""Who answers a question: the worker from the documents, the planner, or nobody."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from halfbeat.answers import questions
from halfbeat.answers.excerpts import excerpts, mentions_all
from halfbeat.answers.small_talk import SmallTalk
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.glossary import Glossary
from halfbeat.documents.index import Hit, Index, Source
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.timeline import Timeline

MOST_READINGS, MOST_SOURCES, MOST_KEPT_VECTORS = 2, 4, 1_024
# Cosine similarities between the question and the nearest sentence.
WORTH_READING, ON_TOPIC = 0.2, 0.42
MOST_PHRASE_WORDS = 12
# Above the worker's own, since search and recognition err too. Set on SQuAD's tuning articles.
LEAST_CONFIDENCE = 0.55


@dataclass(frozen=True)
class Answer:
    model: str  # worker, planner, an endpoint's name, ears (when interpreting) or halfbeat (a set phrase).
    reply: str = ""  # What is said aloud.
    answer: str = ""  # The worker's bare answer, as the document spells it.
    sources: tuple[Source, ...] = ()
    confidence: float | None = None

    @property
    def declined(self) -> bool:
        return self.model == "worker" and self.reply == questions.DONT_KNOW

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
    def __init__(self, index: Index, embedder: Embedder, worker: Worker) -> None:
        self._index = index
        self.glossary = Glossary(index, embedder)
        self._embedder, self._worker = embedder, worker
        self._small_talk = SmallTalk(embedder)
        self._vectors: dict[str, Floats] = {}

    def search(self, question: str, job: Job) -> SearchResult:
        vector = self._embedder(question, job)
        return SearchResult(question, vector, self._index.search(question, vector))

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
        return Answer("worker", questions.DONT_KNOW)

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
            "worker",
            questions.as_reply(sentence, sentence, hit.source.file, question),
            sentence,
            (hit.source,),
        )

    def _read(self, question: str, hits: Sequence[Hit], job: Job) -> Answer | None:
        for excerpt in itertools.islice(excerpts(hits), MOST_READINGS):
            reading = self._worker.read(question, excerpt.text, job, LEAST_CONFIDENCE)
            if reading.answer:
                hit = excerpt.hit_at(reading.start)
                # Aloud, a word too many does no harm and a word too few does.
                said = reading.phrase if len(reading.phrase.split()) <= MOST_PHRASE_WORDS else reading.answer
                reply = questions.as_reply(said, hit.text, hit.source.file, question)
                return Answer("worker", reply, reading.answer, (hit.source,), round(reading.confidence, 3))
        return None
