"""How much of each reply Twilio has played, from the marks that it sends back."""

import itertools
from collections import OrderedDict
from typing import NamedTuple


class _SentChunk(NamedTuple):
    item: str
    start: float  # Seconds into its reply.
    seconds: float


class PlaybackMarks:
    def __init__(self) -> None:
        self._names = map(str, itertools.count(1))
        self._unplayed: OrderedDict[str, _SentChunk] = OrderedDict()
        self._item, self._sent_seconds = "", 0.0

    @property
    def unplayed_seconds(self) -> float:
        return sum(chunk.seconds for chunk in self._unplayed.values())

    def begin(self, item: str) -> None:
        self._item, self._sent_seconds = item, 0.0

    def sent(self, seconds: float) -> str:
        """Returns the name of the mark that is to follow this much audio."""
        self._unplayed[name := next(self._names)] = _SentChunk(self._item, self._sent_seconds, seconds)
        self._sent_seconds += seconds
        return name

    def played(self, name: str) -> None:
        while name in self._unplayed:
            self._unplayed.popitem(last=False)

    def clear(self) -> dict[str, float]:
        """The seconds that were heard of each reply that loses audio.

        Twilio sends the marks of cleared audio back too, so they are forgotten here.
        """
        heard = {chunk.item: chunk.start for chunk in reversed(self._unplayed.values())}
        self._unplayed.clear()
        return heard
