"""Mending an answer and saving a call as a test: the only routes that write to the operator's project."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from pydantic import BaseModel, Field

from halfbeat.agent.agent import Agent
from halfbeat.answers.mended_file import MendedAnswer
from halfbeat.errors import EditingRefusedError
from halfbeat.evaluate.testing.mending import mend, save_call
from halfbeat.server.access import key_of
from halfbeat.server.shared_state import SECRET_PREFIX
from halfbeat.settings.mending import Mending


class SavedCallRequest(BaseModel, extra="forbid"):
    name: str = Field("", max_length=200)


def mending_routes(agent: Agent) -> APIRouter:
    """None of them is on the event loop, since they wait for files and models."""
    routes, own = APIRouter(), agent.settings.mending

    def may_write(request: Request) -> None:
        if reason := _why_not_editable(own):
            raise EditingRefusedError(reason, "editing_off")
        # server.origins lets a site make calls, and a client secret is handed to strangers.
        host, origin = (request.headers.get(name, "").lower() for name in ("host", "origin"))
        is_foreign = origin not in ("", f"http://{host}", f"https://{host}")
        if is_foreign or key_of(request).startswith(SECRET_PREFIX):
            problem = "Only this server's own console, or a program with its key, may edit the project."
            raise EditingRefusedError(problem, "editing_not_allowed")

    def known(answer_id: str) -> str:
        if all(each.id != answer_id for each in agent.mended.answers):
            raise HTTPException(404, f"No mended answer has the id {answer_id!r:.60}. List them again.")
        return answer_id

    def saved(new: MendedAnswer, replacing: str = "") -> dict[str, Any]:
        result = mend(agent, new, replacing)
        conflicts = [{"question": question, "answer": answer} for question, answer in result.conflicts]
        return _as_json(result.answer) | files | {"conflicts": conflicts, "problem": result.problem or None}

    files, writes = {"file": _name(own.answers), "tests": _name(own.tests)}, [Depends(may_write)]

    @routes.get("/v1/answers")
    def answers(limit: int | None = Query(None, ge=0), offset: int = Query(0, ge=0)) -> dict[str, Any]:
        every, reason = agent.mended.answers, _why_not_editable(own)
        data = [*map(_as_json, every[offset:][:limit])]
        page = {"data": data, "total": len(every), "has_more": offset + len(data) < len(every)}
        state = {"editable": not reason, "reason": reason, "problem": agent.mended.problem or None}
        return {"object": "list", **page, **state, **files}

    @routes.post("/v1/answers", dependencies=writes)
    def add(new: MendedAnswer) -> dict[str, Any]:
        return saved(new)

    @routes.post("/v1/answers/{answer_id}", dependencies=writes)
    def replace(answer_id: str, new: MendedAnswer) -> dict[str, Any]:
        return saved(new, known(answer_id))

    @routes.delete("/v1/answers/{answer_id}", dependencies=writes)
    def delete(answer_id: str) -> dict[str, Any]:
        agent.mended.delete(known(answer_id))
        return {"id": answer_id, "deleted": True}

    @routes.post("/v1/calls/{call_id}/test", dependencies=writes)
    def save_as_test(call_id: str, asked: SavedCallRequest | None = None) -> dict[str, Any]:
        if not (test := save_call(agent, call_id, asked.name if asked else "")):
            raise HTTPException(404, f"The call log has no call with the id {call_id!r:.60}.")
        return {"name": test.title, "file": _name(own.conversations), "turns": len(test.turns)}

    return routes


def _why_not_editable(settings: Mending) -> str | None:
    if not settings.editable:
        return "Editing is turned off on this server, by the setting mending.editable."
    if not settings.answers:
        return "This server has no project to write to. Run `halfbeat init`, and serve from its folder."
    return None


def _name(file: Path | None) -> str | None:
    return file.name if file else None


def _as_json(mended: MendedAnswer) -> dict[str, Any]:
    return {"id": mended.id, **mended.model_dump()}
