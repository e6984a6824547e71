"""Callers whose work shares a pass each get what they would get alone."""

import numpy as np
import pytest
from waiting import all_waiting

from halfbeat.models.interface import Message, Request, gather
from halfbeat.models.worker import modernbert
from halfbeat.models.worker.turn_skeleton import turn_source
from halfbeat.runtime import scheduler
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Generation
from halfbeat.skeleton.parse import parse_skeleton
from halfbeat.speech.synthesis.stream import Speech


def test_blocks_denoised_together(agent, monkeypatch):
    denoiser, rng = agent.voice.denoiser, np.random.default_rng(0)
    windows = [rng.standard_normal((24, 2 * denoiser.channels), np.float32) for _ in range(3)]

    def block(at, alone):
        text, noise = windows[at], windows[at - 1][:, : denoiser.channels]
        return denoiser.block(text, np.full((24, 2), at, np.float32), noise, noise[:at], 6, 1.8, Job(), alone)

    sizes, blocks = [], denoiser._blocks
    monkeypatch.setattr(denoiser, "_blocks", lambda *given: sizes.append(len(given[2])) or blocks(*given))
    with all_waiting(3) as pool:
        together = [pool.submit(block, at, False) for at in range(3)]
    assert sizes == [3]
    for at, shared in enumerate(together):
        assert (shared.result() - (alone := block(at, True))).std() < 0.1 * alone.std()


@pytest.fixture
def canvases_a_pass(monkeypatch):
    sizes, side_by_side = [], modernbert.side_by_side
    monkeypatch.setattr(
        modernbert, "side_by_side", lambda *given: sizes.append(len(given[1])) or side_by_side(*given)
    )
    return sizes


def test_turns_are_read_together(agent, canvases_a_pass):
    turns = {"Yes, please.": "agrees", "Goodbye!": "goodbye", "How much is a day pass?": "asks"}
    worker, asked = agent.catalog.worker, "Shall I go ahead?"
    with all_waiting(3) as pool:
        together = [pool.submit(worker.understand, turn_source(text, asked), Job()) for text in turns]
    assert canvases_a_pass[0] == 3
    assert all(each.result().kinds[kind] > 0.8 for each, kind in zip(together, turns.values(), strict=True))


def test_skeletons_are_filled_apart_so_that_they_repeat_exactly(agent, canvases_a_pass):
    skeleton = parse_skeleton("NAME: [who it is for]\nCOUNT: [integer]")
    orders = {
        "3 lattes for Dana": "Dana",
        "I would like 12 large teas, for Omar": "Omar",
        "2 teas, please": None,
    }

    def filled(text):
        return gather(agent.catalog.worker.stream(Request((Message("user", text),), skeleton))).filled

    with all_waiting(3) as pool:
        together = [pool.submit(filled, text) for text in orders]
    assert {*canvases_a_pass} == {1}
    for (text, wanted), shared in zip(orders.items(), together, strict=True):
        assert shared.result().values == filled(text).values
        assert shared.result().confidences == filled(text).confidences
        assert shared.result().values["NAME"] == wanted


def test_pressure_lowers_the_steps_to_four_unless_there_is_a_seed(agent, monkeypatch):
    taken, block = [], agent.voice.denoiser.block
    monkeypatch.setattr(agent.voice.denoiser, "block", lambda *given: taken.append(given[4]) or block(*given))
    for waiting, seed, steps in ((1, None, 6), (2, None, 5), (9, None, 4), (9, 1, 6)):
        monkeypatch.setattr(scheduler._queue, "waiting", lambda count=waiting: [Job()] * count)
        taken.clear()
        Speech.of(agent.voice, "Hello there.", Generation(seed=seed)).audio()
        assert set(taken) == {steps}
