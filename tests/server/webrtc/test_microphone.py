import asyncio
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from aiortc import RTCPeerConnection
from aiortc.rtcrtpreceiver import RemoteStreamTrack
from aiortc.rtp import RtpPacket
from av import AudioFrame

from halfbeat.settings import WebRtc
from halfbeat.transports.webrtc.microphone import Reorderer, listen, skip_jitter_buffer
from halfbeat.transports.webrtc.negotiation import configuration


@pytest.mark.parametrize(
    ("arrivals", "released"),
    [
        ([7, 8, 9], [[7], [8], [9]]),
        ([65_535, 1, 0], [[65_535], [], [0, 1]]),
        ([1, 3, 4, 5, 2, 6], [[1], [], [], [3, 4, 5], [], [6]]),
        ([1, 1, 2], [[1], [], [2]]),
        ([9_000, 5, 6, 7, 8], [[9_000], [], [], [5, 6, 7], [8]]),
    ],
    ids=["in order", "swapped", "too late", "twice", "counted anew"],
)
def test_a_packet_goes_on_as_soon_as_it_is_next(arrivals, released):
    reorderer = Reorderer()
    packets = [RtpPacket(sequence_number=number, timestamp=number, payload=b"x") for number in arrivals]
    assert [[frame.timestamp for frame in reorderer.add(packet)[1]] for packet in packets] == released


def test_padding_is_not_decoded():
    assert Reorderer().add(RtpPacket(payload=b""))[1] == []


def test_aiortc_still_keeps_its_jitter_buffer_where_we_replace_it():
    async def check():
        connection = RTCPeerConnection(configuration(WebRtc()))
        receiver = connection.addTransceiver("audio").receiver
        names = set(vars(receiver))
        skip_jitter_buffer(receiver)
        assert set(vars(receiver)) == names
        await connection.close()

    asyncio.run(check())


def test_lost_audio_is_heard_as_silence():
    track, heard = RemoteStreamTrack("audio"), []
    for start in (0, 960, 3 * 960):
        frame = AudioFrame.from_ndarray(np.full((1, 2 * 960), 2**14, "<i2"), "s16", "stereo")
        frame.sample_rate, frame.time_base, frame.pts = 48_000, Fraction(1, 48_000), start
        track._queue.put_nowait(frame)
    track._queue.put_nowait(None)
    asyncio.run(listen(SimpleNamespace(track=track), lambda samples, _: heard.extend(samples)))
    assert heard == [0.5] * 2 * 960 + [0] * 960 + [0.5] * 960
