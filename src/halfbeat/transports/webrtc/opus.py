"""Opus, encoded on the event loop."""

import av
from aiortc import MediaStreamTrack

from halfbeat.transports.webrtc.speaker import RATE, Speaker

BITS_PER_SECOND = 48_000


class OpusTrack(MediaStreamTrack):
    """aiortc hands each frame to a thread and back, which on a busy server takes longer than the frame
    lasts. A packet it sends as it is.
    """

    kind = "audio"

    def __init__(self, speaker: Speaker) -> None:
        super().__init__()
        self._speaker = speaker
        self._codec = codec = av.CodecContext.create("libopus", "w")
        codec.format, codec.layout, codec.sample_rate, codec.bit_rate = "s16", "mono", RATE, BITS_PER_SECOND
        codec.options = {"application": "voip"}

    async def recv(self) -> "av.Packet[av.AudioStream]":
        frame = await self._speaker.recv()
        (packet,) = self._codec.encode(frame)
        packet.pts = frame.pts  # The encoder's own lags a packet behind when frames are left out.
        return packet
