"""Spoiled input gets a clear error from the parsers that we wrote, and nothing else."""

import json
import random
import re
from contextlib import suppress

import pytest

from halfbeat.errors import HalfbeatError
from halfbeat.evaluate.reports.page import article
from halfbeat.evaluate.reports.report import Report
from halfbeat.lab.bench.load.garbage import thrown_at
from halfbeat.lab.bench.load.mutations import spoiled, spoiled_json, spoiled_text
from halfbeat.lab.bench.load.samples import PROFILE, PROFILE_CSV, SCHEMA, SKELETONS
from halfbeat.routing.profile import load_profile
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.skeleton.values import conform_all


def use_skeleton(given):
    skeleton = parse_skeleton(given)
    return skeleton.render(conform_all(skeleton.slots, {}))


def use_profile(text, file):
    file.write_text(text, errors="replace")
    return article(Report(load_profile(file), 1_000, "quality"))


@pytest.mark.parametrize("sample", [*SKELETONS, SCHEMA], ids=["labels", "json", "yaml", "xml", "schema"])
def test_spoiled_skeletons(sample):
    assert use_skeleton(sample)
    rng = random.Random(0)
    for _ in range(300):
        with suppress(HalfbeatError):
            use_skeleton(spoiled_text(sample, rng) if isinstance(sample, str) else spoiled(sample, rng))


def test_spoiled_profiles(tmp_path):
    rng, table, saved = random.Random(0), tmp_path / "profile.csv", tmp_path / "profile.json"
    assert use_profile(PROFILE_CSV, table) and use_profile(json.dumps(PROFILE), saved)
    for _ in range(150):
        for text, file in ((spoiled_text(PROFILE_CSV, rng), table), (spoiled_json(PROFILE, rng), saved)):
            with suppress(HalfbeatError):
                use_profile(text, file)


@pytest.mark.parametrize("extreme", ["-1", "0", "9" * 400])
def test_each_number_of_a_profile_at_an_extreme(extreme, tmp_path):
    text = json.dumps(PROFILE)
    for number in re.finditer(r"(?<=: )[\d.]+", text):
        with suppress(HalfbeatError):
            assert use_profile(text[: number.start()] + extreme + text[number.end() :], tmp_path / "p.json")


def test_a_negative_window_is_refused(tmp_path):
    with pytest.raises(HalfbeatError, match="windows"):
        use_profile(json.dumps(PROFILE | {"windows": {"a": -1}}), tmp_path / "profile.json")


def test_spoiled_requests_and_events(server):
    outcomes, faults = thrown_at(server, 200, seed=1)
    assert outcomes["2xx"] and outcomes["4xx"] and not faults


@pytest.mark.parametrize("field", ["cost_usd", "latency_ms", "first_token_ms"])
def test_a_figure_that_would_overflow_a_report_is_refused(field, tmp_path):
    trial = {"model": "a", "context_tokens": 1, "samples": [{"latency_ms": 1, field: 1e308}] * 2}
    with pytest.raises(HalfbeatError, match=field):
        use_profile(json.dumps({"version": 1, "trials": [trial]}), tmp_path / "profile.json")


def test_a_recall_too_large_to_resample_is_refused(tmp_path):
    profile = PROFILE | {"recall": [{"context_tokens": 250, "found": 1, "asked": 2**31}]}
    with pytest.raises(HalfbeatError, match="asked"):
        use_profile(json.dumps(profile), tmp_path / "profile.json")
