"""The call button that other sites embed: its files, and the secret with which it opens one call."""

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse

from halfbeat.dialogue.options import CallOrigin
from halfbeat.server.access import WIDGET_SECRETS, address_of
from halfbeat.server.admission import Admission, network_of
from halfbeat.server.console_files import WIDGET
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import Settings
from halfbeat.transports.realtime.protocol import Json
from halfbeat.transports.realtime.session import Session, SessionUpdate

SECRET_SECONDS = 30


def widget_routes(settings: Settings, shared: SharedState, admission: Admission) -> APIRouter:
    router = APIRouter()
    # The page opens its speaker at the protocol's own rate, before it has heard from the server.
    session = Session.of(settings).updated(SessionUpdate(generation_params={"sample_rate": None}))

    @router.get("/widget.js")
    async def script() -> FileResponse:
        return FileResponse(WIDGET / "loader.js")

    @router.post(WIDGET_SECRETS)
    async def issue(request: Request) -> Json:
        address = address_of(request)
        # A page cannot read why a WebSocket was refused, so it learns here that the line is busy.
        admission.check(CallOrigin("widget", address=address))
        secret = await shared.issue_to_widget(session, SECRET_SECONDS, network_of(address))
        return {"value": secret.value, "expires_at": secret.expires_at}

    return router
