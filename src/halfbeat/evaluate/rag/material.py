"""The documents and questions of a run: the user's own, SQuAD's or the handbook's."""

import gzip
import logging
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from halfbeat.documents import tables
from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.documents.squad import Article, Question, SquadParagraph
from halfbeat.errors import InputError, SettingError, describe
from halfbeat.evaluate.question_sets import COLUMNS, answers_in, as_documents, question_set
from halfbeat.runtime import hub
from halfbeat.values.text import tidied

log = logging.getLogger(__name__)
MOST_QUESTION_CHARACTERS = 800
_OPTIONAL = {"context": ("passage",)}


@dataclass(frozen=True)
class Material:
    name: str
    docs: Path
    questions: Sequence[Question]


def material(
    docs: Path | None = None,
    questions: Path | None = None,
    data: Path | None = None,
    split: Literal["test", "tune"] = "test",
    count: int = 20,
    seed: int = 0,
    configured: Path | None = None,
) -> Material:
    """At most `count` questions, drawn at random.

    Without `docs`, they are about the passages that come with them, or else the `configured` documents.
    """
    if data:
        if docs or questions:
            raise SettingError("--data brings its own documents and questions. Drop --docs and --questions.")
        chosen = question_set("squad" if split == "test" else "squad-tune", data, count, seed)
        return Material(f"SQuAD's {split} articles", chosen.docs, chosen.questions)
    if docs and not questions:
        raise SettingError("Your documents need questions with their answers. Give them with --questions.")
    asked, articles = read_questions(questions) if questions else (handbook_questions(), [])
    asked = random.Random(seed).sample(asked, len(asked))[:count]
    if not questions:
        return Material("the handbook's model-written set", HANDBOOK, asked)
    if docs := docs or (None if articles else configured):
        return Material(f"{questions.name} on {docs.resolve().name}", docs, asked)
    if articles:
        return Material(questions.name, as_documents(articles, hub.fingerprint(articles)), asked)
    return Material(f"{questions.name} on the handbook", HANDBOOK, asked)


def read_questions(path: Path) -> tuple[list[Question], list[Article]]:
    """The questions, and any passages that the file holds."""
    return _from_squad(path) if path.suffix.lower() in (".json", ".gz") else _from_table(path)


def _from_table(path: Path) -> tuple[list[Question], list[Article]]:
    """Rows that repeat a question give more answers to it."""
    answers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in tables.read_rows(path, COLUMNS, _OPTIONAL):
        if len(question := tidied(row.text("question"))) > MOST_QUESTION_CHARACTERS:
            raise row.error("question", f"it is over {MOST_QUESTION_CHARACTERS} characters. Shorten it.")
        if not (given := answers_in(row, "answers")):
            raise row.error("answers", "it is empty. Fill it in, or remove the row.")
        answers[question, tidied(row.optional_text("context"))] += given
    questions = [Question(question, tuple(dict.fromkeys(given))) for (question, _), given in answers.items()]
    return questions, _articles([("Passages", [context for _, context in answers])])


class _AnswerJson(BaseModel, coerce_numbers_to_str=True):
    text: str


class _QuestionJson(BaseModel, str_strip_whitespace=True):
    question: str = Field(min_length=1, max_length=MOST_QUESTION_CHARACTERS)
    answers: list[_AnswerJson]


class _ParagraphJson(BaseModel):
    context: str
    qas: list[_QuestionJson] = []


class _ArticleJson(BaseModel):
    title: str = ""
    paragraphs: list[_ParagraphJson]


class _SquadJson(BaseModel):
    data: list[_ArticleJson]


def _from_squad(path: Path) -> tuple[list[Question], list[Article]]:
    remedy = "Give SQuAD's JSON, or a .jsonl or .csv file with question and answers."
    try:
        text = _unzipped(path) if path.suffix == ".gz" else tables.read_text(path)
        data = _SquadJson.model_validate_json(text).data
    except ValidationError as error:
        problem = describe(error.errors()[:1]).removeprefix("request: ")
        raise InputError(f"{path} is not in SQuAD's format: {problem} {remedy}") from error
    asked = [one for article in data for paragraph in article.paragraphs for one in paragraph.qas]
    questions = [
        Question(tidied(one.question), tuple(dict.fromkeys(tidied(answer.text) for answer in one.answers)))
        for one in asked
        if one.answers
    ]
    if not questions:
        raise InputError(f"{path} has no question with an answer. {remedy}")
    if len(questions) < len(asked):
        log.warning("Left out %d questions that have no answer.", len(asked) - len(questions))
    texts = ((article.title, [tidied(one.context) for one in article.paragraphs]) for article in data)
    return questions, _articles(texts)


def _unzipped(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            raw = file.read(tables.MOST_MEGABYTES * 1_000_000 + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot unzip {path}: {error}. Check the path and the file.") from error
    if len(raw) > tables.MOST_MEGABYTES * 1_000_000:
        raise InputError(f"{path} unzips to over {tables.MOST_MEGABYTES} MB. Split it into smaller files.")
    return raw


def _articles(titled: Iterable[tuple[str, list[str]]]) -> list[Article]:
    """A title becomes a file's name, so it keeps only words, and articles that share one are joined."""
    texts: dict[str, list[str]] = defaultdict(list)
    for title, contexts in titled:
        texts[re.sub(r"[\W_]+", " ", title)[:60].strip().title() or "Passages"] += filter(None, contexts)
    return [
        Article(title, tuple(SquadParagraph(text, ()) for text in dict.fromkeys(contexts)))
        for title, contexts in texts.items()
        if contexts
    ]
