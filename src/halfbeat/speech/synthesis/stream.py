"""Text to a stream of even chunks at the listener's rate, with the time of each word."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from halfbeat.errors import InputError
from halfbeat.runtime import metrics
from halfbeat.runtime.scheduler import Job, Priority
from halfbeat.settings import Generation
from halfbeat.speech.audio import AUDIBLE, Audio, Samples, from_pcm, to_pcm
from halfbeat.speech.reading import USUAL_READING, ReadingOptions, dictates, sentences, spoken
from halfbeat.speech.synthesis.context import VoiceContext
from halfbeat.speech.synthesis.expander import Expander
from halfbeat.speech.synthesis.first_block import USUAL_FRAMES, FirstBlock
from halfbeat.speech.synthesis.high_band import to_listeners_rate
from halfbeat.speech.synthesis.joins import ClauseEnd
from halfbeat.speech.synthesis.phonemes import word_spans
from halfbeat.speech.synthesis.voice import Sentence, Voice

LONGEST_TEXT = 20_000
LONGEST_SENTENCE_WORDS = 60  # The text encoder's time and memory grow with the square of the length.
FADE_SECONDS = 0.004
LEAD_IN_SECONDS = 0.012  # Kept before the first audible sample, for soft onsets.
PAUSE_SECONDS = 0.15
DICTATION_PACE = 0.85


class Chunk(bytes):
    """Mono 16-bit little-endian PCM that knows its rate."""

    sample_rate: int

    @property
    def samples(self) -> Samples:
        return from_pcm(self)


@dataclass(frozen=True)
class Word:
    text: str  # As it is read aloud: "45" is "forty-five".
    start: float  # Seconds from the first sample.
    end: float


def speakable(text: str, reading: ReadingOptions = USUAL_READING) -> list[str]:
    """The text's sentences as they are read aloud; none if it has nothing to say."""
    if len(text) > LONGEST_TEXT:
        raise InputError(
            f"The text has {len(text):,} characters and the limit is {LONGEST_TEXT:,}. Split it."
        )
    pieces = []
    for words in map(str.split, sentences(spoken(text, reading))):
        while len(words) > LONGEST_SENTENCE_WORDS:
            commas = [i + 1 for i, word in enumerate(words[:LONGEST_SENTENCE_WORDS]) if word[-1] in ",;:"]
            cut = commas[-1] if commas else LONGEST_SENTENCE_WORDS
            pieces.append(" ".join(words[:cut]))
            words = words[cut:]
        # The voice learned from punctuated sentences, and mumbles the end of a bare one.
        pieces.append(" ".join(words) + ("" if words[-1][-1] in ".,;:!?" else "."))
    return pieces


