"""Stays registered with a provider or a PBX, through outages and restarts."""

import asyncio
import contextlib
import logging
import socket

from aiosipua import Dialog, SipResponse, generate_call_id, generate_tag, stringify_uri
from aiosipua.utils import format_addr

from halfbeat.runtime import metrics
from halfbeat.settings.sip import Sip, host_and_port
from halfbeat.transports.sip.addresses import Address, family_of, own_address
from halfbeat.transports.sip.transactions import Transactions

log = logging.getLogger(__name__)
LEAST_EXPIRES = 120
RETRY_SECONDS = 5
LONGEST_RETRY_SECONDS = 600  # After a wrong password. Providers block an address that keeps trying one.


class SipRegistration:
    """It renews long before the binding runs out: a registrar that restarts forgets it, and says nothing."""

    def __init__(self, settings: Sip, transactions: Transactions) -> None:
        self._settings, self._transactions = settings, transactions
        domain = settings.domain or settings.server
        self._name = f"sip:{settings.user}@{domain}"
        self._dialog = Dialog(
            generate_call_id("halfbeat"), generate_tag(), "", self._name, self._name, f"sip:{domain}"
        )
        self._expires = max(LEAST_EXPIRES, round(2 * settings.refresh_seconds))
        self._server: Address | None = None
        self._contact = self._news = ""
        self._outages = self._refusals = 0
        self.hosts: set[str] = set()  # The server's, which calls may come from.

    async def keep(self) -> None:
        """Until it is cancelled."""
        metrics.REGISTERED.labels(self._settings.server).set(0)
        while True:
            try:
                wait = await self._renew()
            except OSError as error:
                self._report(f"Cannot reach {self._settings.server}: {error.strerror}. Check sip.server.")
                wait = RETRY_SECONDS
            await asyncio.sleep(wait)

    async def leave(self) -> None:
        if self._server and not (self._outages or self._refusals):
            with contextlib.suppress(OSError):
                await self._register(self._server, 0)

    async def _renew(self) -> float:
        """Returns how long to wait before the next time."""
        settings = self._settings
        server = self._server = await self._find_server()
        response = await self._register(server, self._expires)
        if response and response.status_code == 423:
            self._expires = max(_seconds(response.get_header("min-expires")), self._expires)
            response = await self._register(server, self._expires)
        if not response:
            self._outages += 1
            self._report(f"{settings.server} does not answer over UDP. Check sip.server and the firewall.")
            return 0
        problem = f"{settings.server} refused it with {response.status_code} {response.reason_phrase:.60}."
        if response.status_code in (401, 403, 404, 407):
            self._refusals += 1
            self._report(f"{problem} Check sip.user, sip.auth_user, sip.domain and the password.")
            return min(settings.refresh_seconds * 2.0 ** min(self._refusals - 1, 10), LONGEST_RETRY_SECONDS)
        if response.status_code >= 300:
            self._outages += 1
            self._report(problem)
            return min(settings.refresh_seconds, 3 * RETRY_SECONDS)
        self._outages = self._refusals = 0
        self._report("")
        return min(settings.refresh_seconds, max(self._granted(response) / 2, 1))

    async def _find_server(self) -> Address:
        """The same one as before while it answers, and otherwise the name's next."""
        found = await asyncio.get_running_loop().getaddrinfo(
            *host_and_port(self._settings.server or ""),
            family=family_of(self._transactions.bound[0]),
            type=socket.SOCK_DGRAM,
        )
        addresses = sorted((str(each[4][0]), int(each[4][1])) for each in found)
        self.hosts = {host for host, _ in addresses}
        if self._server in addresses and not self._outages:
            return self._server
        return addresses[self._outages % len(addresses)]

    async def _register(self, server: Address, expires: int) -> SipResponse | None:
        own = own_address(self._settings, self._transactions.bound, server)
        self._contact = f"sip:{self._settings.user}@{format_addr(*own)}"
        request = self._dialog.create_request("REGISTER", via_host=own[0], via_port=own[1])
        request.set_header("Contact", f"<{self._contact}>")
        request.set_header("Expires", str(expires))
        return await self._transactions.request(request, self._dialog, server)

    def _granted(self, response: SipResponse) -> int:
        """The response lists other devices' bindings too."""
        ours = (each for each in response.contact if stringify_uri(each.uri).startswith(self._contact))
        given = next((each.params.get("expires") for each in ours), None) or response.get_header("expires")
        return _seconds(given) or self._expires

    def _report(self, problem: str) -> None:
        metrics.REGISTERED.labels(self._settings.server).set(not problem)
        news = f"Not registered as {self._name}. {problem}" if problem else f"Registered as {self._name}."
        if news != self._news:
            log.log(logging.WARNING if problem else logging.INFO, "%s", news)
        self._news = news


def _seconds(header: str | None) -> int:
    return int(header) if header and header.isdecimal() and len(header) < 10 else 0
