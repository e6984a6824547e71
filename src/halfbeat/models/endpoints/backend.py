"""A model behind an OpenAI-compatible API."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from halfbeat.errors import InputError, WindowError
from halfbeat.models.endpoints.body import Bodies
from halfbeat.models.endpoints.client import EndpointClient, Refusal
from halfbeat.models.endpoints.fill import Filler
from halfbeat.models.endpoints.opaque_fields import OpaqueFields
from halfbeat.models.endpoints.reply import ReplyParser
from halfbeat.models.interface import Event, Request, ToolCall
from halfbeat.models.selection import selected
from halfbeat.settings import Endpoint

# As OpenAI, Mercury, vLLM, llama.cpp and Anthropic word it.
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (context|model) length|prompt is too long"
    r"|exceeds? the (available )?context",
    re.IGNORECASE,
)


class Remote:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self.endpoint = name, endpoint
        self.link = EndpointClient(name, endpoint)
        self._bodies, self._opaque = Bodies(name, endpoint), OpaqueFields()
        self._filler = Filler(name, self._ask, endpoint.json_schema)

    def stream(self, request: Request) -> Iterator[Event]:
        if request.tools and not self.endpoint.tools:
            raise InputError(
                f"{self.name} is set up without tools. Use another model, or set `tools = true`."
            )
        if request.suffix is not None and not (self.endpoint.infill or self.endpoint.speaks_mercury):
            raise InputError(
                f"{self.name} fills no gaps. Use another model, or set `infill = true` if it can."
            )
        given = request.messages
        if any(message.tool_calls for message in given):
            request = replace(request, messages=self._opaque.restored(given))
        request = selected(request) if request.select_passages else request
        # Some servers cut a long prompt silently. Whatever the tokenizer, a word is a token or more.
        window = self.endpoint.window
        if window and sum(len(one.text.split()) for one in request.messages) > window:
            raise self._overflow(f"Its window is {window:,} tokens.")
        for event in self._filler.fill(request.skeleton, request) if request.skeleton else self._ask(request):
            if isinstance(event, ToolCall):
                self._opaque.keep(event, given)
            yield event

    def _overflow(self, detail: str) -> WindowError:
        return WindowError(
            f"The prompt is too long for {self.name}. Shorten it, or ask for passage selection. {detail}"
        )

    def _ask(self, request: Request) -> Iterator[Event]:
        """One reply. A request is sent again only once what the endpoint objected to has been changed."""
        path = self._bodies.path(request)
        notes: list[str] = []
        while True:
            body, left_out = self._bodies.body(request)
            lacks = [f"{self.name} takes no {', '.join(left_out)}."] if left_out else []
            reading = ReplyParser(self.name, body, request.stop, notes + lacks)
            try:
                with closing(self.link.post(path, body, request.deadline, request.job)) as chunks:
                    yield from reading.events(chunks)
                return
            except Refusal as refusal:
                if refusal.status != 429 and _OVERFLOW.search(f"{refusal.code} {refusal.said}"):
                    raise self._overflow(f"It answered: {refusal.said}") from None
                self._bodies.learn(request, body, refusal)
                if refusal.status not in (400, 422, 500) or self._bodies.body(request)[0] == body:
                    raise
                notes.append(f"Asked again after: {refusal.said:.120}")
