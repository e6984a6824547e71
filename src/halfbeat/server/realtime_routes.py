"""Realtime calls over a WebSocket."""

from fastapi import APIRouter, WebSocket

from halfbeat.agent.agent import Agent
from halfbeat.dialogue.options import CallOrigin
from halfbeat.server.admission import Admission
from halfbeat.server.secret_routes import opening_of
from halfbeat.server.shared_state import SharedState
from halfbeat.transports.realtime.websocket import RealtimeSocket


def realtime_routes(agent: Agent, shared: SharedState, admission: Admission) -> APIRouter:
    router = APIRouter()

    async def carry(socket: WebSocket, truncates: bool) -> None:
        opening = await opening_of(socket, "realtime", agent.settings, shared)
        with admission.seat(opening.terms.origin, opening.by_address) as seat:
            await opening.spend(shared)
            line = RealtimeSocket(socket, opening.terms, seat.observe)
            with admission.ending_when_idle(seat, line.end_idle):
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
