"""The documents and questions that a benchmark or a test asks about."""

import ast
import json
import random
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from halfbeat.documents.files import HANDBOOK
from halfbeat.documents.handbook_questions import handbook_questions
from halfbeat.documents.squad import DEV_SET, Article, Question, read_split
from halfbeat.documents.tables import Row
from halfbeat.errors import InputError
from halfbeat.runtime import hub
from halfbeat.runtime.cache import cache_folder, writing
from halfbeat.values.text import tidied

SetName = Literal["handbook", "squad", "squad-tune", "conference"]
COLUMNS = {
    "question": ("questions", "query", "user input", "q"),
    "answers": ("answer", "references", "reference", "ground truth", "expected answer", "expected", "a"),
}


@dataclass(frozen=True)
class QuestionSet:
    docs: Path
    questions: list[Question]
    recordings: list[Path] | None = None  # One for each question; None when they are to be synthesised.


def question_set(name: SetName, data: Path | None, count: int, seed: int) -> QuestionSet:
    """At most `count` questions: drawn at random from SQuAD, and the first ones of the other sets."""
    if name == "handbook":
        return QuestionSet(HANDBOOK, handbook_questions()[:count])
    if not data:
        raise InputError(f"The {name} questions are public data. Give their folder with --data.")
    if name == "conference":
        return _conference(data / "conference", count)
    articles = read_split(data, "test" if name == "squad" else "tune")
    questions = [q for article in articles for paragraph in article.paragraphs for q in paragraph.questions]
    random.Random(seed).shuffle(questions)
    return QuestionSet(as_documents(articles, hub.fingerprint(name, data / DEV_SET)), questions[:count])


def as_documents(articles: list[Article], key: str) -> Path:
    """A Markdown file for each article, kept in the cache so that its index is too."""
    folder = cache_folder(f"articles/{key}")
    for article in articles:
        if not (file := folder / f"{article.title.replace('/', ' ')}.md").exists():
            paragraphs = (" ".join(paragraph.text.split()) for paragraph in article.paragraphs)
            with writing(file) as scratch:
                scratch.write_text("\n\n".join([f"# {article.title}", *paragraphs]), encoding="utf-8")
    return folder


def _conference(folder: Path, count: int) -> QuestionSet:
    try:
        lines = (folder / "turns.jsonl").read_text(encoding="utf-8").splitlines()
        turns = list(map(json.loads, lines))[:count]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the conference's turns ({error}). Check --data.") from error
    questions = [Question(turn["text"], ()) for turn in turns]
    return QuestionSet(folder / "knowledge_base.txt", questions, [folder / turn["audio"] for turn in turns])


def answers_in(row: Row, column: str) -> list[str]:
    return [answer for answer in _answers(row, _unpacked(row.value(column))) if answer]


def _unpacked(cell: Any) -> Any:
    """A cell may hold a list, as JSON or as pandas writes one."""
    if isinstance(cell, str) and re.match(r"""\s*[\[{]+\s*["'\]]""", cell):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return parse(cell.strip())
    return cell


def _answers(row: Row, value: Any) -> list[str]:
    match value:
        case None:
            return []
        case str() | int() | float():
            return [tidied(str(value))]
        case list():
            return [answer for item in value for answer in _answers(row, item)]
        case {"text": text}:  # As SQuAD's exports have it.
            return _answers(row, text)
    raise row.error("answers", 'it is an object with no "text". Give an answer or a list of them.')
