"""The local planner's part in a call: what it is told, and its reply clause by clause."""

import contextlib
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from halfbeat.answers.answerer import Answer
from halfbeat.dialogue.clauses import in_clauses
from halfbeat.dialogue.client_requests import as_directed, chosen_label
from halfbeat.dialogue.options import SessionOptions
from halfbeat.dialogue.state import DialogueState, ReplyContext
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message
from halfbeat.models.planner.backend import Chat
from halfbeat.models.planner.kv_cache import Cache
from halfbeat.models.planner.labels import Labels
from halfbeat.models.planner.quoted_words import QuotedWords
from halfbeat.runtime.scheduler import Cancelled, Job
from halfbeat.settings import BUILT_IN_MODELS, Settings

log = logging.getLogger(__name__)

PERSONA = "You are a friendly voice assistant named Halfbeat. Reply in one or two short, plain sentences."
WITH_DOCUMENTS = (
    "All that you can do is chat and answer questions about the user's documents. Never make up facts."
)
# Without these it meets a plain remark with a long apology. Model-written.
EXAMPLE_TURNS = (
    Message("user", "Hi, I'm new here."),
    Message("assistant", "Welcome! What would you like to know?"),
    Message("user", "Hm, that's a lot."),
    Message("assistant", "I understand. Is there anything else I can look up?"),
)
# In characters. Every one makes each word of the reply slower.
LONGEST_INSTRUCTIONS = LONGEST_WINDOW = 2_400


class LocalPlanner:
    def __init__(self, catalog: Catalog, has_documents: bool) -> None:
        self._catalog, self._has_documents = catalog, has_documents
        self._opening: Cache | None = None

    @cached_property
    def quoted_words(self) -> QuotedWords:
        return QuotedWords(self._catalog.planner)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self._catalog.planner)

    def chat(self) -> Chat:
        """A fresh use of the planner, which has already read the system prompt."""
        chat = Chat(self._catalog.planner, self._opening)
        if not self._opening:
            self._opening = chat.read_ahead(
                self._prompt(ReplyContext(DialogueState(), SessionOptions(self._catalog.settings))), Job()
            )
        return chat

    def may_speak(self, settings: Settings) -> bool:
        """An agent with documents says only what someone wrote, unless its operator has asked for more."""
        return not self._has_documents or settings.general_answers or settings.small_talk

    def admit(self, settings: Settings) -> None:
        """Log where the local planner falls short of what a call asks for."""
        own = self._catalog.settings
        if settings.model not in (*BUILT_IN_MODELS, *own.added_models, Settings().model):
            stand_in = (
                own.model if own.model in own.added_models or own.model == "auto" else "the default planner"
            )
            _warn_once(f"No endpoint is named {settings.model!r:.80}, so {stand_in} stands in for it.")
        if len(settings.instructions) > LONGEST_INSTRUCTIONS:
            _warn_once(f"The default planner reads only {LONGEST_INSTRUCTIONS:,} characters of instructions.")

    def read_ahead(self, context: ReplyContext, job: Job) -> None:
        """Read the call so far, so that only the caller's words are left to read."""
        with contextlib.suppress(Cancelled):
            (context.chat or self.chat()).read_ahead(self._prompt(context), job)

    def reply(self, context: ReplyContext, writer: ReplyWriter) -> None:
        """With no question, the planner opens the conversation."""
        messages = [*self._prompt(context), Message("user", context.question or "Hello.")]
        if (direction := context.options.direction) and direction.binding:
            past = _window([*context.past.messages, Message("user", context.question)])
            instruction = direction.text[-LONGEST_INSTRUCTIONS:]
            if direction.apart and (labels := self._labels.of(instruction, writer.job)):
                label = chosen_label(labels, past, instruction, self._catalog.worker, writer.job)
                writer.credit(Answer("worker+planner", label))
                writer.say(label)
                return
            standing = context.settings.instructions.strip().removesuffix(direction.text)
            messages = as_directed(standing[:LONGEST_INSTRUCTIONS], past, instruction)
        writer.credit(Answer("planner"))
        pieces = (context.chat or self.chat()).reply(messages, writer.job)
        most_tokens, counted = context.options.max_tokens, itertools.count()
        clauses = in_clauses(
            piece for piece, _ in zip(itertools.islice(pieces, most_tokens), counted, strict=False)
        )
        if self._is_bound(context):
            clauses = _while_grounded(clauses, " ".join(message.text for message in messages))
        with writer.timeline.stage("planner"):
            first = next(clauses, context.settings.phrases.dont_know)
        for clause in itertools.chain([first], clauses):
            writer.say(clause)
        if next(counted, 0) == most_tokens and next(pieces, None) is not None:
            writer.note(cut_off=True)

    def _is_bound(self, context: ReplyContext) -> bool:
        """Whether every fact has to come from the documents."""
        return self._has_documents and not context.settings.general_answers

    def _prompt(self, context: ReplyContext) -> list[Message]:
        settings, bound = context.settings, self._is_bound(context)
        parts = [settings.instructions[:LONGEST_INSTRUCTIONS] or PERSONA, WITH_DOCUMENTS if bound else ""]
        examples = EXAMPLE_TURNS if bound and not settings.instructions else ()
        # It would copy a read-back, and so offer to do what it cannot.
        items = context.past.items
        past = DialogueState(
            tuple(item for item in items if not (item.notes.agenda and item.notes.agenda.tasks))
        )
        return [Message("system", " ".join(parts).strip()), *examples, *_window(past.messages)]


def _while_grounded(clauses: Iterator[str], told: str) -> Iterator[str]:
    """Up to the first clause with a number that nobody gave it, such as a made-up address or price."""
    known = set(re.findall(r"\d+", told))
    return itertools.takewhile(lambda clause: known.issuperset(re.findall(r"\d+", clause)), clauses)


def _window(messages: Sequence[Message]) -> list[Message]:
    """The latest words. A cut voids the planner's cache, so it is deep and seldom."""
    kept: list[Message] = []
    for message in messages:
        if message.role != "tool" and message.text:
            kept.append(replace(message, text=message.text[-LONGEST_WINDOW // 2 :], tool_calls=()))
        if sum(len(each.text) for each in kept) > LONGEST_WINDOW:
            while sum(len(each.text) for each in kept) > LONGEST_WINDOW // 2:
                del kept[0]
    return kept


@lru_cache(maxsize=256)
def _warn_once(message: str) -> None:
    log.warning(message)
