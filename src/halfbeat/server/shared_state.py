"""What the replicas of a server must agree on: client secrets, hang-ups and metrics."""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from prometheus_client import Metric

from halfbeat.transports.realtime.session import Session

FRESH_SECONDS = 20
SECRET_PREFIX = "ek_"
MOST_SECRETS = 1_000  # Past this, the oldest makes way.


class Secret(NamedTuple):
    """A short-lived key that a backend hands to a browser, with a session's settings."""

    value: str
    expires_at: int  # In seconds since the epoch.
    session: Session


class SharedState:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._secrets: dict[str, Secret] = {}
        self._hang_ups: dict[str, asyncio.Event] = {}
        self._metrics: dict[str, tuple[float, list[Metric]]] = {}

    async def issue(self, session: Session, seconds: int) -> Secret:
        now = self._clock()
        live = [secret for secret in self._secrets.values() if secret.expires_at > now]
        live.append(Secret(SECRET_PREFIX + secrets.token_hex(16), int(now) + seconds, session))
        self._secrets = {secret.value: secret for secret in live[-MOST_SECRETS:]}
        return live[-1]

    async def session_of(self, key: str) -> Session | None:
        """None if it is unknown or has expired. Until then, a secret opens any number of calls."""
        secret = self._secrets.get(key)
        return secret.session if secret and secret.expires_at > self._clock() else None

    async def open_call(self, call_id: str) -> None:
        self._hang_ups[call_id] = asyncio.Event()

    async def until_hung_up(self, call_id: str) -> None:
        if hang_up := self._hang_ups.get(call_id):
            await hang_up.wait()

    async def hang_up(self, call_id: str) -> bool:
        """False if there is no such call."""
        if hang_up := self._hang_ups.pop(call_id, None):
            hang_up.set()
        return bool(hang_up)

    async def share_metrics(self, replica: str, own: list[Metric]) -> dict[str, list[Metric]]:
        """Every living replica's latest."""
        now = time.monotonic()
        self._metrics = {name: each for name, each in self._metrics.items() if now - each[0] < FRESH_SECONDS}
        self._metrics[replica] = now, own
        return {name: families for name, (_, families) in self._metrics.items()}
