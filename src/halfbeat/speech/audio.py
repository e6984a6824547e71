"""Mono audio: samples, their rate, and the files that hold them."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from halfbeat.errors import InputError

Samples = NDArray[np.float32]
LONGEST_FILE_SECONDS = 1_800
AUDIBLE = 0.01  # -40 dBFS
INVERTED = 4  # How much more energy the channels' difference then has than their sum, at least.
# A format's container, codec and media type.
FORMATS = {
    "wav": ("wav", "pcm_s16le", "audio/wav"),
    "flac": ("flac", "flac", "audio/flac"),
    "mp3": ("mp3", "libmp3lame", "audio/mpeg"),
    "opus": ("ogg", "libopus", "audio/ogg"),
    "aac": ("adts", "aac", "audio/aac"),
}
# Playlists and the like are left out: they make the decoder open other files and addresses.
_READABLE = "wav,w64,flac,mp3,ogg,aac,mov,matroska,aiff,au,caf,amr,asf,mpeg"


def to_pcm(samples: Samples) -> bytes:
    return np.rint(samples * 32768).clip(-32768, 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, "<i2").astype(np.float32) / np.float32(32768)


class Resampler:
    """Keeps its state, so that resampling in pieces equals resampling at once."""

    def __init__(self, source_rate: int, rate: int) -> None:
        self._source_rate = source_rate
        # FFmpeg's filter holds back about 1 ms, where soxr's holds back 20 or more.
        # By default each resampler would start a pool of threads, which lives until it is collected.
        self._stream = av.AudioResampler("flt", "mono", rate, threads=1) if source_rate != rate else None

    def __call__(self, samples: Samples, last: bool = False) -> Samples:
        if not self._stream:
            return samples
        frames = []
        if len(samples):
            frames = self._stream.resample(_frame(samples.astype(np.float32), "flt", self._source_rate))
        frames += self._stream.resample(None) if last else []
        return np.concatenate([samples[:0], *(frame.to_ndarray()[0] for frame in frames)])


class StreamResampler:
    """For a stream whose rate may change on the way."""

    def __init__(self, rate: int) -> None:
        self.rate, self._source_rate, self._resample = rate, rate, Resampler(rate, rate)

    def __call__(self, samples: Samples, source_rate: int) -> Samples:
        if source_rate != self._source_rate:
            self._source_rate, self._resample = source_rate, Resampler(source_rate, self.rate)
        return self._resample(samples)


def _frame(samples: NDArray[Any], sample_format: str, rate: int) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples)[None], sample_format, "mono")
    frame.sample_rate = rate
    return frame


@dataclass(frozen=True)
class Audio:
    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at(self, rate: int) -> "Audio":
        return Audio(Resampler(self.rate, rate)(self.samples, last=True), rate)

    def encode(self, format_name: str) -> bytes:
        container_name, codec, _ = FORMATS[format_name]
        rates = av.Codec(codec, "w").audio_rates or [self.rate]
        audio = self.at(min((rate for rate in rates if rate >= self.rate), default=max(rates)))
        frame = _frame(np.frombuffer(to_pcm(audio.samples), "<i2"), "s16", audio.rate)
        with av.open(file := io.BytesIO(), "w", container_name) as container:
            stream: Any = container.add_stream(codec, audio.rate, layout="mono")
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return file.getvalue()

    def save(self, path: Path) -> None:
        encoded = self.encode(format_of(path))
        try:
            path.write_bytes(encoded)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


class _Downmix:
    """A miswired microphone or cable inverts one channel, and the plain mean is then silence."""

    def __init__(self) -> None:
        self._to_stereo = av.AudioResampler("fltp", "stereo", threads=1)
        self._to_mono = av.AudioResampler("flt", "mono", threads=1)
        self._together = self._apart = 0.0  # The energy so far of the channels' sum, and of their difference.

    def __call__(self, frame: av.AudioFrame) -> list[Any]:
        if frame.layout.nb_channels != 2:
            return [mono.to_ndarray()[0] for mono in self._to_mono.resample(frame)]
        return [self._mixed(*np.nan_to_num(each.to_ndarray())) for each in self._to_stereo.resample(frame)]

    def _mixed(self, left: Samples, right: Samples) -> Samples:
        mean, half_difference = (left + right) / 2, (left - right) / 2
        self._together += float(np.square(mean).sum())
        self._apart += float(np.square(half_difference).sum())
        return half_difference if self._apart > INVERTED * self._together else mean


def format_of(path: Path) -> str:
    if (name := path.suffix.lower().lstrip(".")) not in FORMATS:
        raise InputError(f"Cannot tell an audio format from {path}. End the name in .{', .'.join(FORMATS)}.")
    return name


def read_audio(path: Path) -> Audio:
    try:
        with path.open("rb") as file:
            return decode_audio(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error


def decode_audio(file: BinaryIO, name: str) -> Audio:
    remedy = "Record or export it again as WAV, FLAC, MP3, Ogg or M4A."
    if not file.read(1):
        raise InputError(f"{name} is empty. {remedy}")
    file.seek(0)
    pieces: list[Any] = []
    rate = length = 0
    try:
        with av.open(
            file, "r", options={"format_whitelist": _READABLE}, metadata_errors="ignore"
        ) as container:
            to_mono = _Downmix()
            for frame in container.decode(audio=0):
                rate = frame.sample_rate
                pieces += to_mono(frame)
                if (length := length + frame.samples) > LONGEST_FILE_SECONDS * rate:
                    raise InputError(f"{name} is over {LONGEST_FILE_SECONDS // 60} minutes long. Split it.")
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise InputError(f"{name} is damaged or is not audio. {remedy}") from error
    if not pieces:
        raise InputError(f"{name} holds no samples: it is empty or cut short. {remedy}")
    return Audio(np.nan_to_num(np.concatenate(pieces)), rate)
