"""Realtime calls over a WebSocket."""

from dataclasses import replace

from fastapi import APIRouter, HTTPException, WebSocket

from halfbeat.agent.agent import Agent
from halfbeat.dialogue.options import CallOrigin
from halfbeat.server.admission import Admission
from halfbeat.server.secret_routes import opening_of
from halfbeat.server.shared_state import SharedState
from halfbeat.transports.realtime.session import Session
from halfbeat.transports.realtime.terms import CallTerms
from halfbeat.transports.realtime.websocket import RealtimeSocket


def realtime_routes(agent: Agent, shared: SharedState, admission: Admission) -> APIRouter:
    router = APIRouter()

    async def carry(socket: WebSocket, truncates: bool) -> None:
        if "call_id" in socket.query_params:
            raise HTTPException(404, "No call can be joined by its call_id. Leave it out to open a new one.")
        opening = await opening_of(socket, "realtime", agent.settings, shared)
        with admission.seat(opening.terms.origin, opening.by_address) as seat:
            await opening.spend(shared)
            terms = replace(opening.terms, session=_for_client(opening.terms, socket))
            line = RealtimeSocket(socket, terms)
            with seat.ending_when_idle(line, agent.settings.server.idle_seconds):
                await line.carry(agent, truncates)

    @router.get("/v1/realtime/availability", status_code=204)
    async def availability() -> None:
        """A browser is not told why its WebSocket was refused, so a page asks here."""
        admission.check(CallOrigin("realtime"))

    @router.websocket("/v1/realtime")
    async def realtime(socket: WebSocket) -> None:
        await carry(socket, truncates=True)

    @router.websocket("/v1/realtime/untruncated")
    async def untruncated(socket: WebSocket) -> None:
        """For a client that misreports how much it has played, and lets only its address be set."""
        await carry(socket, truncates=False)

    return router


def _for_client(terms: CallTerms, socket: WebSocket) -> Session:
    session = terms.session
    if socket.query_params.get("intent") == "transcription" and not terms.locked:
        session = replace(session, only_transcribes=True)
    # The Python Agents SDK reports every event that is not OpenAI's as an error.
    is_strict = socket.headers.get("user-agent", "").startswith("Agents/Python")
    return replace(session, halfbeat_events=False) if is_strict else session
