"""Audio as a wire carries it: 16-bit PCM, or G.711 or G.722 as on a telephone line."""

from functools import cache, cached_property
from typing import Any, Literal, Self

import av
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from halfbeat.settings import PROTOCOL_RATE
from halfbeat.speech.audio import Resampler, Samples, from_pcm, to_pcm
from halfbeat.speech.synthesis.stream import Chunk

TELEPHONE_RATE, G722_RATE = 8_000, 16_000
_G711_CODECS = {"audio/pcmu": "pcm_mulaw", "audio/pcma": "pcm_alaw"}


class AudioFormat(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int | None = Field(None, ge=8_000, le=48_000)

    @model_validator(mode="after")
    def _g711_has_one_rate(self) -> Self:
        if self.is_g711 and self.rate not in (None, TELEPHONE_RATE):
            raise ValueError(f"{self.type} is always at {TELEPHONE_RATE} Hz. Leave the rate out")
        return self

    @property
    def is_g711(self) -> bool:
        return self.type in _G711_CODECS

    @property
    def sample_rate(self) -> int:
        return TELEPHONE_RATE if self.is_g711 else self.rate or PROTOCOL_RATE

    def as_json(self) -> dict[str, Any]:
        return {"type": self.type} if self.is_g711 else {"type": self.type, "rate": self.sample_rate}


class AudioDecoder:
    """Keeps the half of a sample that was split between two events."""

    def __init__(self, audio_format: AudioFormat) -> None:
        self.format, self._odd_byte = audio_format, b""

    def __call__(self, data: bytes) -> Samples:
        if self.format.is_g711:
            return _samples_by_code(self.format.type)[np.frombuffer(data, np.uint8)]
        data = self._odd_byte + data
        whole = len(data) // 2 * 2
        self._odd_byte = data[whole:]
        return from_pcm(data[:whole])


class AudioEncoder:
    """Resamples only if the format has changed since the reply began, as it can during a greeting."""

    def __init__(self) -> None:
        self._resamplers: dict[int, Resampler] = {}

    def __call__(self, chunk: Chunk, audio_format: AudioFormat) -> bytes:
        pcm: bytes = chunk
        if (rate := audio_format.sample_rate) != chunk.sample_rate:
            if rate not in self._resamplers:
                self._resamplers = {rate: Resampler(chunk.sample_rate, rate)}
            pcm = to_pcm(self._resamplers[rate](chunk.samples))
        if audio_format.is_g711:
            return bytes(_codes_by_sample(audio_format.type)[np.frombuffer(pcm, "<u2")])
        return pcm


class G722Codec:
    """It has state, so each call needs its own. It encodes whole multiples of 20 ms."""

    @cached_property
    def _decoder(self) -> Any:
        return _codec("g722", "r", G722_RATE)

    @cached_property
    def _encoder(self) -> Any:
        return _codec("g722", "w", G722_RATE)

    def decode(self, data: bytes) -> Samples:
        frames = self._decoder.decode(av.Packet(data))
        return from_pcm(b"".join(frame.to_ndarray().astype("<i2").tobytes() for frame in frames))

    def encode(self, pcm: bytes) -> bytes:
        frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
        frame.sample_rate = G722_RATE
        return b"".join(map(bytes, self._encoder.encode(frame)))


def through_g711(samples: Samples) -> Samples:
    """As they come out of a mu-law line."""
    codes = _codes_by_sample("audio/pcmu")[np.frombuffer(to_pcm(samples), "<u2")]
    heard: Samples = _samples_by_code("audio/pcmu")[codes]
    return heard


# G.711 has no state, so FFmpeg's codecs are run once over every value, and all calls share the tables.
@cache
def _samples_by_code(kind: str) -> Samples:
    [frame] = _codec(_G711_CODECS[kind], "r").decode(av.Packet(bytes(range(256))))
    return from_pcm(frame.to_ndarray().astype("<i2").tobytes())


@cache
def _codes_by_sample(kind: str) -> NDArray[np.uint8]:
    frame = av.AudioFrame.from_ndarray(np.arange(2**16, dtype=np.uint16).view(np.int16)[None], "s16", "mono")
    frame.sample_rate = TELEPHONE_RATE
    return np.frombuffer(b"".join(map(bytes, _codec(_G711_CODECS[kind], "w").encode(frame))), np.uint8)


def _codec(name: str, mode: Literal["r", "w"], rate: int = TELEPHONE_RATE) -> Any:
    codec: Any = av.CodecContext.create(name, mode)
    codec.format, codec.layout, codec.sample_rate = "s16", "mono", rate
    return codec
