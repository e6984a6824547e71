"""Who may use the server: by which name it was reached, from which page, and with which key."""

import hmac
import os
import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from fastapi import HTTPException, Response
from fastapi.requests import HTTPConnection
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from halfbeat.errors import SettingError
from halfbeat.server.failures import failure, failure_of
from halfbeat.server.shared_state import SECRET_PREFIX, WIDGET_PREFIX, SharedState
from halfbeat.settings import Server
from halfbeat.settings.widget import Widget

KEY_VARIABLE = "HALFBEAT_API_KEY"
WIDGET_SECRETS = "/v1/widget/secret"
_KEY_PROTOCOL = "openai-insecure-api-key."  # A browser's WebSocket can send no header but this one.
_PUBLIC = re.compile(r"/|/healthz|/console/.*|/v1/report/style\.css")
_SIGNED = "/v1/twilio/"  # Each of these routes checks Twilio's signature instead.
# Any page may load these. The widget shares the console's code for audio.
_WIDGET_FILES = re.compile(r"/widget\.js|/widget/.*|/console/[\w-]+\.js")
_FOR_ANY_PAGE = {
    "access-control-allow-origin": "*",
    "cross-origin-resource-policy": "cross-origin",
    "cache-control": "no-cache",  # Or a browser could mix the files of two versions.
}
_FOR_CALLERS = re.compile(r"/v1/realtime(/untruncated|/calls)?")
_HANG_UP = re.compile(r"/v1/realtime/calls/([^/]+)/hangup")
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


def address_of(request: HTTPConnection) -> str:
    """The caller's own, if the request came through one of `server.proxies`."""
    return request.client.host if request.client else ""


def key_for(settings: Server, widget: Widget) -> str:
    """The server's key. Settings that show that others can reach the server require one."""
    if not all(is_loopback(urlsplit(origin).hostname or "") for origin in widget.origins):
        return server_key("widget.origins")
    return server_key("server.hosts" if settings.hosts else "")


class Access:
    def __init__(self, app: ASGIApp, settings: Server, widget: Widget, shared: SharedState, key: str) -> None:
        self._app, self._settings, self._widget, self._shared, self._key = app, settings, widget, shared, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def to_any_page(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_FOR_ANY_PAGE)
            await send(message)

        # A widget on a site that is not allowed must be able to read that it is not.
        is_open = scope["path"] == WIDGET_SECRETS or _WIDGET_FILES.fullmatch(scope["path"])
        refusal = await self._refusal(HTTPConnection(scope))
        return await (refusal or self._app)(scope, receive, to_any_page if is_open else send)

    async def _refusal(self, request: HTTPConnection) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        if path.startswith(_SIGNED):
            return None
        if path != "/healthz" and not self._is_ours(host):
            problem = f"The host {host!r:.80} is not allowed. Add it to server.hosts."
            return failure(403, problem, "host_not_allowed")
        if _WIDGET_FILES.fullmatch(path):
            return None
        origin, key = request.headers.get("origin", "").lower(), key_of(request)
        is_trusted = not origin or origin in (*self._settings.origins, f"http://{host}", f"https://{host}")
        if path == WIDGET_SECRETS:
            # With no key, a trusted page could already do more than the widget can.
            may_call = origin in self._widget.origins or (is_trusted and not self._key)
            return None if may_call else _not_from(origin, "widget.origins")
        is_widget = path == "/v1/realtime" and key.startswith(WIDGET_PREFIX)
        if not (is_trusted or (is_widget and origin in self._widget.origins)):
            return _not_from(origin, "server.origins")
        if not self._key or _PUBLIC.fullmatch(path) or hmac.compare_digest(key.encode(), self._key.encode()):
            return None
        if key.startswith(SECRET_PREFIX) and await self._secret_opens(path, key):
            return None
        problem = "The key is missing, wrong or expired. Send it as a Bearer token."
        return failure_of(HTTPException(401, problem, {"www-authenticate": "Bearer"}))

    async def _secret_opens(self, path: str, key: str) -> bool:
        if call := _HANG_UP.fullmatch(path):
            return await self._shared.may_hang_up(call[1], key)
        is_for_it = path == "/v1/realtime" if key.startswith(WIDGET_PREFIX) else _FOR_CALLERS.fullmatch(path)
        return bool(is_for_it and await self._shared.secret_of(key))

    def _is_ours(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but its pages cannot have our address."""
        found = _HOST.fullmatch(host)
        name = (found["ipv6"] or found["name"]) if found else ""
        try:
            ip_address(name)
        except ValueError:
            return name in ("localhost", *self._settings.hosts)
        return True


def _not_from(origin: str, setting: str) -> Response:
    problem = f"Pages from {origin!r:.80} are not allowed. Add that to {setting}."
    return failure(403, problem, "origin_not_allowed")
