"""A SIP caller on loopback, whose line can lose and delay packets."""

import contextlib
import heapq
import math
import random
import select
import socket
import struct
import threading
import time
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np
from aiortc.rtp import RtpPacket
from aiosipua import (
    SipDigestAuth,
    SipMessage,
    SipRequest,
    SipResponse,
    generate_branch,
    generate_tag,
    parse_sdp,
)
from aiosipua.auth import answer_challenge

from halfbeat.speech.audio import AUDIBLE, Audio, Samples
from halfbeat.transports.sip.codecs import PayloadCodec
from halfbeat.transports.sip.media import PACKET_SECONDS, PACKET_TICKS
from halfbeat.transports.sip.receiver import EVENT_KEYS
from halfbeat.transports.sip.sdp import PCMU

PATIENCE_SECONDS = 60
KEYPAD_TYPE = 96
CALLED = "sip:desk@shop.example"


class SipPhone:
    """Its packets are lost with the chance `loss`, and stray by up to `jitter` seconds either way.

    Times are on the monotonic clock.
    """

    def __init__(
        self,
        port: int,
        number: str = "+15555550123",
        codec: int = PCMU,
        loss: float = 0,
        jitter: float = 0,
        seed: int = 0,
        host: str = "127.0.0.1",
    ) -> None:
        self._server, self._loss, self._jitter, self._draw = (
            ("127.0.0.1", port),
            loss,
            jitter,
            random.Random(seed),
        )
        self.signalling, self.media = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        for each in (self.signalling, self.media):
            each.bind((host, 0))
        self._address = "{}:{}".format(*self.signalling.getsockname())
        self._caller = number
        self.headers = {
            "From": f"<sip:{number}@carrier.example>;tag={generate_tag()}",
            "To": f"<{CALLED}>",
            "Call-ID": generate_tag(),
            "Contact": f"<sip:{self._address}>",
        }
        self.codec, self.muted, self.destination = codec, False, ("127.0.0.1", 0)
        self.packets: list[RtpPacket] = []
        self.played: list[tuple[float, Audio]] = []  # On a speaker that plays all that it is sent.
        self.last_sound = self._played_until = 0.0
        self._codecs = {kind: PayloadCodec(kind) for kind in (0, 8, 9)}
        self._number, self._unread = 0, list[SipRequest | SipResponse]()
        self._unsaid, self._keys = np.zeros(0, np.float32), list[int]()
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._said_until = time.monotonic()
        self._carrying = threading.Thread(target=self._carry)

    def __enter__(self) -> Self:
        self._carrying.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._carrying.join()
        self.signalling.close()
        self.media.close()

    def sdp(self, direction: str = "sendrecv") -> str:
        host, port = self.media.getsockname()
        return (
            f"v=0\r\no=- 1 {self._number} IN IP4 {host}\r\ns=-\r\nc=IN IP4 {host}\r\nt=0 0\r\n"
            f"m=audio {port} RTP/AVP {self.codec} {KEYPAD_TYPE}\r\n"
            f"a=rtpmap:{KEYPAD_TYPE} telephone-event/8000\r\na={direction}\r\n"
        )

    def send(
        self, method: str, body: str = "", headers: Mapping[str, str] = {}, about: SipRequest | None = None
    ) -> SipRequest:
        """An ACK or a CANCEL is `about` an INVITE."""
        self._number += not about
        via = f"SIP/2.0/UDP {self._address};branch={generate_branch()}"
        request = SipRequest(method=method, uri=CALLED, body=body.encode())
        fields = {
            "Via": about.get_header_values("via")[0] if about and method == "CANCEL" else via,
            "CSeq": f"{about.cseq.seq if about and about.cseq else self._number} {method}",
            **({"Content-Type": "application/sdp"} if body else {}),
        }
        for name, value in {**fields, **self.headers, **headers}.items():
            request.set_header(name, value)
        self.signalling.sendto(bytes(request), self._server)
        return request

    def receive(
        self, wanted: Callable[[SipRequest | SipResponse], bool], seconds: float = PATIENCE_SECONDS
    ) -> SipRequest | SipResponse:
        """Raises TimeoutError."""
        until = time.monotonic() + seconds
        while not (found := next(filter(wanted, self._unread), None)):
            self.signalling.settimeout(max(until - time.monotonic(), 0.001))
            self._unread.append(SipMessage.parse(self.signalling.recv(65_535)))
        self._unread = [each for each in self._unread if each is not found]
        return found

    def response_to(self, request: SipRequest) -> SipResponse:
        response = self.receive(
            lambda each: (
                isinstance(each, SipResponse) and each.status_code >= 200 and each.cseq == request.cseq
            )
        )
        assert isinstance(response, SipResponse)
        return response

    def answer(self, method: str, status: int = 200) -> SipRequest:
        """Wait for a request, and respond to it."""
        request = self.receive(lambda each: isinstance(each, SipRequest) and each.method == method)
        assert isinstance(request, SipRequest)
        self.signalling.sendto(bytes(SipResponse(request.headers, b"", status, "OK")), self._server)
        return request

    def invite(self, sdp: str | None = None, headers: Mapping[str, str] = {}) -> SipResponse:
        """Place the call, or change it. With an empty `sdp`, ours goes in the ACK."""
        response = self.response_to(
            invite := self.send("INVITE", self.sdp() if sdp is None else sdp, headers)
        )
        to = {"To": response.get_header("to") or ""}
        if response.status_code != 200:
            to["Via"] = invite.get_header_values("via")[0]
        else:
            self.headers |= to
            self.destination = parse_sdp(response.text).rtp_address or self.destination
        self.send("ACK", self.sdp() if sdp == "" else "", to, about=invite)
        return response

    def invite_with_digest(self, password: str) -> SipResponse:
        """For a proxy that challenges its callers."""
        account = SipDigestAuth(self._caller, password)
        proof = answer_challenge(account, self.invite(), 407, "INVITE", CALLED)
        return self.invite(headers=dict([proof] if proof else []))

    def hang_up(self) -> int:
        return self.response_to(self.send("BYE")).status_code

    def say(self, audio: Audio) -> float:
        """Returns at once, with the time of the first sample."""
        samples = audio.at(self._codecs[self.codec].rate).samples
        with self._lock:
            self._unsaid = samples
            return self._said_until

    def press(self, keys: str) -> None:
        with self._lock:
            self._keys += map(EVENT_KEYS.index, keys)

    def first_sound(self, since: float, seconds: float = PATIENCE_SECONDS) -> float:
        """Waits for it. Infinite if there is none."""
        while self.last_sound < since and time.monotonic() < since + seconds:
            time.sleep(PACKET_SECONDS)
        times = (
            at + np.flatnonzero(np.abs(audio.samples) > AUDIBLE) / audio.rate for at, audio in self.played
        )
        return float(next((at for loud in times for at in loud if at >= since), math.inf))

    def hear_out(self, since: float, quiet: float = 0.6) -> Audio:
        """What sounds from then until a pause of that length."""
        began = self.first_sound(since)
        while time.monotonic() < self.last_sound + quiet:
            time.sleep(PACKET_SECONDS)
        pieces = [audio for at, audio in self.played if at > began - 5 * PACKET_SECONDS]
        return Audio(np.concatenate([audio.samples for audio in pieces]), pieces[-1].rate)

    def _carry(self) -> None:
        started, count, number = self._said_until, 0, self._draw.randrange(2**16)
        in_flight: list[tuple[float, bytes]] = []
        key_began = -math.inf
        while not self._closed.is_set():
            due = started + (count + 1) * PACKET_SECONDS
            wait = min(due, in_flight[0][0] if in_flight else due) - time.monotonic()
            if select.select([self.media], [], [], max(wait, 0))[0]:
                with contextlib.suppress(ConnectionError):
                    self._play(RtpPacket.parse(self.media.recv(2_048)))
            if time.monotonic() >= due:
                count, number = count + 1, (number + 1) % 2**16
                packet = RtpPacket(self.codec, 0, number, count * PACKET_TICKS, 7, self._next_audio(due))
                if self._keys:  # Each is down for three packets, and its end is sent three times.
                    key_began = key_began if count - key_began < 6 else count
                    held = int(count - key_began) + 1
                    packet.payload_type, packet.timestamp = KEYPAD_TYPE, int(key_began) * PACKET_TICKS
                    key = self._keys.pop(0) if held == 6 else self._keys[0]
                    packet.payload = struct.pack(
                        "!BBH", key, 0x80 * (held > 3) | 10, min(held, 4) * PACKET_TICKS
                    )
                if self.destination[1] and not self.muted and self._draw.random() >= self._loss:
                    heapq.heappush(
                        in_flight, (due + self._draw.uniform(0, 2 * self._jitter), packet.serialize())
                    )
            while in_flight and in_flight[0][0] <= time.monotonic():
                self.media.sendto(heapq.heappop(in_flight)[1], self.destination)

    def _next_audio(self, due: float) -> bytes:
        codec = self._codecs[self.codec]
        size = round(codec.rate * PACKET_SECONDS)
        with self._lock:
            piece: Samples = self._unsaid[:size]
            self._unsaid, self._said_until = self._unsaid[size:], due
        return codec.encode(np.pad(piece, (0, size - len(piece))), codec.rate)

    def _play(self, packet: RtpPacket) -> None:
        codec, start = self._codecs[packet.payload_type], max(time.monotonic(), self._played_until)
        audio = Audio(codec.decode(packet.payload), codec.rate)
        self.packets.append(packet)
        self.played.append((start, audio))
        self._played_until = start + audio.seconds
        if len(loud := np.flatnonzero(np.abs(audio.samples) > AUDIBLE)):
            self.last_sound = start + loud[-1] / audio.rate
