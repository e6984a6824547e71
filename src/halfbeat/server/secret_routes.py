"""Issuing client secrets, and the session with which a request's key opens a call."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from fastapi.requests import HTTPConnection
from pydantic import BaseModel, ConfigDict, Field

from halfbeat.server.access import key_of
from halfbeat.server.bodies import parsed
from halfbeat.server.shared_state import SECRET_PREFIX, SharedState
from halfbeat.settings import Settings
from halfbeat.transports.realtime.items import LONGEST_NAME
from halfbeat.transports.realtime.protocol import Json
from halfbeat.transports.realtime.session import Session, SessionUpdate


class _Expiry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    anchor: Literal["created_at"] = "created_at"
    seconds: int = Field(600, ge=10, le=7_200)


class SecretRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expires_after: _Expiry = _Expiry()
    session: SessionUpdate = SessionUpdate()


def secret_routes(settings: Settings, shared: SharedState) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/realtime/client_secrets")
    async def issue(request: Request) -> Json:
        if key_of(request).startswith(SECRET_PREFIX):
            raise HTTPException(401, "A client secret cannot make another. Ask from your backend.")
        asked = parsed(SecretRequest, await request.body() or b"{}")
        secret = await shared.issue(Session.of(settings).updated(asked.session), asked.expires_after.seconds)
        return {"value": secret.value, "expires_at": secret.expires_at, "session": secret.session.as_json()}

    return router


async def opening_session(request: HTTPConnection, settings: Settings, shared: SharedState) -> Session:
    """A client secret's session, or else the server's own."""
    key = key_of(request)
    session = await shared.session_of(key) if key.startswith(SECRET_PREFIX) else Session.of(settings)
    if not session:
        raise HTTPException(
            401, "The client secret is unknown or has expired. Get another from /v1/realtime/client_secrets."
        )
    model = request.query_params.get("model", "")[:LONGEST_NAME]
    return session.updated(SessionUpdate(model=model)) if model else session
