"""Models on several of a cluster's processes, for a batch or a benchmark."""

import os
import queue
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from halfbeat.deploy.cluster import cluster, cores_each
from halfbeat.errors import ModelError
from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.rag.measured_model import MeasuredModel, Measurement
from halfbeat.models.interface import Backend, Event, Request
from halfbeat.routing.router import Router
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import Settings
from halfbeat.tools.backend import ToolCatalog


class _Member:
    def __init__(self, settings: Settings, cores: int) -> None:
        os.environ["HALFBEAT_THREADS"] = str(cores)
        self._router = Router(ToolCatalog(settings))
        self._models: dict[str, MeasuredModel] = {}

    def attempt(self, method: str, *arguments: Any) -> tuple[Any, Exception | None]:
        """An error comes back as a value, so that it keeps its own type and message."""
        try:
            return getattr(self, method)(*arguments), None
        except Exception as error:
            return None, error

    def machine(self) -> str:
        return machine()

    def events(self, model: str, request: Request) -> list[Event]:
        return list(self._router.backend(model).stream(request))

    def ask(self, name: str, passages: str, question: str, timeout_s: float) -> Measurement:
        if name not in self._models:
            model = MeasuredModel(self._router.catalog, name)
            model.warm(timeout_s)
            self._models[name] = model
        return self._models[name].ask(passages, question, timeout_s)


class Pool:
    """Each member does one thing at a time, so a time that it measures has no waiting in it."""

    def __init__(self, members: Sequence[Any]) -> None:
        self.size, self._free = len(members), queue.SimpleQueue[Any]()
        for member in members:
            self._free.put(member)
        self.ask: Callable[[str, str, str, float], Measurement] = partial(self.call, "ask")

    def machine(self) -> str:
        return f"{self.size} processes, each on {self.call('machine')}"

    def backend(self, model: str) -> Backend:
        return _PooledModel(self, model)

    def call(self, method: str, *arguments: Any) -> Any:
        import ray

        member = self._free.get()
        try:
            result, error = ray.get(member.attempt.remote(method, *arguments))
        except ray.exceptions.RayActorError as lost:
            raise ModelError(
                "A process of the cluster keeps dying. Run the same command to resume."
            ) from lost
        finally:
            self._free.put(member)
        if error:
            raise error
        return result


class _PooledModel:
    """A backend whose whole replies come from whichever member is free."""

    def __init__(self, pool: Pool, name: str) -> None:
        self._pool, self.name = pool, name

    def stream(self, request: Request) -> Iterator[Event]:
        yield from self._pool.call("events", self.name, replace(request, job=Job()))


@contextmanager
def pooled(settings: Settings, size: int, address: str | None) -> Iterator[Pool]:
    cores = cores_each(size, address)
    with cluster(address, cores * size):
        import ray

        if (room := int(ray.cluster_resources().get("CPU", 0)) // cores) < size:
            raise ModelError(f"The cluster has cores for {room} replicas of {cores} each. Ask for no more.")
        member: Any = ray.remote(num_cpus=cores, max_restarts=2, max_task_retries=2)(_Member)
        yield Pool([member.remote(settings, cores) for _ in range(size)])
