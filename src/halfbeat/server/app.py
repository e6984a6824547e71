"""The application: health, the console, audio and chat routes, and Realtime calls."""

from contextlib import nullcontext

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from halfbeat.agent.agent import Agent
from halfbeat.errors import HalfbeatError
from halfbeat.server.access import Access, key_for
from halfbeat.server.admission import Admission
from halfbeat.server.audio_routes import audio_routes
from halfbeat.server.call_log_routes import call_log_routes
from halfbeat.server.capacity import capacity_of
from halfbeat.server.chat_routes import chat_routes
from halfbeat.server.console_files import mount_console
from halfbeat.server.document_routes import document_routes
from halfbeat.server.failures import failure_of
from halfbeat.server.health_routes import health_routes
from halfbeat.server.limits import Limits
from halfbeat.server.mending_routes import mending_routes
from halfbeat.server.realtime_routes import realtime_routes
from halfbeat.server.records import Records
from halfbeat.server.report_routes import report_routes
from halfbeat.server.secret_routes import secret_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.server.twilio_routes import twilio_routes
from halfbeat.server.webrtc_routes import webrtc_routes
from halfbeat.server.widget_routes import widget_routes
from halfbeat.settings import Server
from halfbeat.settings.widget import Widget

INDEXING_WAIT_SECONDS = 10  # A longer first indexing goes on behind the calls.


def guarded_app(settings: Server, shared: SharedState, widget: Widget | None = None) -> FastAPI:
    """With no routes yet: only what every request passes through."""
    # FastAPI's documentation pages would load scripts from elsewhere.
    app = FastAPI(title="halfbeat", docs_url=None, redoc_url=None)
    for kind in (HalfbeatError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _as_response)
    app.add_middleware(Limits)
    widget = widget or Widget()
    app.add_middleware(Access, settings, widget, shared, key_for(settings, widget))
    if settings.origins:
        # A page reads its call's id from Location.
        exposed = ["Location", "Retry-After", "X-Request-Id"]
        app.add_middleware(CORSMiddleware, settings.origins, ["GET", "POST"], ["*"], expose_headers=exposed)
    app.add_middleware(Records, settings.log_requests)
    app.add_middleware(ProxyHeadersMiddleware, list(settings.proxies))
    return app


def create_app(agent: Agent, shared: SharedState | None = None, replica: str = "") -> FastAPI:
    """Warm the agent and serve it."""
    shared = shared or SharedState()
    app = guarded_app(agent.settings.server, shared, agent.settings.widget)
    if live := agent.live_index:
        live.wait(INDEXING_WAIT_SECONDS)
    with live.pause if live else nullcontext():  # Indexing would make the machine seem slower than it is.
        agent.warm()
        app.state.admission = admission = Admission(capacity_of(agent), agent.settings.server)
    app.include_router(document_routes(live))
    app.include_router(call_log_routes(agent))
    app.include_router(mending_routes(agent))
    app.include_router(health_routes(admission, shared, replica))
    app.include_router(audio_routes(agent, admission))
    app.include_router(chat_routes(agent.catalog, admission))
    app.include_router(secret_routes(agent.settings, shared))
    app.include_router(realtime_routes(agent, shared, admission))
    app.include_router(webrtc_routes(agent, shared, admission))
    if twilio := agent.settings.twilio:
        app.include_router(twilio_routes(agent, twilio, admission, replica))
    app.include_router(widget_routes(agent.settings, shared, admission))
    app.include_router(
        report_routes(agent.settings), dependencies=[Depends(admission.for_route("local_requests"))]
    )
    mount_console(app)
    return app


async def _as_response(_: Request, error: Exception) -> Response:
    return failure_of(error)
