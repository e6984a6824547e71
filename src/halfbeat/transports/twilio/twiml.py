"""What Twilio is told to do with a call, and the addresses at which it comes back."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from twilio.twiml.voice_response import VoiceResponse

from halfbeat.settings.twilio import Twilio
from halfbeat.transports.phone import caller_number

STREAM_PATH = "/v1/twilio/stream"
ANSWERED_PATH = "/v1/twilio/transfers/{transfer}/answered"
ENDED_PATH = "/v1/twilio/transfers/{transfer}/ended"
RETURN_PATH = "/v1/twilio/transfers/{transfer}/stream"  # A proxy sees only the path when it picks a replica.
# In place of a withheld number, Twilio may spell a word such as ANONYMOUS on the keypad.
_WITHHELD = {"+266696687", "+7378742833", "+2562533", "+8656696", "+86282452253"}


class Parties(NamedTuple):
    caller: str  # Empty if it is withheld, or no number.
    business: str

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> Self:
        """From a webhook's form, or from a stream's parameters."""
        numbers = [caller_number(fields.get(name, "")) for name in ("From", "To")]
        if fields.get("Direction", "").startswith("outbound"):
            numbers.reverse()
        return cls(*("" if number in _WITHHELD else number for number in numbers))


def connect(settings: Twilio, parties: Parties, unanswered_transfer: str = "") -> str:
    response = VoiceResponse()
    path = RETURN_PATH.format(transfer=unanswered_transfer) if unanswered_transfer else STREAM_PATH
    stream = response.connect().stream(url=settings.socket_url + path)
    parameters = {"From": parties.caller, "To": parties.business, "Transfer": unanswered_transfer}
    for name, value in parameters.items():
        if value:
            stream.parameter(name=name, value=value)
    if settings.forward_to:  # Twilio goes on to this if the stream is refused or lost.
        _dial(response, settings.forward_to, parties)
    return str(response)


def busy() -> str:
    (response := VoiceResponse()).reject(reason="busy")
    return str(response)


def forward(to: str, parties: Parties) -> str:
    _dial(response := VoiceResponse(), to, parties)
    return str(response)


def hang_up() -> str:
    (response := VoiceResponse()).hangup()
    return str(response)


def transfer(settings: Twilio, parties: Parties, to: str, ring_seconds: float, transfer_id: str) -> str:
    """`action` is asked what to do only once the dialled call is over, so an answer is reported apart."""
    answered, ended = (
        settings.public_url + path.format(transfer=transfer_id) for path in (ANSWERED_PATH, ENDED_PATH)
    )
    reports = {"status_callback": answered, "status_callback_event": "answered"}
    _dial(response := VoiceResponse(), to, parties, reports, action=ended, timeout=round(ring_seconds))
    return str(response)


def _dial(
    response: VoiceResponse, to: str, parties: Parties, reports: Mapping[str, str] = {}, **attributes: Any
) -> None:
    # Twilio passes the caller's number on by default, and may refuse to dial without one.
    dial = response.dial(caller_id=None if parties.caller else parties.business or None, **attributes)
    (dial.sip if to.startswith("sip") else dial.number)(to, **reports)
