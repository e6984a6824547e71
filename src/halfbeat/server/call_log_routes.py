"""The call log: calls, unanswered questions, messages and totals. None of it runs on the event loop."""

import itertools
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from halfbeat.agent.agent import Agent
from halfbeat.call_log import export
from halfbeat.call_log.entries import Json, storable
from halfbeat.errors import InputError, NoCallLogError

if TYPE_CHECKING:  # A server with no log does not load the database's library.
    from halfbeat.call_log.log import CallLog

Words = Annotated[str, Query(max_length=200)]
Limit = Annotated[int, Query(ge=1, le=500)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Number = Annotated[int, Path(ge=0, le=2**31 - 1)]
EXPORTS = {"csv": (export.as_csv, "text/csv"), "jsonl": (export.as_jsonl, "application/jsonl")}


class MessageChange(BaseModel):
    model_config = ConfigDict(extra="forbid")
    done: bool


def call_log_routes(agent: Agent) -> APIRouter:
    def private(response: Response) -> None:
        response.headers["cache-control"] = "no-store"

    routes = APIRouter(prefix="/v1", dependencies=[Depends(private)])
    zone = ZoneInfo(agent.settings.time_zone) if agent.settings.time_zone else None

    def log() -> "CallLog":
        if not agent.call_log:
            raise NoCallLogError
        return agent.call_log

    def call_filter(
        q: Words = "",
        caller: Words = "",
        transport: Words = "",
        ending: Words = "",
        has: Literal["", "unanswered", "handoff", "message", "tool"] = "",
        since: Words = "",
        until: Words = "",
    ) -> Any:
        log()
        from halfbeat.call_log.queries import CallFilter

        texts = (storable(text) for text in (q, caller, transport, ending))
        words, caller, transport, ending = texts
        times = _seconds("since", since, zone), _seconds("until", until, zone)
        return CallFilter(words, caller, transport, ending, has, *times)

    wanted_calls = Depends(call_filter)

    @routes.get("/calls")
    def calls(wanted: Any = wanted_calls, limit: Limit = 100, after: Words = "") -> Json:
        return log().calls(wanted, limit, after)

    @routes.delete("/calls")
    def delete_caller(caller: Words) -> Json:
        return {"deleted": log().delete_caller(caller)}

    @routes.get("/calls/export")
    def export_calls(wanted: Any = wanted_calls, format: Literal["csv", "jsonl"] = "csv") -> Response:
        found, (write, media_type) = log().whole_calls(wanted), EXPORTS[format]
        first = [*itertools.islice(found, 1)]  # A database that is down is an error, and not an empty file.
        lines = write(itertools.chain(first, found))
        pieces = iter(lambda: "".join(itertools.islice(lines, 100)), "")
        headers = {
            "content-disposition": f'attachment; filename="calls.{format}"',
            "cache-control": "no-store",
        }
        return StreamingResponse(pieces, headers=headers, media_type=media_type)

    @routes.get("/calls/{call_id}")
    def call(call_id: str) -> Json:
        return log().call(call_id) or _missing("call", call_id)

    @routes.delete("/calls/{call_id}")
    def delete_call(call_id: str) -> Json:
        return {"deleted": log().delete_call(call_id) or _missing("call", call_id)}

    @routes.get("/calls/{call_id}/turns/{number}/{side}.wav")
    def clip(call_id: str, number: Number, side: Literal["heard", "said"]) -> Response:
        if not (wav := log().clip(call_id, number, side)):
            raise HTTPException(404, "No audio was kept of that. A turn's `audio` lists what was.")
        return Response(wav, headers={"cache-control": "no-store"}, media_type="audio/wav")

    @routes.get("/unanswered")
    def unanswered(limit: Limit = 100, offset: Offset = 0) -> Json:
        return log().unanswered(limit, offset)

    @routes.delete("/unanswered/{group_id}")
    def dismiss(group_id: Number) -> Json:
        return {"dismissed": log().dismiss(group_id) or _missing("group of questions", group_id)}

    @routes.get("/messages")
    def messages(done: bool | Literal[""] = "", limit: Limit = 100, offset: Offset = 0) -> Json:
        return log().messages(None if done == "" else done, limit, offset)

    @routes.post("/messages/{message_id}")
    def mark_message(message_id: str, change: MessageChange) -> Json:
        return log().mark_message(message_id, change.done) or _missing("message", message_id)

    @routes.get("/overview")
    def overview(days: Annotated[int, Query(ge=1, le=366)] = 30) -> Json:
        return log().overview(days)

    return routes


def _missing(kind: str, name: object) -> Any:
    raise HTTPException(404, f"No {kind} has the id {name!r:.80}. It may have expired or been deleted.")


def _seconds(name: str, given: str, zone: ZoneInfo | None) -> float | None:
    """A day given as `until` counts to its end."""
    if not (given := given.strip()):
        return None
    try:
        if len(given) <= len("2026-12-30"):
            moment = datetime.combine(date.fromisoformat(given) + timedelta(name == "until"), time())
        else:
            moment = datetime.fromisoformat(given)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{name} cannot be {given!r}. Write 2026-12-30 or 2026-12-30T09:00:00Z.") from None
