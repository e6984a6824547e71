import itertools
import random

import numpy as np
import pytest

from halfbeat.call import events
from halfbeat.call.pacer import LEAD_SECONDS
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.playout import GRACE_SECONDS, LEAST_DEPTH, MOST_DEPTH, Playout

RATE, CHUNK_SECONDS, BLOCK_SECONDS = 8_000, 0.04, 0.01
BLOCK = 2 * round(RATE * BLOCK_SECONDS)


def audio(level=1_000):
    return events.ReplyAudio(Chunk(np.full(round(RATE * CHUNK_SECONDS), level, "<i2").tobytes()))


def paced(rng, clauses):
    """Events, at the times when a server sends them. Each clause is a steady level of its own."""
    now = played_until = 0.0
    for clause in range(1, clauses + 1):
        now += rng.choice([0, rng.uniform(0, 0.2), 5])  # At once, barely in time, or after a slow tool.
        yield now, events.ReplyText("words")
        for _ in range(rng.randint(1, 40)):
            now = max(now, played_until - LEAD_SECONDS)
            played_until = max(played_until, now) + CHUNK_SECONDS
            yield now, audio(1_000 * clause)
    yield now, events.ReplyEnded("completed", "words")


def jittered(seed, jitter, clauses=6):
    """As over TCP: each is late by up to `jitter`, and none overtakes another."""
    rng = random.Random(seed)
    sent = list(paced(rng, clauses))
    delays = (rng.choice([0, jitter, rng.uniform(0, jitter)]) for _ in sent)
    arrivals = itertools.accumulate(
        (time + delay for (time, _), delay in zip(sent, delays, strict=True)), max
    )
    return [(arrived, event) for arrived, (_, event) in zip(arrivals, sent, strict=True)]


def played(playout, arrivals):
    """The samples that a speaker takes."""
    blocks, waiting = [], list(arrivals)
    for step in range(round((arrivals[-1][0] + 2) / BLOCK_SECONDS)):
        now = (step + 0.5) * BLOCK_SECONDS
        while waiting and waiting[0][0] <= now:
            arrived, event = waiting.pop(0)
            playout.follow(event, arrived)
        blocks.append(playout.take(BLOCK, now))
    return np.frombuffer(b"".join(blocks), "<i2")


def followed(arrivals):
    playout = Playout(RATE)
    for arrived, event in arrivals:
        playout.follow(event, arrived)
    return playout


def sounding_seconds(samples):
    return pytest.approx(np.count_nonzero(samples) / RATE, abs=0.005)


@pytest.mark.parametrize("seed", range(20))
def test_no_gap_is_heard_inside_a_clause_under_80_ms_of_jitter(seed):
    arrivals = jittered(seed, 0.08)
    samples = played(playout := Playout(RATE), arrivals)
    for level in range(1_000, 7_000, 1_000):
        (places,) = np.nonzero((samples[:-1] == level) & (samples[1:] == level))
        sent = sum(event == audio(level) for _, event in arrivals) * CHUNK_SECONDS
        assert (np.diff(places) == 1).all()
        assert len(places) / RATE == pytest.approx(sent, abs=0.003)
    assert playout.gaps == 0


def test_arrivals_alone_show_that_the_buffer_is_needed_and_enough():
    def runs_dry_unbuffered(arrivals):
        ends_at, inside = 0.0, False
        for arrived, event in arrivals:
            if (is_audio := isinstance(event, events.ReplyAudio)) and inside and arrived > ends_at + 0.001:
                return True
            ends_at, inside = max(ends_at, arrived) + CHUNK_SECONDS * is_audio, is_audio
        return False

    lines = [jittered(seed, 0.08) for seed in range(200)]
    assert sum(map(runs_dry_unbuffered, lines)) > 20
    assert sum(followed(line).gaps for line in lines) == 0


def test_a_good_line_costs_no_delay():
    assert played(Playout(RATE), [(0.0, audio())] * 3)[: BLOCK // 2].any()


def test_a_lone_chunk_is_not_kept_waiting_for_more():
    assert sounding_seconds(played(Playout(RATE), [(0.0, audio())])) == CHUNK_SECONDS


@pytest.mark.parametrize("seed", range(5))
def test_it_deepens_on_a_bad_line_and_recovers_on_a_good_one(seed):
    playout = followed(arrivals := jittered(seed, 0.2, clauses=30))
    assert 1 <= playout.gaps <= 6
    assert LEAST_DEPTH < playout.depth <= MOST_DEPTH
    playout.put(bytes(2 * RATE * 60), arrivals[-1][0])
    assert playout.depth == LEAST_DEPTH


def test_a_pause_silences_it_and_loses_nothing():
    line = [*[(0.0, audio())] * 5, (0.05, events.ReplyPaused()), (1.0, events.ReplyResumed())]
    samples = played(playout := Playout(RATE), [*line, *[(1.0, audio())] * 3])
    assert not samples[round((0.05 + GRACE_SECONDS + BLOCK_SECONDS) * RATE) : RATE].any()
    assert (sounding_seconds(samples), playout.gaps) == (8 * CHUNK_SECONDS, 0)
    assert np.abs(np.diff(samples)).max() < 100  # No click.


def test_a_false_alarm_is_not_heard():
    line = [*[(0.0, audio())] * 5, (0.05, events.ReplyPaused()), (0.07, events.ReplyResumed())]
    assert played(Playout(RATE), line)[1 : round(5 * CHUNK_SECONDS * RATE)].all()


@pytest.mark.parametrize(
    ("ending", "heard"),
    [
        ([events.ReplyPaused(), events.ReplyEnded("interrupted", "")], 0.05),
        ([events.ReplyEnded("cancelled", "")], 0.05),
        ([events.ReplyEnded("completed", ""), events.SpeechStarted("item", 0)], 0.05),
        ([events.SpeechStarted("item", 0)], 0.2),  # The reply goes on when `interrupt_response` is off.
        ([events.ReplyPaused(), events.ReplyEnded("failed", "")], 0.2),
    ],
)
def test_what_is_left_is_dropped_when_the_reply_is_cut_off(ending, heard):
    line = [*[(0.0, audio())] * 5, *((0.05, event) for event in ending)]
    assert sounding_seconds(played(Playout(RATE), line)) == heard
