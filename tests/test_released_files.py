"""What commit 16f847d wrote, and a program written for it, still work. See released/README.md."""

import hashlib
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import halfbeat
from halfbeat.cli.main import app
from halfbeat.evaluate.machine import machine
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Message, Request, gather
from halfbeat.runtime import hub
from halfbeat.settings import load_settings
from halfbeat.speech.synthesis.caller import RATE, CallerEncoder

RELEASED = Path(__file__).with_name("released")
WORKER_SHA256 = "624f47e261586ebada16008a4c15c8e776ea9d6c0ffe29e388f7b9f96ea8d8ae"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def flat(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def test_a_program_written_for_the_release_runs(tmp_path):
    command = [sys.executable, RELEASED / "program.py"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "Everything worked.\n"), ran.stderr


@pytest.mark.parametrize(("name", "parse"), [("config.toml", tomllib.loads), ("config.json", json.loads)])
def test_a_config_gives_the_values_that_it_holds(name, parse):
    written = dict(flat(parse((RELEASED / name).read_text())))
    for setting in ("models.adapter", "models.drafter", "routing.profile"):
        written[setting] = str(RELEASED / written[setting])
    loaded = dict(flat(load_settings(RELEASED / name).model_dump(mode="json")))
    assert {setting: loaded[setting] for setting in written} == written


def test_a_profile_routes():
    asked = "route", "--profile", RELEASED / "profile.json", "--tokens", 400, "--budget-ms", 1_000, "--json"
    choice = json.loads(run(*asked))
    ranked = [(one["model"], round(one["ms"]), one["quality"], one["fits"]) for one in choice["candidates"]]
    assert choice["model"] == "worker"
    assert ranked == [("worker", 411, 1, True), ("planner", 2_493, 0.6111, False)]


def test_a_benchmarks_journal_resumes_and_makes_only_the_missing_call(tmp_path):
    folder, journal = RELEASED / "rag", tmp_path / "journal.jsonl"
    header, *done, missing = map(json.loads, (folder / "journal.jsonl").read_text().splitlines())
    # A run resumes only on the machine that began it.
    stopped = [header | {"machine": machine()}, *done]
    journal.write_text("".join(f"{json.dumps(line)}\n" for line in stopped))
    material = "--docs", folder / "bakery.md", "--questions", folder / "questions.csv"
    run("bench", "rag", *material, "--model", "planner", "--lengths", 100, "--out", tmp_path)
    *kept, added = map(json.loads, journal.read_text().splitlines())
    assert (kept, added[0]) == (stopped, missing[0])
    trials = json.loads((tmp_path / "profile.json").read_text())["trials"]
    latencies = [sample["latency_ms"] for trial in trials for sample in trial["samples"]]
    assert sorted(latencies) == sorted(outcome["latency_ms"] for _, outcome in (*done, added))


def test_a_batchs_journal_resumes_and_fills_only_the_mended_row(tmp_path):
    folder = shutil.copytree(RELEASED / "fill", tmp_path / "fill")
    rows, journal = folder / "rows.jsonl", folder / "out.jsonl.journal"
    oslo, turin = (json.loads(line)[2] for line in journal.read_text().splitlines() if line)
    rows.write_text(rows.read_text().replace('""', '"Four first class tickets to Lyon, please."'))
    *old, new = halfbeat.fill_rows(folder / "skeleton.txt", rows, folder / "out.jsonl", model="worker")
    # A row that was filled again would have another time.
    assert [{name: record[name] for name in turin} for record in old] == [turin, oslo]
    assert new["values"] == {"CITY": "Lyon", "TICKETS": 4, "CLASS": "first"}
    assert not journal.exists()


@pytest.mark.parametrize("layout", [1, 2])
def test_a_voice_speaks(agent, layout):
    text = "Good morning. Your order is ready, and you can collect it now."
    speech = halfbeat.speak(text, voice=RELEASED / f"voice-layout-{layout}.safetensors", seed=1)
    assert word_error_rate([(agent.transcribe(speech.audio()), text)]) == 0


def test_a_worker_adapter_fills_a_skeleton():
    adapter = hub.SHIPPED_WEIGHTS / "worker.safetensors"
    assert hashlib.sha256(adapter.read_bytes()).hexdigest() == WORKER_SHA256, "See released/README.md."
    skeleton, settings = {"city": "", "tickets": "[integer]"}, {"models": {"adapter": adapter}}
    filled = halfbeat.fill(skeleton, "Two tickets to Turin, please.", model="worker", settings=settings)
    assert filled == {"city": "Turin", "tickets": 2}


def test_a_drafter_saves_passes_and_changes_no_word():
    changes = {"models": {"drafter": RELEASED / "drafter.safetensors"}, "compute": {"precision": "fp32"}}
    planner = Catalog(halfbeat.Settings().updated(changes)).planner
    asked = (Message("user", "Why is exercise good for you?"),)
    drafted, plain = (
        gather(planner.stream(Request(asked, max_tokens=8, temperature=0, drafter=way)))
        for way in ("adapter", "none")
    )
    assert drafted.text == plain.text
    assert drafted.done.usage.passes < plain.done.usage.passes


def test_a_caller_encoder_hears_the_pace(caller):
    speech = caller("I would like to know when the museum opens tomorrow.").at(RATE)
    (encoder := CallerEncoder(RELEASED / "caller.safetensors")).hear(speech.samples)
    syllables = 15
    assert encoder.heard.syllables_per_second == pytest.approx(syllables / speech.seconds, rel=0.2)
