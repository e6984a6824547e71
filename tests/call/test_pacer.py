"""The pacer alone, on a clock that the test moves."""

from types import SimpleNamespace

import pytest

from halfbeat.call import events
from halfbeat.call.pacer import Pacer
from halfbeat.runtime.scheduler import Cancelled
from halfbeat.speech.synthesis.stream import Chunk


def audio():
    """40 ms."""
    chunk = Chunk(bytes(1_280))
    chunk.sample_rate = 16_000
    return events.ReplyAudio(chunk)


@pytest.fixture
def line():
    line = SimpleNamespace(now=100.0, sent=[])
    line.pacer = Pacer(line.sent.append, lambda: line.now)

    def after(seconds):
        line.now += seconds
        with line.pacer.lock:
            line.wait = line.pacer.deliver_due()
        return len(line.sent)

    line.after = after
    return line


def play(line, chunks=10):
    line.pacer.open()
    for _ in range(chunks):
        line.pacer.put(audio())


def test_nothing_leaves_before_the_turn_is_confirmed(line):
    reply = [events.ReplyText("Yes."), audio()]
    for event in reply:
        line.pacer.put(event)
    assert line.after(60) == 0
    line.pacer.open()
    assert line.sent == reply


def test_audio_leaves_90_ms_before_it_is_played(line):
    play(line)
    assert (line.after(0), line.wait) == (3, pytest.approx(0.03))
    assert [line.after(step) for step in (0.029, 0.002, 0.04, 0.04)] == [3, 4, 5, 6]
    assert line.pacer.played_seconds == pytest.approx(0.111)
    assert line.pacer.runs_out_at() == pytest.approx(100.4)


def test_an_event_waits_behind_the_audio_before_it(line):
    play(line, 4)
    line.pacer.put(ended := events.ReplyEnded("completed", ""))
    assert ended not in line.sent
    assert (line.after(0.031), line.sent[-1], line.wait) == (5, ended, None)


def test_a_sound_from_the_caller_shortens_the_lead_to_30_ms(line):
    play(line)
    line.pacer.hold(False, short_lead=True)
    assert [line.after(0.089), line.after(0.002)] == [3, 4]


def test_a_held_reply_goes_on_where_it_stopped_with_no_burst(line):
    play(line)
    line.pacer.hold(True)
    assert line.after(5) == 3
    assert line.pacer.played_seconds == pytest.approx(0.12)
    line.pacer.hold(False)
    assert line.after(0) == 6


def test_closing_drops_the_rest_and_stops_whoever_makes_more(line):
    play(line)
    line.pacer.close()
    with pytest.raises(Cancelled):
        line.pacer.put(audio())
    assert line.after(60) == 3
