"""The SIP port: who may call, and which call each request belongs to."""

import asyncio
import contextlib
import logging
import math
import os
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager
from ipaddress import ip_address, ip_network

from aiosipua import SipDigestAuth
from aiosipua.dialog import dialog_matches

from halfbeat.agent.agent import Agent
from halfbeat.dialogue.options import CallOrigin
from halfbeat.errors import BusyError, InputError, SettingError
from halfbeat.runtime import metrics
from halfbeat.settings.sip import Sip
from halfbeat.transports.phone import converse
from halfbeat.transports.sip.addresses import number_of
from halfbeat.transports.sip.call import ALLOW, METHODS, SipCall
from halfbeat.transports.sip.media import open_stream
from halfbeat.transports.sip.registration import SipRegistration
from halfbeat.transports.sip.transactions import ServerTransaction, Transactions

log = logging.getLogger(__name__)
Seating = Callable[[CallOrigin, SipCall], AbstractContextManager[None]]
PARTING_SECONDS = 2  # For the last BYEs to be answered, when the server stops.
WARN_EVERY_SECONDS = 60


def credentials_of(settings: Sip) -> SipDigestAuth | None:
    if not (variable := settings.password_env):
        return None
    if not (password := os.environ.get(variable)):
        shown = variable if variable.isupper() else "the variable that sip.password_env names"
        raise SettingError(f"The SIP account has no password. Set {shown} to it.")
    return SipDigestAuth(settings.auth_user or settings.user or "", password)


class SipEndpoint:
    """`seat` holds a call's place on the server, or raises BusyError."""

    def __init__(self, agent: Agent, settings: Sip, seat: Seating) -> None:
        self._agent, self._settings, self._seat = agent, settings, seat
        self._networks = [ip_network(each) for each in settings.allow]
        self._transactions = Transactions(self._admits, self._take, credentials_of(settings))
        self._registration = SipRegistration(settings, self._transactions) if settings.server else None
        self._calls: dict[str | None, SipCall] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._warned_at, self._stopping = -math.inf, False

    @contextlib.asynccontextmanager
    async def serving(self, bound: socket.socket) -> AsyncIterator[None]:
        """On leaving, it hangs up on whoever is left, and takes its registration back."""
        logging.getLogger("aiosipua").setLevel(logging.ERROR)  # A stranger could fill the log with warnings.
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: self._transactions, sock=bound)
        keeping = self._registration and asyncio.create_task(self._registration.keep())
        try:
            yield
        finally:
            self._stopping, parting = True, set(self._running)
            for call in self._calls.values():
                call.end("hang_up")
            if keeping and self._registration:
                keeping.cancel()
                parting.add(asyncio.create_task(self._registration.leave()))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*parting), PARTING_SECONDS)
            self._transactions.close()

    def _trusts(self, host: str) -> bool:
        if self._registration and host in self._registration.hosts:
            return True
        return any(ip_address(host) in network for network in self._networks)

    def _call_of(self, transaction: ServerTransaction) -> SipCall | None:
        call = self._calls.get(transaction.request.call_id)
        return call if call and dialog_matches(call.dialog, transaction.request) else None

    def _admits(self, transaction: ServerTransaction) -> bool:
        """Past a proxy, a call's later requests may come straight from the phone, which knows our tag."""
        if self._trusts(host := transaction.source[0]) or self._call_of(transaction):
            return True
        if transaction.request.method == "INVITE":
            transaction.respond(403)
            metrics.REQUESTS.labels("sip", 403).observe(0)
            if time.monotonic() > self._warned_at + WARN_EVERY_SECONDS:
                self._warned_at = time.monotonic()
                log.warning(
                    "A SIP call from %s was refused. If that is your provider, add it to sip.allow.", host
                )
        return False

    def _take(self, transaction: ServerTransaction) -> None:
        request, call = transaction.request, self._call_of(transaction)
        required = [] if request.method in ("ACK", "CANCEL") else request.get_header_values("require")
        if request.method not in METHODS:
            transaction.respond(405, headers=ALLOW)
        elif required:
            transaction.respond(420, headers={"Unsupported": ", ".join(required)})
        elif request.method == "OPTIONS":
            transaction.respond(200, headers={**ALLOW, "Accept": "application/sdp"})
        elif request.method == "CANCEL":
            self._cancel(transaction)
        elif call:
            call.take(transaction)
        elif request.to_addr and request.to_addr.tag:
            if request.method != "ACK":
                transaction.respond(481)
        elif request.method == "INVITE":
            self._invite(transaction)
        elif request.method != "ACK":
            transaction.respond(200 if request.method == "NOTIFY" else 481)  # A PBX's news of voicemail.

    def _cancel(self, transaction: ServerTransaction) -> None:
        call = self._calls.get(transaction.request.call_id)
        if call and call.invite.branch == transaction.branch:
            transaction.respond(200, call.dialog)
            call.cancel()
        else:
            transaction.respond(481)

    def _invite(self, invite: ServerTransaction) -> None:
        if invite.request.call_id in self._calls:
            invite.respond(482)  # The same call, by a second route.
        elif self._stopping:
            invite.respond(503)
        else:
            call = self._calls[invite.request.call_id] = SipCall(invite, self._transactions, self._settings)
            invite.respond(100, call.dialog)
            self._running.add(task := asyncio.create_task(self._carry(call)))
            task.add_done_callback(self._running.discard)

    async def _carry(self, call: SipCall) -> None:
        started, settings, invite = time.monotonic(), self._settings, call.invite
        origin = CallOrigin("sip", number_of(invite.request), invite.source[0])
        try:
            with self._seat(origin, call):
                async with open_stream(
                    self._transactions.bound[0], settings.rtp_ports, self._trusts
                ) as stream:
                    if line := await call.answer(stream):
                        await converse(self._agent, origin, line)
        except BusyError as error:
            forward_to = None if error.reason == "caller" else settings.forward_to
            call.refuse(503 if error.reason == "stopping" else 486, forward_to)
        except InputError as error:
            log.warning("A SIP call was refused. %s", error)
            call.refuse(488)
        except Exception:
            log.exception("A SIP call failed")
        call.refuse(503, settings.forward_to)
        metrics.REQUESTS.labels("sip", call.status).observe(seconds := time.monotonic() - started)
        if self._agent.settings.server.log_requests:
            fields = {"route": "sip", "status": call.status, "ms": round(seconds * 1000, 1)}
            log.info("request", extra={"fields": fields})
        try:
            await call.hang_up()
        finally:
            del self._calls[invite.request.call_id]
