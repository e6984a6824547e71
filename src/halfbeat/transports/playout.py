"""An adaptive playout buffer: chunks in as they arrive, steady audio out."""

import math

import numpy as np

from halfbeat.call import events

# A clause starts once `depth` seconds of it are here, or its first chunk has waited that long. The
# opening chunks are sent together, so on a good line this costs nothing.
LEAST_DEPTH, MOST_DEPTH = 0.1, 0.32
DEPTH_PER_GAP = 0.06
SHRINK = 0.004  # Seconds of depth given back for each second of audio.
GRACE_SECONDS = 0.04  # Played on after a pause, so that a false alarm is not heard.
FADE_SECONDS = 0.002


class Playout:
    """Holds mono 16-bit PCM. Times are seconds on any one clock. Use it from one thread at a time.

    `gaps` counts the times that it ran out inside a clause. It is right whether or not anything
    calls `take`, so a list of arrivals is enough to measure a line.
    """

    def __init__(self, rate: int) -> None:
        self.rate, self.depth, self.gaps = rate, LEAST_DEPTH, 0
        self.ends_at = -math.inf  # When the audio that has been released runs out.
        self._released, self._waiting = bytearray(), bytearray()
        self._waiting_since: float | None = None
        self._flowing = self._held = self._replying = False
        self._last_sample: int | None = None  # None after silence.

    @property
    def seconds(self) -> float:
        """How much has not been taken yet."""
        return (len(self._released) + len(self._waiting)) / 2 / self.rate

    def follow(self, event: events.Event, now: float) -> float:
        """Do what a conversation's event asks of a speaker. Returns the seconds that it dropped."""
        match event:
            case events.ReplyAudio():
                self._replying = True
                self.put(event.chunk, now)
            case events.ReplyText():
                self.end_clause(now)
            case events.ReplyPaused():
                self.pause(now)
            case events.ReplyResumed():
                self.resume(now)
            case events.ReplyEnded(ending="completed" | "failed"):
                self._replying = self._held = False
                self.end_clause(now)
            case events.ReplyEnded():
                return self.clear(now)
            case events.SpeechStarted() if not self._replying:  # Over the tail of a reply that has ended.
                return self.clear(now)
        return 0.0

    def put(self, pcm: bytes, arrived: float) -> None:
        self._release_if_due(arrived)
        if self._flowing and arrived > self.ends_at:
            self.gaps += 1
            self.depth = min(self.depth + DEPTH_PER_GAP, MOST_DEPTH)
            self._flowing = False
        self.depth = max(self.depth - SHRINK * len(pcm) / 2 / self.rate, LEAST_DEPTH)
        self._waiting += pcm
        self._start_waiting(arrived)

    def end_clause(self, now: float) -> None:
        """A clause is over, so silence before the next chunk is no gap."""
        self._release_if_due(now)
        if self._waiting and not self._held:
            self._release(now)
        self._flowing = False

    def pause(self, now: float) -> None:
        """Fall silent, and keep the rest for `resume`."""
        self._release_if_due(now)
        size = min(self._size(max(self.ends_at - now - GRACE_SECONDS, 0)), len(self._released))
        kept = len(self._released) - size
        self._waiting[:0] = self._released[kept:]
        del self._released[kept:]
        self.ends_at -= size / 2 / self.rate
        self._held, self._flowing, self._waiting_since = True, False, None

    def resume(self, now: float) -> None:
        self._held = False
        self._start_waiting(now)

    def clear(self, now: float) -> float:
        """Drop what has not been taken, and return its length in seconds."""
        dropped = self.seconds
        self._released.clear()
        self._waiting.clear()
        self.ends_at, self._waiting_since = min(self.ends_at, now), None
        self._flowing = self._held = self._replying = False
        return dropped

    def take(self, size: int, now: float) -> bytes:
        """The next `size` bytes for the speaker, filled up with silence."""
        self._release_if_due(now)
        pcm = bytes(self._released[:size])
        if pcm:  # The speaker's own pace overrules the schedule.
            self.ends_at = now + (len(self._released) / 2 / self.rate if len(pcm) == size else 0)
        del self._released[:size]
        return self._without_clicks(pcm, size)

    def _size(self, seconds: float) -> int:
        return 2 * round(seconds * self.rate)

    def _start_waiting(self, now: float) -> None:
        if self._held or not self._waiting:
            return
        if self._flowing or len(self._waiting) >= self._size(self.depth):
            self._release(now)
        elif self._waiting_since is None:
            self._waiting_since = now

    def _release_if_due(self, now: float) -> None:
        if self._waiting_since is not None and now >= (due := self._waiting_since + self.depth):
            self._release(due)

    def _release(self, now: float) -> None:
        self.ends_at = max(self.ends_at, now) + len(self._waiting) / 2 / self.rate
        self._released += self._waiting
        self._waiting.clear()
        self._flowing, self._waiting_since = True, None

    def _without_clicks(self, pcm: bytes, size: int) -> bytes:
        """A pause or a cut falls anywhere in a wave, so sound is ramped from silence and back to it."""
        samples, length = np.frombuffer(pcm.ljust(size, b"\0"), "<i2").copy(), len(pcm) // 2
        ramp = np.linspace(0, 1, self._size(FADE_SECONDS) // 2)
        if length and self._last_sample is None:
            samples[: len(ramp)] = samples[: len(ramp)] * ramp[: len(samples)]
        last = int(samples[length - 1]) if length else self._last_sample
        if last and length < len(samples):
            samples[length : length + len(ramp)] = last * ramp[::-1][: len(samples) - length]
        self._last_sample = last if length == len(samples) else None
        return samples.tobytes()
