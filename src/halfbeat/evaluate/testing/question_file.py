"""Tests in a spreadsheet: a question and its answer on each row."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from halfbeat.dialogue.state import LONGEST_QUESTION
from halfbeat.documents import tables
from halfbeat.documents.rewriting import rewrite
from halfbeat.documents.workbooks import WORKBOOKS, workbook_rows
from halfbeat.errors import InputError
from halfbeat.evaluate.question_sets import COLUMNS, answers_in
from halfbeat.evaluate.testing.cases import ScriptedCall, ScriptedTurn
from halfbeat.values.text import plain_words, tidied

_REQUIRED = {"question": COLUMNS["question"], "answer": ("answers", *COLUMNS["answers"])}
_OPTIONAL = {"not": ("must not", "never")}


def read_question_tests(path: Path) -> list[ScriptedCall]:
    read = workbook_rows if path.suffix.lower() in WORKBOOKS else tables.read_rows
    tests = []
    for row in read(path, _REQUIRED, _OPTIONAL):
        if not 0 < len(question := _as_typed(row.text("question"))) <= LONGEST_QUESTION:
            raise row.error("question", f"give one of 1 to {LONGEST_QUESTION:,} characters.")
        if not (answers := answers_in(row, "answer")):
            raise row.error("answer", "it is empty. Give words that the reply must hold, or (declined).")
        any_of, never = ((*map(_as_typed, each),) for each in (answers, answers_in(row, "not")))
        tests.append(ScriptedCall(turns=(ScriptedTurn(caller=question, any_of=any_of, never=never),)))
    return tests


def save_question_tests(path: Path, questions: Sequence[str], answer: str) -> None:
    """Rows that ask one of the questions get the answer. The first question gets a row if it has none."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise InputError(f"Tests can be added only to a CSV file, and {path} is none. Set mending.tests.")
    wordings = [*map(plain_words, questions)]

    def changed(text: str) -> str:
        text = text.rstrip("\n") + "\n" if text.strip() else "question,answer\n"
        rows = tables.rows_in(path, text, _REQUIRED, _OPTIONAL, at_least=0)
        separator, header = tables.header_in(text, _REQUIRED, _OPTIONAL)
        lines, asked = (
            io.StringIO(text).readlines(),
            [plain_words(row.optional_text("question")) for row in rows],
        )

        def line_with(cells: Sequence[str], new: Mapping[str, str]) -> str:
            named = zip_longest(header, cells, fillvalue="")
            row = [tables.safe_cell(new[name]) if name in new else cell for name, cell in named]
            csv.writer(line := io.StringIO(), delimiter=separator, lineterminator="\n").writerow(row)
            return line.getvalue()

        if wordings[0] not in asked:
            lines.append(line_with([], {"question": questions[0], "answer": answer}))
        for start in reversed(
            [row.line - 1 for row, words in zip(rows, asked, strict=True) if words in wordings]
        ):
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            line = line_with(next(reader), {"answer": answer, "not": ""})
            lines[start : start + reader.line_num] = [line]
        return "".join(lines)

    rewrite(path, changed, "utf-8-sig")  # Without the mark, Excel misreads a pound sign.


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return tidied(re.sub(r"^'(?=[-=+@])", "", cell))
