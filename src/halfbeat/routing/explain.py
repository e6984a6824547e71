"""The choice for a question over so many tokens, made without asking any model."""

import math
from dataclasses import replace
from pathlib import Path

from halfbeat.errors import InputError
from halfbeat.routing.analysis import within_noise
from halfbeat.routing.forecast import forecasts
from halfbeat.routing.policy import Choice, Preference, choose
from halfbeat.routing.profile import Profile, load_profile
from halfbeat.settings import Settings


def explain(settings: Settings, profile: Path | None, tokens: int, budget_ms: float | None) -> Choice:
    """Over the profile's models, whether configured or not. With no profile, over the configured ones."""
    if budget_ms is not None and math.isnan(budget_ms):
        raise InputError("The budget is not a number. Give it in milliseconds.")
    if profile:
        return choose_from(load_profile(profile), tokens, budget_ms, settings.routing.prefer)
    # These bring in the models' libraries, which a profile alone does not need.
    from halfbeat.models.catalog import Catalog
    from halfbeat.routing.needs import Needs
    from halfbeat.routing.router import Router

    choice = Router(Catalog(settings)).choose(Needs("question", tokens), budget_ms)
    assert choice
    return choice


def choose_from(
    profile: Profile, tokens: int, budget_ms: float | None, prefer: Preference = "quality"
) -> Choice:
    models = forecasts(profile).values()
    if not (estimates := [model.estimate(tokens) for model in models if model.takes(tokens)]):
        raise InputError(f"No model in the profile answered at {tokens:,} tokens. Ask for fewer, or add one.")
    remarks = [f"{model.model} cannot take so many tokens." for model in models if not model.takes(tokens)]
    choice = choose(estimates, tokens, budget_ms, prefer)
    chosen = next(model for model in models if model.model == choice.model)
    if choice.fits and (over := chosen.measured_over(choice.budget_ms, choice.ranked[0].basis, tokens)):
        length, ms = max(over.items())
        remarks.append(f"That is from a fitted curve: it was measured at {ms:,.0f} ms at {length:,} tokens.")
    for other in choice.ranked[1:]:
        if other.ms <= choice.budget_ms and within_noise(profile, choice.model, other.model, tokens):
            remarks.append(f"The gap in F1 to {other.model} is within noise.")
    return replace(choice, remarks=tuple(remarks))
