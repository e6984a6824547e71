"""Realtime calls over WebRTC: placing one, and hanging up."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from fastapi import APIRouter, HTTPException, Request, Response

from halfbeat.agent.agent import Agent
from halfbeat.errors import InputError
from halfbeat.runtime.ids import new_id
from halfbeat.server.admission import Admission
from halfbeat.server.bodies import media_type, parsed
from halfbeat.server.secret_routes import opening_of
from halfbeat.server.shared_state import SharedState
from halfbeat.transports.realtime.session import SessionUpdate
from halfbeat.transports.webrtc import negotiation
from halfbeat.transports.webrtc.peer import Peer

PATH = "/v1/realtime/calls"


def webrtc_routes(agent: Agent, shared: SharedState, admission: Admission) -> APIRouter:
    negotiation.configuration(agent.settings.webrtc)  # A missing password shows now, not in a call.
    running: dict[asyncio.Task[None], Peer] = {}

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        yield
        await asyncio.gather(*(peer.close() for peer in running.values()))

    router = APIRouter(lifespan=lifespan)

    async def await_hang_up(call_id: str, peer: Peer) -> None:
        with suppress(Exception):  # A call goes on even if the shared state is lost.
            await shared.until_hung_up(call_id)
            await peer.close()

    async def carry(call_id: str, peer: Peer, held: AsyncExitStack) -> None:
        waiting = asyncio.create_task(await_hang_up(call_id, peer))
        async with held:
            await peer.run()
        with suppress(Exception):
            await shared.hang_up(call_id)
        await waiting

    @router.post(PATH)
    async def place(request: Request) -> Response:
        offer, update = await _read(request)
        opening = (await opening_of(request, "webrtc", agent.settings, shared)).updated(update)
        secret, call_id = opening.secret, new_id("rtc")
        async with AsyncExitStack() as held:
            # Those that have yet to connect count too.
            seat = held.enter_context(admission.seat(opening.terms.origin, opening.by_address))
            peer = Peer(agent, opening.terms)
            held.push_async_callback(peer.close)
            answer = await peer.answer(offer, request.scope["server"][0])
            await opening.spend(shared)
            await shared.open_call(
                call_id, secret.value if secret and (secret.locked or secret.single_call) else ""
            )
            held.enter_context(seat.ending_when_idle(peer, agent.settings.server.idle_seconds))
            task = asyncio.create_task(carry(call_id, peer, held.pop_all()))
        running[task] = peer
        task.add_done_callback(running.pop)
        return Response(answer, 201, {"Location": f"{PATH}/{call_id}"}, "application/sdp")

    @router.post(PATH + "/{call_id}/hangup")
    async def hang_up(call_id: str) -> Response:
        if not await shared.hang_up(call_id):
            raise HTTPException(404, "No call with that id is in progress. Take it from the Location header.")
        return Response()

    return router


async def _read(request: Request) -> tuple[str, SessionUpdate]:
    kind = media_type(request)
    if kind == "application/sdp":
        return (await request.body()).decode(errors="replace"), SessionUpdate()
    if kind != "multipart/form-data":
        raise HTTPException(415, "Send application/sdp, or multipart/form-data with sdp and session.")
    async with request.form() as form:
        parts = {
            name: part if isinstance(part, str) else (await part.read()).decode(errors="replace")
            for name, part in form.items()
        }
    if "sdp" not in parts or parts.keys() - {"sdp", "session"}:
        raise InputError("The form needs a part named sdp, and may have one named session. Send only those.")
    return parts["sdp"], parsed(SessionUpdate, parts.get("session", "{}"))
