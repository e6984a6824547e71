"""A profile: what each model did at each context length. It holds no keys and no document text."""

import json
import math
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from halfbeat.documents import tables
from halfbeat.errors import InputError, describe
from halfbeat.runtime import hub

CONTROL = 0  # The context length of the no-context control.
SELECTION = "+selection"  # After a model's name: it was given only selected passages.
MOST_TOKENS, MOST_QUESTIONS = 100_000_000, 100_000
MOST_MS, MOST_DOLLARS = 10**9, 10**6  # So that no sum or axis can overflow.

_REQUIRED = {
    "model": ("model name", "name"),
    "context_tokens": (
        "context",
        "context length",
        "context size",
        "tokens",
        "prompt tokens",
        "input tokens",
    ),
    "latency_ms": ("p50 ms", "p50 latency ms", "latency p50 ms", "median ms", "median latency ms"),
}
_OPTIONAL = {
    "token_f1": ("f1", "f1 score", "quality", "accuracy"),
    "exact_match": ("exact", "em"),
    "cost_usd": ("cost", "cost per query", "cost per query usd"),
    "p95_ms": ("p95 latency ms", "latency p95 ms"),
    "first_token_ms": ("ttft ms",),
    "question": ("question id",),
}
_TIME = {"ms": 1.0, "s": 1000.0}


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Sample(_Record):
    """One question put to one model. None stands for what was not measured."""

    question: str = ""  # Its id, which pairs the samples of two models. Never its text.
    latency_ms: float = Field(ge=0, le=MOST_MS)  # Until the reply was whole, or had failed.
    first_token_ms: float | None = Field(None, ge=0, le=MOST_MS)  # Of the answer itself.
    f1: float | None = Field(None, ge=0, le=1)
    exact: float | None = Field(None, ge=0, le=1)
    cost_usd: float | None = Field(None, ge=0, le=MOST_DOLLARS)
    failure: str = Field("", max_length=40)  # Its kind, such as "deadline". A message could quote a document.
    prompt_tokens: int | None = Field(None, ge=0)
    read_tokens: int | None = Field(None, ge=0)  # How many of those the model really read.
    cached_tokens: int | None = Field(None, ge=0)
    completion_tokens: int | None = Field(None, ge=0)


class Trial(_Record):
    """One model at one context length. A lone sample stands for the median of a run made elsewhere."""

    model: str = Field(min_length=1)
    context_tokens: int = Field(ge=0, le=MOST_TOKENS)
    samples: tuple[Sample, ...] = Field(min_length=1)
    p95_ms: float | None = Field(None, gt=0, le=MOST_MS)  # As stated beside a lone sample.


class Recall(_Record):
    """For how many questions the retrieved context held the answer."""

    context_tokens: int = Field(ge=0, le=MOST_TOKENS)
    found: int = Field(ge=0, le=MOST_QUESTIONS)
    asked: int = Field(gt=0, le=MOST_QUESTIONS)


class Profile(_Record):
    version: Literal[1] = 1
    date: str = ""
    machine: str = ""
    dataset: str = ""  # A name for the documents and questions.
    trials: tuple[Trial, ...] = Field(min_length=1)
    recall: tuple[Recall, ...] = ()
    windows: dict[str, NonNegativeInt] = {}  # The longest prompt that a model takes, where that is known.

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(trial.model for trial in self.trials))

    def trials_of(self, model: str) -> list[Trial]:
        """From the shortest context to the longest, without the control."""
        trials = (trial for trial in self.trials if trial.model == model and trial.context_tokens != CONTROL)
        return sorted(trials, key=lambda trial: trial.context_tokens)

    def save(self, path: Path) -> None:
        """Written whole or not at all."""
        text = self.model_dump_json(indent=1, exclude_none=True) + "\n"
        try:
            with hub.atomic_write(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def load_profile(path: Path) -> Profile:
    """From the JSON that `bench rag` writes, or from a table of measurements."""
    profile = _from_json(path) if path.suffix.lower() == ".json" else _from_table(path)
    places = [(trial.model, trial.context_tokens) for trial in profile.trials]
    if len(set(places)) < len(places):
        model, tokens = max(places, key=places.count)
        raise InputError(f"{path} has two trials of {model} at {tokens} tokens. Join their samples.")
    if all(tokens == CONTROL for _, tokens in places):
        raise InputError(f"{path} has only the no-context control. Measure a context length above 0.")
    return profile


def _from_json(path: Path) -> Profile:
    remedy = "Write it again with `halfbeat bench rag`."
    try:
        stored = json.loads(tables.read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}. {remedy}") from error
    if not isinstance(stored, dict) or not {"version", "trials"} <= set(stored):
        raise InputError(f'{path} is not a profile: it needs "version" and "trials". {remedy}')
    if stored["version"] not in (1, "1"):
        raise InputError(
            f"{path} is of version {stored['version']!r:.20}, and this halfbeat reads 1. {remedy}"
        )
    try:
        profile = Profile.model_validate(stored | {"version": 1}, extra="ignore")
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error.errors()[:1])} {remedy}") from error
    spellings: dict[str, str] = {}
    trials = (one.model_copy(update={"model": _one_spelling(one.model, spellings)}) for one in profile.trials)
    return profile.model_copy(update={"trials": tuple(trials)})


