"""A call's codecs. In all three, one byte of a packet is one tick of the RTP clock."""

from halfbeat.speech.audio import Samples, StreamResampler, to_pcm
from halfbeat.speech.codecs import G722_RATE, AudioDecoder, AudioEncoder, AudioFormat, G722Codec
from halfbeat.speech.synthesis.stream import Chunk
from halfbeat.transports.sip.sdp import CLOCK_RATE, G722, PCMA, PCMU

_G711 = {PCMU: AudioFormat(type="audio/pcmu"), PCMA: AudioFormat(type="audio/pcma")}


class PayloadCodec:
    """For one call, since G.722 has state."""

    def __init__(self, payload_type: int) -> None:
        self.rate = G722_RATE if payload_type == G722 else CLOCK_RATE
        self._g711, self._g722 = _G711.get(payload_type), G722Codec()
        self._resample = StreamResampler(self.rate)
        self._pending = b""

    def decode(self, payload: bytes) -> Samples:
        return AudioDecoder(self._g711)(payload) if self._g711 else self._g722.decode(payload)

    def encode(self, samples: Samples, rate: int) -> bytes:
        """The rate is another than the codec's only if the codec was changed during the call."""
        size = 2 * len(samples) * self.rate // rate
        pcm = (self._pending + to_pcm(self._resample(samples, rate))).rjust(size, b"\0")
        chunk, self._pending = Chunk(pcm[:size]), pcm[size:]
        chunk.sample_rate = self.rate
        return AudioEncoder()(chunk, self._g711) if self._g711 else self._g722.encode(chunk)
