"""Shoppers' questions from ePQA and hetPQA, each with a page about its product."""

import csv
import itertools
import random
import re
import zlib
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path

from halfbeat.documents.squad import Split
from halfbeat.errors import InputError
from halfbeat.lab.questions.cases import CallerQuestion, Collection, yes_or_no_in
from halfbeat.runtime.cache import cache_folder, writing
from halfbeat.runtime.hub import fingerprint

Row = dict[str, str]
MOST_CANDIDATE_WORDS = 55
_HEADINGS = {"bullet": "Feature", "Desc": "Description", "OSP": "Article", "CQA": "Answer"}


def epqa(split: Split, data: Path, count: int, seed: int = 0) -> Iterator[Collection]:
    """For each shopper's question, a page of its candidates. A quarter of the products are for tuning.

    A question whose best candidate only half answers it is left out.
    """
    groups = _grouped(_table(file := data / "epqa" / "dev.csv", ","), "qid")
    groups = [each for each in groups if (zlib.crc32(each[0]["ASIN"].encode()) % 4 > 0) == (split == "test")]
    groups = [each for each in groups if max(row["label"] for row in each) != "1"]
    for group in random.Random(seed).sample(groups, min(count, len(groups))):
        evidence = tuple(_candidate(row)[1] for row in group if row["label"] == "2")
        kind = "epqa" if evidence else "epqa, no answer"
        case = CallerQuestion(kind=kind, question=group[0]["question"], evidence=evidence)
        yield Collection(group[0]["qid"], _page(file, group[0]["qid"], group), [case])


def hetpqa(data: Path, products: int) -> Iterator[Collection]:
    """For training only. It shares some products and questions with ePQA, and those are left out."""
    reserved = {row[key] for row in _table(data / "epqa" / "dev.csv", ",") for key in ("ASIN", "question")}

    def usable(file: Path) -> list[Row]:
        rows = (row for row in _table(file, "\t") if not reserved & {row["ASIN"], row["question"]})
        return [row for row in rows if len(row["candidate"].split()) <= MOST_CANDIDATE_WORDS]

    groups = _grouped(usable(file := data / "hetpqa" / "answers.csv"), "ASIN")
    for group in random.Random(0).sample(groups, min(products, len(groups))):
        cases = [_asked(same, yes_or_no_in(same[0]["answer"])) for same in _grouped(group, "question")]
        yield Collection(group[0]["ASIN"], _page(file, group[0]["ASIN"], group), cases)
    for group in _grouped(usable(file := data / "hetpqa" / "candidates.csv"), "qid"):
        yield Collection(group[0]["qid"], _page(file, group[0]["qid"], group), [_asked(group, None)])


def _asked(rows: list[Row], yes_no: str | None) -> CallerQuestion:
    evidence = [_candidate(row)[1] for row in rows if row.get("label") != "0"]
    return CallerQuestion.model_validate(
        {"kind": "hetpqa", "question": rows[0]["question"], "evidence": evidence, "yes_no": yes_no}
    )


def _table(file: Path, delimiter: str) -> list[Row]:
    try:
        with file.open(encoding="utf-8", newline="") as lines:
            return list(csv.DictReader(lines, delimiter=delimiter))
    except OSError as error:
        raise InputError(f"Cannot read {file} ({error}). docs/reference/data.md describes it.") from error


def _grouped(rows: Iterable[Row], column: str) -> list[list[Row]]:
    key = itemgetter(column)
    return [[*group] for _, group in itertools.groupby(sorted(rows, key=key), key)]


def _page(file: Path, name: str, rows: list[Row]) -> Path:
    if not (page := cache_folder(f"articles/{fingerprint(file)}") / f"{name}.md").exists():
        sections = (f"## {heading}\n\n{text}" for heading, text in map(_candidate, rows))
        with writing(page) as scratch:
            text = "\n\n".join([f"# {rows[0].get('title', 'Product')}", *sections])
            scratch.write_text(text, encoding="utf-8")
    return page


def _candidate(row: Row) -> tuple[str, str]:
    """Its heading and its text. Another shopper's question heads its answer."""
    text, _, asked = row["candidate"].partition(" Question: ")
    if row["source"] == "attribute":
        text = re.sub(r'value:|[{}"_]', " ", text)
    return asked.strip() or _HEADINGS.get(row["source"], row["source"].title()), " ".join(text.split())
