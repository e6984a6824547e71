"""A skeleton filled by a remote model: by schema or by prompt, checked, and asked again where it failed."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from halfbeat.models import interface
from halfbeat.models.endpoints.client import Refusal
from halfbeat.models.interface import Done, Draft, Event, Filled, Message, ModelReply, Request, Text, Usage
from halfbeat.skeleton.prompt import as_prompt, read_reply
from halfbeat.skeleton.schema import to_schema
from halfbeat.skeleton.skeleton import Skeleton, Values

MOST_REPEATS = 2
_ABOUT_SCHEMAS = re.compile(r"response.format|schema|grammar|structured", re.IGNORECASE)
_ABOUT_THIS_SCHEMA = re.compile(
    r"invalid (json )?schema|conversion failed|too (many|large|complex)", re.IGNORECASE
)


class Filler:
    def __init__(
        self, name: str, ask: Callable[[Request], Iterator[Event]], takes_schemas: bool | None
    ) -> None:
        self._name, self._ask = name, ask
        self._stated, self._native = takes_schemas is not None, takes_schemas is not False

    def fill(self, skeleton: Skeleton, request: Request) -> Iterator[Event]:
        values: Values = {slot.name: None for slot in skeleton.slots}
        failed, native = tuple(values), self._native
        replies: list[ModelReply] = []
        notes: list[str] = []
        while failed and len(replies) <= MOST_REPEATS:
            part = skeleton.only(failed) if replies else skeleton
            known = request.known | {name: value for name, value in values.items() if name not in failed}
            try:
                reply = yield from self._reply(_asking(request, part, known, native, bool(replies)))
            except Refusal as refusal:
                about_schemas = _ABOUT_SCHEMAS.search(f"{refusal.param} {refusal.said}")
                if self._stated or not (native and about_schemas and refusal.status in (400, 422, 500, 501)):
                    raise
                notes.append(f"Asked by prompt after: {refusal.said:.120}")
                native = False
                self._native &= bool(_ABOUT_THIS_SCHEMA.search(refusal.said))
                continue
            replies.append(reply)
            if reply.tool_calls:
                yield from reply.tool_calls
                yield replace(reply.done, note=" ".join([*notes, reply.done.note]).strip())
                return
            read = read_reply(part, reply.text)
            values |= {name: value for name, value in read.values.items() if value is not None}
            failed = read.failed
            if reply.done.reason != "stop":  # It ran out of tokens or declined, and would again.
                break
            if native and not self._stated and (read.lost or not reply.text.lstrip().startswith("{")):
                notes.append(f"{self._name} ignores JSON schemas, so it is asked by prompt.")
                native = self._native = False
            if failed and len(replies) <= MOST_REPEATS:
                notes.append(f"Asked again for {', '.join(failed)}.")
        if failed:
            notes.append(f"{self._name} gave no legal value for {', '.join(failed)}.")
        yield Filled(values, filled_by=dict.fromkeys(values, self._name))
        notes += [reply.done.note for reply in replies if reply.done.note]
        reason = replies[-1].done.reason if replies else "stop"
        yield Done(self._name, _total(replies), reason, " ".join(dict.fromkeys(notes)))

    def _reply(self, request: Request) -> Generator[Draft, None, ModelReply]:
        events: list[Event] = []
        text = ""
        for event in self._ask(request):
            events.append(event)
            if request.drafts and isinstance(event, Draft | Text):
                text += event.text if isinstance(event, Text) else ""
                yield Draft(text or event.text, self._name)
        return interface.gather(events)


def _asking(request: Request, skeleton: Skeleton, known: Values, native: bool, again: bool) -> Request:
    """A plain request for the skeleton's slots."""
    passed_on, parts = dict(request.passed_on), []
    if known := {name: value for name, value in known.items() if value is not None}:
        parts.append(f"Already filled in: {json.dumps(known, ensure_ascii=False)}")
    if native:
        named = {"name": "skeleton", "strict": True, "schema": to_schema(skeleton.slots, strict=True)}
        passed_on["response_format"] = {"type": "json_schema", "json_schema": named}
        # Some servers enforce a schema without showing it to the model, and the strict one has no limits.
        shown = json.dumps(to_schema(skeleton.slots)["properties"], ensure_ascii=False)
        # Told first to use null, a small model uses it for every value.
        rule = "Fill in every value that the input gives, and leave the others null."
        wanted = f"Reply with one JSON object that has these properties:\n{shown}\n{rule}"
        parts += [skeleton.instructions, wanted]
    else:
        parts.append(as_prompt(skeleton))
    if again:
        parts.append("An earlier reply left these out or broke their rules. Keep to them exactly.")
    messages = list(request.messages)
    if messages and messages[-1].role == "user":  # Some chat templates refuse two user turns in a row.
        parts.insert(0, messages.pop().text)
    drafts = request.drafts and not again
    return replace(
        request,
        messages=(*messages, Message("user", "\n\n".join(filter(None, parts)))),
        skeleton=None,
        json_object=False,
        tools=() if again else request.tools,
        stop=(),
        drafts=drafts,
        whole=not drafts,
        passed_on=passed_on,
    )


def _total(replies: list[ModelReply]) -> Usage:
    usages = [reply.done.usage for reply in replies]
    return Usage(
        sum(usage.prompt_tokens for usage in usages),
        sum(usage.completion_tokens for usage in usages),
        sum(usage.cached_tokens for usage in usages),
        reasoning_tokens=sum(usage.reasoning_tokens for usage in usages),
    )
