"""One incoming call's signalling, from its INVITE to its BYE."""

import asyncio
import contextlib
import logging
import re

from aiosipua import SipRequest, create_dialog_from_request, parse_params, parse_uri
from aiosipua.dialog import remote_cseq_valid
from aiosipua.utils import format_addr

from halfbeat.call.events import Parting
from halfbeat.errors import InputError
from halfbeat.settings.sip import SIP_PORT, Sip
from halfbeat.transports.sip.addresses import Address, own_address, uri_for, uri_in, usable
from halfbeat.transports.sip.line import SipLine, happens
from halfbeat.transports.sip.media import RtpStream
from halfbeat.transports.sip.receiver import EVENT_KEYS
from halfbeat.transports.sip.sdp import SdpSession, sdp_in
from halfbeat.transports.sip.transactions import ServerTransaction, Transactions

log = logging.getLogger(__name__)
METHODS = "INVITE", "ACK", "CANCEL", "BYE", "OPTIONS", "UPDATE", "INFO", "NOTIFY"
ALLOW = {"Allow": ", ".join(METHODS)}
RING_SECONDS = 0.25  # A call that is dropped at once starts no conversation.
CROSSING_SECONDS = 2  # For the BYE of a caller whose CANCEL crossed our answer.


class SipCall:
    """`status` is the final response to its INVITE, once there is one."""

    def __init__(self, invite: ServerTransaction, transactions: Transactions, settings: Sip) -> None:
        self.invite, self._transactions, self._settings = invite, transactions, settings
        request = invite.request
        self.dialog = dialog = create_dialog_from_request(request)
        dialog.local_uri, dialog.remote_uri = (uri_in(request.get_header(name)) for name in ("to", "from"))
        dialog.remote_target = uri_in(request.get_header("contact"))
        dialog.route_set = request.get_header_values("record-route")  # aiosipua has a caller's order.
        self._own = own_address(settings, transactions.bound, invite.source)
        self._contact = {"Contact": f"<sip:{format_addr(*self._own)}>"}
        self._peer = self._next_hop(invite)
        self.status = 0
        self.over, self._acknowledged, self._caller_left = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._line: SipLine | None = None
        self._offered_in: int | None = None  # The INVITE whose ACK will bring the answer.
        self._refers: list[SipRequest] = []
        self._unreported: list[SipRequest] = []  # Those of them whose phone may still be ringing.
        self._cancelled = False

    def refuse(self, status: int, forward_to: str | None = None) -> None:
        """Unless the call has had its answer."""
        if not self.status:
            moved = forward_to and {"Contact": f"<{uri_for(forward_to, self._settings, self.invite.source)}>"}
            self.status = 302 if moved else status
            self.invite.respond(self.status, self.dialog, moved or {})

    async def answer(self, stream: RtpStream) -> SipLine | None:
        """None if the caller does not stay. Raises InputError if its audio cannot be agreed."""
        self._stream, self._session = stream, SdpSession((self._own[0], stream.port), self.invite.source)
        sdp = self._negotiate(self.invite)
        if not self.status:
            self.invite.respond(180, self.dialog, self._contact)
        if await happens(self.over, RING_SECONDS):
            return None
        self.status = 200
        self.invite.respond(200, self.dialog, self._contact | ALLOW, sdp)
        if not await happens(self._acknowledged, self._settings.timeout_seconds):
            log.warning("A SIP call's answer was never acknowledged. Behind NAT, set sip.public_address.")
        elif not self.over.is_set():
            self._line = SipLine(stream, self._settings, self.over, self._refer)
        return self._line

    @property
    def idle_seconds(self) -> float:
        return line.idle_seconds if (line := self._line) else 0

    def end_idle(self) -> None:
        self.end("silence")

    def end(self, parting: Parting | None = None) -> None:
        if self._line:
            self._line.parting = parting
        self.over.set()
        self._acknowledged.set()

    async def hang_up(self) -> None:
        self.end()
        self._line = None
        if self.status != 200:
            return
        if not await happens(self._caller_left, CROSSING_SECONDS * self._cancelled):
            await self._transactions.request(self._request("BYE"), self.dialog, self._peer)
        self._transactions.stop_repeating(self.dialog.call_id, self.invite.number)

    def cancel(self) -> None:
        self.refuse(487)
        if not self._acknowledged.is_set():
            self._cancelled = True
            self.end()

    def take(self, transaction: ServerTransaction) -> None:
        """A request within the call."""
        request = transaction.request
        if request.method == "ACK":
            self._take_ack(transaction)
        elif request.method == "BYE":
            transaction.respond(200)
            self.refuse(487)
            self._caller_left.set()
            self.end()
        elif request.method == "NOTIFY":  # A report may overtake an earlier one, so any order will do.
            self._take_report(transaction)
        elif self.over.is_set():
            transaction.respond(481)
        elif request.method == "INFO":
            transaction.respond(200)
            if self._line and (key := _key_in(request)):
                self._line.press(key)
        elif self.status != 200 or not remote_cseq_valid(self.dialog, request):
            transaction.respond(500, headers={"Retry-After": "1"})
        else:
            self._renegotiate(transaction)

    def _negotiate(self, transaction: ServerTransaction) -> str:
        """The SDP for the response."""
        if offer := sdp_in(transaction.request):
            answer, terms = self._session.answer(offer)
            self._stream.agree(terms)
            return answer
        if transaction.request.method != "INVITE":
            return ""
        self._offered_in = transaction.number
        return self._session.offer()

    def _renegotiate(self, transaction: ServerTransaction) -> None:
        """A hold, its end, another codec or address, or only a session timer's refresh."""
        try:
            sdp = self._negotiate(transaction)
        except InputError:
            transaction.respond(488)  # The call goes on as it was.
            return
        if contact := transaction.request.get_header("contact"):
            self.dialog.remote_target = uri_in(contact)
        transaction.respond(200, self.dialog, self._contact | ALLOW, sdp)
        if self._stream.terms:
            self._acknowledged.set()  # The first ACK may have been lost or overtaken.
        if self._line:
            self._line.renegotiated()

    def _take_ack(self, transaction: ServerTransaction) -> None:
        if self.status != 200 or self.over.is_set():
            return
        if transaction.number == self._offered_in:
            self._offered_in = None
            with contextlib.suppress(InputError):
                self._stream.agree(self._session.accept(sdp_in(transaction.request)))
            if self._line:
                self._line.renegotiated()
        if not self._stream.terms:
            log.warning("A SIP call was ended, since its ACK agreed to neither G.711 nor G.722.")
            self.end()
        self._acknowledged.set()

    def _take_report(self, transaction: ServerTransaction) -> None:
        event, _, parameters = (transaction.request.get_header("event") or "").partition(";")
        expected = self._refers and event.strip().lower() == "refer"
        transaction.respond(200 if expected else 489)
        status = re.match(r"\s*SIP/2\.0\s+([1-6][0-9][0-9])", transaction.request.text)
        if not (expected and status and self._line and int(status[1]) >= 200):
            return
        # A report need not name the first REFER (RFC 3515), and some phones name none.
        named = parse_params(parameters).get("id")
        found = (each for each in self._refers if each.cseq and str(each.cseq.seq) == named)
        refer = next(found, (self._unreported or self._refers[-1:])[0])
        self._unreported = [each for each in self._unreported if each is not refer]
        # That an earlier transfer has at last rung out says nothing of this one.
        if (answered := int(status[1]) < 300) or refer is self._refers[-1]:
            self._line.transfer_ended(answered)

    async def _refer(self, to: str) -> bool:
        self._refers.append(request := self._request("REFER"))
        self._unreported.append(request)
        target = uri_for(to, self._settings, self.invite.source)
        headers = {"Refer-To": f"<{target}>", "Referred-By": f"<{self.dialog.local_uri}>", **self._contact}
        for name, value in headers.items():
            request.set_header(name, value)
        response = await self._transactions.request(request, self.dialog, self._peer)
        if response and response.status_code >= 300:
            self._unreported = [each for each in self._unreported if each is not request]
            log.warning(
                "A transfer was refused with %d. Have the provider allow REFER.", response.status_code
            )
        return bool(response and response.status_code < 300)

    def _request(self, method: str) -> SipRequest:
        return self.dialog.create_request(method, via_host=self._own[0], via_port=self._own[1])

    def _next_hop(self, invite: ServerTransaction) -> Address:
        """Whoever sent the INVITE, unless that is a proxy which has not asked to stay in the call."""
        if self.dialog.route_set or len(invite.request.via) == 1:
            return invite.reply_to
        phone = parse_uri(self.dialog.remote_target)
        return usable(phone.host, phone.port or SIP_PORT, invite.source) or invite.reply_to


def _key_in(info: SipRequest) -> str:
    """The key in an INFO, which some exchanges send in place of RFC 4733's events."""
    if not (info.content_type or "").lower().startswith("application/dtmf"):
        return ""
    signal = re.match(r"\s*(?:signal\s*=\s*)?(1[01]|[0-9*#])(?!\S)", info.text, re.IGNORECASE)
    return "" if not signal else EVENT_KEYS[int(signal[1])] if signal[1].isdigit() else signal[1]
