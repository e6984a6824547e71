"""Transcribing a whole recording: the speech is found first, since Whisper invents words for silence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from halfbeat.errors import InputError
from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import Audio, Samples
from halfbeat.speech.hearing.vad import FRAME, RATE, speech_chances
from halfbeat.speech.hearing.whisper import NO_HINTS, Listening, Whisper

LONGEST_PIECE_FRAMES = 27 * RATE // FRAME
PADDING_FRAMES = 10


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    text: str


def speech_pieces(samples: Samples) -> Iterator[slice]:
    """Stretches that fit Whisper's window, cut where speech is least likely."""
    chances = speech_chances(samples)
    voiced = np.flatnonzero(chances > 0.5)
    end = 0
    while len(voiced := voiced[voiced >= end]):
        start = max(voiced[0] - PADDING_FRAMES, end)
        end = start + LONGEST_PIECE_FRAMES
        if voiced[-1] >= end:
            end -= int(chances[end : (start + end) // 2 : -1].argmin())
        yield slice(start * FRAME, min(voiced[voiced < end][-1] + PADDING_FRAMES, end) * FRAME)


def transcribe_segments(
    whisper: Whisper, audio: Audio, job: Job, expected: Sequence[str] = (), listening: Listening = NO_HINTS
) -> list[Segment]:
    """Empty when the audio holds no speech."""
    samples = audio.at(RATE).samples
    segments = [
        Segment(
            piece.start / RATE,
            min(piece.stop, len(samples)) / RATE,
            whisper.transcribe(samples[piece], job, expected=expected, listening=listening).text,
        )
        for piece in speech_pieces(samples)
    ]
    return [segment for segment in segments if segment.text]


def heard_segments(whisper: Whisper, audio: Audio, name: str, job: Job | None = None) -> list[Segment]:
    if not (segments := transcribe_segments(whisper, audio, job or Job())):
        raise InputError(
            f"There is no speech in {name}, only silence or noise. Check the microphone and record again."
        )
    return segments


def text_of(segments: list[Segment]) -> str:
    """An English-only Whisper sometimes leaves out the first capital."""
    text = " ".join(segment.text for segment in segments)
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text
