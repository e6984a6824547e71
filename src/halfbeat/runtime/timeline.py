"""When each stage of a turn ran, counted from the caller's last speech sample."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stage:
    name: str
    start_ms: float
    end_ms: float


@dataclass
class Timeline:
    origin: float = field(default_factory=time.monotonic)
    stages: list[Stage] = field(default_factory=list)

    def now_ms(self) -> float:
        return round((time.monotonic() - self.origin) * 1000, 1)

    def add(self, name: str, start_ms: float) -> None:
        """Record a stage that ends now."""
        self.stages.append(Stage(name, start_ms, self.now_ms()))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start_ms = self.now_ms()
        yield
        self.add(name, start_ms)
