"""The configured models that could take a request, and what to expect of each before live correction."""

from collections.abc import Mapping
from dataclasses import replace

from halfbeat.errors import WindowError
from halfbeat.models.catalog import Catalog, Listing
from halfbeat.models.interface import Usage
from halfbeat.routing.forecast import Estimate, Forecast
from halfbeat.routing.needs import Needs
from halfbeat.routing.prices import tariff
from halfbeat.routing.profile import SELECTION

SELECTED_TOKENS = 250
ANSWER_TOKENS = 30
# Guesses for a short reply, until a profile or live replies say better. Local ones are for two cores.
# Each is milliseconds, and milliseconds for each token read.
WORKER_GUESS = 100, 2.0
PLANNER_GUESS = 1_000, 6.0
WRITING_GUESS = 7_000, 6.0  # The planner, for a skeleton's written slots.
REMOTE_GUESS = 500, 0.1
CHECKPOINT_GUESS = 10_000, 50.0
PRESUMED_QUALITY = {"planner": 0.2, "worker": 0.7}  # Only their order matters.
PRESUMED_REMOTE_QUALITY = 0.8


class Candidates:
    def __init__(self, catalog: Catalog, forecasts: Mapping[str, Forecast]) -> None:
        self._catalog = catalog
        by_name = {name.casefold(): forecast for name, forecast in forecasts.items()}
        upstream = {name: endpoint.model or name for name, endpoint in catalog.settings.endpoints.items()}
        self._forecasts = {
            name + suffix: replace(forecast, model=name)
            for name in catalog.listings
            for suffix in ("", SELECTION)
            for spelling in (upstream.get(name, name), name)  # Its own name comes last, and so wins.
            if (forecast := by_name.get((spelling + suffix).casefold()))
        }
        # The price list is slow to load, and only one preference looks at it.
        by_cost = catalog.settings.routing.prefer == "cost"
        self._tariffs = {
            name: tariff(catalog.settings, name)
            for name in catalog.listings
            if by_cost or name not in upstream or catalog.settings.endpoints[name].price
        }

    def of(self, needs: Needs) -> tuple[list[Estimate], set[str]]:
        """The estimates, and the names of the models among them that are only for when others fail."""
        able = [one for one in self._catalog.listings.values() if needs.abilities <= one.abilities]
        roomy = [listing for listing in able if _read(needs) <= self._window(listing)]
        if not roomy:
            raise WindowError(
                f"The prompt has about {needs.tokens:,} tokens, and no model that can answer it takes more "
                f"than {max(map(self._window, able)):,}. Send less, or add an endpoint with a longer window."
            )
        estimates = [self._estimate(listing, needs) for listing in roomy]
        # A presumed score and a measured one cannot be compared, but the planner is presumed the weakest.
        if all(one.quality is None or one.model == "planner" for one in estimates):
            estimates = [
                replace(one, quality=PRESUMED_QUALITY.get(one.model, PRESUMED_REMOTE_QUALITY), presumed=True)
                for one in estimates
            ]
        # A profile of endpoints that leaves out a local model says that it is not wanted.
        guessed = {one.model for one in estimates if one.basis == "guess"}
        if all(listing.local or listing.name in guessed for listing in roomy):
            return estimates, set()
        spare = {listing.name for listing in roomy if listing.local and listing.name in guessed}
        return estimates, spare - {"worker"} if needs.known_shape else spare

    def _window(self, listing: Listing) -> float:
        forecast = self._forecasts.get(listing.name)
        return listing.window or (forecast and forecast.window) or float("inf")

    def _estimate(self, listing: Listing, needs: Needs) -> Estimate:
        name, tokens = listing.name, _read(needs)
        if needs.selects and name + SELECTION in self._forecasts:
            estimate = self._forecasts[name + SELECTION].estimate(needs.tokens)
        elif name in self._forecasts and _is_like_a_question(listing, needs):
            estimate = self._forecasts[name].estimate(needs.tokens if name == "worker" else tokens)
        else:
            ms = _guess(listing, needs)
            estimate = Estimate(name, ms, ms, "guess")
        if estimate.cost_usd is not None or name not in self._tariffs:
            return estimate
        usage = Usage(max(tokens, 1), ANSWER_TOKENS)
        return replace(estimate, cost_usd=self._tariffs[name].dollars(usage, estimate.ms))


def _read(needs: Needs) -> int:
    return min(needs.tokens, SELECTED_TOKENS) if needs.selects else needs.tokens


def _is_like_a_question(listing: Listing, needs: Needs) -> bool:
    """A profile times questions. They say nothing of the worker on a skeleton, or of the planner writing."""
    return not (needs.known_shape if listing.name == "worker" else listing.local and needs.writes)


def _guess(listing: Listing, needs: Needs) -> float:
    def at(guess: tuple[float, float], tokens: int) -> float:
        return guess[0] + guess[1] * tokens

    if not listing.local:
        return at(REMOTE_GUESS, _read(needs))
    if listing.name not in ("worker", "planner"):
        return at(CHECKPOINT_GUESS, _read(needs))
    writing = at(WRITING_GUESS, needs.tokens) if needs.writes else 0
    if listing.name == "planner":
        return writing + (0 if needs.task == "writing" else at(PLANNER_GUESS, _read(needs)))
    if not needs.known_shape:
        return at(WORKER_GUESS, min(needs.tokens, SELECTED_TOKENS))
    return at(WORKER_GUESS, needs.tokens) + writing
