"""Answering a WebRTC offer, with no traffic to anywhere that the settings do not name."""

import os
from collections.abc import Sequence
from typing import Any

import aiortc
from aiortc import RTCConfiguration, RTCIceGatherer, RTCIceServer, RTCPeerConnection, RTCRtpReceiver
from aiortc.exceptions import OperationError
from aiortc.sdp import SessionDescription

from halfbeat.errors import InputError, SettingError
from halfbeat.settings import WebRtc
from halfbeat.transports.webrtc.opus import OpusTrack
from halfbeat.transports.webrtc.speaker import Speaker

MOST_SECTIONS = 4  # Each one that is not bundled takes a socket.
MOST_CANDIDATES = 16
_REMEDY = "Send the SDP of an offer with an audio track that can receive, and a data channel."


def configuration(settings: WebRtc) -> RTCConfiguration:
    servers = [RTCIceServer(settings.stun)] if settings.stun else []
    if settings.turn:
        variable = settings.turn_password_env
        if variable and variable not in os.environ:
            raise SettingError("The variable that webrtc.turn_password_env names is not set. Export it.")
        servers.append(RTCIceServer(settings.turn, settings.turn_username, variable and os.environ[variable]))
    return RTCConfiguration(servers)  # An empty list is none. Left out, it would be Google's STUN server.


def gather_on(gatherer: RTCIceGatherer, addresses: Sequence[str]) -> None:
    """aiortc has no setting for this. It would listen on every interface except loopback."""
    ice: Any = gatherer._connection
    gather = ice.get_component_candidates
    ice.get_component_candidates = lambda component, **_: gather(component, list(addresses))


async def answer(
    connection: RTCPeerConnection, offer: str, speaker: Speaker, addresses: Sequence[str], nat: bool
) -> tuple[str, RTCRtpReceiver]:
    """The answer's SDP, and the receiver of the caller's audio. `nat`: a STUN or TURN server is in use."""
    try:
        await connection.setRemoteDescription(aiortc.RTCSessionDescription(_checked(offer, nat), "offer"))
    except (ValueError, OperationError) as error:
        raise InputError(f"The offer cannot be used: {error!s:.200}. {_REMEDY}") from error
    transceivers = connection.getTransceivers()
    audio = next((each for each in transceivers if each.kind == "audio" and not each.stopped), None)
    if not audio:
        raise InputError("The offer has none of the codecs Opus, G.722, PCMU and PCMA. Offer one.")
    for each in transceivers:
        if not each.stopped:
            each.direction = "sendrecv" if each is audio else "inactive"
    transports = {each.receiver.transport for each in transceivers}
    if connection.sctp:
        transports.add(connection.sctp.transport)
    for transport in transports:
        gather_on(transport.transport.iceGatherer, addresses)
    await connection.setLocalDescription()
    if not audio.receiver.transport.transport.iceGatherer.getLocalCandidates():
        raise SettingError(
            f"Cannot listen for media on {', '.join(addresses)}. Set webrtc.addresses to this machine's own."
        )
    sdp = connection.localDescription.sdp
    section = next(media for media in SessionDescription.parse(sdp).media if media.rtp.muxId == audio.mid)
    opus = section.rtp.codecs[0].name.lower() == "opus"  # The first is the one that is sent.
    audio.sender.replaceTrack(OpusTrack(speaker) if opus else speaker)
    return sdp, audio.receiver


def _checked(offer: str, nat: bool) -> str:
    """The caller's own checks tell where it is, so its candidates are dropped: no mDNS name is looked
    up, and no packet goes to an address that an offer merely names. Only a way through NAT needs them.
    """
    description = SessionDescription.parse(offer)
    kinds = [media.kind for media in description.media]
    if len(kinds) > MOST_SECTIONS or kinds.count("application") > 1:
        raise ValueError("it has too many media sections")
    if not {"audio", "video", "application"}.issuperset(kinds):
        raise ValueError("it has media of an unknown kind")
    names = [media.rtp.muxId for media in description.media]
    bundled = {name for group in description.group if group.semantic == "BUNDLE" for name in group.items}
    if not all(names) or len(set(names)) < len(names) or not bundled.issubset(names):
        raise ValueError("its sections and their mids do not match")
    live = [media for media in description.media if media.port or media.bundle_only]
    audio = next((media for media in live if media.kind == "audio"), None)
    if not audio or audio.direction in ("sendonly", "inactive"):
        raise ValueError("it receives no audio")
    if not all(media.dtls and media.dtls.fingerprints for media in live):
        raise ValueError("it lacks a DTLS role or fingerprint")
    for media in description.media:
        public = [each for each in media.ice_candidates if nat and each.type in ("srflx", "relay")]
        media.ice_candidates = [each for each in public if not each.ip.endswith(".local")][:MOST_CANDIDATES]
        media.ice_candidates_complete = False  # Or ICE would fail before the caller's first check.
    return str(description)
