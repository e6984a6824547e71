"""The file of answers that the operator has mended, in the console or by hand."""

import hashlib
import logging
import threading
import tomllib
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import tomlkit
from pydantic import AliasChoices, Field, field_validator
from tomlkit.items import AoT

from halfbeat.documents.index import Source
from halfbeat.documents.rewriting import rewrite
from halfbeat.documents.tables import read_text
from halfbeat.errors import InputError, SettingError
from halfbeat.settings.section import Phrase, Section
from halfbeat.values.text import Passage, plain_words, split_sentences, tidied

log = logging.getLogger(__name__)
MOST_ANSWERS, MOST_QUESTIONS = 2_000, 50
HEADER = """\
# Mended answers, which overrule the documents. The console writes here, and so may you.
# A change holds from the next question on. An answer looks like this:
#
#   [[answers]]
#   questions = ["Do you have a sauna?", "Is there a steam room?"]
#   answer = "We have no sauna or steam room."

version = 1
"""


class MendedAnswer(Section):
    questions: tuple[Phrase, ...] = Field(
        min_length=1, max_length=MOST_QUESTIONS, validation_alias=AliasChoices("questions", "question")
    )
    answer: Phrase

    @property
    def wordings(self) -> list[str]:
        return [*map(plain_words, self.questions)]

    @property
    def id(self) -> str:
        return f"ans_{hashlib.sha256(self.wordings[0].encode()).hexdigest()[:12]}"

    @field_validator("questions", mode="before")
    @classmethod
    def _may_be_one(cls, given: object) -> object:
        return (given,) if isinstance(given, str) else given

    @field_validator("questions")
    @classmethod
    def _are_worded(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        distinct: dict[str, str] = {}
        for question in map(tidied, given):
            distinct.setdefault(plain_words(question), question)
        if not (worded := tuple(question for words, question in distinct.items() if words)):
            raise ValueError("give a question in words")
        return worded

    @field_validator("answer")
    @classmethod
    def _can_be_said(cls, given: str) -> str:
        if not plain_words(given := tidied(given)):
            raise ValueError("give an answer in words")
        return given


class _MendedContents(Section):
    version: Literal[1] = 1
    answers: tuple[MendedAnswer, ...] = Field((), max_length=MOST_ANSWERS)


class MendedFile:
    """It is looked at whenever it is used, so that every process has a change from its next turn on."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._lock = path and path.absolute(), threading.Lock()
        self._stamp: object = None
        self._answers: tuple[MendedAnswer, ...] = ()
        self._by_wording: dict[str, MendedAnswer] = {}
        self.problem = ""  # Why the file as it is now is not in use.
        self._refresh()
        if self.problem:
            raise SettingError(self.problem)

    @property
    def answers(self) -> tuple[MendedAnswer, ...]:
        if self._refresh() and self.problem:
            log.warning("%s Its last good version stays in use.", self.problem)
        return self._answers

    def answer_to(self, question: str) -> MendedAnswer | None:
        """Only for the very words of one of its questions. The last in the file counts."""
        return self._by_wording.get(plain_words(question)) if self.answers else None

    def source(self, mended: MendedAnswer) -> Source:
        assert self.path
        return Source(self.path.name, Passage(mended.questions[0], (*split_sentences(mended.answer),)))

    def save(self, new: MendedAnswer, replacing: str = "") -> MendedAnswer:
        """It takes its questions from any other answer. Given a first question again, it keeps the rest."""
        saved = [new]

        def change(old: list[MendedAnswer]) -> dict[int, MendedAnswer | None]:
            place = next((at for at, each in enumerate(old) if each.id == (replacing or new.id)), len(old))
            if not replacing and place < len(old):
                questions = (*new.questions, *old[place].questions[1:])[:MOST_QUESTIONS]
                saved[0] = new.updated({"questions": questions})
            taken = set(saved[0].wordings)
            others = {at: _without(each, taken) for at, each in enumerate(old) if taken & {*each.wordings}}
            return others | {place: saved[0]}

        self._change(change)
        return saved[0]

    def delete(self, answer_id: str) -> None:
        self._change(lambda old: {at: None for at, each in enumerate(old) if each.id == answer_id})

    def _change(self, change: Callable[[list[MendedAnswer]], dict[int, MendedAnswer | None]]) -> None:
        """`change` gives what stands at some places from now on. Comments and the other answers are kept."""

        def changed(text: str) -> str:
            old = list(self._parsed(text))
            document = tomlkit.parse(text if text.strip() else HEADER)
            if not old:
                document.pop("answers", None)
            tables: Any = document.get("answers")
            added = ""
            for at, new in sorted(change(old).items(), reverse=True):
                if not new:
                    _remove(tables, at)
                elif at < len(old):
                    name = "question" if "question" in tables[at] else "questions"
                    tables[at].update({name: list(new.questions), "answer": new.answer})
                elif old and not isinstance(tables, AoT):  # They are written inline.
                    tables.append(new.model_dump(mode="json"))
                else:
                    added = "\n" + tomlkit.dumps({"answers": [new.model_dump(mode="json")]})
            self._parsed(text := f"{tomlkit.dumps(document).rstrip()}\n{added}")
            return text

        assert self.path
        rewrite(self.path, changed)

    def _parsed(self, text: str) -> tuple[MendedAnswer, ...]:
        try:
            return _MendedContents().updated(tomllib.loads(text)).answers
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.path} is not valid TOML: {error}. Correct that line.") from error
        except SettingError as error:
            raise InputError(f"{self.path}: {error}") from error

    def _refresh(self) -> bool:
        """Whether it has changed."""
        if not self.path:
            return False
        with self._lock:
            stamp: object
            try:
                found = self.path.stat()
                stamp = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
            except OSError as error:
                stamp = None if isinstance(error, FileNotFoundError) else error.errno
            if stamp == self._stamp:
                return False
            try:
                self._answers, self.problem = self._parsed(read_text(self.path) if stamp else ""), ""
            except InputError as error:
                self.problem = str(error)
            self._by_wording = {words: each for each in self._answers for words in each.wordings}
            self._stamp = stamp
            return True


def _without(mended: MendedAnswer, wordings: set[str]) -> MendedAnswer | None:
    left = [question for question in mended.questions if plain_words(question) not in wordings]
    return mended.updated({"questions": left}) if left else None


def _remove(tables: Any, at: int) -> None:
    """The comments at a table's end are about the next one."""
    if isinstance(tables, AoT) and at + 1 < len(tables):
        ending = takewhile(lambda entry: entry[0] is None, reversed(tables[at].value.body))
        comments = "".join(reversed([item.as_string() for _, item in ending])).lstrip()
        tables[at + 1].trivia.indent = comments + tables[at + 1].trivia.indent
    del tables[at]
