"""The end of turn's benchmark and recipe."""

import numpy as np
import pytest

from halfbeat.lab.bench.turns.consultations import TurnScript
from halfbeat.lab.bench.turns.curve import fixed, frontier, outcome
from halfbeat.lab.bench.turns.replay import ENDLESS_MS, HeardPause, HeardTurn, Replay
from halfbeat.lab.bench.turns.sets import RecordedTurn
from halfbeat.lab.training.end_of_turn.head import fitted
from halfbeat.lab.training.end_of_turn.words import train_words
from halfbeat.settings import Settings
from halfbeat.speech.audio import Audio
from halfbeat.speech.hearing.end_of_turn import EndOfTurn

HESITANT = HeardTurn(
    "", 0, 2_000, [HeardPause(1_000, 400, None, None), HeardPause(1_990, ENDLESS_MS, None, None)]
)


@pytest.mark.parametrize(("wait", "wanted"), [(400, (390, True)), (410, (400, False))])
def test_a_wait_no_longer_than_a_pause_cuts_in(wait, wanted):
    assert outcome(HESITANT, fixed(wait)) == wanted


def test_a_turn_that_was_not_heard_stays_in_the_count():
    assert outcome(HeardTurn("", 0, 2_000, []), fixed(200)) == (ENDLESS_MS, False)


def test_the_frontier_keeps_the_quickest_rule_for_each_number_of_cut_ins():
    scores = frontier([HESITANT], map(fixed, (200, 300, 500, 600)))
    assert [(each["cut_ins"], each["mean_ms"]) for each in scores] == [(0, 490), (1, 190)]


def test_a_replay_finds_a_pause_and_the_words_before_it(caller, tmp_path):
    first, second = (caller(text).at(16_000).samples for text in ("Good morning.", "How much is a day pass?"))
    turn = RecordedTurn("turn", lambda: Audio(np.concatenate([np.pad(first, (0, 8_000)), second]), 16_000))
    heard = Replay(Settings(), tmp_path, tmp_path).hear(turn, "mu-law")
    within, last = heard.pauses
    assert within.length_ms >= 500 and "morning" in within.known.text and "much" not in within.known.text
    assert abs(last.start_ms - heard.end_ms) < 200 and last.known.longest_pause_ms == within.length_ms
    assert Replay(Settings(), tmp_path, tmp_path).hear(RecordedTurn("turn", None), "mu-law") == heard


def test_the_model_of_the_words_learns_where_turns_end(tmp_path):
    words = [
        f"{first}{second}" for first in "bcdfghjk" for second in ("at", "in", "op", "ug", "ell", "ash", "y")
    ]
    turns = [TurnScript("", (f"I want the {word} now",)) for word in words]
    train_words({"turns": (turns, 1)}, 30, file := tmp_path / "words.safetensors")
    model = EndOfTurn(file)._words
    assert model.log_odds("", "I want the") < 0 < model.log_odds("", "I want the bat now")


def test_the_head_finds_the_true_weights():
    rng = np.random.default_rng(0)
    useful, useless = rng.normal(3, 2, (2, 5_000))
    ends = rng.random(5_000) < 1 / (1 + np.exp(3 - useful))
    head = fitted([{"useful": a, "useless": b} for a, b in zip(useful, useless, strict=True)], [*ends])
    assert [weight for _, weight in head["signs"].values()] == pytest.approx([1, 0], abs=0.1)
