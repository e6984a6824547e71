"""SIP over UDP, where a datagram may be lost or come twice: RFC 3261's section 17, which aiosipua lacks."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any, cast

from aiosipua import CSeq, Dialog, SipDigestAuth, SipMessage, SipRequest, SipResponse, generate_branch
from aiosipua import create_dialog_from_request as dialog_from
from aiosipua.auth import answer_challenge
from aiosipua.message import missing_required_headers
from aiosipua.transaction import T1, T2, TIMER_H

from halfbeat.transports.sip.addresses import Address

USER_AGENT = "halfbeat"
_REASONS = {302: "Moved Temporarily", 420: "Bad Extension", 482: "Loop Detected", 489: "Bad Event"}


class ServerTransaction:
    """A request that has arrived. `number` is its CSeq."""

    def __init__(self, request: SipRequest, number: int, source: Address, layer: "Transactions") -> None:
        self.request, self.number, self.source, self._layer = request, number, source, layer
        top, *others = request.via
        self.branch = top.branch
        # A sender that names another host than its own is behind NAT, and is answered where it is.
        port = source[1] if "rport" in top.params or top.host.strip("[]") != source[0] else top.port or 5060
        self.reply_to = source[0], port if 0 < port < 2**16 else source[1]
        top.params |= {"received": source[0]} | ({"rport": str(source[1])} if "rport" in top.params else {})
        request.via = [top, *others]
        self.sent = b""

    def respond(
        self, status: int, dialog: Dialog | None = None, headers: Mapping[str, str] = {}, sdp: str = ""
    ) -> None:
        request = self.request
        response = (dialog or dialog_from(request)).create_response(request, status, _REASONS.get(status, ""))
        for route in request.get_header_values("record-route") if status < 300 else ():
            response.add_header("Record-Route", route)
        for name, value in {"Server": USER_AGENT, **headers}.items():
            response.set_header(name, value)
        if sdp:
            response.content_type, response.text = "application/sdp", sdp
        self.sent = bytes(response)
        self._layer.send_response(self, until_acknowledged=request.method == "INVITE" and status >= 200)


class Transactions(asyncio.DatagramProtocol):
    """`on_request` gets each request once. One that `admits` turns away leaves nothing behind."""

    def __init__(
        self,
        admits: Callable[[ServerTransaction], bool],
        on_request: Callable[[ServerTransaction], None],
        credentials: SipDigestAuth | None,
    ) -> None:
        self._admits, self._on_request, self._credentials = admits, on_request, credentials
        self._received: dict[object, ServerTransaction] = {}
        self._unacknowledged: dict[tuple[str | None, int], asyncio.Task[None]] = {}
        self._awaited: dict[str | None, asyncio.Future[SipResponse]] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.DatagramTransport, transport)
        self.bound: Address = transport.get_extra_info("sockname")[:2]

    def close(self) -> None:
        for repeating in self._unacknowledged.values():
            repeating.cancel()
        self._socket.close()

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        with contextlib.suppress(ValueError):  # It is not SIP, as a keep-alive is not.
            message = SipMessage.parse(data)
            if isinstance(message, SipResponse):
                self._take_response(message)
            elif not missing_required_headers(message) and (cseq := message.cseq):
                self._take_request(ServerTransaction(message, cseq.seq, addr[:2], self))

    async def request(self, request: SipRequest, dialog: Dialog, to: Address) -> SipResponse | None:
        """Its final response, once any challenge has been answered. None if none comes in 32 seconds."""
        request.set_header("User-Agent", USER_AGENT)
        response = await self._exchange(request, to)
        for status in (407, 401):  # A proxy may ask, and then the server behind it.
            if response and response.status_code == status and (credentials := self._credentials):
                if not (
                    proof := answer_challenge(credentials, response, status, request.method, request.uri)
                ):
                    break
                [via] = request.via
                via.params["branch"] = generate_branch()
                request.via, request.cseq = [via], CSeq(dialog.next_cseq(), request.method)
                request.set_header(*proof)
                response = await self._exchange(request, to)
        return response

    def send_response(self, transaction: ServerTransaction, until_acknowledged: bool) -> None:
        self._socket.sendto(transaction.sent, transaction.reply_to)
        if until_acknowledged and self._received.get(_key(transaction)) is transaction:
            key = transaction.request.call_id, transaction.number
            self.stop_repeating(*key)
            task = self._unacknowledged[key] = asyncio.create_task(
                self._repeat(transaction.sent, transaction.reply_to)
            )
            task.add_done_callback(lambda _: task.cancelled() or self._unacknowledged.pop(key, None))

    def stop_repeating(self, call_id: str | None, number: int) -> None:
        """The answer to that INVITE has arrived."""
        if repeating := self._unacknowledged.pop((call_id, number), None):
            repeating.cancel()

    def _take_request(self, transaction: ServerTransaction) -> None:
        if first := self._received.get(key := _key(transaction)):
            if first.sent:
                self._socket.sendto(first.sent, first.reply_to)
        elif self._admits(transaction):
            if transaction.request.method == "ACK":
                self.stop_repeating(transaction.request.call_id, transaction.number)
            else:
                self._received[key] = transaction
                asyncio.get_running_loop().call_later(TIMER_H, self._received.pop, key)
            self._on_request(transaction)

    def _take_response(self, response: SipResponse) -> None:
        awaited = self._awaited.get(response.via[0].branch) if response.via else None
        if awaited and not awaited.done() and response.status_code >= 200:
            awaited.set_result(response)

    async def _exchange(self, request: SipRequest, to: Address) -> SipResponse | None:
        branch, data = request.via[0].branch, bytes(request)
        response = self._awaited[branch] = asyncio.get_running_loop().create_future()
        self._socket.sendto(data, to)
        repeating = asyncio.create_task(self._repeat(data, to))
        try:
            await asyncio.wait([response, repeating], return_when=asyncio.FIRST_COMPLETED)
        finally:
            repeating.cancel()
            del self._awaited[branch]
        return response.result() if response.done() else None

    async def _repeat(self, data: bytes, to: Address) -> None:
        interval, until = T1, time.monotonic() + TIMER_H
        while time.monotonic() + interval < until:
            await asyncio.sleep(interval)
            self._socket.sendto(data, to)
            interval = min(2 * interval, T2)


def _key(transaction: ServerTransaction) -> object:
    return transaction.request.call_id, transaction.request.method, transaction.number, transaction.branch
