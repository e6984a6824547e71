import random

import numpy as np
import pytest

from halfbeat import InputError, Settings
from halfbeat.lab.bench.call.instructions import CASES, bench_instructions
from halfbeat.lab.bench.call.interruptions import STAGES, bench_interruptions
from halfbeat.lab.bench.call.line import bench_gaps, gaps
from halfbeat.lab.bench.call.recordings import bench_coffee, bench_digits, is_the_call
from halfbeat.lab.bench.context import bench_context
from halfbeat.lab.bench.phone import Arrival
from halfbeat.lab.bench.speech import sentences_of


def test_an_interruption_at_each_stage_loses_and_repeats_nothing():
    rows = bench_interruptions(len(STAGES), Settings(), "en_US-john-medium", 0)["interruptions"]
    assert [(row["stage"], row["fine"]) for row in rows] == [(stage, 1) for stage in STAGES]


def test_a_late_chunk_is_a_gap_only_inside_a_clause():
    def chunks(*times):
        return [
            Arrival({"type": "response.output_audio.delta"}, at, np.zeros(40, np.float32)) for at in times
        ]

    clause = Arrival({"type": "response.output_audio_transcript.delta"}, 0.5)
    assert gaps(chunks(0, 0, 0, 0.04, 0.5), 1_000, 0, random.Random(0)) == 1
    assert gaps([*chunks(0, 0, 0, 0.04), clause, *chunks(0.5)], 1_000, 0, random.Random(0)) == 0


def test_a_slow_tools_wait_is_announced_and_its_result_spoken():
    *_, slow = bench_gaps(1, [], 0)["gaps"]
    assert slow["clauses"] >= 2


def test_a_call_is_right_only_alone_and_with_every_labelled_argument():
    wanted = {"name": "vote", "args": {"session": "the voice agents talk"}}
    made = {"name": "vote", "args": {"session": "Voice agents", "name": "Ada"}}
    assert is_the_call([made], wanted) and is_the_call([], None)
    assert not any(is_the_call(calls, wanted) for calls in ([], [made, made], [made | {"args": {}}]))
    assert not is_the_call([made], None)


def test_a_tuning_order_of_coffee_becomes_its_call(data):
    report = bench_coffee(data, 1, [], tune=True, line="mu-law")
    (order,) = report["details"]
    assert [call["args"] for call in order["calls"]] == [order["label"]["slots"]]


def test_a_folder_without_the_recordings_is_named(tmp_path):
    for bench in (bench_coffee, bench_digits):
        with pytest.raises(InputError, match="Check --data"):
            bench(tmp_path, 1, [])


def test_each_instruction_is_tried_with_a_control(agent):
    rows = {row["instruction"]: row for row in bench_instructions(1, agent)["instructions"]}
    assert list(rows) == list(CASES)
    assert rows["a name"]["kept_without_it"] == 0


def test_the_voices_context_is_measured_against_speech_without_it():
    paces = {
        row["caller"]: row["pace"]
        for row in bench_context(sentences_of(None)[:1], None, Settings(), 0)["following"]
    }
    assert paces["slow"] < paces["none"] == 1 < paces["fast"]
