"""One-line calls that keep their models loaded between uses."""

from functools import lru_cache
from pathlib import Path

from halfbeat.agent.agent import Agent
from halfbeat.agent.answers import Answer
from halfbeat.config import Generation
from halfbeat.knowledge.documents import HANDBOOK
from halfbeat.speech.audio import Audio
from halfbeat.speech.stream import Speech
from halfbeat.speech.voice import Voice

_voice = lru_cache(maxsize=4)(Voice)


@lru_cache(maxsize=1)
def _plain_agent() -> Agent:
    return Agent(docs=None)


def speak(
    text: str,
    *,
    voice: str | Path = "default",
    steps: int | None = None,
    guidance: float | None = None,
    sample_rate: int | None = None,
    speed: float | None = None,
    seed: int | None = None,
) -> Speech:
    """Stream `text` as 40 ms chunks of 16-bit PCM. The defaults are those of `halfbeat say`."""
    changes = {
        "denoising_steps": steps,
        "guidance_scale": guidance,
        "sample_rate": sample_rate,
        "speed": speed,
        "seed": seed,
    }
    settings = Generation().updated(changes)
    return Speech.of(_voice(str(voice)), text, settings)


def ask(question: str, docs: str | Path | None = HANDBOOK) -> Answer:
    """Answer one question from `docs` as they are now. For many questions, keep an `Agent`."""
    return Agent(docs).ask(question)


def transcribe(audio: str | Path | Audio) -> str:
    """The English speech in an audio file."""
    return _plain_agent().transcribe(audio)
