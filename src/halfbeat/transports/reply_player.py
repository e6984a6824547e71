"""Plays replies at the server, for a wire that carries a steady stream, and so knows how much was heard."""

from collections.abc import Callable
from dataclasses import dataclass

from halfbeat.call import events
from halfbeat.speech.audio import StreamResampler, to_pcm
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.playout import Playout


@dataclass
class _QueuedReply:
    response_id: str
    item: str
    seconds: float = 0.0
    ended: bool = False


class ReplyPlayer:
    """Use it from one thread at a time.

    `truncate` gets an item's id and the milliseconds of it that were played. `report` gets "started",
    "stopped" or "cleared" and a response's id.
    """

    def __init__(
        self,
        rate: int,
        truncate: Callable[[str, int], None],
        report: Callable[[str, str], None] = lambda *_: None,
    ) -> None:
        self._report, self._truncate = report, truncate
        self._playout = Playout(rate)
        self._resample = StreamResampler(rate)
        self._latest = _QueuedReply("", "")
        self._sounding: list[_QueuedReply] = []  # A reply can begin behind the tail of the last.
        self._silenced: _QueuedReply | None = None

    @property
    def seconds(self) -> float:
        """How much is left to play."""
        return self._playout.seconds

    def follow(self, event: events.Event, now: float, response_id: str = "") -> None:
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
        dropped = self._playout.follow(event, now)
        if dropped or (isinstance(event, events.ReplyEnded) and event.ending in ("interrupted", "cancelled")):
            self._cut(dropped)

    def clear(self, now: float) -> None:
        """Play no more of the replies so far. It is reported even if nothing was playing."""
        self._silenced = self._latest  # Some of its audio may still be on the way here.
        if not self._sounding:
            self._report("cleared", self._latest.response_id)
        self._cut(self._playout.clear(now))

    def take(self, size: int, now: float) -> bytes:
        """The next `size` bytes of PCM, filled up with silence."""
        pcm = self._playout.take(size, now)
        while self._sounding and self._sounding[0].ended:
            if self.seconds > sum(later.seconds for later in self._sounding[1:]):
                break
            self._report("stopped", self._sounding.pop(0).response_id)
        return pcm

    def _cut(self, unplayed: float) -> None:
        while self._sounding:
            reply = self._sounding.pop()
            self._report("cleared", reply.response_id)
            self._truncate(reply.item, round(1000 * max(reply.seconds - unplayed, 0)))
            unplayed = max(unplayed - reply.seconds, 0)
