"""What each input of the voice's context does to its speech, measured from the samples."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from halfbeat.evaluate.machine import machine
from halfbeat.evaluate.question_sets import question_set
from halfbeat.lab.bench.dnsmos import Dnsmos
from halfbeat.lab.bench.measures import Report, word_error_rate
from halfbeat.lab.prosody import Prosody
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.settings import MULTILINGUAL_WHISPER, Settings
from halfbeat.speech.audio import Audio, read_audio
from halfbeat.speech.hearing.vad import FRAME, speech_chances
from halfbeat.speech.hearing.whisper import Whisper
from halfbeat.speech.reading import spoken
from halfbeat.speech.synthesis.caller import RATE, SYLLABLE
from halfbeat.speech.synthesis.context import USUAL_LEVEL_DB, VoiceContext
from halfbeat.speech.synthesis.phonemes import phonemize
from halfbeat.speech.synthesis.stream import Speech, speakable
from halfbeat.speech.synthesis.voice import Voice

# A caller's speed, and decibels above the usual level.
CALLERS = {"usual": (1.0, 0), "slow": (0.7, 0), "fast": (1.5, 0), "quiet": (1.0, -12), "loud": (1.0, 12)}
HOP = 256
EDGE_FRAMES = 32  # Voiced frames compared on each side of a join: about a third of a second.


def voiced_values(audio: Audio) -> Floats:
    """Semitones and decibels of each voiced frame."""
    prosody = Prosody.of(audio, HOP)
    return prosody.values[prosody.voiced]


def step_between(before: Audio, after: Audio) -> Floats:
    """How many semitones and decibels `after` opens above where `before` ended."""
    ending, opening = voiced_values(before)[-EDGE_FRAMES:], voiced_values(after)[:EDGE_FRAMES]
    return np.asarray(np.median(opening, axis=0) - np.median(ending, axis=0), np.float32)


def at_level(audio: Audio, decibels: float) -> Audio:
    gain = 10 ** ((decibels - np.median(voiced_values(audio)[:, 1])) / 20)
    return Audio((audio.samples * gain).clip(-1, 1).astype(np.float32), audio.rate)


def having_heard(voice: Voice, audio: Audio) -> VoiceContext:
    context, samples = VoiceContext(voice), np.pad(audio.at(RATE).samples, (0, RATE // 4))
    for start in range(0, len(samples), FRAME):
        context.hear(samples[start : start + FRAME])
    return context


class _Bench:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.voice, self._seed = Voice(settings.models.voice, settings.compute), seed
        self._generation = settings.generation_params.updated({"sample_rate": None})
        self._judge, self._dnsmos = Whisper(MULTILINGUAL_WHISPER), Dnsmos()

    def speech(self, text: str, number: int, context: VoiceContext | None = None) -> Speech:
        """A number always gives the same noise, so that two readings differ by their context alone."""
        generation = self._generation.updated({"seed": self._seed + number})
        return Speech(self.voice, speakable(text), generation, context=context)

    def quality(self, clips: Sequence[Audio], texts: Sequence[str]) -> Report:
        heard = [self._judge.transcribe(clip.at(RATE).samples, Job()).text for clip in clips]
        return {
            "wer": word_error_rate(zip(heard, texts, strict=True)),
            "dnsmos": _rounded(np.mean([self._dnsmos.overall(clip) for clip in clips])),
        }

    def following(self, sentences: Sequence[str]) -> list[Report]:
        """Each reply follows the two sentences before it, as another voice says them."""
        caller = Voice("ljspeech" if "john" in self.voice.piper.name else "john")
        alone = [self.speech(text, number).audio() for number, text in enumerate(sentences)]

        def asked(number: int, speed: float) -> Audio:
            text = " ".join(sentences[(number - back) % len(sentences)] for back in (2, 1))
            generation = self._generation.updated({"speed": speed, "seed": self._seed + number})
            return Speech.of(caller, text, generation).audio()

        def row(name: str, replies: Sequence[Audio]) -> Report:
            pairs = list(zip(alone, replies, strict=True))
            changes = [np.median(voiced_values(b), 0) - np.median(voiced_values(a), 0) for a, b in pairs]
            semitones, decibels = np.mean(changes, axis=0)
            return {
                "caller": name,
                "n": len(pairs),
                "pace": _rounded(np.mean([a.seconds / b.seconds for a, b in pairs])),
                "level_db": _rounded(decibels),
                "pitch_st": _rounded(semitones),
                **self.quality(replies, sentences),
            }

        speeds = {speed for speed, _ in CALLERS.values()}
        questions = {speed: [asked(number, speed) for number in range(len(sentences))] for speed in speeds}
        rows = [row("none", alone)]
        for name, (speed, gain) in CALLERS.items():
            contexts = [
                having_heard(self.voice, at_level(q, USUAL_LEVEL_DB + gain)) for q in questions[speed]
            ]
            rows.append(row(name, [self.speech(t, n, contexts[n]).audio() for n, t in enumerate(sentences)]))
        return rows

    def joins(self, sentences: Sequence[str]) -> list[Report]:
        """Two sentences become the clauses of one, said apart, joined by the context, and in one piece."""
        ways: dict[str, list[tuple[Audio, Audio]]] = {"apart": [], "joined": [], "in one piece": []}
        texts = []
        for number, second in enumerate(sentences):
            first = speakable(sentences[number - 1])[-1].rstrip(".?!") + ","
            speech, context = self.speech(first, number), VoiceContext(self.voice)
            before = speech.audio()
            context.spoke(speech)
            for name, given in (("apart", None), ("joined", context)):
                ways[name].append((before, self.speech(second, number + 1, given).audio()))
            texts.append(f"{first} {second}")
            whole = (speech := self.speech(texts[-1], number)).audio()
            halves = np.split(whole.samples, [int(speech.words[len(first.split())].start * whole.rate)])
            ways["in one piece"].append((Audio(halves[0], whole.rate), Audio(halves[1], whole.rate)))
        rows = []
        for name, pairs in ways.items():
            semitones, decibels = np.abs([step_between(*pair) for pair in pairs]).mean(axis=0)
            clips = [Audio(np.append(a.samples, b.samples), a.rate) for a, b in pairs]
            steps = {"pitch_step_st": _rounded(semitones), "level_step_db": _rounded(decibels)}
            rows.append({"clauses": name, "n": len(pairs), **steps, **self.quality(clips, texts)})
        return rows

    def people(self, data: Path) -> Report:
        """The pace heard in recordings, against their transcripts' syllables over Silero's time of speech."""
        asked = question_set("conference", data, 1_000, self._seed)
        rates, manners = [], []
        for question, recording in zip(asked.questions, asked.recordings or [], strict=True):
            audio = read_audio(recording).at(RATE)
            seconds = (speech_chances(audio.samples) > 0.5).sum() * FRAME / RATE
            syllables = len(re.findall(SYLLABLE, phonemize(spoken(question.text), "en-us")))
            context = having_heard(self.voice, audio)
            rates.append((syllables / seconds, context.caller.heard.syllables_per_second))
            manners.append(context.style)
        counted, heard = np.transpose(rates)
        return {
            "n": len(rates),
            "counted_per_s": _rounded(counted.mean()),
            "heard_per_s": _rounded(heard.mean()),
            "correlation": _rounded(np.corrcoef(counted, heard)[0, 1]),
            "pace": _rounded(np.mean([style.pace for style in manners])),
            "gain_db": _rounded(np.mean([style.gain_db for style in manners])),
        }


def _rounded(value: float | np.floating) -> float:
    return round(float(value), 2)


def bench_context(sentences: Sequence[str], data: Path | None, settings: Settings, seed: int) -> Report:
    bench = _Bench(settings, seed)
    people = [bench.people(data)] if data else []
    return {
        "machine": machine(),
        "following": bench.following(sentences),
        "joins": bench.joins(sentences),
        "people's_syllables": people,
    }
