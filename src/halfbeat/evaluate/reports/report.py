"""A profile with its analysis: all that a report is drawn from."""

from dataclasses import asdict
from typing import Any

from halfbeat.routing.analysis import Crossing, analyse
from halfbeat.routing.forecast import forecasts
from halfbeat.routing.policy import Preference
from halfbeat.routing.profile import CONTROL, Profile

MOST_CROSSINGS = 6  # Those of four models.


class Report:
    def __init__(self, profile: Profile, budget_ms: float, prefer: Preference = "quality") -> None:
        self.profile, self.budget_ms, self.prefer = profile, budget_ms, prefer
        self.analysis = analyse(profile, budget_ms, prefer)
        self.fits = {fit.model: fit for fit in self.analysis.fits}
        self.forecasts = forecasts(profile)
        place = profile.models.index
        self.summaries = sorted(
            self.analysis.summaries, key=lambda one: (place(one.model), one.context_tokens)
        )
        self.with_context = [one for one in self.summaries if one.context_tokens != CONTROL]

    def reach(self, model: str) -> int:
        """How far a model's curve is followed."""
        return min(self.forecasts[model].window or self.analysis.horizon, self.analysis.horizon)

    @property
    def crossings(self) -> list[Crossing]:
        """Those worth telling. Of many, they are the ones at which another model becomes the quickest."""
        if len(every := self.analysis.crossings) <= MOST_CROSSINGS:
            return every
        return sorted(filter(self._changes_the_lead, every), key=_place)[:MOST_CROSSINGS]

    def quickest_at(self, tokens: float) -> str:
        able = (one for one in self.forecasts.values() if one.takes(tokens))
        return min(able, key=lambda one: one.median.at(tokens)).model

    def _changes_the_lead(self, crossing: Crossing) -> bool:
        place = _place(crossing)
        return bool(place) and self.quickest_at(place) in (crossing.quicker, crossing.slower)

    def as_json(self) -> dict[str, Any]:
        about = self.profile.model_dump(include={"version", "date", "machine", "dataset"})
        return about | {"prefer": self.prefer} | asdict(self.analysis)


def _place(crossing: Crossing) -> float:
    return (crossing.tokens and crossing.tokens.value) or 0
