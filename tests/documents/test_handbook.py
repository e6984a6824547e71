import json
import re

import pytest

from halfbeat.documents.files import HANDBOOK, find_documents, read_passages

DOCUMENTS, UNSUPPORTED = find_documents(HANDBOOK)
QUESTIONS = [
    json.loads(line)
    for line in HANDBOOK.with_name("handbook-questions.jsonl").read_text(encoding="utf-8").splitlines()
]


def test_the_handbook_is_twenty_markdown_documents():
    assert [file.suffix for file in DOCUMENTS] == [".md"] * 20
    assert UNSUPPORTED == []


@pytest.mark.parametrize("file", DOCUMENTS, ids=lambda file: file.name)
def test_a_document_is_short_and_its_contacts_are_fictional(file):
    text = file.read_text(encoding="utf-8")
    assert 120 <= sum(any(map(str.isalnum, word)) for word in text.split()) <= 250
    assert set(re.findall(r"@(\w+\.\w+)", text)) <= {"example.com"}
    assert set(re.findall(r"\b(\d{3}-\d\d)\d\d\b", text)) <= {"555-01"}


def test_distinct_questions_cover_every_document():
    assert len({row["question"] for row in QUESTIONS}) == len(QUESTIONS) == 43
    assert {row["source"] for row in QUESTIONS} == {file.name for file in DOCUMENTS}
    assert {row["labelled_by"] for row in QUESTIONS} == {"model"}


@pytest.mark.parametrize("row", QUESTIONS, ids=lambda row: row["question"])
def test_every_answer_is_a_span_of_one_sentence_in_its_source(row):
    sentences = [each for passage in read_passages(HANDBOOK / row["source"]) for each in passage.sentences]
    # As whole words and numbers, so that "$2" is not found in "$28", nor "30 am" in "8:30 am".
    spans = [rf"(?<![\w$])(?<!\d[:.,]){re.escape(answer)}(?![:.,]?\w)" for answer in row["answers"]]
    holding = [each for each in sentences if all(re.search(span, each) for span in spans)]
    assert row["answers"] and all(row["answers"])
    assert len(holding) == 1
    assert re.fullmatch(r"(?:(?![.?!] ).)+", holding[0]), "It is more than one sentence."


def test_the_notice_says_who_wrote_the_handbook():
    notice = HANDBOOK.with_name("handbook-NOTICE.md").read_text(encoding="utf-8")
    assert "written by a language model" in notice
