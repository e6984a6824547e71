"""What the server settles before a Realtime call begins, whichever wire carries it."""

from dataclasses import dataclass

from halfbeat.dialogue.options import CallOrigin
from halfbeat.transports.realtime.session import Session


@dataclass(frozen=True)
class CallTerms:
    session: Session
    origin: CallOrigin
    locked: bool = False
