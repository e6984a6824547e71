"""The models of a run, and one timed call to one of them."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError, EndpointError, InputError, WindowError
from halfbeat.evaluate.rag.prompts import messages
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Done, Request, Text, Usage
from halfbeat.models.worker.backend import SHIPPED_ADAPTER
from halfbeat.routing.prices import tariff
from halfbeat.routing.profile import SELECTION
from halfbeat.runtime import hub
from halfbeat.values.text import printable

log = logging.getLogger(__name__)
MOST_LOCAL_TOKENS = 32
MOST_REMOTE_TOKENS = 2_048  # Room for reasoning.
LONGEST_PAUSE_S = 60
_NOT_ALLOWED = 401, 402, 403, 404  # These say nothing about the model, so they stop the run.


@dataclass(frozen=True)
class Measurement:
    latency_ms: float
    first_token_ms: float | None = None
    answer: str = ""
    failure: str = ""
    usage: Usage = field(default_factory=Usage)


class MeasuredModel:
    def __init__(self, catalog: Catalog, name: str) -> None:
        self.name, self.model, self.selects = name, name.removesuffix(SELECTION), name.endswith(SELECTION)
        catalog.require(name, *(model + SELECTION for model in catalog.listings if self.selects))
        self._catalog = catalog
        self._told: set[str] = set()
        self.endpoint = catalog.settings.endpoints.get(self.model)
        self.window = None if self.selects else catalog.listings[self.model].window
        self.tariff = tariff(catalog.settings, self.model)

    @property
    def identity(self) -> str:
        """It changes with whatever would change the model's replies."""
        if self.endpoint:
            return hub.fingerprint(self.endpoint.model_dump(exclude={"price", "api_key_env"}))
        if checkpoint := self._catalog.settings.checkpoints.get(self.model):
            return hub.fingerprint(checkpoint.model_dump())
        models = self._catalog.settings.models
        if self.model == "planner":
            return hub.fingerprint(models.planner)
        adapter = models.adapter or SHIPPED_ADAPTER
        return hub.fingerprint(models.worker, adapter.exists() and adapter)

    def warm(self, timeout_s: float) -> None:
        """Load the model or open the connection. An endpoint that cannot be reached stops the run."""
        self.ask("The front desk opens at eight.", "When does the front desk open?", timeout_s, warming=True)

    def ask(self, passages: str, question: str, timeout_s: float, warming: bool = False) -> Measurement:
        backend, request = self._catalog.backend(self.model), self._request(passages, question)
        started, first, answer, usage = time.perf_counter(), None, "", Usage()

        def ms() -> float:
            return round((time.perf_counter() - started) * 1000, 2)

        try:
            for event in backend.stream(replace(request, deadline=Deadline.after(timeout_s * 1000))):
                if isinstance(event, Text):
                    answer += event.text
                    first = ms() if first is None and answer.strip() else first
                elif isinstance(event, Done):
                    usage = event.usage
        except (DeadlineError, InputError, EndpointError) as error:
            outcome = Measurement(ms(), failure=_kind(error))
            if isinstance(error, EndpointError):
                if error.status in _NOT_ALLOWED or (warming and not error.status):
                    raise
                time.sleep(min(error.retry_after_s or 0, LONGEST_PAUSE_S))
            if outcome.failure not in self._told:
                self._told.add(outcome.failure)
                log.warning("Failed: %s", printable(str(error)))
            return outcome
        if self.selects and usage.read_tokens is None:  # An endpoint counts only what it was sent.
            usage = replace(usage, read_tokens=usage.prompt_tokens or None)
        return Measurement(ms(), first, answer.strip().encode(errors="replace").decode(), "", usage)

    def _request(self, passages: str, question: str) -> Request:
        request = Request(messages(passages, question), select_passages=self.selects)
        if not self.endpoint:
            return replace(request, max_tokens=MOST_LOCAL_TOKENS, temperature=0)
        own = self.endpoint.extra_body.keys()
        return replace(
            request,
            max_tokens=None if own & {"max_tokens", "max_completion_tokens"} else MOST_REMOTE_TOKENS,
            temperature=None if "temperature" in own else 0,
        )


def measured_models(catalog: Catalog, names: Sequence[str]) -> list[MeasuredModel]:
    """By default the planner gets selected passages, since reading whole ones would take most of the run."""
    names = names or ["worker", f"planner{SELECTION}", *catalog.settings.added_models]
    return [MeasuredModel(catalog, name) for name in dict.fromkeys(names)]


def _kind(error: Exception) -> str:
    if isinstance(error, EndpointError):
        return f"HTTP {error.status}" if error.status else "connection"
    if isinstance(error, WindowError):
        return "past its window"
    return "timeout" if isinstance(error, DeadlineError) else "refused"
