"""Each question in a call of its own to a real server, typed or spoken, after its earlier turns."""

import random
import statistics
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from halfbeat.answers.answerer import DocumentAnswers
from halfbeat.answers.computed import CLOSED, OPEN
from halfbeat.answers.wording import GO_ON
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.policy import Policy
from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.dialogue.writer import TextWriter
from halfbeat.documents.embedder import Embedder
from halfbeat.documents.files import find_documents, read_passages
from halfbeat.documents.index import Index
from halfbeat.documents.ranker import Ranker
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.answers.stock_reader import StockReader
from halfbeat.lab.bench.caller import LONGEST_REPLY_SECONDS, Exchange, has_its_opening, take_turn
from halfbeat.lab.bench.measures import Report, end_of_speech, progress, spread
from halfbeat.lab.bench.phone import Phone, dial
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.stock_piper import StockPiper
from halfbeat.lab.questions.cases import CallerQuestion, Collection, Grade, grade, yes_or_no_in
from halfbeat.models.catalog import Catalog
from halfbeat.settings import Phrases, Settings, load_settings
from halfbeat.values.text import plain_words

MOST_SERVERS = 20
JOINING_WORDS = "For the is are it it's First Then Finally and or There more Yes No times plus comes to"


@dataclass(frozen=True)
class Graded:
    case: CallerQuestion
    reply: str
    declined: bool
    invented: tuple[str, ...] = ()  # Words that nobody wrote.
    exchange: Exchange | None = None  # If it was spoken.

    @property
    def grade(self) -> Grade:
        return grade(self.case, None if self.declined else self.reply)


def sampled(collections: Iterable[Collection], count: int, seed: int) -> list[Collection]:
    """`count` of all their questions, drawn at random."""
    collections = list(collections)
    cases = [case for each in collections for case in each.cases]
    drawn = set(map(id, random.Random(seed).sample(cases, min(count, len(cases)))))
    kept = (replace(each, cases=[case for case in each.cases if id(case) in drawn]) for each in collections)
    return [each for each in kept if each.cases]


def bench_answers(
    collections: Sequence[Collection], config: Path | None, caller: StockPiper | None, stock: bool
) -> Report:
    """With no `caller` the questions are typed. The stock reader is always given their text."""
    if (
        not caller
        and len(collections) > MOST_SERVERS
        and not any(case.earlier for each in collections for case in each.cases)
    ):
        ours = list(asked_directly(collections, load_settings(config)))
    else:
        serve = ["--config", str(config)] if config else []
        ours = [graded for each in collections for graded in _asked(each, serve, caller)]
    report = {"machine": machine(), "halfbeat": _by_kind(ours), "replies": [_of_replies(ours)]}
    if caller:
        spoken = [each.exchange for each in ours if each.exchange]
        times = spread([each.voice_to_voice_ms for each in spoken])
        report["voice_to_voice"] = [
            {"n": len(spoken), **times, "cut_ins": sum(each.cut_in for each in spoken)}
        ]
    if stock:
        reader, theirs = StockReader(), []
        for each in progress(collections, "Stock reader"):
            reader.index(each.docs)
            theirs += [Graded(case, reader.reply(case), False) for case in each.cases]
        report["stock_reader"] = _by_kind(theirs)
    details = [
        {**each.case.model_dump(), "reply": each.reply, "grade": each.grade}
        | (each.exchange.as_json() if each.exchange else {})
        for each in ours
    ]
    return report | {"details": details}


def _asked(collection: Collection, serve: Sequence[str], caller: StockPiper | None) -> Iterator[Graded]:
    written = _written_words(collection.docs)
    recordings = {case.question: caller.audio(case.question) for case in collection.cases} if caller else {}
    with running_server(["--docs", str(collection.docs), *serve]) as server:
        for case in progress(collection.cases, collection.name):
            audio = recordings.get(case.question)
            ends = end_of_speech(audio) if audio else 0
            with dial(server.address) as phone:
                for text in case.earlier:
                    typed(phone, text)
                heard = (
                    take_turn(phone, audio, ends, has_its_opening) if audio else typed(phone, case.question)
                )
            # A set phrase, such as "I can only answer questions about us", gives no answer either.
            declined = heard.declined or heard.model == "halfbeat"
            yield Graded(
                case, heard.reply, declined, _unwritten(heard.reply, written), heard if audio else None
            )


def asked_directly(collections: Sequence[Collection], settings: Settings) -> Iterator[Graded]:
    """As `ask` does, where starting a server for each collection would take far longer than its questions."""
    catalog, models = Catalog(settings), settings.models
    embedder, ranker = Embedder(models.embedder), Ranker(models.ranker, models.ranker_adapter)
    for each in progress(collections, "Asking"):
        policy = Policy(DocumentAnswers(Index(each.docs, embedder), ranker, catalog.worker), catalog, [])
        written = _written_words(each.docs)
        for case in each.cases:
            context = ReplyContext(DialogueState(question=case.question), SessionOptions(settings))
            policy.think(context, writer := TextWriter())
            reply, declined = writer.answer.reply, writer.answer.declined or writer.answer.model == "halfbeat"
            yield Graded(case, reply, declined, _unwritten(reply, written))


def _unwritten(reply: str, written: set[str]) -> tuple[str, ...]:
    words = plain_words(reply.replace("(", " ")).split()
    return tuple(word for word in words if word not in written and not word.isdigit())


def typed(phone: Phone, text: str) -> Exchange:
    exchange, give_up = Exchange(), time.monotonic() + LONGEST_REPLY_SECONDS
    phone.write(text, output_modalities=["text"])
    while (arrival := phone.receive(give_up)) and arrival.kind != "response.done":
        if arrival.kind == "halfbeat.answer":
            exchange.model, exchange.declined = arrival.event["model"], arrival.event["declined"]
        elif arrival.kind == "response.output_text.delta":
            exchange.reply += arrival.event["delta"]
    return exchange


def _written_words(docs: Path) -> set[str]:
    passages = (passage for file in find_documents(docs)[0] for passage in read_passages(file))
    texts = [
        JOINING_WORDS,
        GO_ON,
        OPEN,
        CLOSED,
        *Phrases().model_dump().values(),
        *(each.text for each in passages),
    ]
    return {
        word for text in texts for word in plain_words(text.translate(str.maketrans("([*", "   "))).split()
    }


def _by_kind(results: Sequence[Graded]) -> list[Report]:
    kinds = {each.case.kind: [one for one in results if one.case.kind == each.case.kind] for each in results}
    return [{"kind": kind, **shares(group)} for kind, group in [*sorted(kinds.items()), ("all", results)]]


def shares(results: Sequence[Graded]) -> Report:
    counts, total = Counter(each.grade for each in results), len(results)
    return {"n": total} | {name: round(counts[name] / total, 3) for name in ("right", "declined", "wrong")}


def _of_replies(results: Sequence[Graded]) -> Report:
    answered = [each for each in results if not each.declined]
    said = [(yes_or_no_in(each.reply), each.case.yes_no) for each in answered]
    return {
        "median_words": statistics.median([len(each.reply.split()) for each in answered] or [0]),
        "yes_or_no_asked": sum(bool(each.case.yes_no) for each in results),
        "yes_or_no_said": sum(bool(word) for word, _ in said),
        "yes_or_no_right": sum(bool(word) and word == wanted for word, wanted in said),
        "with_unwritten_words": sum(bool(each.invented) for each in results),
    }
