"""What the replicas of a server must agree on. A single server keeps its own."""

import asyncio
import time

from prometheus_client import Metric

from halfbeat.server.secrets import Secret, Secrets
from halfbeat.transports.realtime.session import Session

FRESH_SECONDS = 20


class SharedState:
    def __init__(self) -> None:
        self._secrets = Secrets()
        self._hang_ups: dict[str, asyncio.Event] = {}
        self._metrics: dict[str, tuple[float, list[Metric]]] = {}

    async def issue(self, session: Session, seconds: int) -> Secret:
        return self._secrets.issue(session, seconds)

    async def session_of(self, key: str) -> Session | None:
        return self._secrets.session_of(key)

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
