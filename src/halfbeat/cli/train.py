from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from halfbeat.cli.options import Data

app = Typer(
    help="Train one of halfbeat's models. Run the same command again to resume.",
    no_args_is_help=True,
)

Out = Annotated[Path, Option(help="The .safetensors file to write. Its checkpoint goes beside it.")]
Steps = Annotated[int, Option(min=1, help="Optimiser steps.")]


@app.command()
def voice(
    piper: Annotated[
        str, Option(help="A single-speaker Piper voice: its name or its .onnx file.")
    ] = "en_US-ljspeech-medium",
    out: Out = Path("runs/voice.safetensors"),
    data: Data = None,
    text: Annotated[
        Path | None, Option(help="Documents for the teacher to read, in place of --data.")
    ] = None,
    steps: Steps = 1_200,
    frames: Annotated[int, Option(min=1_000, help="Frames of teacher speech; 86 make a second.")] = 300_000,
    start: Annotated[Path | None, Option(help="A voice of the same teacher to go on from.")] = None,
    transformer: Annotated[bool, Option(help="Mix frames by attention, not by convolution.")] = False,
) -> None:
    """Train a diffusion voice from a Piper voice. With neither --data nor --text, it reads the handbook."""
    from halfbeat.lab.training.voice import train_voice
    from halfbeat.lab.training.voice_texts import training_texts

    train_voice(piper, training_texts(data, text), out, steps, frames, start, transformer)
    print(f"Wrote {out}. Try it: halfbeat say Hello --voice {out} --out hello.wav")


@app.command()
def caller(
    out: Out = Path("runs/voice-caller.safetensors"),
    data: Data = None,
    steps: Steps = 2_500,
    seconds: Annotated[int, Option(min=5, help="Of speech by each of two Piper voices.")] = 400,
) -> None:
    """Train the encoder that hears a caller's pace and loudness."""
    from halfbeat.lab.training.voice_caller import TEACHERS, train_caller
    from halfbeat.lab.training.voice_texts import training_texts

    train_caller(TEACHERS, training_texts(data, None), out, steps, seconds)
    print(f"Wrote {out}.")


@app.command()
def band(
    data: Annotated[Path, Option(help="A folder of public data, laid out as docs/reference/data.md says.")],
    out: Out = Path("runs/voice-band.safetensors"),
    steps: Steps = 2_000,
) -> None:
    """Train the model that adds the voice's band above 11 kHz."""
    from halfbeat.lab.full_band import SPEAKERS, recordings
    from halfbeat.lab.training.voice_band import train_band

    train_band((recordings(data, speaker) for speaker in SPEAKERS["train"]), out, steps)
    print(f"Wrote {out}. Measure it: halfbeat bench band --data {data} --weights {out}")


@app.command()
def end_of_turn(
    data: Annotated[Path, Option(help="A folder of public data, laid out as docs/reference/data.md says.")],
    out: Out = Path("runs/end-of-turn.safetensors"),
    steps: Steps = 4_500,
    turns: Annotated[int, Option(min=20, help="Spoken turns that the head learns from.")] = 500,
) -> None:
    """Train the model that hears whether a caller has finished."""
    from halfbeat.lab.training.end_of_turn.head import train_head
    from halfbeat.lab.training.end_of_turn.texts import training_turns
    from halfbeat.lab.training.end_of_turn.words import train_words
    from halfbeat.settings import Settings

    train_words(training_turns(data), steps, out)
    train_head(out, turns, Settings(), data, out.with_name("turns"))
    print(f"Wrote {out}.")


@app.command()
def worker(
    data: Data = None,
    questions: Annotated[list[Path] | None, Option(help="More questions, as SQuAD JSON. Repeatable.")] = None,
    out: Out = Path("runs/worker.safetensors"),
    start: Annotated[Path | None, Option(help="An adapter to go on from, at a lower rate.")] = None,
    shares: Annotated[
        list[str] | None,
        Option("--share", help="NAME=NUMBER: examples of one kind in about 1,000. Repeatable."),
    ] = None,
    steps: Steps = 300,
    sequences: Annotated[int, Option(min=1, help="Sequences of 768 tokens in each step.")] = 32,
) -> None:
    """Train the worker's adapter on generated examples and the sets in --data, with CUDA if it can."""
    from halfbeat.lab.training.mixture import mixed, parse_shares, training_draws
    from halfbeat.lab.training.worker import train_worker

    draws = training_draws(data, questions or [])
    train_worker(mixed(draws, parse_shares(shares or [], draws)), out, steps, sequences, start)
    print(f'Wrote {out}. To use it, put adapter = "{out}" under [models] in halfbeat.toml.')


@app.command()
def ranker(
    data: Data = None,
    out: Out = Path("runs/ranker.safetensors"),
    start: Annotated[Path | None, Option(help="A ranker to go on from.")] = None,
    steps: Steps = 1_500,
) -> None:
    """Train the ranker that picks what to read, on model-written businesses and the sets in --data."""
    from halfbeat.lab.training.answers.examples import training_questions
    from halfbeat.lab.training.answers.ranker import train_ranker

    train_ranker(training_questions(data), out, steps, start)
    print(f'Wrote {out}. To use it, put ranker_adapter = "{out}" under [models] in halfbeat.toml.')


@app.command()
def answers(
    data: Data = None,
    out: Out = Path("runs/answers.safetensors"),
    start: Annotated[Path | None, Option(help="An answer adapter to go on from.")] = None,
    steps: Steps = 1_900,
) -> None:
    """Train the worker's answer adapter, on model-written businesses and the sets in --data."""
    from halfbeat.lab.training.answers.adapter import train_answers
    from halfbeat.lab.training.answers.examples import training_questions

    train_answers(training_questions(data), out, steps, start)
    print(f'Wrote {out}. To use it, put answer_adapter = "{out}" under [models] in halfbeat.toml.')


@app.command()
def turns(
    data: Data = None,
    out: Out = Path("runs/turns.safetensors"),
    start: Annotated[Path | None, Option(help="A turn adapter to go on from.")] = None,
    steps: Steps = 1_000,
) -> None:
    """Train the worker's turn adapter, on model-written calls and the sets in --data."""
    from halfbeat.lab.training.turns.adapter import train_turns

    train_turns(out, steps, start, data)
    print(f'Wrote {out}. To use it, put turn_adapter = "{out}" under [models] in halfbeat.toml.')


@app.command()
def drafter(
    model: Annotated[
        str | None, Option(help="A causal chat model: its hub name or folder.", show_default="the planner")
    ] = None,
    data: Data = None,
    prompts: Annotated[Path | None, Option(help="Prompts like your users', one on each line.")] = None,
    out: Out = Path("runs/drafter.safetensors"),
    replies: Annotated[int, Option(min=1, help="How many of its own replies it learns from.")] = 2_400,
    steps: Steps = 1_150,
) -> None:
    """Teach a chat model to draft a block of tokens at once, from its own replies."""
    from halfbeat.documents.tables import read_text
    from halfbeat.lab.training.drafter.prompts import asks
    from halfbeat.lab.training.drafter.recipe import train_drafter
    from halfbeat.lab.training.drafter.replies import lessons
    from halfbeat.models.planner.backend import Planner
    from halfbeat.settings import SMOLLM

    model = model or SMOLLM
    own = [line.strip() for line in read_text(prompts).splitlines() if line.strip()] if prompts else []
    train_drafter(
        model, lessons(Planner(model), asks(data, own), replies, out.with_suffix(".replies")), out, steps
    )
    print(f'Wrote {out}. To use it, put drafter = "{out}" under [models] in halfbeat.toml.')