class Speech:
    """Iterate for chunks, each made when asked for. `words` fills in just after each sentence starts."""

    def __init__(
        self,
        voice: Voice,
        texts: Iterable[str],
        settings: Generation,
        target_ttfa_ms: float | None = None,
        job: Job | None = None,
        context: VoiceContext | None = None,
    ) -> None:
        """`texts` are sentences from `speakable`, and may still be arriving."""
        pace, self._gain_db = context.style if context and settings.follow_caller else (1.0, 0.0)
        self._voice, self._settings = voice, settings.model_copy(update={"speed": settings.speed * pace})
        # Of what has been rendered so far, which at first is what the call last said.
        self.ending: ClauseEnd | None = context.ending if context else None
        self.job = job or Job(Priority.AUDIO)
        self.sample_rate = settings.sample_rate or voice.sample_rate
        steps = settings.denoising_steps
        self.first_block = FirstBlock(USUAL_FRAMES, steps)
        if target_ttfa_ms:
            self.first_block = voice.costs.first_block(target_ttfa_ms, steps)
        self.words: list[Word] = []
        self._fade = np.linspace(0, 1, int(FADE_SECONDS * voice.sample_rate), dtype=np.float32)
        self._by_block = self._even_chunks(self._blocks(texts))
        self._chunks = itertools.chain.from_iterable(self._by_block)

    @classmethod
    def of(
        cls,
        voice: Voice,
        text: str,
        settings: Generation,
        target_ttfa_ms: float | None = None,
        reading: ReadingOptions = USUAL_READING,
    ) -> "Speech":
        if not (texts := speakable(text, reading)):
            raise InputError("The text has nothing to say aloud. Give at least one word or number.")
        return cls(voice, texts, settings, target_ttfa_ms)

    def __iter__(self) -> Iterator[Chunk]:
        return self

    def __next__(self) -> Chunk:
        return next(self._chunks)

    def for_listener(self, runs_out_at: Callable[[], float | None] | None = None) -> Iterator[list[Chunk]]:
        """Each block's chunks together, made as urgently as the listener's buffer is low.

        `runs_out_at` tells when that runs out. Without it, the listener is taken to play all as it comes.
        """
        job, asked = self.job, time.monotonic()
        for chunks in filter(None, self._by_block):
            now, seconds = time.monotonic(), sum(map(len, chunks)) / 2 / self.sample_rate
            if job.runs_out_at and asked < job.runs_out_at < now:
                metrics.UNDERRUNS.inc()
            yield chunks
            job.runs_out_at = runs_out_at() if runs_out_at else max(job.runs_out_at or 0, now) + seconds
            asked = time.monotonic()

    def audio(self) -> Audio:
        """All that is left, in one piece."""
        return Audio(from_pcm(b"".join(self)), self.sample_rate)

    def _even_chunks(self, blocks: Iterator[Samples]) -> Iterator[list[Chunk]]:
        resample = to_listeners_rate(self._voice.sample_rate, self.sample_rate)
        size = 2 * round(self.sample_rate * self._settings.streaming_chunk_size_ms / 1000)
        waiting = b""
        for block in blocks:
            waiting += to_pcm(resample(block))
            whole = len(waiting) // size * size
            yield list(self._split(waiting[:whole], size))
            waiting = waiting[whole:]
        yield list(self._split(waiting + to_pcm(resample(np.zeros(0, np.float32), last=True)), size))

    def _split(self, pcm: bytes, size: int) -> Iterator[Chunk]:
        for start in range(0, len(pcm), size):
            chunk = Chunk(pcm[start : start + size].ljust(size, b"\0"))
            chunk.sample_rate = self.sample_rate
            yield chunk

    def _blocks(self, texts: Iterable[str]) -> Iterator[Samples]:
        rng = np.random.default_rng(self._settings.seed)
        pause = np.zeros(int(PAUSE_SECONDS * self._voice.sample_rate / self._settings.speed), np.float32)
        made = 0
        for text in texts:
            first = None if made else self.first_block
            speed = self._settings.speed * (DICTATION_PACE if dictates(text) else 1)
            settings = self._settings.model_copy(update={"speed": speed})
            sentence = Sentence(self._voice, text, settings, first, rng, self.job, self._gain_db, self.ending)
            expanded = map(Expander(self._voice.sample_rate), sentence.blocks())
            skipped, blocks = self._from_first_sound(expanded)
            origin, timed = made - skipped, False
            for block in blocks:
                if sentence.finished:
                    block[-len(self._fade) :] *= self._fade[::-1][-len(block) :]
                self.ending = ClauseEnd.of(self._voice.piper.name, text, sentence.latents)
                yield block
                made += len(block)
                if sentence.text_frames.complete and not timed:
                    self._time_words(text, sentence, origin)
                    timed = True
            yield pause
            made += len(pause)

    def _from_first_sound(self, blocks: Iterator[Samples]) -> tuple[int, Iterator[Samples]]:
        """How many samples of leading silence were dropped, and the rest, faded in."""
        opening = np.zeros(0, np.float32)
        for block in blocks:
            opening = np.append(opening, block)
            if (np.abs(block) > AUDIBLE).any():
                break
        first_sound = (np.abs(opening) > AUDIBLE).argmax()
        skipped = max(int(first_sound - LEAD_IN_SECONDS * self._voice.sample_rate), 0)
        opening = opening[skipped:]
        opening[: len(self._fade)] *= self._fade[: len(opening)]
        return skipped, itertools.chain([opening], blocks)

    def _time_words(self, text: str, sentence: Sentence, origin: int) -> None:
        def seconds(phoneme: int) -> float:
            sample = origin + sentence.text_frames.frame_of(phoneme) * self._voice.vocoder.hop
            return round(max(sample, 0) / self._voice.sample_rate, 3)

        words = text.split()
        spans = word_spans(words, sentence.phonemes, self._voice.piper.accent)
        for word, (start, end) in zip(words, spans, strict=True):
            self.words.append(Word(word.strip(",.;:!?"), seconds(start), seconds(end)))
