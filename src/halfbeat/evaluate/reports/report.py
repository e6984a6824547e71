"""A profile with its analysis: all that a report is drawn from."""

from dataclasses import asdict
from typing import Any

from halfbeat.routing.analysis import analyse
from halfbeat.routing.forecast import forecasts
from halfbeat.routing.policy import Preference
from halfbeat.routing.profile import CONTROL, Profile


class Report:
    def __init__(self, profile: Profile, budget_ms: float, prefer: Preference = "quality") -> None:
        self.profile, self.budget_ms, self.prefer = profile, budget_ms, prefer
        self.analysis = analyse(profile, budget_ms, prefer)
        self.fits = {fit.model: fit for fit in self.analysis.fits}
        self._windows = {model: forecast.window for model, forecast in forecasts(profile).items()}
        place = profile.models.index
        self.summaries = sorted(
            self.analysis.summaries, key=lambda one: (place(one.model), one.context_tokens)
        )
        self.with_context = [one for one in self.summaries if one.context_tokens != CONTROL]

    def reach(self, model: str) -> int:
        """How far a model's curve is followed."""
        return min(self._windows[model] or self.analysis.horizon, self.analysis.horizon)

    def as_json(self) -> dict[str, Any]:
        about = self.profile.model_dump(include={"version", "date", "machine", "dataset"})
        return about | {"prefer": self.prefer} | asdict(self.analysis)
