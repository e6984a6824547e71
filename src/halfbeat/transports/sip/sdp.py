"""Agreeing on a call's audio: the codec, where it goes, and in which directions."""

import email
import secrets
from dataclasses import dataclass, replace

from aiosipua import (
    MediaDescription,
    SdpMessage,
    SdpNegotiationError,
    SipRequest,
    build_sdp,
    negotiate_sdp,
    parse_sdp,
    serialize_sdp,
)

from halfbeat.errors import InputError
from halfbeat.transports.sip.addresses import Address, usable

PCMU, PCMA, G722 = 0, 8, 9
CODECS = {G722: "G722", PCMU: "PCMU", PCMA: "PCMA"}  # By payload type.
CLOCK_RATE = 8_000  # G.722's too, though it has 16,000 samples a second.
PACKET_MS = 20
KEYPAD_TYPE = 101
_DIRECTIONS = "sendrecv", "sendonly", "recvonly", "inactive"


@dataclass(frozen=True)
class AudioTerms:
    codec: int
    keypad_type: int | None  # The payload type of RFC 4733's events.
    address: Address
    caller_sends: bool
    caller_listens: bool


def sdp_in(request: SipRequest) -> str:
    """Empty if it has none. A carrier may send it as one part among several."""
    message = email.message_from_string(f"Content-Type: {request.content_type}\n\n{request.text}")
    parts = (
        str(part.get_payload()) for part in message.walk() if part.get_content_type() == "application/sdp"
    )
    return next(parts, "").strip()


class SdpSession:
    """Our side of one call's offers and answers. They raise InputError if nothing can be agreed."""

    def __init__(self, own: Address, peer: Address) -> None:
        self._own, self._peer = own, peer
        self._id, self._version = str(secrets.randbelow(2**31)), 0
        self._last: SdpMessage | None = None
        self._place, self._keypad_type = 0, KEYPAD_TYPE

    def answer(self, offer: str) -> tuple[str, AudioTerms]:
        answer, terms, self._place = self._negotiate(offer)
        self._keypad_type = terms.keypad_type or self._keypad_type
        return self._written(answer), terms

    def offer(self) -> str:
        """For an INVITE that brings none. The answer comes in its ACK."""
        offer = build_sdp(*self._own, PCMU, CODECS[PCMU], CLOCK_RATE, self._keypad_type, PACKET_MS, self._id)
        [audio] = offer.media
        audio.formats[:1] = map(str, CODECS)
        audio.attributes["rtpmap"][:1] = (f"{kind} {name}/{CLOCK_RATE}" for kind, name in CODECS.items())
        if self._last:  # A later offer keeps the earlier one's lines in their places.
            offer.media = [audio if at == self._place else line for at, line in enumerate(self._last.media)]
        return self._written(offer)

    def accept(self, answer: str) -> AudioTerms:
        return replace(self._negotiate(answer)[1], keypad_type=self._keypad_type)

    def _negotiate(self, text: str) -> tuple[SdpMessage, AudioTerms, int]:
        try:
            theirs = parse_sdp(text)
        except ValueError as error:
            raise InputError("Its SDP is malformed.") from error
        plain = (line for line in theirs.media if (line.media, line.proto) == ("audio", "RTP/AVP"))
        if not (audio := next((line for line in plain if 0 < line.port < 2**16), None)):
            raise InputError("It offers no unencrypted audio. Turn SRTP off for this line.")
        direction = next(
            (each for at in (audio, theirs) for each in at.attributes if each in _DIRECTIONS), ""
        )
        audio.attributes = {direction: []}
        events = ("telephone-event", CLOCK_RATE)
        keypad_type = next(
            (
                each.payload_type
                for each in audio.codecs
                if (each.encoding_name.lower(), each.clock_rate) == events
            ),
            None,
        )
        try:
            ours, codec = negotiate_sdp(
                replace(theirs, media=[audio]),
                *self._own,
                list(CODECS),
                keypad_type or 0,
                PACKET_MS,
                self._id,
            )
        except SdpNegotiationError as error:
            raise InputError("It offers neither G.711 nor G.722. Turn one on for this line.") from error
        ours.media = [
            ours.media[0] if line is audio else MediaDescription(line.media, 0, line.proto, line.formats)
            for line in theirs.media
        ]
        host = connection.address if (connection := audio.connection or theirs.connection) else ""
        terms = AudioTerms(
            codec,
            keypad_type,
            usable(host, audio.port, self._peer) or (self._peer[0], audio.port),
            caller_sends=direction not in ("recvonly", "inactive"),
            caller_listens=direction not in ("sendonly", "inactive")
            and host != "0.0.0.0",  # RFC 2543's hold.
        )
        return ours, terms, theirs.media.index(audio)

    def _written(self, ours: SdpMessage) -> str:
        """Its version rises only when it changes."""
        ours.origin.session_version = str(self._version)
        if ours != self._last:
            self._version += 1
        ours.origin.session_version, self._last = str(self._version), ours
        return serialize_sdp(ours)
