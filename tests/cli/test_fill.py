"""The skeleton commands, run in this process so that each model is loaded once."""

import csv
import json
from functools import cache
from pathlib import Path

import pytest
from typer.testing import CliRunner

from halfbeat import InputError, MissingValueError, SkeletonError, UnknownModelError
from halfbeat.cli.main import app
from halfbeat.lab.bench import free_text
from halfbeat.lab.bench.stand_in import stand_in
from halfbeat.models.planner.backend import Planner

EXAMPLES = Path(__file__).parents[2] / "examples"
CALL = "My name is Priya Raman and I live in Leeds."
FILLED = "NAME: Priya Raman\nCITY: Leeds\n"
load_planner = cache(Planner)


@pytest.fixture
def halfbeat(tmp_path, monkeypatch, agent):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("halfbeat.models.catalog.Catalog.worker_class", lambda *_: agent.catalog.worker)
    monkeypatch.setattr("halfbeat.models.catalog.Planner", load_planner)
    Path("form.txt").write_text("NAME: [the person's name, required]\nCITY: [the city they live in]\n")
    Path("call.txt").write_text(CALL)
    Path("calls.csv").write_text(f"id,text\n1,{CALL}\n2,\n3,My name is Tom Weber and I live in Berlin.\n")
    return lambda *arguments, stdin=None: CliRunner().invoke(app, list(map(str, arguments)), input=stdin)


@pytest.fixture
def outside(halfbeat):
    with stand_in("Certainly!") as endpoint:
        Path("halfbeat.toml").write_text(f'[endpoints.outside]\nbase_url = "{endpoint.url}"\n')
        yield endpoint


@pytest.mark.parametrize(
    ("arguments", "stdin"), [(["--input", "call.txt"], None), ([], f"\ufeff{CALL}"), (["--input", "-"], CALL)]
)
def test_only_the_filled_form_goes_to_standard_output(halfbeat, arguments, stdin):
    result = halfbeat("fill", "form.txt", *arguments, stdin=stdin)
    assert (result.exit_code, result.stdout) == (0, FILLED)
    assert "worker filled NAME, CITY." in result.stderr


@pytest.mark.parametrize(
    ("name", "skeleton", "filled"),
    [
        ("a.json", '{"kind": "call", "city": ""}', '{"kind": "call", "city": "Leeds"}'),
        ("a.yaml", "caller:\n  city: [the city]", "caller:\n  city: Leeds"),
        ("a.xml", "<call><city/></call>", "<call><city>Leeds</city></call>"),
        (
            "schema.json",
            '{"type": "object", "properties": {"city": {"type": "string"}}}',
            '{"city": "Leeds"}',
        ),
    ],
)
def test_the_result_comes_back_in_the_form_given(halfbeat, name, skeleton, filled):
    Path(name).write_text(skeleton)
    assert halfbeat("fill", name, stdin=CALL).stdout == f"{filled}\n"


def test_the_input_may_stand_above_the_slots(halfbeat):
    Path("both.txt").write_text(f"{CALL}\n\n{Path('form.txt').read_text()}")
    result = halfbeat("fill", "both.txt")
    assert result.stdout == FILLED
    assert "the text above the slots was read" in result.stderr


def test_json_stays_whole_while_the_drafts_are_watched(halfbeat):
    result = halfbeat("fill", "form.txt", "--json", "--watch", stdin=CALL)
    report = json.loads(result.stdout)
    assert report["values"] == {"NAME": "Priya Raman", "CITY": "Leeds"}
    assert report["confidences"].keys() == report["filled_by"].keys() == {"NAME", "CITY"}
    assert result.stderr.startswith("name: ░░░\ncity: ░░░\n") and "city: Leeds" in result.stderr


def test_an_absent_required_value_fails_and_keeps_the_others(halfbeat):
    Path("form.txt").write_text("CITY: [the city they live in]\nBORN: [date, required]")
    result = halfbeat("fill", "form.txt", "--json", stdin=CALL)
    assert isinstance(result.exception, MissingValueError)
    report = json.loads(result.stdout)
    assert (report["values"], report["missing"]) == ({"CITY": "Leeds", "BORN": None}, ["BORN"])


def test_the_shipped_example_is_shared_between_the_models(halfbeat):
    files = EXAMPLES / "complaint-skeleton.txt", "--input", EXAMPLES / "complaint.txt"
    result = halfbeat("fill", *files, "--json", "--watch")
    report = json.loads(result.stdout)
    written = ("ISSUE", "CAUSE", "REMEDY", "SHORT REPLY")
    assert report["filled_by"] == dict.fromkeys(report["values"], "worker") | dict.fromkeys(
        written, "planner"
    )
    assert (report["values"]["CUSTOMER"], report["values"]["TONE CHECK"]) == ("Dana Whitfield", "polite")
    last_draft = result.stderr.strip().split("\n\n")[-1].splitlines()
    assert {f"{name.lower()}: {report['values'][name]}" for name in written} < set(last_draft)


def test_a_remote_model_that_gives_up_on_a_slot_says_so(halfbeat, outside):
    outside.reply = "NAME: Priya Raman"
    result = halfbeat("fill", "form.txt", "--model", "outside", stdin=CALL)
    assert result.stdout == "NAME: Priya Raman\nCITY: null\n"
    assert "outside gave no legal value for CITY" in result.stderr


