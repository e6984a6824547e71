"""The caller's audio track, as mono samples with as little delay as can be."""

import contextlib
from collections.abc import Callable

import numpy as np
from aiortc import RTCRtpReceiver
from aiortc.jitterbuffer import JitterFrame
from aiortc.mediastreams import MediaStreamError
from aiortc.rtp import RtpPacket
from av import AudioFrame

from halfbeat.speech.audio import Samples, from_pcm
from halfbeat.transports.packet_order import PacketOrder

PATIENCE_PACKETS = 3
LONGEST_LOSS_SECONDS = 0.5


class Reorderer:
    """Stands in for aiortc's jitter buffer, which always holds 80 ms back, and 320 ms after a loss."""

    def __init__(self) -> None:
        self._order = PacketOrder(PATIENCE_PACKETS)

    def add(self, packet: RtpPacket, retransmitted: bool = False) -> tuple[bool, list[JitterFrame]]:
        """Whether to ask for a key frame, which audio never does, and the frames to decode."""
        # To the decoder, a packet of padding alone would mean the end of the stream.
        return False, [
            JitterFrame(due.payload, due.timestamp) for due in self._order.add(packet) if due.payload
        ]


def skip_jitter_buffer(receiver: RTCRtpReceiver) -> None:
    """aiortc has no setting for this."""
    vars(receiver)["_RTCRtpReceiver__jitter_buffer"] = Reorderer()


async def listen(receiver: RTCRtpReceiver, hear: Callable[[Samples, int], None]) -> None:
    """Run until the track ends. What was lost is heard as silence, so that pauses keep their length."""
    expected = None
    with contextlib.suppress(MediaStreamError):
        while isinstance(frame := await receiver.track.recv(), AudioFrame):
            start, rate = frame.time or 0.0, frame.sample_rate
            lost = 0.0 if expected is None else min(max(start - expected, 0), LONGEST_LOSS_SECONDS)
            expected = start + frame.samples / rate
            # Each of aiortc's decoders gives interleaved 16-bit samples.
            samples = from_pcm(frame.to_ndarray().tobytes()).reshape(frame.samples, -1).mean(axis=1)
            hear(np.pad(samples, (round(lost * rate), 0)), rate)
