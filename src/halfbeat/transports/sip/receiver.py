"""The caller's RTP packets, as keys and as unbroken audio."""

from collections.abc import Callable

import numpy as np
from aiortc.rtp import RtpPacket

from halfbeat.speech.audio import Samples
from halfbeat.transports.packet_order import PacketOrder
from halfbeat.transports.sip.codecs import PayloadCodec
from halfbeat.transports.sip.sdp import CLOCK_RATE, CODECS

EVENT_KEYS = "0123456789*#"  # By their numbers in RFC 4733.
PATIENCE_PACKETS = 5
# After this long with no audio the line is heard as silent, since many phones send nothing in a pause.
QUIET_SECONDS = 0.12
KEY_ECHO_SECONDS = 1.0  # For this long, a packet with a key's timestamp belongs to the same press.
LONGEST_GAP_TICKS = CLOCK_RATE // 2
FADE_SECONDS, LOWEST_PITCH, HIGHEST_PITCH = 0.06, 66, 400


class Concealer:
    """Stands in for lost audio with the voice's last pitch period, fading. Silence would split a word."""

    def __init__(self) -> None:
        self.rate, self._recent, self._made = CLOCK_RATE, np.zeros(0, np.float32), 0

    def heard(self, samples: Samples, rate: int) -> None:
        self._recent = np.concatenate([self._recent, samples])[-3 * rate // LOWEST_PITCH :]
        self.rate, self._made = rate, 0

    def fill(self, ticks: int) -> Samples:
        places = self._made + np.arange(ticks * self.rate // CLOCK_RATE)
        self._made += len(places)
        gain, longest = np.maximum(1 - places / (FADE_SECONDS * self.rate), 0), self.rate // LOWEST_PITCH
        if not gain.any() or len(self._recent) < 2 * longest:
            return np.zeros(len(places), np.float32)
        likeness = np.correlate(self._recent[-2 * longest :], self._recent[-longest:])[::-1]  # By lag.
        period = (shortest := self.rate // HIGHEST_PITCH) + int(np.argmax(likeness[shortest:]))
        return np.asarray(self._recent[-period:][places % period] * gain, np.float32)


class RtpReceiver:
    """Times are seconds on any one clock. Call `tick` about as often as packets should come."""

    def __init__(
        self, hear: Callable[[Samples, int], None], press: Callable[[str], None], now: float
    ) -> None:
        self._hear, self._press = hear, press
        self._codecs = {kind: PayloadCodec(kind) for kind in CODECS}
        self._order, self._concealer = PacketOrder(PATIENCE_PACKETS), Concealer()
        self._source: int | None = None
        self._expected: int | None = None  # The timestamp that follows the last audio.
        self._last_audio_at, self._filled = now, 0  # Ticks made up since then.
        self._presses: dict[tuple[int, int], float] = {}

    def add(self, packet: RtpPacket, keypad_type: int | None, now: float) -> None:
        if packet.payload_type == keypad_type:
            self._key(packet, now)
        if packet.payload_type in CODECS:
            self._last_audio_at = now
            if packet.ssrc != self._source:
                self._play(self._order.flush())
                self._source, self._expected, self._order = packet.ssrc, None, PacketOrder(PATIENCE_PACKETS)
        if packet.ssrc == self._source:  # Keys and comfort noise take sequence numbers too.
            self._play(self._order.add(packet))

    def tick(self, now: float) -> None:
        if (quiet := now - self._last_audio_at) > QUIET_SECONDS:
            self._play(self._order.flush())
            self._fill(round(quiet * CLOCK_RATE))

    def _play(self, packets: list[RtpPacket]) -> None:
        for packet in packets:
            if (codec := self._codecs.get(packet.payload_type)) and packet.payload:
                gap = 0 if self._expected is None else (packet.timestamp - self._expected) % 2**32
                if gap <= self._filled + LONGEST_GAP_TICKS:  # Otherwise the sender has reset its clock.
                    self._fill(gap)
                self._expected, self._filled = packet.timestamp + len(packet.payload), 0
                self._concealer.heard(samples := codec.decode(packet.payload), codec.rate)
                self._hear(samples, codec.rate)

    def _fill(self, ticks: int) -> None:
        """Make the time since the last audio up to so many ticks."""
        if ticks > self._filled:
            self._hear(self._concealer.fill(ticks - self._filled), self._concealer.rate)
            self._filled = ticks

    def _key(self, packet: RtpPacket, now: float) -> None:
        """A press is many packets with one timestamp. Whichever comes first counts."""
        if len(packet.payload) < 4 or packet.payload[0] >= len(EVENT_KEYS):
            return
        self._presses = {press: at for press, at in self._presses.items() if now - at < KEY_ECHO_SECONDS}
        if (press := (packet.timestamp, packet.payload[0])) not in self._presses:
            self._press(EVENT_KEYS[packet.payload[0]])
        self._presses[press] = now
