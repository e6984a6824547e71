"""Search by shared words (BM25), forgiving the way that recognition spells rare ones."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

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


def _near_sounds(term: str) -> set[str]:
    """Two terms whose consonants differ in one place share one of these."""
    sound = _sound(term)
    return {sound, *(sound[:i] + sound[i + 1 :] for i in range(len(sound) if len(sound) > 3 else 0))}


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        counted = [Counter(terms(text)) for text in texts]
        average = max(sum(counts.total() for counts in counted) / len(counted), 1)
        postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, counts in enumerate(counted):
            damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * counts.total() / average)
            for term, count in counts.items():
                postings[term].append((number, count / (count + damping)))
        self._size = len(texts)
        self._postings = {
            term: (np.array([number for number, _ in rows]), np.array([weight for _, weight in rows]))
            for term, rows in postings.items()
        }
        self._by_sound: dict[str, list[str]] = defaultdict(list)
        for term in filter(str.isalpha, self._postings):
            for sound in _near_sounds(term):
                self._by_sound[sound].append(term)

    def weights(self, question: str) -> dict[str, float]:
        """The question's terms, weighted by rarity. An unknown one stands for its sound-alikes."""
        asked = terms(question)
        trust = {
            joined: 1.0 for joined in map("".join, itertools.pairwise(asked)) if joined in self._postings
        }
        for term in asked:
            trust |= {term: 1.0} if term in self._postings else self._sound_alikes(term) | trust
        return {term: share * self._rarity(term) for term, share in trust.items()}

    def scores(self, weights: dict[str, float]) -> NDArray[np.float64]:
        scores = np.zeros(self._size)
        for term, weight in weights.items():
            numbers, saturated = self._postings[term]
            scores[numbers] += weight * saturated
        return scores

    def _rarity(self, term: str) -> float:
        found = len(self._postings[term][0])
        return math.log(1 + (self._size - found + 0.5) / (found + 0.5))

    def _sound_alikes(self, term: str) -> dict[str, float]:
        if not term.isalpha() or not 3 < len(term) < 30:
            return {}
        alike = {other for sound in _near_sounds(term) for other in self._by_sound.get(sound, ())[:50]}
        likeness = sorted(
            ((SequenceMatcher(None, term, other).ratio(), other) for other in alike), reverse=True
        )
        return {other: ratio**2 for ratio, other in likeness[:2] if ratio >= LEAST_LIKENESS}
