"""Circa: people's indirect answers to yes-or-no questions."""

import csv
import zlib
from pathlib import Path
from typing import NamedTuple

from halfbeat.documents.squad import Split
from halfbeat.errors import InputError

_MEANINGS = {"Yes": "yes", "No": "no", "In the middle, neither yes nor no": "neither"}
_SPLITS = ("test", "test", "tune", *["train"] * 7)


class IndirectAnswer(NamedTuple):
    question: str
    answer: str
    meaning: str  # Yes, no or neither.


def indirect_answers(data: Path, split: Split) -> list[IndirectAnswer]:
    """The published splits share their questions, so ours are cut by question."""
    if not (files := sorted((data / "circa").glob("*.csv"))):
        raise InputError(f"{data / 'circa'} has no .csv files. Check --data.")
    lines = (file.read_text(encoding="utf-8").splitlines() for file in files)
    return [
        IndirectAnswer(row["question-X"].strip(), row["answer-Y"].strip(), _MEANINGS[row["goldstandard2"]])
        for each in lines
        for row in csv.DictReader(each, delimiter="\t")
        if row["goldstandard2"] in _MEANINGS
        if _SPLITS[zlib.crc32(row["question-X"].encode()) % len(_SPLITS)] == split
    ]
