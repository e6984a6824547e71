"""The model named `auto`: it picks a model for each request, and another if that one fails."""

import math
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace

from halfbeat.deadline import Deadline
from halfbeat.errors import DeadlineError, EndpointError, HalfbeatError, ModelError, WindowError
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Backend, Done, Draft, Event, Request, Text, gather
from halfbeat.models.selection import selected
from halfbeat.models.worker.backend import NO_ANSWER, OFFER_OF_A_PERSON
from halfbeat.routing.attempt import Attempt
from halfbeat.routing.candidates import Candidates
from halfbeat.routing.forecast import Estimate, forecasts
from halfbeat.routing.live import Live, is_outage
from halfbeat.routing.needs import Needs, needs_of
from halfbeat.routing.per_slot import PerSlot
from halfbeat.routing.policy import Choice, choose
from halfbeat.routing.profile import Profile, load_profile

CALLERS_FAULT = 400, 422
OVERDUE = 1.25  # Times a P95. After that an endpoint is taken for stalled.
OVERDUE_MEDIAN = 1.5
FALLBACK_MARGIN = 1.2
GRACE = 3  # If nothing fits, an endpoint gets this many times its estimate.
LEAST_GRACE_MS = 1_000


class Router:
    name = "auto"

    def __init__(self, catalog: Catalog, profile: Profile | None = None) -> None:
        """With no profile given it reads the one that the settings name, if they name one."""
        self.catalog, self._settings = catalog, catalog.settings.routing
        profile = profile or (load_profile(self._settings.profile) if self._settings.profile else None)
        self._candidates = Candidates(catalog, forecasts(profile) if profile else {})
        self.live = Live(self._settings.cool_down_s)

    def backend(self, name: str) -> Backend:
        """Any configured model, `auto` too."""
        if name == self.name:
            for endpoint in self.catalog.settings.endpoints:  # Their client loads slowly: not on the clock.
                self.catalog.backend(endpoint)
            return self
        self.catalog.require(name, self.name)
        return self.catalog.backend(name)

    def choose(
        self, needs: Needs, budget_ms: float | None, tried: Collection[str] = (), asker: Hashable = None
    ) -> Choice | None:
        """None once every model that could answer has been tried."""
        estimates, spare = self._candidates.of(needs)
        left = [self.live.corrected(one, needs) for one in estimates if one.model not in tried]
        cooling = [one.model for one in left if self.live.is_cooling(one.model, asker)]
        ready = [one for one in left if one.model not in cooling]
        if not (wanted := [one for one in ready if one.model not in spare] or ready or left):
            return None
        remarks = [f"{name} is cooling down after a failure." for name in cooling if ready]
        favourite = "worker" if needs.known_shape else None
        choice = choose(wanted, needs.tokens, budget_ms, self._settings.prefer, favourite)
        return replace(choice, remarks=tuple(remarks), shared=needs.writes)

    def stream(self, request: Request) -> Iterator[Event]:
        needs, deadline, grace_ms = needs_of(request), request.deadline, 0.0
        tried: dict[str, str] = {}  # What came of each earlier attempt.
        failure: HalfbeatError | None = None
        asker = hash(tuple(message.text for message in request.messages))
        while choice := self.choose(needs, request.deadline.ms_left, tried, asker):
            best, committed = choice.ranked[0], False
            if not choice.fits and not failure:  # A late answer is better than none.
                grace_ms = math.inf if self._is_local(best) else max(GRACE * best.ms, LEAST_GRACE_MS)
                deadline = max(request.deadline, Deadline.after(grace_ms))
            attempt = Attempt(self._cut_off(best, needs, deadline, tried), deadline, grace_ms)
            try:
                for event in self._events(attempt, best, needs, request):
                    if isinstance(event, Done):
                        notes = (*tried.values(), choice.reason, event.note)
                        yield replace(event, note=" ".join(notes).strip(), why_chosen=choice.reason)
                        return
                    committed |= not isinstance(event, Draft)
                    if isinstance(event, Text | Draft):
                        event = replace(event, model=event.model or best.model)
                    yield event
                tried[best.model] = f"{best.model} found no tool to call or answer to give."
            except HalfbeatError as error:
                if isinstance(error, EndpointError) and error.status in CALLERS_FAULT:
                    raise
                self._learn_from(error, attempt, best, needs, asker)
                if committed or not deadline.ms_left:
                    raise
                stalled = f"{best.model} had not answered after {attempt.ms:,.0f} ms."
                tried[best.model] = stalled if isinstance(error, DeadlineError) else str(error)
                failure = error
        raise failure or WindowError(
            "The worker has no reply, and no other model takes so long a prompt. Send less."
        )

    def _events(
        self, attempt: Attempt, estimate: Estimate, needs: Needs, request: Request
    ) -> Iterator[Event]:
        """The model's events; or none, if it is the worker and the request turns out to be talk."""
        name = estimate.model
        backend = self.catalog.backend(name)  # Loading a model is no part of its latency.
        if name == "worker" and request.skeleton:
            backend = PerSlot(self.catalog)
        if needs.selects and not self._is_local(estimate):
            request = replace(selected(request), select_passages=False)
        events = attempt.stream(backend, request)
        may_pass = name == "worker" and needs.may_be_talk
        if request.whole or may_pass:  # What the caller has not seen can still be taken back.
            events = iter(held := list(events))
            reply = gather(held)
            # An endpoint may yet meet the request. The local planner could only claim to.
            is_offer = reply.text == OFFER_OF_A_PERSON and not self.catalog.settings.endpoints
            if may_pass and not (reply.tool_calls or is_offer if request.tools else reply.text != NO_ANSWER):
                return
        for event in events:
            if isinstance(event, Done):
                self.live.end_cool_down(name)
                if (ms := attempt.short_reply_ms(event.usage)) is not None:
                    self.live.observe(estimate, needs, ms)
            yield event

    def _cut_off(self, best: Estimate, needs: Needs, deadline: Deadline, tried: Collection[str]) -> Deadline:
        """Early enough for the quickest fallback, unless that would cut off a reply that is not overdue."""
        if self._is_local(best) or math.isinf(deadline.at):
            return deadline
        if not (others := self.choose(needs, 0, {*tried, best.model})):
            return deadline
        early = Deadline(deadline.at - FALLBACK_MARGIN * others.ranked[0].ms / 1000)
        return early if early.ms_left >= _overdue_ms(best) else deadline

    def _learn_from(
        self, error: HalfbeatError, attempt: Attempt, estimate: Estimate, needs: Needs, asker: Hashable
    ) -> None:
        if isinstance(error, EndpointError):
            if is_outage(error):
                self.live.cool_down(estimate.model, error.retry_after_s)
            elif error.status != 413:  # This prompt is too large for it, and the next may not be.
                self.live.fail(estimate.model, asker)
        elif isinstance(error, ModelError):
            self.live.cool_down(estimate.model)
        elif isinstance(error, DeadlineError) and attempt.first_ms is None and attempt.ms > estimate.ms:
            # All that is known is that it would have taken longer still.
            self.live.observe(estimate, needs, attempt.ms * OVERDUE)
            if attempt.ms >= _overdue_ms(estimate) and not self._is_local(estimate):
                self.live.cool_down(estimate.model)

    def _is_local(self, estimate: Estimate) -> bool:
        return self.catalog.listings[estimate.model].local


def _overdue_ms(estimate: Estimate) -> float:
    return estimate.ms * (OVERDUE if estimate.basis in ("P95", "live P95") else OVERDUE_MEDIAN)
