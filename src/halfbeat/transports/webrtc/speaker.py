"""The agent's audio track. Over WebRTC the server plays replies, so it knows how much was heard."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from aiortc import MediaStreamTrack
from av import AudioFrame

from halfbeat.call import events
from halfbeat.speech.audio import StreamResampler, to_pcm
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.playout import Playout

RATE, FRAME_SAMPLES = 48_000, 960  # Opus's own, so that the encoder holds nothing back.


@dataclass
class _QueuedReply:
    response_id: str
    item: str
    seconds: float = 0.0
    ended: bool = False


class Speaker(MediaStreamTrack):
    """Used on the event loop only.

    `report` gets "started", "stopped" or "cleared" and a response's id. `truncate` gets an item's id
    and the milliseconds of it that were played.
    """

    kind = "audio"

    def __init__(self, report: Callable[[str, str], None], truncate: Callable[[str, int], None]) -> None:
        super().__init__()
        self._report, self._truncate = report, truncate
        self._playout = Playout(RATE)
        self._resample = StreamResampler(RATE)
        self._latest = _QueuedReply("", "")
        self._sounding: list[_QueuedReply] = []  # A reply can begin behind the tail of the last.
        self._silenced: _QueuedReply | None = None
        self._started: float | None = None
        self._sent = 0
        self._in_speech = False

    @property
    def seconds(self) -> float:
        """How much is left to play."""
        return self._playout.seconds

    def follow(self, event: events.Event, response_id: str) -> None:
        reply = self._latest
        match event:
            case events.ReplyStarted(spoken=True):
                self._latest = _QueuedReply(response_id, event.item)
            case events.ReplyAudio() if reply is self._silenced:
                return
            case events.ReplyAudio(chunk):
                if reply not in self._sounding:
                    self._sounding.append(reply)
                    self._report("started", reply.response_id)
                reply.seconds += len(chunk) / 2 / chunk.sample_rate
                event = events.ReplyAudio(Chunk(to_pcm(self._resample(chunk.samples, chunk.sample_rate))))
            case events.ReplyEnded() if response_id != reply.response_id:
                return  # Of a reply in text.
            case events.ReplyEnded():
                reply.ended = True
        dropped = self._playout.follow(event, time.monotonic())
        if dropped or (isinstance(event, events.ReplyEnded) and event.ending in ("interrupted", "cancelled")):
            self._cut(dropped)

    def clear(self) -> None:
        """At the client's request, which is answered even if nothing was playing."""
        self._silenced = self._latest  # Some of its audio may still be on the way here.
        if not self._sounding:
            self._report("cleared", self._latest.response_id)
        self._cut(self._playout.clear(time.monotonic()))

    async def recv(self) -> AudioFrame:
        """Silence is sent too. The caller's jitter buffer then has settled when a reply begins."""
        self._started = self._started or time.monotonic()
        await asyncio.sleep(self._started + self._sent / RATE - time.monotonic())
        if not self._in_speech:
            # Frames that are overdue are left out. Sent late, they would deepen that buffer for seconds.
            overdue = int((time.monotonic() - self._started) * RATE - self._sent) // FRAME_SAMPLES
            self._sent += max(overdue, 0) * FRAME_SAMPLES
        self._in_speech = self.seconds > 0
        pcm = self._playout.take(2 * FRAME_SAMPLES, time.monotonic())
        while self._sounding and self._sounding[0].ended:
            if self.seconds > sum(later.seconds for later in self._sounding[1:]):
                break
            self._report("stopped", self._sounding.pop(0).response_id)
        frame = AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._sent
        self._sent += FRAME_SAMPLES
        return frame

    def _cut(self, unplayed: float) -> None:
        while self._sounding:
            reply = self._sounding.pop()
            self._report("cleared", reply.response_id)
            self._truncate(reply.item, round(1000 * max(reply.seconds - unplayed, 0)))
            unplayed = max(unplayed - reply.seconds, 0)
