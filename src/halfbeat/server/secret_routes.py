"""Issuing client secrets, and the terms on which a request's key opens a call."""

from dataclasses import dataclass, replace
from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from fastapi.requests import HTTPConnection
from pydantic import BaseModel, ConfigDict, Field

from halfbeat.dialogue.options import CallOrigin
from halfbeat.server.access import address_of, key_of
from halfbeat.server.bodies import parsed
from halfbeat.server.shared_state import SECRET_PREFIX, Secret, SharedState
from halfbeat.settings import Settings
from halfbeat.transports.realtime.items import LONGEST_NAME
from halfbeat.transports.realtime.locking import open_part
from halfbeat.transports.realtime.protocol import Json
from halfbeat.transports.realtime.session import Session, SessionUpdate
from halfbeat.transports.realtime.terms import CallTerms


class _Expiry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    anchor: Literal["created_at"] = "created_at"
    seconds: int = Field(600, ge=10, le=7_200)


class SecretRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    expires_after: _Expiry = _Expiry()
    session: SessionUpdate = SessionUpdate()
    locked: bool = False
    single_call: bool = False


def secret_routes(settings: Settings, shared: SharedState) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/realtime/client_secrets")
    async def issue(request: Request) -> Json:
        if key_of(request).startswith(SECRET_PREFIX):
            raise HTTPException(401, "A client secret cannot make another. Ask from your backend.")
        asked = parsed(SecretRequest, await request.body() or b"{}")
        session = Session.of(settings).updated(asked.session)
        secret = await shared.issue(session, asked.expires_after.seconds, asked.locked, asked.single_call)
        return {"value": secret.value, "expires_at": secret.expires_at, "session": secret.session.as_json()}

    return router


@dataclass(frozen=True)
class Opening:
    """A call that a request asks for, on its client secret's terms or else the server's own."""

    terms: CallTerms
    secret: Secret | None
    by_address: bool  # Whether it counts against its address's limit.

    def updated(self, update: SessionUpdate) -> "Opening":
        session = self.terms.session
        session = session.updated(open_part(update, session) if self.terms.locked else update)
        return replace(self, terms=replace(self.terms, session=session))

    async def spend(self, shared: SharedState) -> None:
        """Once the call has a seat, so that a refusal leaves the secret good for another try."""
        if self.secret and self.secret.single_call and not await shared.spend(self.secret.value):
            raise _no_such_secret()


async def opening_of(
    request: HTTPConnection, transport: Literal["realtime", "webrtc"], settings: Settings, shared: SharedState
) -> Opening:
    secret, key = None, key_of(request)
    if key.startswith(SECRET_PREFIX) and not (secret := await shared.secret_of(key)):
        raise _no_such_secret()
    session, locked = (secret.session, secret.locked) if secret else (Session.of(settings), False)
    # Clients always name a model, so a lock passes over it without complaint.
    if (model := request.query_params.get("model", "")[:LONGEST_NAME]) and not locked:
        session = session.updated(SessionUpdate(model=model))
    origin = CallOrigin("widget" if secret and secret.visitor else transport, address=address_of(request))
    by_address = locked or bool(secret and settings.server.max_calls_per_address)
    return Opening(CallTerms(session, origin, locked), secret, by_address)


def _no_such_secret() -> HTTPException:
    problem = "The client secret is unknown, has expired or has been used."
    return HTTPException(401, f"{problem} Get another from /v1/realtime/client_secrets.")
