"""Takes SIP calls for as long as the server runs."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from aiosipua.utils import format_addr
from fastapi import APIRouter

from halfbeat.agent.agent import Agent
from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import SettingError
from halfbeat.server.access import is_loopback
from halfbeat.server.admission import Admission
from halfbeat.settings.sip import Sip, host_and_port
from halfbeat.transports.sip.addresses import family_of
from halfbeat.transports.sip.call import SipCall
from halfbeat.transports.sip.endpoint import SipEndpoint, credentials_of

log = logging.getLogger(__name__)


@contextmanager
def claimed_for_sip(settings: Sip) -> Iterator[socket.socket | None]:
    """None if there is no phone line. A busy port or a missing password shows before the models load."""
    if not (settings.listen or settings.server):
        yield None
        return
    credentials_of(settings)
    if settings.listen:
        host, port = host_and_port(settings.listen)
    else:
        server = host_and_port(settings.server or "")[0]
        loopback, anywhere = ("::1", "::") if ":" in server else ("127.0.0.1", "0.0.0.0")
        host, port = loopback if is_loopback(server) else anywhere, 0
    with socket.socket(family_of(host), socket.SOCK_DGRAM) as bound:
        if bound.family == socket.AF_INET6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        try:
            bound.bind((host, port))
        except OSError as error:
            raise SettingError(
                f"Cannot take SIP calls on {format_addr(host, port)}: {error.strerror}. Change sip.listen."
            ) from error
        yield bound


def sip_lifespan(agent: Agent, admission: Admission, bound: socket.socket) -> APIRouter:
    """A router with no routes, which starts and stops with the application."""

    @contextmanager
    def seated(origin: CallOrigin, call: SipCall) -> Iterator[None]:
        with admission.seat(origin) as seat, seat.ending_when_idle(call, agent.settings.server.idle_seconds):
            yield

    endpoint = SipEndpoint(agent, agent.settings.sip, seated)
    log.info("Taking SIP calls at %s over UDP", format_addr(*bound.getsockname()[:2]))
    return APIRouter(lifespan=lambda _: endpoint.serving(bound))
