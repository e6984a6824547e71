"""One call's RTP socket: whose packets it takes, and the steady stream that it sends."""

import asyncio
import contextlib
import errno
import random
import secrets
import socket
import time
from collections.abc import AsyncIterator, Callable
from typing import Any, cast

from aiortc.rtp import RtpPacket, is_rtcp

from halfbeat.speech.audio import from_pcm
from halfbeat.transports.reply_player import ReplyPlayer
from halfbeat.transports.sip.addresses import Address, family_of
from halfbeat.transports.sip.codecs import PayloadCodec
from halfbeat.transports.sip.receiver import RtpReceiver
from halfbeat.transports.sip.sdp import CLOCK_RATE, PACKET_MS, AudioTerms

PACKET_SECONDS, PACKET_TICKS = PACKET_MS / 1000, CLOCK_RATE * PACKET_MS // 1000
SWITCH_SECONDS = 1.0  # Another sender is taken once the first has been silent for this long.


class RtpStream(asyncio.DatagramProtocol):
    """It takes audio from the host that the SDP names, or, for a peer behind NAT, from one it `trusts`."""

    def __init__(self, trusts: Callable[[str], bool]) -> None:
        self._trusts = trusts
        self.terms: AudioTerms | None = None
        self.heard_at = time.monotonic()
        self._sender: Address | None = None
        self._receiver: RtpReceiver | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.DatagramTransport, transport)
        self.port: int = transport.get_extra_info("sockname")[1]

    def agree(self, terms: AudioTerms) -> None:
        if not self.terms or terms.address != self.terms.address:
            self._sender = None
        if not self.terms or terms.codec != self.terms.codec:
            self.codec = PayloadCodec(terms.codec)
        self.terms = terms

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        source, now = addr[:2], time.monotonic()
        if not (terms := self.terms) or not (source[0] == terms.address[0] or self._trusts(source[0])):
            return
        if (
            self._sender
            and source not in (self._sender, terms.address)
            and now < self.heard_at + SWITCH_SECONDS
        ):
            return
        with contextlib.suppress(ValueError):  # It is not RTP.
            if not is_rtcp(data):
                packet = RtpPacket.parse(data)
                self._sender, self.heard_at = source, now
                if self._receiver:
                    self._receiver.add(packet, terms.keypad_type, now)

    async def run(self, receiver: RtpReceiver, player: ReplyPlayer, rate: int) -> None:
        """Until it is cancelled. Silence is sent too: it keeps NAT open, and the caller's buffer settled."""
        self._receiver, started, count, in_speech = receiver, time.monotonic(), 0, False
        source, number, first_tick = secrets.randbits(32), secrets.randbits(15), secrets.randbits(31)
        resumes = True
        while terms := self.terms:
            now = time.monotonic()
            if not in_speech:  # Silence that is overdue is left out. Sent late, it would deepen that buffer.
                count = max(count, int((now - started) / PACKET_SECONDS))
            in_speech = player.seconds > 0
            receiver.tick(now)
            samples = from_pcm(player.take(2 * rate * PACKET_MS // 1000, now))
            if terms.caller_listens:
                number, timestamp = (number + 1) % 2**16, (first_tick + count * PACKET_TICKS) % 2**32
                packet = RtpPacket(
                    terms.codec, resumes, number, timestamp, source, self.codec.encode(samples, rate)
                )
                behind_nat = self._sender and self._sender[0] != terms.address[0]
                self._socket.sendto(packet.serialize(), self._sender if behind_nat else terms.address)
            count, resumes = count + 1, not terms.caller_listens
            await asyncio.sleep(started + count * PACKET_SECONDS - time.monotonic())


@contextlib.asynccontextmanager
async def open_stream(
    host: str, ports: tuple[int, int], trusts: Callable[[str], bool]
) -> AsyncIterator[RtpStream]:
    """On an even port of the range, taken at random so that an earlier call's packets do not land in it."""
    even = range(ports[0] + ports[0] % 2, ports[1] + 1, 2)
    with socket.socket(family_of(host), socket.SOCK_DGRAM) as bound:
        for port in random.sample(even, min(len(even), 1_000)):
            with contextlib.suppress(OSError):
                bound.bind((host, port))
                break
        else:
            raise OSError(errno.EADDRINUSE, "No port of sip.rtp_ports is free. Widen the range")
        loop = asyncio.get_running_loop()
        transport, stream = await loop.create_datagram_endpoint(lambda: RtpStream(trusts), sock=bound.dup())
    try:
        yield stream
    finally:
        transport.abort()
