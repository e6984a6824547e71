"""One-line calls that keep their models loaded between uses."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, overload

from halfbeat.agent.agent import Agent
from halfbeat.answers.answerer import Answer
from halfbeat.documents.files import HANDBOOK
from halfbeat.errors import InputError
from halfbeat.models.catalog import Catalog
from halfbeat.models.interface import Backend
from halfbeat.routing.router import Router
from halfbeat.settings import Generation, Settings, load_settings
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis.stream import Speech
from halfbeat.speech.synthesis.voice import Voice
from halfbeat.tasks import fill as filling
from halfbeat.tasks.batch import Batch, Record

Shape = TypeVar("Shape")
GivenSettings = Settings | Mapping[str, Any] | str | Path | None

_voice = lru_cache(maxsize=4)(Voice)


@lru_cache(maxsize=1)
def _plain_agent() -> Agent:
    return Agent(docs=None)


@lru_cache(maxsize=2)
def _router(settings_json: str) -> Router:
    return Router(Catalog(Settings.model_validate_json(settings_json)))


def _backend(model: str, settings: GivenSettings) -> Backend:
    if isinstance(settings, Mapping):
        settings = Settings().updated(settings)
    elif not isinstance(settings, Settings):
        settings = load_settings(Path(settings) if settings else None)
    return _router(settings.naming(model).model_dump_json()).backend(model)


def fill_in_detail(
    skeleton: Any,
    text: str | Path | None = None,
    *,
    model: str = "auto",
    deadline_ms: float | None = None,
    jointly: bool = False,
    settings: GivenSettings = None,
) -> filling.Result:
    """Typed values, a confidence for each and who filled it. Absent required values are in `missing`."""
    parsed = filling.read_skeleton(skeleton)
    text = filling.read_input(text) if isinstance(text, Path) else text
    return filling.fill(_backend(model, settings), parsed, text, deadline_ms, jointly=jointly)


@overload
def fill(skeleton: type[Shape], text: str | Path | None = None, **options: Any) -> Shape: ...
@overload
def fill(skeleton: Any, text: str | Path | None = None, **options: Any) -> Any: ...
def fill(skeleton: Any, text: str | Path | None = None, **options: Any) -> Any:
    """A Pydantic class gives an instance, a dict or a list gives the like, and text or a file gives text.

    Takes the options of `fill_in_detail`. Raises MissingValueError if the input lacks a required value.
    """
    result = fill_in_detail(skeleton, text, **options)
    result.check()
    if isinstance(skeleton, str | Path):
        return result.text
    # A document has pinned fields too, which are no slot's values.
    return (
        json.loads(result.text) if result.skeleton.form == "json" else result.skeleton.result(result.values)
    )


def fill_rows(
    skeleton: Any,
    rows: str | Path,
    out: str | Path | None = None,
    *,
    column: str | None = None,
    model: str = "auto",
    settings: GivenSettings = None,
) -> list[Record]:
    """A record for each row of a JSONL or CSV file. With `out` they are written too, and a rerun resumes."""
    if not isinstance(rows, str | Path):
        raise InputError(f"The rows are a JSONL or CSV file, not {type(rows).__name__}. Give its path.")
    batch, backend = Batch(Path(rows), filling.read_skeleton(skeleton), column), _backend(model, settings)
    return list(batch.fill_into(backend, Path(out)) if out else batch.fill(backend))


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
