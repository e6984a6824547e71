"""What the router has seen lately: how far models are from their forecasts, and which have failed."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from halfbeat.errors import EndpointError
from halfbeat.models.endpoints.client import Unreachable
from halfbeat.routing.forecast import Estimate
from halfbeat.routing.needs import Needs

WEIGHT = 0.3  # Of the newest reply.
LEAST_FOR_P95 = 20  # Replies.
KEPT_REPLIES = 60
USUAL_HALF_LIFE_S = 30.0
LONGEST_COOL_DOWN_S = 600.0  # Whatever Retry-After says.
OUTAGES = 401, 402, 429, 502, 503  # Any other status may be owed to what one request held.
FAILED_ASKERS = 3  # Once so many have failed in a row, the fault is the model's.


def is_outage(error: Exception) -> bool:
    """Whether any other request would fail too."""
    return isinstance(error, Unreachable) or (
        isinstance(error, EndpointError) and (error.status in OUTAGES or error.retry_after_s is not None)
    )


@dataclass
class _Drift:
    level: float  # The logarithm of observed over forecast median.
    seen_at: float


class Live:
    def __init__(self, cool_down_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._cool_down_s, self._clock = cool_down_s, clock
        self._lock = threading.Lock()
        self._drifts: dict[tuple[str, str, int | None], _Drift] = {}
        self._errors: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=KEPT_REPLIES))
        self._p95_errors: dict[str, float] = {}
        self._cooling_until: dict[str, float] = {}
        self._failed: dict[str, dict[Hashable, float]] = {}  # Until when each asker is kept from a model.

    def corrected(self, estimate: Estimate, needs: Needs) -> Estimate:
        with self._lock:
            if not (drift := self._drift(estimate.model, needs)):
                return estimate
            tail = None if estimate.basis == "P95" else self._p95_errors.get(estimate.model)
            factor = math.exp(self._faded(drift.level + (tail or 0), drift))
        basis = estimate.basis if tail is None else "live P95"
        return replace(estimate, ms=estimate.ms * factor, basis=basis, correction=factor)

    def observe(self, estimate: Estimate, needs: Needs, ms: float) -> None:
        seen = math.log(max(ms, 1) / max(estimate.median_ms, 1))
        with self._lock:
            drift = self._drift(estimate.model, needs)
            # A guess deserves no weight against a measurement.
            initial = seen if estimate.basis == "guess" else 0.0
            old = self._faded(drift.level, drift) if drift else initial
            new = _Drift(old + WEIGHT * (seen - old), self._clock())
            for key in _keys(estimate.model, needs):
                self._drifts[key] = new
            errors = self._errors[estimate.model]
            errors.append(seen - old)
            if (count := len(errors)) >= LEAST_FOR_P95:
                self._p95_errors[estimate.model] = max(sorted(errors)[math.ceil(0.95 * count) - 1], 0)

    def cool_down(self, model: str, seconds: float | None = None) -> None:
        seconds = self._cool_down_s if seconds is None else min(seconds, LONGEST_COOL_DOWN_S)
        self._cooling_until[model] = self._clock() + seconds

    def fail(self, model: str, asker: Hashable, seconds: float | None = None) -> None:
        """The fault may lie with the asker, a call or a request, so at first it alone gets the cool-down."""
        until = self._clock() + (self._cool_down_s if seconds is None else seconds)
        with self._lock:
            failed = [*(self._failed.get(model, {}) | {asker: until}).items()][-FAILED_ASKERS:]
            self._failed[model] = dict(failed)
        if len(failed) == FAILED_ASKERS:
            self.cool_down(model)

    def end_cool_down(self, model: str) -> None:
        self._cooling_until.pop(model, None)
        self._failed.pop(model, None)

    def is_cooling(self, model: str, asker: Hashable = None) -> bool:
        own = self._failed.get(model, {}).get(asker, -math.inf)
        return self._clock() < max(self._cooling_until.get(model, -math.inf), own)

    def _drift(self, model: str, needs: Needs) -> _Drift | None:
        alike, latest = _keys(model, needs)
        return self._drifts.get(alike) or self._drifts.get(latest)

    def _faded(self, level: float, drift: _Drift) -> float:
        """A model thought slow gets no requests to prove otherwise, so its penalty wears off."""
        half_lives = (self._clock() - drift.seen_at) / (self._cool_down_s or USUAL_HALF_LIFE_S)
        return level * math.pow(0.5, half_lives) if level > 0 else level


def _keys(model: str, needs: Needs) -> list[tuple[str, str, int | None]]:
    """Prompts within a factor of four of each other share a correction; a new length borrows the latest."""
    kind = f"{needs.task} {needs.selects} {needs.writes}"
    return [(model, kind, max(needs.tokens, 64).bit_length() // 2), (model, kind, None)]