def _from_table(path: Path) -> Profile:
    """Rows that share a model and a length are that trial's samples."""
    rows = tables.read_rows(path, _REQUIRED, _OPTIONAL)
    spellings: dict[str, str] = {}
    names = [_one_spelling(_model_in(row), spellings) for row in rows]
    f1s, exacts = _shares(rows, "token_f1"), _shares(rows, "exact_match")
    samples: dict[tuple[str, int], list[Sample]] = defaultdict(list)
    stated_p95 = {}
    for row, name, f1, exact in zip(rows, names, f1s, exacts, strict=True):
        tokens = row.number("context_tokens", {"k": 1000, "tokens": 1})
        latency = row.number("latency_ms", _TIME)
        if not 0 <= tokens <= MOST_TOKENS or abs(tokens - round(tokens)) > 1e-6:
            raise row.error("context_tokens", f"{tokens:g} is not a count of tokens. Give a whole number.")
        if latency <= 0:
            raise row.error("latency_ms", f"{latency:g} is not above 0. Correct it, or remove the row.")
        _check_at_most(row, "latency_ms", latency, MOST_MS)
        place = name, round(tokens)
        stated_p95[place] = _amount(row, "p95_ms", _TIME, MOST_MS) or None
        samples[place].append(
            Sample(
                question=row.optional_text("question"),
                latency_ms=latency,
                first_token_ms=_amount(row, "first_token_ms", _TIME, MOST_MS),
                f1=f1,
                exact=exact,
                cost_usd=_amount(row, "cost_usd", {"$": 1, "usd": 1}, MOST_DOLLARS),
            )
        )
    trials = (
        Trial(model=model, context_tokens=tokens, samples=tuple(found), p95_ms=stated_p95[model, tokens])
        for (model, tokens), found in samples.items()
    )
    return Profile(dataset=path.name, trials=tuple(trials))


def _model_in(row: tables.Row) -> str:
    if re.search(r"[\x00-\x1f\x7f]", name := row.text("model")):
        raise row.error("model", f"{name!r:.60} holds a control character. Remove it.")
    if re.fullmatch(r"(?i)((grand |sub[ -]?)?totals?|sum|average|mean):?", name):
        raise row.error("model", f"{name!r} is a summary of other rows. Remove the row.")
    return name


def _one_spelling(name: str, spellings: dict[str, str]) -> str:
    """A model keeps the spelling it first had, so that a slip in typing does not make two of it."""
    key = unicodedata.normalize("NFKC", name).casefold().strip(" .")
    return spellings.setdefault(key, unicodedata.normalize("NFC", name).strip())


def _amount(row: tables.Row, column: str, units: dict[str, float], most: float = math.inf) -> float | None:
    if (amount := row.optional_number(column, units)) is None:
        return None
    if amount < 0:
        raise row.error(column, f"{amount:g} is below 0. Correct it, or leave the cell empty.")
    _check_at_most(row, column, amount, most)
    return amount


def _check_at_most(row: tables.Row, column: str, amount: float, most: float) -> None:
    if amount > most:
        raise row.error(column, f"{amount:g} is above the limit of {most:,}. Correct it, or remove the row.")


def _shares(rows: list[tables.Row], column: str) -> list[float | None]:
    """A column of scores from 0 to 1, whether it is written so or, as SQuAD's are, from 0 to 100."""
    scores = [_amount(row, column, {"%": 0.01}) for row in rows]
    signed = ["%" in row.optional_text(column) for row in rows]  # These say their own scale.
    bare = [score for score, has_sign in zip(scores, signed, strict=True) if score and not has_sign]
    usual = 100 if sum(score > 1 for score in bare) > len(bare) / 2 else 1
    scales = [1 if has_sign else usual for has_sign in signed]
    for row, score, scale in zip(rows, scores, scales, strict=True):
        if score and score > scale:
            raise row.error(column, f"{score:g} is above {scale}. Give every score from 0 to {scale}.")
        if score and score <= 1 < scale:
            meant = f"Write {100 * score:g}, or {score:g}% if it is so low."
            raise row.error(column, f"{score:g} stands among scores from 0 to 100. {meant}")
    return [score and score / scale for score, scale in zip(scores, scales, strict=True)]
