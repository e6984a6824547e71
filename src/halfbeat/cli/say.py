import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from halfbeat.cli.options import Config


def say(
    text: Annotated[str, Argument(help="Plain text or Markdown.")],
    out: Annotated[Path, Option(help="The file to write: .wav, .flac, .mp3, .opus or .aac.")],
    voice: Annotated[str | None, Option(help="ljspeech, john, or a file from `train voice`.")] = None,
    steps: Annotated[int | None, Option(help="Denoising steps, 1 to 32.", show_default="6")] = None,
    guidance: Annotated[float | None, Option(help="0 to 5; 1 is none.", show_default="1.8")] = None,
    sample_rate: Annotated[int | None, Option(help="8000 to 48000.", show_default="the voice's own")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same audio.")] = None,
    speed: Annotated[float | None, Option(help="0.25 to 4.", show_default="1")] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the length and each word's times as JSON.")
    ] = False,
    config: Config = None,
) -> None:
    """Speak a text into an audio file."""
    from halfbeat.settings import load_settings
    from halfbeat.speech.audio import format_of
    from halfbeat.speech.reading import ReadingOptions
    from halfbeat.speech.synthesis.stream import Speech
    from halfbeat.speech.synthesis.voice import Voice
    from halfbeat.values.nulls import without_nulls

    format_of(out)
    settings = load_settings(config)
    flags = {
        "denoising_steps": steps,
        "guidance_scale": guidance,
        "sample_rate": sample_rate,
        "seed": seed,
        "speed": speed,
    }
    generation = settings.generation_params.updated(without_nulls(flags))
    target, reading = settings.latency_optimization.target_ttfa_ms, ReadingOptions.of(settings)
    speech = Speech.of(
        Voice(voice or settings.models.voice, settings.compute), text, generation, target, reading
    )
    audio = speech.audio()
    audio.save(out)
    if as_json:
        words = list(map(asdict, speech.words))
        print(json.dumps({"seconds": audio.seconds, "sample_rate": audio.rate, "words": words}))
    else:
        print(f"Wrote {audio.seconds:.1f} s at {audio.rate} Hz to {out}")
