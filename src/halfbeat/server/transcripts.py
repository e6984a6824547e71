"""A transcript with its times, as OpenAI's segments and words, or as subtitles."""

import html
import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from halfbeat.runtime.scheduler import Job
from halfbeat.speech.audio import Audio
from halfbeat.speech.hearing.alignment import TimedWord, in_sentences, timed_words
from halfbeat.speech.hearing.recordings import Segment
from halfbeat.speech.hearing.vad import RATE, speech_chances
from halfbeat.speech.hearing.whisper import Whisper
from halfbeat.speech.hearing.whisper_graphs import HOP
from halfbeat.values.text import split_sentences

Json = dict[str, Any]


def segments_and_words(
    whisper: Whisper, audio: Audio, pieces: Sequence[Segment], job: Job
) -> tuple[list[Json], list[Json]]:
    """A segment is a sentence."""
    samples, segments, words = audio.at(RATE).samples, list[Json](), list[Json]()
    for piece in pieces:
        heard = samples[round(piece.start * RATE) : round(piece.end * RATE)]
        timed = timed_words(whisper, heard, piece.text, job, piece.start)
        shared = {
            "seek": round(piece.start * RATE / HOP),
            "temperature": 0.0,
            "no_speech_prob": 1 - float(speech_chances(heard).max(initial=0)),
        }
        for sentence in in_sentences(timed, split_sentences(piece.text)):
            segments.append({"id": len(segments), **shared, **_segment(sentence)})
        words += ({"word": _bare(word.text), "start": word.start, "end": word.end} for word in timed)
    return segments, words


def subtitles(segments: Sequence[Json], kind: str) -> str:
    """`kind` is srt or vtt."""
    return "".join(_cues(segments, kind == "vtt"))


def _segment(words: Sequence[TimedWord]) -> Json:
    text, tokens = " ".join(word.text for word in words), [token for word in words for token in word.tokens]
    return {
        "start": words[0].start,
        "end": words[-1].end,
        "text": text,
        "tokens": tokens,
        "avg_logprob": sum(word.log_chance for word in words) / len(tokens),
        "compression_ratio": len(text.encode()) / len(zlib.compress(text.encode())),
    }


def _bare(word: str) -> str:
    return re.sub(r'^["“(]+|["”).,;:!?]+$', "", word) or word


def _cues(segments: Sequence[Json], is_vtt: bool) -> Iterator[str]:
    def clock(seconds: float) -> str:
        whole, ms = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{'.' if is_vtt else ','}{ms:03}"

    yield "WEBVTT\n\n" if is_vtt else ""
    for number, segment in enumerate(segments, 1):
        text = html.escape(segment["text"], quote=False) if is_vtt else segment["text"]
        yield "" if is_vtt else f"{number}\n"
        yield f"{clock(segment['start'])} --> {clock(segment['end'])}\n{text}\n\n"
