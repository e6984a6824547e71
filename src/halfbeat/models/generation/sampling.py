"""From logits to a token, and from tokens to text that ends at a stop string."""

from collections.abc import Iterator, Sequence

import numpy as np

from halfbeat.runtime.graphs import Floats


def chances(logits: Floats) -> Floats:
    weights: Floats = np.exp(logits - logits.max())
    weights /= weights.sum()
    return weights


class Sampler:
    """Greedy unless it is given a temperature."""

    def __init__(self, temperature: float | None, top_p: float | None, seed: int | None) -> None:
        self._temperature, self._top_p = temperature, top_p
        self._random = np.random.default_rng(None if seed is None else seed % 2**64)

    def _scores(self, logits: Floats) -> Floats:
        """The best token of any subset is a fair draw from that subset (the Gumbel-max trick)."""
        if not self._temperature:
            return logits
        scores: Floats = (logits - logits.max()) / np.float32(max(self._temperature, 1e-4))
        noise = self._random.gumbel(size=len(scores)).astype(np.float32)
        if self._top_p is not None and self._top_p < 1:
            order = np.argsort(-scores)
            nucleus = np.searchsorted(chances(scores)[order].cumsum(), self._top_p) + 1
            noise[order[nucleus:]] = -1e3  # Drawn only if a constraint forbids the whole nucleus.
        return scores + noise

    def ranked(self, logits: Floats) -> Iterator[int]:
        """Every token, best first. The best is usually taken, so the rest are sorted only if asked for."""
        scores = self._scores(logits)
        yield int(scores.argmax())
        yield from np.argsort(-scores, kind="stable")[1:].tolist()


GREEDY = Sampler(None, None, None)


def before_stop(text: str, stops: Sequence[str]) -> tuple[str, bool]:
    """The text that is sure to be no part of a stop string, and whether one was found."""
    if found := [text.index(stop) for stop in stops if stop in text]:
        return text[: min(found)], True
    starts = range(max(len(text) - max(map(len, stops), default=0), 0), len(text))
    held = (start for start in starts if any(stop.startswith(text[start:]) for stop in stops))
    return text[: next(held, len(text))], False
