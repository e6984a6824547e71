"""Search by shared words (BM25), forgiving the way that recognition spells rare ones."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from halfbeat.values.text import terms

_SATURATION, _LENGTH_WEIGHT = 0.9, 0.4
_SOUND_ALIKE = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        ("ph|v", "f"),
        ("c(?=[eiy])|z", "s"),
        ("x", "ks"),
        ("[cqg]", "k"),
        ("d", "t"),
        ("b", "p"),
    )
]
LEAST_LIKENESS = 0.6


def _sound(term: str) -> str:
    for pattern, sound in _SOUND_ALIKE:
        term = pattern.sub(sound, term)
    return re.sub(r"(.)\1+", r"\1", re.sub("[aeiouyhw]", "", term))


@lru_cache(maxsize=200_000)  # Each new version of an index has nearly the same terms.
def _near_sounds(term: str) -> tuple[str, ...]:
    """Two terms whose consonants differ in one place share one of these."""
    sound = _sound(term)
    return (*{sound, *(sound[:i] + sound[i + 1 :] for i in range(len(sound) if len(sound) > 3 else 0))},)


class TermCounts:
    """The terms of some texts. Counting is the slow part, so each document's are kept until it changes."""

    def __init__(self, texts: Sequence[str]) -> None:
        counted = [Counter(terms(text)) for text in texts]
        self.terms = list(dict.fromkeys(term for counts in counted for term in counts))
        places = {term: at for at, term in enumerate(self.terms)}
        self.lengths = np.array([counts.total() for counts in counted], np.int32)
        # One value for each text's each term.
        self.texts = np.repeat(np.arange(len(texts), dtype=np.int32), [len(counts) for counts in counted])
        self.places = np.array([places[term] for counts in counted for term in counts], np.int32)
        self.counts = np.array([count for counts in counted for count in counts.values()], np.int32)


class Bm25:
    def __init__(self, *groups: TermCounts) -> None:
        """Texts are numbered through all the groups."""
        groups = groups or (TermCounts([]),)
        self._ids: dict[str, int] = {}
        ids = np.concatenate(
            [
                np.array([self._ids.setdefault(term, len(self._ids)) for term in each.terms], np.int32)[
                    each.places
                ]
                for each in groups
            ]
        )
        firsts = itertools.accumulate((len(each.lengths) for each in groups), initial=0)
        order = np.argsort(ids, kind="stable")
        self._texts = np.concatenate(
            [each.texts + first for each, first in zip(groups, firsts, strict=False)]
        )[order]
        counts = np.concatenate([each.counts for each in groups])[order]
        lengths = np.concatenate([each.lengths for each in groups])
        self._size = len(lengths)
        average = max(lengths.sum() / max(self._size, 1), 1)
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / average)
        self._saturated = counts / (counts + damping[self._texts])
        self._starts = [0, *np.bincount(ids).cumsum().tolist()]  # Of each term's part of those two.
        self._by_sound: dict[str, list[str]] = defaultdict(list)
        for term in filter(str.isalpha, self._ids):
            for sound in _near_sounds(term):
                self._by_sound[sound].append(term)

    def weights(self, question: str) -> dict[str, float]:
        """The question's terms, weighted by rarity. An unknown one stands for its sound-alikes."""
        asked = terms(question)
        trust = {joined: 1.0 for joined in map("".join, itertools.pairwise(asked)) if joined in self._ids}
        for term in asked:
            trust |= {term: 1.0} if term in self._ids else self._sound_alikes(term) | trust
        return {term: share * self._rarity(term) for term, share in trust.items()}

    def scores(self, weights: dict[str, float]) -> NDArray[np.float64]:
        scores = np.zeros(self._size)
        for term, weight in weights.items():
            found = self._postings(term)
            scores[self._texts[found]] += weight * self._saturated[found]
        return scores

    def _postings(self, term: str) -> slice:
        return slice(*self._starts[self._ids[term] : self._ids[term] + 2])

    def _rarity(self, term: str) -> float:
        found = len(self._texts[self._postings(term)])
        return math.log(1 + (self._size - found + 0.5) / (found + 0.5))

    def _sound_alikes(self, term: str) -> dict[str, float]:
        if not term.isalpha() or not 3 < len(term) < 30:
            return {}
        alike = {other for sound in _near_sounds(term) for other in self._by_sound.get(sound, ())[:50]}
        likeness = sorted(
            ((SequenceMatcher(None, term, other).ratio(), other) for other in alike), reverse=True
        )
        return {other: ratio**2 for ratio, other in likeness[:2] if ratio >= LEAST_LIKENESS}
