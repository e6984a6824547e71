"""Texts that are kept in memory for a while, for any thread."""

import threading

from cachetools import TTLCache

_ENTRY_CHARACTERS = 256  # What an entry costs beside its text.


class Recent:
    def __init__(self, most_characters: int, seconds: float) -> None:
        self._lock = threading.Lock()
        self._texts: TTLCache[str, str] = TTLCache(most_characters, seconds, getsizeof=_size)

    def put(self, key: str, text: str) -> None:
        """The least recently used make way. A text that could never fit is not kept."""
        with self._lock:
            if _size(text) <= self._texts.maxsize:
                self._texts[key] = text

    def get(self, key: str) -> str | None:
        with self._lock:
            return self._texts.get(key)


def _size(text: str) -> int:
    return len(text) + _ENTRY_CHARACTERS
