"""The sets of questions, by split."""

import gzip
import json
import logging
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from halfbeat.documents.squad import DEV_SET, Split, read_split
from halfbeat.errors import InputError
from halfbeat.evaluate.question_sets import as_documents
from halfbeat.lab.questions.cases import CallerQuestion, Collection
from halfbeat.runtime.cache import cache_folder, writing
from halfbeat.runtime.hub import fingerprint
from halfbeat.values.text import split_sentences

log = logging.getLogger(__name__)


def businesses(split: Split, data: Path | None = None) -> Iterator[Collection]:
    """Model-written. One with no documents of its own is about a real handbook in `data`."""
    for file in sorted(Path(__file__).with_name(split).glob("*/questions.jsonl")):
        name, docs = file.parent.name, file.with_name("documents")
        if not (docs.is_dir() or (data and (docs := data / name).is_dir())):
            log.warning("Left out the questions on %s, which is not in the data folder", name)
            continue
        lines = file.read_text(encoding="utf-8").splitlines()
        yield Collection(name, docs, [CallerQuestion.model_validate_json(line) for line in lines if line])


def squad(split: Split, data: Path, count: int, seed: int = 0) -> Iterator[Collection]:
    articles = read_split(data, split)
    cases = [
        CallerQuestion(
            kind="squad",
            question=question.text,
            must=(question.answers,),
            short=question.answers[0],
            evidence=tuple(each for each in split_sentences(paragraph.text) if question.answers[0] in each)[
                :1
            ],
        )
        for article in articles
        for paragraph in article.paragraphs
        for question in paragraph.questions
    ]
    random.Random(seed).shuffle(cases)
    name = {"test": "squad", "tune": "squad-tune", "train": "squad-train"}[split]
    yield Collection("squad", as_documents(articles, fingerprint(name, data / DEV_SET)), cases[:count])


def doc2dial(split: Split, data: Path, count: int, seed: int = 0) -> Iterator[Collection]:
    """For each domain, its pages, and the turns that open a dialogue or ask something.

    Training sees only its own pages. The other splits are searched for among all of them.
    """
    pages, turns = (_rows(data / "doc2dial" / f"{name}.jsonl.gz") for name in ("documents", "turns"))
    asked = [
        turn
        for turn in turns
        if pages[turn["document"]]["split"] == split
        and turn["history"][-1]["role"] == "user"
        and (len(turn["history"]) == 1 or "?" in turn["history"][-1]["text"])
    ]
    random.Random(seed).shuffle(asked)
    for domain in sorted({page["domain"] for page in pages}):
        folder = cache_folder(
            f"articles/{fingerprint(domain, split == 'train', data / 'doc2dial' / 'turns.jsonl.gz')}"
        )
        for page in (page for page in pages if page["domain"] == domain):
            file = folder / f"{page['id']}.md"
            if (split != "train" or page["split"] == split) and not file.exists():
                with writing(file) as scratch:
                    scratch.write_text(_as_markdown(page), encoding="utf-8")
        cases = []
        for turn in (turn for turn in asked[:count] if pages[turn["document"]]["domain"] == domain):
            *earlier, question = (said["text"] for said in turn["history"] if said["role"] == "user")
            evidence = _tidied(pages[turn["document"]]["text"][turn["start"] : turn["end"]])
            cases.append(
                CallerQuestion(kind="doc2dial", question=question, earlier=earlier[-2:], evidence=(evidence,))
            )
        yield Collection(f"doc2dial {domain}", folder, cases)


def _rows(file: Path) -> list[dict[str, Any]]:
    try:
        return [json.loads(line) for line in gzip.decompress(file.read_bytes()).splitlines()]
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {file} ({error}). docs/reference/data.md describes it.") from error


def _as_markdown(page: dict[str, Any]) -> str:
    """A section follows an empty line, and its first line is its heading."""
    opening, *sections = page["text"].split("\n\n")
    parts = (section.partition("\n") for section in sections)
    title = re.sub(r"#\d.*| \|.*", "", page["title"])
    return "\n\n".join(
        [
            f"# {title}",
            _tidied(opening),
            *(f"## {_tidied(head)}\n\n{_tidied(body)}" for head, _, body in parts),
        ]
    )


def _tidied(text: str) -> str:
    """Without the numbers of links, and the spaces that the set has before punctuation."""
    return re.sub(r" (?=[,.;:?!])", "", " ".join(re.sub(r"\[\d+ ?]", "", text).split()))
