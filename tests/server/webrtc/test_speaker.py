import asyncio
from types import SimpleNamespace

import numpy as np

from halfbeat.call import events
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.webrtc.opus import OpusTrack
from halfbeat.transports.webrtc.speaker import Speaker


def test_the_speaker_accounts_for_a_reply_that_begins_behind_another():
    told = []
    speaker = Speaker(lambda *news: told.append(news), lambda *cut: told.append(cut))
    chunk = Chunk(np.full(4_800, 1_000, "<i2").tobytes())
    chunk.sample_rate = 48_000

    def say(name, *ending):
        for event in (events.ReplyStarted(f"item {name}", True), events.ReplyAudio(chunk), *ending):
            speaker.follow(event, name)

    async def play():
        say("a", events.ReplyEnded("completed", ""))
        say("b")
        speaker.follow(events.ReplyEnded("cancelled", ""), "a reply in text")
        for _ in range(7):
            await speaker.recv()
        speaker.clear()
        speaker.follow(events.ReplyAudio(chunk), "b")  # It was already on its way.
        return (await speaker.recv()).to_ndarray()[0]

    assert not asyncio.run(play())[100:].any()
    assert told == [("started", "a"), ("started", "b"), ("stopped", "a"), ("cleared", "b"), ("item b", 40)]


def test_a_stall_leaves_out_silence_but_no_speech(monkeypatch):
    clock = SimpleNamespace(now=1.0)
    monkeypatch.setattr(
        "halfbeat.transports.webrtc.speaker.time", SimpleNamespace(monotonic=lambda: clock.now)
    )
    track = OpusTrack(speaker := Speaker(lambda *_: None, lambda *_: None))
    chunk = Chunk(np.full(9_600, 1_000, "<i2").tobytes())
    chunk.sample_rate = 48_000

    def sent_ms(now):
        clock.now = now
        packet = asyncio.run(track.recv())
        return 1000 * packet.pts * packet.time_base

    assert [sent_ms(now) for now in (1.0, 1.02, 1.505)] == [0, 20, 500]
    speaker.follow(events.ReplyAudio(chunk), "")
    assert [sent_ms(now) for now in (1.52, 2.0, 2.0)] == [520, 540, 560]
