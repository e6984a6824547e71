"""A last pass over the slots that are still in doubt, which puts them to the model in another way."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from halfbeat.models.worker.canvas import Canvas, Field, Gap
from halfbeat.models.worker.denoise import SETTLED, Reader, blended
from halfbeat.models.worker.modernbert import ModernBert
from halfbeat.models.worker.picks import LEAST_PRESENCE, Guess, Scores
from halfbeat.runtime.scheduler import Job
from halfbeat.skeleton.slots import Kind, Option

# Set on the tuning splits.
MOST_QUESTIONS = 4
SURE_FLAG = 0.9
FOR_TRUE = 1.5  # Odds. The model misses a flag more often than it invents one.
LEAN_REMOVED = 0.7  # As a power of the options' shares for an empty source.
NOTHING = "N/A"


def asked_outright(canvas: Canvas, reader: Reader, guesses: Mapping[Gap, Guess]) -> dict[Gap, Scores]:
    """New pointers for flags, and for required values that were not found, from a question about each."""
    doubted = [gap for gap, guess in guesses.items() if _is_in_doubt(gap, guess)][:MOST_QUESTIONS]
    if not doubted:
        return {}
    gaps, canvas.gaps = canvas.gaps, [Gap(canvas.vocabulary, _as_question(gap.field)) for gap in doubted]
    try:
        *_, look = reader.looks([canvas.vocabulary.blank])
    finally:
        canvas.gaps = gaps
    pointers = {gap: blended(guesses[gap], new) for gap, new in zip(doubted, look.pointers, strict=True)}
    for gap in doubted:
        if gap.field.slot.kind is Kind.BOOLEAN:
            pointers[gap][:, 1] += np.log(FOR_TRUE)
    return pointers


def without_lean(model: ModernBert, job: Job, guesses: Mapping[Gap, Guess]) -> dict[Gap, Scores]:
    """New pointers for close choices. The model favours some options, such as `low`, whatever it reads."""
    changed = {}
    for gap, guess in guesses.items():
        if gap.field.slot.kind is not Kind.CHOICE or gap.field.repeated or guess.pointers is None:
            continue
        if (
            guess.picks[0].presence >= LEAST_PRESENCE
            and guess.picks[0].confidence < SETTLED * guess.picks[0].presence
        ):
            none, options = np.split(guess.pointers, [1], axis=1)
            level = options - LEAN_REMOVED * _lean(model, gap.field, job)[:, 1:]
            level += np.logaddexp.reduce(options, 1, keepdims=True) - np.logaddexp.reduce(
                level, 1, keepdims=True
            )
            changed[gap] = np.concatenate([none, level], axis=1)
    return changed


def _is_in_doubt(gap: Gap, guess: Guess) -> bool:
    slot, presence = gap.field.slot, max((pick.presence for pick in guess.picks), default=0.0)
    if (
        gap.field.repeated
        or guess.pointers is None
        or (guess.unread and guess.unread.chance > LEAST_PRESENCE)
    ):
        return False
    if slot.kind is Kind.BOOLEAN:
        return guess.picks[0].confidence < SURE_FLAG and (slot.required or presence >= LEAST_PRESENCE)
    return slot.required and not slot.options and presence < LEAST_PRESENCE


def _as_question(field: Field) -> Field:
    slot = field.slot
    if slot.kind is Kind.BOOLEAN:  # It judges named options better than yes and no.
        options = Option(field.name), Option(f"not {field.name}")
        return Field(("status",), replace(slot, kind=Kind.CHOICE, options=options))
    return Field(("Answer",), replace(slot, description=f"What is the {field.name}? {slot.description}"))


def _lean(model: ModernBert, field: Field, job: Job) -> Scores:
    """Kept, since a batch asks for the same choice again and again."""
    if not (kept := _kept(model, field)):
        canvas = Canvas(model.vocabulary, NOTHING, [])
        canvas.gaps = [Gap(model.vocabulary, field)]
        *_, look = model.reader(canvas, job, alone=True).looks([model.vocabulary.blank])
        kept.append(look.pointers[0])
    return kept[0]


@lru_cache(maxsize=256)
def _kept(model: ModernBert, field: Field) -> list[Scores]:
    return []
