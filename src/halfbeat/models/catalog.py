"""Every model that the settings name, each loaded once and only when it is first used."""

import threading
from dataclasses import dataclass

from halfbeat.errors import UnknownModelError
from halfbeat.models.checkpoints.backend import DiffusionModel
from halfbeat.models.endpoints.backend import Remote
from halfbeat.models.interface import Ability, Backend
from halfbeat.models.planner.backend import Planner
from halfbeat.models.planner.llama import runs_in_torch
from halfbeat.models.worker.backend import Worker
from halfbeat.runtime import packages
from halfbeat.settings import Endpoint, Settings

_WRITING = frozenset[Ability]({"chat", "answer", "skeleton", "free_text", "tools", "infill"})


@dataclass(frozen=True)
class Listing:
    """What is known of a model without loading it."""

    name: str
    window: int | None  # In prompt tokens; None if no limit is known.
    abilities: frozenset[Ability]
    local: bool


def _listing(name: str, endpoint: Endpoint) -> Listing:
    abilities: set[Ability] = {"chat", "answer", "skeleton", "free_text"}
    if endpoint.tools:
        abilities.add("tools")
    if endpoint.infill or endpoint.speaks_mercury:
        abilities.add("infill")
    return Listing(name, endpoint.window, frozenset(abilities), False)


class Catalog:
    worker_class = Worker

    def __init__(self, settings: Settings) -> None:
        # Models load late, and a setting that this install cannot run is refused before the first download.
        runs_in_torch(settings.compute.in_force())
        if settings.checkpoints:
            packages.require("An open checkpoint", "torch", "transformers")
        self.settings = settings
        self.listings = {
            "worker": Listing("worker", None, frozenset({"answer", "skeleton", "tools"}), True),
            "planner": Listing("planner", 8_192, _WRITING, True),
            **{
                name: Listing(name, each.window, _WRITING, True)
                for name, each in settings.checkpoints.items()
            },
            **{name: _listing(name, endpoint) for name, endpoint in settings.endpoints.items()},
        }
        self._remotes = {name: Remote(name, endpoint) for name, endpoint in settings.endpoints.items()}
        self._loading = threading.RLock()
        self._worker: Worker | None = None
        self._planner: Planner | None = None
        self._checkpoints: dict[str, DiffusionModel] = {}

    @property
    def worker(self) -> Worker:
        with self._loading:
            models = self.settings.models
            self._worker = self._worker or self.worker_class(
                models.worker,
                models.adapter,
                self.settings.compute,
                models.answer_adapter,
                models.turn_adapter,
            )
            return self._worker

    @property
    def planner(self) -> Planner:
        with self._loading:
            models = self.settings.models
            self._planner = self._planner or Planner(models.planner, models.drafter, self.settings.compute)
            return self._planner

    def require(self, name: str, *others: str) -> None:
        """Refuse a name that is neither listed nor among `others`."""
        if name not in (known := [*others, *self.listings]):
            raise UnknownModelError(f"There is no model {name!r:.60}. Use one of: {', '.join(known)}.")

    def backend(self, name: str) -> Backend:
        self.require(name)
        if remote := self._remotes.get(name):
            remote.link.prepare()
            return remote
        if checkpoint := self.settings.checkpoints.get(name):
            with self._loading:
                if name not in self._checkpoints:
                    self._checkpoints[name] = DiffusionModel(name, checkpoint, self.settings.compute)
                return self._checkpoints[name]
        return self.worker if name == "worker" else self.planner
