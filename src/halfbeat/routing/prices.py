"""What a call costs. The list that ships with genai-prices is used as it is: nothing is fetched."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial

from halfbeat.models.interface import Done, Usage
from halfbeat.runtime import metrics
from halfbeat.settings import Endpoint, Price, Settings


@dataclass(frozen=True)
class Tariff:
    source: str
    dollars: Callable[[Usage, float], float | None]  # From usage and milliseconds. None is unknown.


def tariff(settings: Settings, model: str) -> Tariff:
    if not (endpoint := settings.endpoints.get(model)):
        rate = settings.routing.local_dollars_per_hour
        shown = f"{rate:.2f}" if rate == round(rate, 2) else f"{rate:g}"
        return Tariff(f"${shown} an hour", lambda _, ms: rate * ms / 3_600_000)
    if endpoint.price:
        return Tariff("its configured price", partial(_configured, endpoint.price))
    name = endpoint.model or model
    if provider := _provider(name, endpoint):
        return Tariff(f"{provider}'s published price", partial(_published, name, provider))
    return Tariff(f"an unknown price (set `price` under endpoints.{model})", lambda *_: None)


class Ledger:
    """Counts tokens and dollars for Prometheus."""

    def __init__(self, settings: Settings) -> None:
        self._tariff = cache(partial(tariff, settings))

    def spent(self, done: Done, ms: float) -> None:
        metrics.TOKENS.labels(done.model, "prompt").inc(max(done.usage.prompt_tokens, 0))
        metrics.TOKENS.labels(done.model, "completion").inc(max(done.usage.completion_tokens, 0))
        metrics.DOLLARS.labels(done.model).inc(max(self._tariff(done.model).dollars(done.usage, ms) or 0, 0))


def _provider(name: str, endpoint: Endpoint) -> str | None:
    """The provider at the address or, as behind a proxy, the model's maker."""
    import genai_prices  # It is slow to load, and most routers never need it.

    for address in (endpoint.base_url, None):
        with suppress(LookupError):
            usage = genai_prices.Usage(input_tokens=1)
            return genai_prices.calc_price(usage, name, provider_api_url=address).provider.id
    return None


def _configured(price: Price, usage: Usage, _: float) -> float | None:
    if not usage.prompt_tokens and (price.input or price.output):
        return None
    return (price.input * usage.prompt_tokens + price.output * usage.completion_tokens) / 1e6


def _published(name: str, provider: str, usage: Usage, _: float) -> float | None:
    import genai_prices

    if not usage.prompt_tokens:
        return None
    used = genai_prices.Usage(
        input_tokens=usage.prompt_tokens,
        cache_read_tokens=min(usage.cached_tokens, usage.prompt_tokens),
        output_tokens=usage.completion_tokens,
    )
    return float(genai_prices.calc_price(used, name, provider_id=provider).total_price)
