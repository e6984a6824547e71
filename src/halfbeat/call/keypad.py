"""Gathers a caller's key presses into turns."""

from collections.abc import Callable

from halfbeat.runtime.inbox import Inbox

KEYS, DONE, START_AGAIN = "0123456789#*", "#", "*"
BETWEEN_DIGITS_SECONDS, UNASKED_SECONDS = 3.0, 1.0
MOST_DIGITS = 32


class Keypad:
    """Used from the call's thread."""

    def __init__(self, inbox: Inbox, on_entered: Callable[[str], None]) -> None:
        self._inbox, self._on_entered = inbox, on_entered
        self._digits = ""

    def press(self, key: str, is_asked_for: bool) -> None:
        """Someone who was asked for a number may be reading it from a card, and gets longer."""
        if key != DONE:
            self._digits = "" if key == START_AGAIN else self._digits + key
        if key == DONE or len(self._digits) >= MOST_DIGITS:
            self._enter()
        else:
            self._inbox.later(
                "keys", BETWEEN_DIGITS_SECONDS if is_asked_for else UNASKED_SECONDS, self._enter
            )

    def _enter(self) -> None:
        digits, self._digits = self._digits, ""
        self._inbox.forget("keys")
        if digits:
            self._on_entered(digits)