def test_a_batch_prints_a_record_for_every_row(halfbeat):
    result = halfbeat("fill", "form.txt", "--input", "calls.csv")
    records = [json.loads(line) for line in result.stdout.splitlines()]
    assert [record.get("values", {}).get("CITY") for record in records] == ["Leeds", None, "Berlin"]
    assert result.exit_code == 1
    assert "line 3, column text: it is empty" in result.stderr and "Filled 2 of 3 rows" in result.stderr


def test_a_mended_batch_asks_only_for_the_row_that_failed(halfbeat, outside):
    outside.reply = '{"NAME": "Ana", "CITY": null}'
    command = "fill", "form.txt", "--input", "calls.csv", "--out", "out.csv", "--model", "outside"
    assert halfbeat(*command).exit_code == 1
    Path("calls.csv").write_text(Path("calls.csv").read_text().replace("2,\n", "2,I am Ana.\n"))
    outside.requests.clear()
    result = halfbeat(*command)
    assert (result.exit_code, result.stdout, len(outside.requests)) == (0, "", 1)
    rows = csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["id"], row["NAME"], row["error"]) for row in rows] == [(id, "Ana", "") for id in "123"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "kind", "cause"),
    [
        (["fill", "gone.txt"], CALL, InputError, "Cannot read gone.txt"),
        (["fill", "call.txt"], CALL, SkeletonError, "call.txt: The skeleton has no slots"),
        (["fill", "form.txt"], "", InputError, "There is no input"),
        (["fill", "form.txt"], "\n", InputError, "The input is empty"),
        (["fill", "form.txt"], b"\0\1\2", InputError, "is not text"),
        (["fill", "form.txt", "--out", "out.csv"], CALL, InputError, "--out and --column need"),
        (["fill", "form.txt", "--input", "calls.csv", "--watch"], "", InputError, "--watch is for one input"),
        (["fill", "form.txt", "--input", "calls.csv", "--column", "note"], "", InputError, "named note"),
        (["probe", "nobody"], "", UnknownModelError, "auto, worker, planner"),
        (["scaffold", "gone.txt"], "", InputError, "Cannot read gone.txt"),
    ],
)
def test_bad_input_names_its_cause(halfbeat, arguments, stdin, kind, cause):
    result = halfbeat(*arguments, stdin=stdin)
    assert (type(result.exception), result.stdout) == (kind, "")
    assert cause in str(result.exception)


def test_probe_shows_the_failing_cases(halfbeat, outside):
    shown = halfbeat("probe", "outside").stdout
    assert "Failed: plain labels" in shown and "  < Certainly!" in shown
    report = json.loads(halfbeat("probe", "outside", "--json").stdout)
    assert (report["honours"], len(report["failures"])) == (False, report["cases"])


def test_probe_passes_the_worker(halfbeat):
    assert halfbeat("probe", "worker").stdout.endswith("worker honours skeletons.\n")


def test_a_scaffold_can_be_filled_as_it_is(halfbeat):
    Path("prompt.txt").write_text("Think step by step.\nFirst, find the name. Then identify the city.")
    result = halfbeat("scaffold", "prompt.txt")
    assert 'Line 1: "Think step by step"' in result.stderr
    assert json.loads(halfbeat("scaffold", "prompt.txt", "--json").stdout)["skeleton"] == result.stdout
    Path("proposed.txt").write_text(result.stdout)
    assert halfbeat("fill", "proposed.txt", stdin=CALL).stdout == FILLED


def test_bench_fill_judges_the_worker_on_a_labelled_file(halfbeat):
    Path("labels.csv").write_text(f"input,name,city\n{CALL},Priya Raman,Leeds\n{CALL},Priya Raman,York\n")
    command = "bench", "fill", "--labelled", "labels.csv", "--skeleton", "form.txt", "--model", "worker"
    report = json.loads(halfbeat(*command, "--json").stdout)
    (accuracy,), (validity,), (speed,) = report["accuracy"], report["validity"], report["speed"]
    assert (accuracy["n"], accuracy["all_right"], accuracy["slot_f1"]) == (2, 0.5, 0.75)
    assert (validity["valid"], speed["passes"] >= 1) == (1, True)
    shown = halfbeat(*command).stdout
    assert "0.75" in shown and "None" not in shown


def test_bench_fill_runs_the_bundled_sets(halfbeat):
    sets = "--set", "records", "--set", "generated", "--split", "tune"
    report = json.loads(halfbeat("bench", "fill", *sets, "--count", 2, "--model", "worker", "--json").stdout)
    assert [(row["n"], row["failed"]) for row in report["validity"]] == [(2, 0), (2, 0)]
    assert {row["status"] for row in report["details"]} <= {"valid", "refused"}


def test_bench_fill_sets_a_step_by_step_prompt_against_the_skeleton(halfbeat, outside):
    outside.reply = '{"NAME": "Priya Raman", "CITY": "Leeds"}'
    Path("labels.csv").write_text(f"input,name,city\n{CALL},Priya Raman,Leeds\n")
    command = "bench", "fill", "--labelled", "labels.csv", "--skeleton", "form.txt", "--model", "outside"
    rows = json.loads(halfbeat(*command, "--json").stdout)["accuracy"]
    assert [(row["model"], row["all_right"]) for row in rows] == [
        ("outside", 1),
        ("outside, step by step", 1),
    ]


def test_bench_slots_reports_both_ways(halfbeat, monkeypatch):
    monkeypatch.setattr(free_text, "SKELETON", "SUMMARY: [3 words or less]\nREPLY: [3 words or less]")
    rows = json.loads(halfbeat("bench", "slots", "--count", 1, "--json").stdout)["free_text"]
    assert [(row["five_slots"], row["n"]) for row in rows] == [("together", 1), ("in turn", 1)]
