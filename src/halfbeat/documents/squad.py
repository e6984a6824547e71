"""Questions with answers in SQuAD's JSON format, for training and for measuring."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from halfbeat.errors import InputError

Split = Literal["train", "tune", "test"]
DEV_SET = Path("squad", "dev-v1.1.json.gz")
# The development set's 48 articles, in file order.
_SPLITS: dict[Split, slice] = {"train": slice(0, 36), "tune": slice(36, 40), "test": slice(40, 48)}


@dataclass(frozen=True)
class Question:
    text: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class SquadParagraph:
    text: str
    questions: tuple[Question, ...]


@dataclass(frozen=True)
class Article:
    title: str
    paragraphs: tuple[SquadParagraph, ...]


def read_articles(path: Path) -> list[Article]:
    try:
        raw = path.read_bytes()
        articles = json.loads(gzip.decompress(raw) if path.suffix == ".gz" else raw)["data"]
        return [
            Article(article["title"].replace("_", " "), tuple(map(_paragraph, article["paragraphs"])))
            for article in articles
        ]
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read {path} as SQuAD JSON ({error!r}). docs/reference/data.md describes the data folder."
        ) from error


def _paragraph(given: dict[str, Any]) -> SquadParagraph:
    questions = (
        Question(asked["question"].strip(), tuple(answer["text"] for answer in asked["answers"]))
        for asked in given["qas"]
    )
    return SquadParagraph(given["context"], tuple(questions))


def read_split(data_folder: Path, split: Split) -> list[Article]:
    return read_articles(data_folder / DEV_SET)[_SPLITS[split]]
