import asyncio
import contextlib
import socket
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal
from waiting import eventually

from halfbeat.lab.bench.sip.phone import SipPhone
from halfbeat.server.admission import Admission
from halfbeat.server.sip_port import sip_lifespan


@pytest.fixture
def trunk(agent, monkeypatch):
    """Opens the shared agent's SIP port in this process, where its calls can be seen."""
    with start_blocking_portal() as portal, contextlib.ExitStack() as held:

        def open_port(sip=(), seats=2, **changes):
            changes = {"phrases": {"welcome": "Hello."}, "generation_params": {"seed": 1}} | changes
            changes["sip"] = {"listen": "127.0.0.1:0", "allow": "127.0.0.1"} | dict(sip)
            settings, conversations, log = agent.settings.updated(changes), [], []

            def converse(on_event, settings, origin):
                noted = agent.converse(lambda event: (log.append(event), on_event(event)), settings, origin)
                conversations.append(noted)
                return noted

            def phone(**options):
                return held.enter_context(SipPhone(port, **options))

            (bound := socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", 0))
            admission = Admission({"calls": seats, "speech_streams": 2}, settings.server)
            router = sip_lifespan(SimpleNamespace(settings=settings, converse=converse), admission, bound)
            port, serving = bound.getsockname()[1], held.enter_context(contextlib.ExitStack())
            serving.enter_context(portal.wrap_async_context_manager(router.lifespan_context(None)))
            return SimpleNamespace(
                port=port,
                phone=phone,
                admission=admission,
                conversations=conversations,
                stop=serving.close,
                seen=lambda kind: [event for event in log if isinstance(event, kind)],
                is_idle=lambda: eventually(lambda: admission.idle, 20),
                tasks=lambda: portal.call(lambda: len(asyncio.all_tasks())),
            )

        monkeypatch.setattr("halfbeat.transports.sip.endpoint.PARTING_SECONDS", 0.05)
        monkeypatch.setattr("halfbeat.transports.sip.call.RING_SECONDS", 0)
        yield open_port
