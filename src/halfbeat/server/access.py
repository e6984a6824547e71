"""Who may use the server: by which name it was reached, from which page, and with which key."""

import hmac
import os
import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote

from fastapi import HTTPException, Response
from fastapi.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from halfbeat.errors import SettingError
from halfbeat.server.failures import failure, failure_of
from halfbeat.server.shared_state import SECRET_PREFIX, SharedState
from halfbeat.settings import Server

KEY_VARIABLE = "HALFBEAT_API_KEY"
_KEY_PROTOCOL = "openai-insecure-api-key."  # A browser's WebSocket can send no header but this one.
_PUBLIC = re.compile(r"/|/healthz|/console/.*|/v1/report/style\.css")
_SIGNED = "/v1/twilio/"  # Each of these routes checks Twilio's signature instead.
_FOR_CALLERS = re.compile(r"/v1/realtime(/untruncated|/calls(/[^/]+/hangup)?)?")
_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+?)\.?)(?::\d+)?")


def server_key(required_for: str = "") -> str:
    """Empty if none is set. `required_for` names what cannot be done without one."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if key.startswith(SECRET_PREFIX) or not re.fullmatch("[!-~]*", key):
        raise SettingError(
            f"{KEY_VARIABLE} must be ASCII with no spaces, and not start with {SECRET_PREFIX}."
        )
    if required_for and not key:
        raise SettingError(
            f"{required_for} lets others use this server. Set {KEY_VARIABLE} to a long secret first."
        )
    return key


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def key_of(request: HTTPConnection) -> str:
    for protocol in request.scope.get("subprotocols", ()):
        if protocol.startswith(_KEY_PROTOCOL):
            return unquote(protocol.removeprefix(_KEY_PROTOCOL))
    return request.headers.get("authorization", "").rpartition(" ")[2]


class Access:
    def __init__(self, app: ASGIApp, settings: Server, shared: SharedState, key: str) -> None:
        self._app, self._settings, self._shared, self._key = app, settings, shared, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else await self._refusal(HTTPConnection(scope))
        await (refusal or self._app)(scope, receive, send)

    async def _refusal(self, request: HTTPConnection) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        if path.startswith(_SIGNED):
            return None
        if path != "/healthz" and not self._is_ours(host):
            problem = f"The host {host!r:.80} is not allowed. Add it to server.hosts."
            return failure(403, problem, "host_not_allowed")
        origin = request.headers.get("origin", "").lower()
        if origin and origin not in (*self._settings.origins, f"http://{host}", f"https://{host}"):
            problem = f"Pages from {origin!r:.80} are not allowed. Add that to server.origins."
            return failure(403, problem, "origin_not_allowed")
        key = key_of(request)
        if not self._key or _PUBLIC.fullmatch(path) or hmac.compare_digest(key.encode(), self._key.encode()):
            return None
        may_be_secret = key.startswith(SECRET_PREFIX) and _FOR_CALLERS.fullmatch(path)
        if may_be_secret and await self._shared.session_of(key):
            return None
        problem = "The key is missing, wrong or expired. Send it as a Bearer token."
        return failure_of(HTTPException(401, problem, {"www-authenticate": "Bearer"}))

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but its pages cannot have our address."""
        found = _HOST.fullmatch(host)
        name = (found["ipv6"] or found["name"]) if found else ""
        try:
            ip_address(name)
        except ValueError:
            return name in ("localhost", *self._settings.hosts)
        return True
