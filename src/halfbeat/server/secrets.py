"""Client secrets: short-lived keys that a backend hands to a browser, each with a session's settings."""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from halfbeat.transports.realtime.session import Session

PREFIX = "ek_"
MOST_SECRETS = 1_000


@dataclass(frozen=True)
class Secret:
    value: str
    expires_at: int  # In seconds since the epoch.
    session: Session


class Secrets:
    """Kept in memory. When it is full, the oldest makes way."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._issued: dict[str, Secret] = {}

    def issue(self, session: Session, seconds: int) -> Secret:
        now = self._clock()
        live = [secret for secret in self._issued.values() if secret.expires_at > now]
        live.append(Secret(PREFIX + secrets.token_hex(16), int(now) + seconds, session))
        self._issued = {secret.value: secret for secret in live[-MOST_SECRETS:]}
        return live[-1]

    def session_of(self, key: str) -> Session | None:
        """None if it is unknown or has expired. Until then, a secret opens any number of calls."""
        secret = self._issued.get(key)
        return secret.session if secret and secret.expires_at > self._clock() else None
