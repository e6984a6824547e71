"""Running the application on a socket, until it is told to stop and its calls have ended."""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from types import FrameType

import uvicorn

from halfbeat.agent.agent import Agent
from halfbeat.errors import SettingError
from halfbeat.server.access import is_loopback, server_key
from halfbeat.server.admission import Admission
from halfbeat.server.app import create_app
from halfbeat.server.limits import STALL_SECONDS
from halfbeat.server.memory import start_trimming_memory
from halfbeat.server.records import log_as_json
from halfbeat.server.sip_port import claimed_for_sip, sip_lifespan

log = logging.getLogger(__name__)
LARGEST_EVENT_BYTES = 21 * 2**20  # The protocol's 15 MiB of audio, as base64.
# The event loop waits this long for a busy thread after each system call, and a WebRTC call makes several
# every 20 ms. At Python's default of 5 ms its audio goes out late.
SWITCH_SECONDS = 0.001


class _Draining(uvicorn.Server):
    """At SIGTERM it finishes the work in progress. A second signal, or Ctrl-C, stops it at once."""

    def __init__(self, config: uvicorn.Config, admission: Admission, seconds: float) -> None:
        super().__init__(config)
        self._admission, self._seconds, self._until = admission, seconds, 0.0
        self._calls_told = 0

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig != signal.SIGTERM or self._admission.draining:
            super().handle_exit(sig, frame)
        self._until, self._admission.draining = time.monotonic() + self._seconds, True

    async def on_tick(self, counter: int) -> bool:
        if (exits := await super().on_tick(counter)) or not self._admission.draining:
            return exits
        self._admission.end_idle_calls()
        calls, left = self._admission.calls, self._until - time.monotonic()
        if calls and left <= 0:
            log.warning("Stopping now, with calls in progress: %d. server.drain_seconds has passed.", calls)
        elif calls and calls != self._calls_told:
            log.info("Stopping within %.0f s, or at a second signal. Calls in progress: %d.", left, calls)
        self._calls_told = calls
        return self._admission.idle or left <= 0


def claimed(host: str, port: int) -> socket.socket:
    server_key("" if is_loopback(host) else f"Listening on {host or 'every address'}")
    # asyncio turns Nagle's delay off only for sockets that name their protocol.
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP
    )
    if os.name == "posix":  # On Windows this option takes a port that another program is using.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    if (
        sys.platform == "linux"
    ):  # Or a socket that is closed with data unsent waits for a frozen client for ever.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALL_SECONDS * 1000)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise SettingError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from error
    return listener


def settle(agent: Agent) -> None:
    """Once the models are loaded."""
    sys.setswitchinterval(SWITCH_SECONDS)
    start_trimming_memory(lambda: not agent.live_index or agent.live_index.has_caught_up)


def announce(host: str, port: int) -> None:
    log.info("Ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)


def serve(agent: Agent, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Serve the agent, with its Python tools, as `halfbeat serve` does. Returns when it is stopped."""
    run_server(lambda: agent, host, port)


def run_server(make_agent: Callable[[], Agent], host: str, port: int, json_logs: bool = False) -> None:
    """Serve until stopped. The port is claimed first, so that a busy one fails before the models load."""
    with claimed(host, port) as listener, claimed_for_sip((agent := make_agent()).settings.sip) as sip_socket:
        app = create_app(agent)
        if sip_socket:
            app.include_router(sip_lifespan(agent, app.state.admission, sip_socket))
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",
            loop="asyncio",  # Ray installs others, which uvicorn would then prefer.
            http="h11",
            proxy_headers=False,  # The application reads them, by server.proxies.
            ws_max_size=LARGEST_EVENT_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        settle(agent)
        listener.listen()
        announce(host, listener.getsockname()[1])
        if json_logs:
            log_as_json()
        _Draining(config, app.state.admission, agent.settings.server.drain_seconds).run([listener])
