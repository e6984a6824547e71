"""Puts a caller's RTP packets in order, with as little delay as can be."""

from aiortc.rtp import RtpPacket

MOST_LATE_PACKETS = 100  # One from further back means that the sender has begun to count anew.
_NUMBERS = 2**16


class PacketOrder:
    """Nobody listens to this audio, so it needs no even pace: a packet goes on as soon as it is next.

    A missing packet is given up once `patience` later ones have come.
    """

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._next: int | None = None
        self._early: dict[int, RtpPacket] = {}

    def add(self, packet: RtpPacket) -> list[RtpPacket]:
        number = packet.sequence_number if self._next is None else self._next
        if 0 < (number - packet.sequence_number) % _NUMBERS <= MOST_LATE_PACKETS:
            return []
        self._early[packet.sequence_number] = packet
        return self._due(number, self._patience)

    def flush(self) -> list[RtpPacket]:
        """All that wait, for when no more are coming."""
        return [] if self._next is None else self._due(self._next, 1)

    def _due(self, number: int, patience: int) -> list[RtpPacket]:
        due = []
        while number in self._early or len(self._early) >= patience:
            number = (number + min((early - number) % _NUMBERS for early in self._early)) % _NUMBERS
            due.append(self._early.pop(number))
            number = (number + 1) % _NUMBERS
        self._next = number
        return due
