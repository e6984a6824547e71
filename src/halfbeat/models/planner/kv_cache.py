"""Keys and values: those that requests share, and the storage in which one request adds its own."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from halfbeat.models.planner.decoder import Decoder, Feed, KvStorage
from halfbeat.runtime.graphs import Floats, ints
from halfbeat.runtime.scheduler import Job, memory_checked

KEPT_PROMPTS = 8
KEPT_TOKENS = 4_096  # Of 80 KB each in the default model. The newest prompt is kept whatever its length.
_SPARE_TOKENS = 128


def common_length(one: Sequence[int | None], other: Sequence[int | None]) -> int:
    differing = (at for at, (old, new) in enumerate(zip(one, other, strict=False)) if old != new)
    return next(differing, min(len(one), len(other)))


@dataclass(frozen=True)
class Cache:
    """The keys and values of `tokens`, at the start of `storage`. They never change, so nothing is undone."""

    tokens: tuple[int, ...] = ()
    storage: KvStorage = None
    # A prompt's length, with the logits and states after it. Computed again alone they would round otherwise,
    # and the same request would not get the same reply.
    ending: tuple[int, Floats, Floats] | None = None

    def shared_with(self, tokens: Sequence[int]) -> "Cache":
        """The part that is still good for a text that starts with `tokens`."""
        return replace(self, tokens=self.tokens[: common_length(self.tokens, tokens)])


class Prefixes:
    """The caches of recent requests, newest first."""

    def __init__(self, most: int = KEPT_PROMPTS) -> None:
        self._most = most
        self._caches: list[Cache] = []
        self._lock = threading.Lock()

    def longest(self, tokens: Sequence[int]) -> Cache:
        shared = (cache.shared_with(tokens) for cache in self._caches)
        return max(shared, key=lambda cache: len(cache.tokens), default=Cache())

    def keep(self, new: Cache) -> None:
        with self._lock:
            kept, size = [new], len(new.tokens)
            for old in self._caches:
                if new.tokens[: len(old.tokens)] != old.tokens and size + len(old.tokens) <= KEPT_TOKENS:
                    kept.append(old)
                    size += len(old.tokens)
            self._caches = kept[: self._most]

    def clear(self) -> None:
        self._caches = []


class KvBuffer:
    """One request's storage. It starts as a copy of a cache, and passes write into it in place."""

    def __init__(self, decoder: Decoder, start: Cache, tokens: int) -> None:
        self._decoder, self.storage = decoder, start.storage
        self._renew(len(start.tokens), tokens)

    def run(
        self,
        tokens: Sequence[int],
        positions: Sequence[int],
        seen: NDArray[np.bool_],
        wanted: Sequence[int],
        job: Job,
    ) -> tuple[Floats, Floats]:
        """The tokens take the last of the places that `seen` has a column for."""
        if (total := seen.shape[1]) > self.storage.shape[3]:
            self._renew(total - len(tokens), total + total // 4)
        feed = Feed(ints(*tokens)[None], ints(*positions)[None], seen[None], ints(*wanted))
        logits, states = self._run(feed, job)
        return logits[0], states[0]

    def move(self, places: list[int], to: int) -> None:
        self.storage[:, :, :, to : to + len(places)] = self.storage[:, :, :, places]

    def last_layers(self, layers: int, places: list[int]) -> Floats:
        return self._decoder.fetch(self.storage[-2 * layers :, 0][:, :, places])

    def _renew(self, kept: int, tokens: int) -> None:
        with memory_checked():
            storage = self._decoder.allocate(tokens + _SPARE_TOKENS)
        if kept:
            storage[:, :, :, :kept] = self.storage[:, :, :, :kept]
        self.storage, self._run = storage, self._decoder.over(storage)
