import random
import struct

import numpy as np
import pytest
from aiortc.rtp import RtpPacket
from aiosipua import SipRequest, parse_sdp

from halfbeat.transports.sip.codecs import PayloadCodec
from halfbeat.transports.sip.receiver import RtpReceiver
from halfbeat.transports.sip.sdp import G722, PCMA, PCMU, AudioTerms, SdpSession, sdp_in

OWN, PEER = ("192.0.2.1", 10_000), ("192.0.2.2", 5060)
HEAD = "v=0\no=- 1 1 IN IP4 192.0.2.3\ns=-\nc=IN IP4 192.0.2.3\nt=0 0\n"


def tone(rate, seconds=1):
    return (0.3 * np.sin(2 * np.pi * 130 * np.arange(rate * seconds) / rate)).astype(np.float32)


def packets_of(samples, rate=8_000, kind=PCMU):
    """Both counters wrap around on the way."""
    codec = PayloadCodec(kind)
    return [
        RtpPacket(kind, 0, (65_530 + at) % 2**16, (160 * (at - 20)) % 2**32, 1, codec.encode(piece, rate))
        for at, piece in enumerate(samples.reshape(-1, rate // 50))
    ]


def received(arrivals, until=0.0):
    """The audio and the keys, from (time, packet) pairs."""
    heard, keys = [], []
    receiver = RtpReceiver(lambda samples, _: heard.extend(samples), keys.append, 0)
    ticks = [(at, None) for at in np.arange(0, until, 0.02)]
    for now, packet in sorted([*arrivals, *ticks], key=lambda pair: pair[0]):
        receiver.add(packet, 101, now) if packet else receiver.tick(now)
    return np.array(heard), "".join(keys)


def on_time(packets):
    return [(0.02 * at, packet) for at, packet in enumerate(packets)]


@pytest.mark.parametrize("kind", [PCMU, PCMA, G722])
@pytest.mark.parametrize("rate", [8_000, 16_000])
def test_a_tone_comes_through_each_codec_from_either_rate(kind, rate):
    packets = packets_of(tone(rate), rate, kind)
    heard, _ = received(on_time(packets))
    assert {len(packet.payload) for packet in packets} == {160}
    assert len(heard) == PayloadCodec(kind).rate
    spectrum = np.abs(np.fft.rfft(heard)) ** 2
    assert spectrum[130] > 0.99 * spectrum.sum()


def test_jitter_and_duplicates_change_nothing():
    packets, draw = packets_of(tone(8_000)), random.Random(0)
    shaken = [(at + draw.uniform(0, 0.08) * bool(at), packet) for at, packet in on_time(packets)]
    assert np.array_equal(received([*shaken, *shaken[::3]], 1)[0], received(on_time(packets))[0])


def test_a_lost_packet_is_filled_with_the_voice_around_it():
    arrivals = on_time(packets_of(wave := tone(8_000)))
    heard, _ = received(arrivals[:10] + arrivals[11:])
    lost = slice(1_600, 1_760)
    assert len(heard) == len(wave)
    assert np.std(heard[lost] - wave[lost]) < 0.3 * np.std(wave)


def test_a_pause_in_which_nothing_is_sent_keeps_its_length():
    packets = packets_of(tone(8_000, 2))
    arrivals = on_time(packets)[:25] + on_time(packets)[75:]
    for number, (_, packet) in enumerate(arrivals):
        packet.sequence_number = number
    assert len(received(arrivals[:25], 1.0)[0]) >= 7_800  # So the turn ends on time.
    heard, _ = received(arrivals, 2.0)
    assert abs(len(heard) - 16_000) <= 160
    assert not heard[4_500:11_900].any()


def test_another_source_is_heard_at_once():
    first, second = packets_of(tone(8_000)), packets_of(tone(8_000))
    for packet in second:
        packet.ssrc = 2
    assert len(received(on_time(first + second))[0]) == 16_000


def test_each_press_is_one_key_whichever_of_its_packets_are_lost():
    def press(code, at, kept):
        ends = [False, False, True, True, True]
        payloads = [struct.pack("!BBH", code, 0x80 * end, 160) for end in ends]
        return [(at + 0.02 * n, RtpPacket(101, 0, n, round(at * 8_000), 1, payloads[n])) for n in kept]

    presses = [press(5, 0, range(5)), press(5, 0.15, [4]), press(11, 0.3, [0, 1]), press(16, 0.5, range(5))]
    damaged = (0.7, RtpPacket(101, payload=b"\1"))
    assert received([*(packet for each in presses for packet in each), damaged])[1] == "55#"


def test_an_answer_mirrors_the_offer():
    offer = HEAD + (
        "m=video 4002 RTP/AVP 99\nm=audio 4004 RTP/SAVP 0\nm=audio 4000 RTP/AVP 111 8 0 110 97\n"
        "a=rtpmap:111 opus/48000/2\na=rtpmap:110 telephone-event/48000\na=rtpmap:97 telephone-event/8000\n"
    )
    session = SdpSession(OWN, PEER)
    answer, terms = session.answer(offer)
    assert terms == AudioTerms(PCMA, 97, ("192.0.2.3", 4_000), caller_sends=True, caller_listens=True)
    assert [(line.port, line.formats) for line in parse_sdp(answer).media][1:] == [
        (0, ["0"]),
        (10_000, ["8", "97"]),
    ]
    assert session.answer(offer)[0] == answer
    assert parse_sdp(session.answer(offer + "a=sendonly\n")[0]).origin.session_version == "2"
    assert [line.formats for line in parse_sdp(session.offer()).media] == [
        ["99"],
        ["0"],
        ["9", "0", "8", "97"],
    ]


@pytest.mark.parametrize(
    ("old", "new", "host", "listens"),
    [
        ("t=0 0", "t=0 0\na=sendonly", "192.0.2.3", False),
        ("c=IN IP4 192.0.2.3", "c=IN IP4 0.0.0.0", PEER[0], False),
        ("c=IN IP4 192.0.2.3", "c=IN IP4 127.0.0.1", PEER[0], True),
        ("c=IN IP4 192.0.2.3", "c=IN IP4 pbx.example", PEER[0], True),
    ],
)
def test_other_ways_to_hold_and_addresses_that_cannot_be_used(old, new, host, listens):
    _, terms = SdpSession(OWN, PEER).answer(HEAD.replace(old, new) + "m=audio 4000 RTP/AVP 0\n")
    assert (terms.address, terms.caller_listens) == ((host, 4_000), listens)


def test_sdp_is_found_among_other_parts():
    invite = SipRequest()
    invite.content_type = "multipart/mixed;boundary=b"
    invite.text = (
        f"--b\nContent-Type: application/isup\n\n\1\n--b\nContent-Type: Application/SDP\n\n{HEAD}--b--\n"
    )
    assert sdp_in(invite) == HEAD.strip()
