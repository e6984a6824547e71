"""Batches, against a loopback endpoint that counts what it is asked."""

import csv
import json
import re

import pytest

from halfbeat import InputError
from halfbeat.lab.bench.stand_in import Failure, stand_in
from halfbeat.models.catalog import Catalog
from halfbeat.settings import Settings
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.tasks.batch import Batch

SKELETON = parse_skeleton("Name: [required]")


def first_word(received):
    word = re.match(r"(?:\w+: )?(\S+)", received.prompt)[1]
    return Failure(500) if word == "Broken" else json.dumps({"Name": None if word == "Nobody" else word})


@pytest.fixture
def endpoint():
    with stand_in(first_word) as endpoint:
        yield endpoint


@pytest.fixture
def backend(endpoint):
    return Catalog(Settings().updated({"endpoints": {"outside": {"base_url": endpoint.url}}})).backend(
        "outside"
    )


def batch_of(tmp_path, name, text, column=None):
    (path := tmp_path / name).write_text(text, encoding="utf-8", newline="")
    return Batch(path, SKELETON, column)


def names(records):
    return [record.get("values", {}).get("Name") for record in records]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plain.csv", "id,text\n1,Ana called\n2,Bo wrote\n"),
        ("saved.csv", "\ufeffCalls this week\r\n\r\nID;Body\r\n1;Ana called\r\n;\r\n2;Bo wrote\r\n"),
        ("one-column.csv", "note\nAna called\nBo wrote\n"),
        ("whole-row.csv", "who,did\nAna,called\nBo,wrote\n"),
        ("strings.jsonl", '"Ana called"\n"Bo wrote \\ud83d"\n'),
        ("rows.jsonl", '{"id": 1, "input": "Ana called"}\n\n{"id": 2, "input": "Bo wrote"}\n'),
    ],
)
def test_rows_are_filled_in_order_however_the_file_was_saved(tmp_path, backend, name, text):
    assert names(batch_of(tmp_path, name, text).fill(backend)) == ["Ana", "Bo"]


def test_bad_rows_are_reported_and_the_rest_kept(tmp_path, backend):
    lines = [
        '{"text": "Ana"}',
        "{oops",
        '{"text": ""}',
        '{"text": "Nobody"}',
        '{"text": "Broken"}',
        '{"id": 6}',
        '{"text": "Bo"}',
    ]
    records = list(batch_of(tmp_path, "rows.jsonl", "\n".join(lines)).fill(backend))
    assert names(records) == ["Ana", None, None, None, None, None, "Bo"]
    causes = ["line 2: it is not valid JSON", "line 3, column text: it is empty", "no value for Name", "500"]
    for record, cause in zip(records[1:6], [*causes, "line 6, column text: it is empty"], strict=True):
        assert cause in record["error"]


def test_a_stopped_run_resumes_without_asking_twice(tmp_path, backend, endpoint):
    batch = batch_of(tmp_path, "rows.csv", "text\n" + "".join(f"Guest{number}\n" for number in range(40)))
    records = batch.fill_into(backend, out := tmp_path / "out.jsonl")
    first = [next(records)["row"]["text"] for _ in range(10)]
    records.close()
    assert not out.exists()
    with (journal := tmp_path / "out.jsonl.journal").open("a") as file:
        file.write('\n[1, "cut sho')
    endpoint.requests.clear()
    list(batch.fill_into(backend, out))
    assert not {received.prompt.split()[0] for received in endpoint.requests} & set(first)
    assert names(map(json.loads, out.read_text().splitlines())) == [f"Guest{number}" for number in range(40)]
    assert not journal.exists()


def test_a_table_keeps_the_inputs_columns_and_runs_no_formula(tmp_path, backend):
    batch = batch_of(tmp_path, "rows.csv", "Name,note\nfirst,=SUM(A1) and more\n", "note")
    list(batch.fill_into(backend, out := tmp_path / "out.csv"))
    assert list(csv.reader(out.read_text(encoding="utf-8-sig").splitlines())) == [
        ["Name (input)", "note", "Name", "error"],
        ["first", "'=SUM(A1) and more", "'=SUM(A1)", ""],
    ]


def test_the_inputs_columns_come_back_as_they_were_written(tmp_path, backend):
    list(
        batch_of(tmp_path, "rows.csv", "Body,Owed\nAna,-5\n").fill_into(backend, out := tmp_path / "out.csv")
    )
    assert out.read_text(encoding="utf-8-sig").splitlines() == ["Body,Owed,Name,error", "Ana,-5,Ana,"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("rows.csv", "Ana called us today.\nBo wrote to us.\n", "has no header"),
        ("rows.jsonl", '[{"text": "Ana"},\n{"text": "Bo"}]', "is a JSON array"),
        ("rows.txt", "Ana\nBo\n", "End its name in"),
    ],
)
def test_a_file_that_would_lose_a_row_is_refused(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        batch_of(tmp_path, name, text)


@pytest.mark.parametrize(
    ("out", "cause"),
    [("rows.csv", "is the input"), ("no/out.csv", "Cannot write"), ("folder.csv", "is a folder")],
)
def test_a_bad_output_is_refused_before_any_work(tmp_path, backend, endpoint, out, cause):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=cause):
        list(batch_of(tmp_path, "rows.csv", "text\nAna\n").fill_into(backend, tmp_path / out))
    assert not endpoint.requests
