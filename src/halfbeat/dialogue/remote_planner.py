"""An endpoint's or a checkpoint's part in a call: the one that the settings name, or the router's choice."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from halfbeat.answers.answerer import Answer
from halfbeat.deadline import Deadline
from halfbeat.dialogue.clauses import in_clauses
from halfbeat.dialogue.local_planner import PERSONA
from halfbeat.dialogue.state import ReplyContext
from halfbeat.dialogue.writer import ReplyWriter
from halfbeat.documents.index import Source
from halfbeat.errors import DeadlineError, EndpointError, HalfbeatError
from halfbeat.models.catalog import Catalog
from halfbeat.models.endpoints.messages import alternating
from halfbeat.models.interface import Done, Message, Request, Text, ToolCall, Usage
from halfbeat.routing.attempt import Attempt
from halfbeat.routing.forecast import Estimate
from halfbeat.routing.live import is_outage
from halfbeat.routing.needs import Needs, needs_of
from halfbeat.routing.prices import Ledger
from halfbeat.routing.router import CALLERS_FAULT, Router
from halfbeat.settings import BUILT_IN_MODELS, Settings
from halfbeat.tools.tool import AgentTool

log = logging.getLogger(__name__)

ALOUD = "Your reply is spoken aloud, so keep it short and use no lists or markup."
FROM_PASSAGES = "These passages from the user's documents may help."
ONLY_PASSAGES = "If they do not hold a fact that is asked for, and no tool gives it, say that you don't know."
# Of the deadline, what is kept for the local planner to stand in.
RESERVE_MS, RESERVE_SHARE = 600, 0.25


class RemotePlanner:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._ledger = catalog, Ledger(catalog.settings)

    @cached_property
    def _router(self) -> Router:
        return Router(self._catalog)

    def serves(self, settings: Settings) -> bool:
        added = self._catalog.settings.added_models
        return bool(added) and self._name(settings) in (*added, "auto")

    def reply(
        self,
        context: ReplyContext,
        tools: Sequence[AgentTool],
        sources: Sequence[Source],
        writer: ReplyWriter,
    ) -> list[ToolCall] | None:
        """Say its words, and return its calls. None if no remote model began in time."""
        writer.await_turn()  # A dropped speculation would still be paid for.
        allowed_ms = context.settings.latency_optimization.deadline_ms
        deadline = Deadline.after(allowed_ms - min(RESERVE_MS, RESERVE_SHARE * allowed_ms))
        request = Request(
            _messages(context, sources, writer.notes.planned),
            tools=tuple(tools),
            tool_required=bool(tools and context.question) and context.options.tool_choice == "required",
            max_tokens=context.options.max_tokens,
            job=writer.job,
        )
        needs = Needs("tool_chain" if tools else "chat", needs_of(request).tokens)
        for name, estimate in self._candidates(context, needs, deadline):
            attempt = Attempt(deadline, deadline, allowed_ms)
            try:
                calls = self._stream(name, attempt, request, context, sources, writer)
            except HalfbeatError as error:
                log.warning("%s gave no reply: %s", name, error)
                self._learn_from(name, error, context)
                if attempt.first_ms is not None:
                    raise
            else:
                if estimate:
                    self._router.live.observe(estimate, needs, attempt.first_ms or attempt.ms)
                return calls
        return None

    def _name(self, settings: Settings) -> str:
        """A name that means nothing here, such as a client's default, gets the configured model."""
        own = self._catalog.settings
        return settings.model if settings.model in (*BUILT_IN_MODELS, *own.added_models) else own.model

    def _candidates(
        self, context: ReplyContext, needs: Needs, deadline: Deadline
    ) -> Iterator[tuple[str, Estimate | None]]:
        router, tried = self._router, ["worker"]
        if (name := self._name(context.settings)) != router.name:
            if not router.live.is_cooling(name, context.chat):
                yield name, None
            return
        while deadline.ms_left and (choice := router.choose(needs, deadline.ms_left, tried, context.chat)):
            if (best := choice.ranked[0]).model in BUILT_IN_MODELS:
                return
            tried.append(best.model)
            yield best.model, best

    def _stream(
        self,
        name: str,
        attempt: Attempt,
        request: Request,
        context: ReplyContext,
        sources: Sequence[Source],
        writer: ReplyWriter,
    ) -> list[ToolCall]:
        calls: list[ToolCall] = []

        def pieces() -> Iterator[str]:
            began_ms, begun = writer.timeline.now_ms(), False
            for event in attempt.stream(self._catalog.backend(name), request):
                if not begun:
                    begun = True
                    writer.timeline.add("planner", began_ms)
                    writer.credit(Answer(name, sources=tuple(sources)))
                    writer.note(tells=dict.fromkeys(context.past.untold, ""))
                if isinstance(event, Text):
                    yield event.text
                elif isinstance(event, ToolCall):
                    calls.append(event)
                elif isinstance(event, Done):
                    self._router.live.end_cool_down(name)
                    self._ledger.spent(event, attempt.ms)
                    usage, planned = _added(writer.notes.usage, event.usage), (*writer.notes.planned, *calls)
                    writer.note(cut_off=event.reason == "length", usage=usage, planned=planned)

        for clause in in_clauses(pieces()):
            writer.say(clause)
        return calls

    def _learn_from(self, name: str, error: HalfbeatError, context: ReplyContext) -> None:
        """A call is known by its chat. It may try again at once after a failure, which costs it no wait."""
        live = self._router.live
        if isinstance(error, DeadlineError):
            live.fail(name, context.chat)
        elif isinstance(error, EndpointError) and is_outage(error):
            live.cool_down(name, error.retry_after_s)
        elif isinstance(error, EndpointError) and error.status not in CALLERS_FAULT:
            live.fail(name, context.chat, seconds=0)


def _messages(
    context: ReplyContext, sources: Sequence[Source], just_planned: Sequence[ToolCall]
) -> tuple[Message, ...]:
    parts = [context.settings.instructions or PERSONA, ALOUD if context.options.spoken else ""]
    if sources:
        parts.append(f"{FROM_PASSAGES} {'' if context.settings.general_answers else ONLY_PASSAGES}".strip())
        parts += [f"{each.file}, {each.passage.heading}: {each.passage.text}" for each in sources]
    planned = [*(call for item in context.past.items for call in item.notes.planned), *just_planned]

    def as_planned(call: ToolCall) -> ToolCall:
        """A call gets an id of our own on its way through the agenda."""
        same = [each for each in planned if (each.name, each.arguments) == (call.name, call.arguments)]
        if same:
            planned.remove(same[0])
        return replace(call, opaque=same[0].opaque) if same else call

    messages = [
        replace(each, tool_calls=tuple(map(as_planned, each.tool_calls))) for each in context.past.messages
    ]
    direction = context.options.direction
    asked = context.question, direction.text if direction and direction.binding else ""
    messages += [Message("user", text) for text in asked if text]
    return tuple(alternating([Message("system", "\n\n".join(filter(None, parts))), *messages]))


def _added(before: Usage | None, more: Usage) -> Usage | None:
    """One reply may ask the planner again after each tool. An endpoint may report nothing."""
    if not (before and more.prompt_tokens):
        return before or (more if more.prompt_tokens else None)
    counts = ("prompt_tokens", "completion_tokens", "cached_tokens")
    return replace(more, **{name: getattr(before, name) + getattr(more, name) for name in counts})
