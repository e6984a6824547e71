"""The agent's audio track. Over WebRTC the server plays replies, so it knows how much was heard."""

import asyncio
import time
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from aiortc import MediaStreamTrack
from av import AudioFrame

from halfbeat.call import events
from halfbeat.transports.reply_player import ReplyPlayer

RATE, FRAME_SAMPLES = 48_000, 960  # Opus's own, so that the encoder holds nothing back.


class Speaker(MediaStreamTrack):
    """Used on the event loop only. `report` and `truncate` are as for a `ReplyPlayer`."""

    kind = "audio"

    def __init__(self, report: Callable[[str, str], None], truncate: Callable[[str, int], None]) -> None:
        super().__init__()
        self._player = ReplyPlayer(RATE, truncate, report)
        self._started: float | None = None
        self._sent = 0
        self._in_speech = False

    @property
    def seconds(self) -> float:
        """How much is left to play."""
        return self._player.seconds

    def follow(self, event: events.Event, response_id: str) -> None:
        self._player.follow(event, time.monotonic(), response_id)

    def clear(self) -> None:
        """At the client's request, which is answered even if nothing was playing."""
        self._player.clear(time.monotonic())

    async def recv(self) -> AudioFrame:
        """Silence is sent too. The caller's jitter buffer then has settled when a reply begins."""
        self._started = self._started or time.monotonic()
        await asyncio.sleep(self._started + self._sent / RATE - time.monotonic())
        if not self._in_speech:
            # Frames that are overdue are left out. Sent late, they would deepen that buffer for seconds.
            overdue = int((time.monotonic() - self._started) * RATE - self._sent) // FRAME_SAMPLES
            self._sent += max(overdue, 0) * FRAME_SAMPLES
        self._in_speech = self.seconds > 0
        pcm = self._player.take(2 * FRAME_SAMPLES, time.monotonic())
        frame = AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._sent
        self._sent += FRAME_SAMPLES
        return frame
