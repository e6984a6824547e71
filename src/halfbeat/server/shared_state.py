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
WIDGET_PREFIX = SECRET_PREFIX + "widget_"
MOST_SECRETS = 1_000  # Past this, the oldest makes way. The widget's are counted apart.
MOST_FOR_A_VISITOR = 4


class Secret(NamedTuple):
    """A short-lived key that a backend hands to a browser, with a session's settings."""

    value: str
    expires_at: int  # In seconds since the epoch.
    session: Session
    locked: bool = False
    single_call: bool = False
    visitor: str = ""  # The network of the widget that asked for it.


class SharedState:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._secrets: dict[str, Secret] = {}
        self._hang_ups: dict[str, asyncio.Event] = {}
        self._placed_with: dict[str, str] = {}
        self._metrics: dict[str, tuple[float, list[Metric]]] = {}

    async def issue(
        self, session: Session, seconds: int, locked: bool = False, single_call: bool = False
    ) -> Secret:
        value = SECRET_PREFIX + secrets.token_hex(16)
        return self._keep(Secret(value, int(self._clock()) + seconds, session, locked, single_call))

    async def issue_to_widget(self, session: Session, seconds: int, visitor: str) -> Secret:
        """Anyone can ask for these, so they push out the visitor's own first, and never a backend's."""
        own = [value for value, secret in self._secrets.items() if secret.visitor == visitor]
        if len(own) >= MOST_FOR_A_VISITOR:
            del self._secrets[own[0]]
        value, expires_at = WIDGET_PREFIX + secrets.token_hex(16), int(self._clock()) + seconds
        return self._keep(Secret(value, expires_at, session, locked=True, single_call=True, visitor=visitor))

    def _keep(self, new: Secret) -> Secret:
        now = self._clock()
        live = [secret for secret in (*self._secrets.values(), new) if secret.expires_at > now]
        of_its_kind = [secret for secret in live if bool(secret.visitor) == bool(new.visitor)]
        if len(of_its_kind) > MOST_SECRETS:
            live.remove(of_its_kind[0])
        self._secrets = {secret.value: secret for secret in live}
        return new

    async def secret_of(self, key: str) -> Secret | None:
        """None if it is unknown, has expired or is spent."""
        secret = self._secrets.get(key)
        return secret if secret and secret.expires_at > self._clock() else None

    async def spend(self, key: str) -> bool:
        """True for only one of those who try."""
        return self._secrets.pop(key, None) is not None

    async def open_call(self, call_id: str, secret: str = "") -> None:
        """`secret` can hang up this call, even once it is spent."""
        self._hang_ups[call_id], self._placed_with[call_id] = asyncio.Event(), secret

    async def may_hang_up(self, call_id: str, key: str) -> bool:
        secret = await self.secret_of(key)
        return self._placed_with.get(call_id) == key or bool(
            secret and not (secret.locked or secret.single_call)
        )

    async def until_hung_up(self, call_id: str) -> None:
        if hang_up := self._hang_ups.get(call_id):
            await hang_up.wait()

    async def hang_up(self, call_id: str) -> bool:
        """False if there is no such call."""
        self._placed_with.pop(call_id, None)
        if hang_up := self._hang_ups.pop(call_id, None):
            hang_up.set()
        return bool(hang_up)

    async def share_metrics(self, replica: str, own: list[Metric]) -> dict[str, list[Metric]]:
        """Every living replica's latest."""
        now = time.monotonic()
        self._metrics = {name: each for name, each in self._metrics.items() if now - each[0] < FRESH_SECONDS}
        self._metrics[replica] = now, own
        return {name: families for name, (_, families) in self._metrics.items()}
