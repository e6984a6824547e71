"""An aiortc client, with every socket on loopback."""

import asyncio
import contextlib
import json
import re
import socket

import numpy as np
from aiortc import AudioStreamTrack, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.mediastreams import MediaStreamError

from halfbeat.speech.audio import AUDIBLE, Audio, from_pcm, to_pcm
from halfbeat.transports.webrtc.negotiation import gather_on

SDP = {"Content-Type": "application/sdp"}


class Microphone(AudioStreamTrack):
    pcm = b""

    async def recv(self):
        frame = await super().recv()  # 20 ms of silence at 8 kHz, when it is due.
        size = 2 * frame.samples
        piece, self.pcm = self.pcm[:size], self.pcm[size:]
        frame.planes[0].update(piece.ljust(frame.planes[0].buffer_size, b"\0"))
        return frame


class Phone:
    rate = 48_000

    def __init__(self):
        self.connection = RTCPeerConnection(RTCConfiguration([]))
        self.microphone, self.events, self.frames = Microphone(), [], []
        self.connection.addTrack(self.microphone)
        self.connection.on("track", self._record)
        self.channel = self.connection.createDataChannel("oai-events")
        self.channel.on("message", lambda frame: self.events.append(json.loads(frame)))

    async def offer(self, codec="opus"):
        (audio,) = self.connection.getTransceivers()
        audio.setCodecPreferences(
            [c for c in audio.sender.getCapabilities("audio").codecs if c.name == codec]
        )
        for part in (*self.connection.getSenders(), self.connection.sctp):
            gather_on(part.transport.transport.iceGatherer, ["127.0.0.1"])
        await self.connection.setLocalDescription()
        return self.connection.localDescription.sdp

    async def accept(self, answer):
        await self.connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        return (await self.first("session.created"))["session"]

    def send(self, kind, **fields):
        self.channel.send(json.dumps({"type": kind, **fields}))

    def say(self, audio):
        self.microphone.pcm = to_pcm(audio.at(8_000).samples)

    @property
    def kinds(self):
        return [event["type"] for event in self.events]

    @property
    def heard(self):
        """From the first sound to the last."""
        samples = from_pcm(b"".join(self.frames))
        (loud,) = np.nonzero(np.abs(samples) > AUDIBLE)
        return Audio(samples[loud[0] : loud[-1]] if len(loud) else samples[:0], self.rate)

    async def first(self, kind):
        await until(lambda: kind in self.kinds)
        return self.events[self.kinds.index(kind)]

    async def _record(self, track):
        with contextlib.suppress(MediaStreamError):
            while frame := await track.recv():
                self.frames.append(frame.to_ndarray()[0, :: frame.layout.nb_channels].tobytes())
                self.rate = frame.sample_rate


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.05)


def on_the_phone(talk):
    async def run():
        phone = Phone()
        try:
            return await talk(phone)
        finally:
            await phone.connection.close()

    return asyncio.run(run())


def hang_up(http, placed):
    return http.post(f"calls/{placed.headers['location'].rpartition('/')[2]}/hangup").status_code


def assert_freed(http, placed):
    port = int(re.search(r"127\.0\.0\.1 (\d+) typ host", placed.text)[1])

    def port_is_free():
        with contextlib.suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
            return probe.bind(("127.0.0.1", port)) is None

    asyncio.run(until(port_is_free))
    asyncio.run(until(lambda: hang_up(http, placed) == 404))
