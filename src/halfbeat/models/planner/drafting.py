"""Which continuations are worth a place in the next pass: the drafter's, and those copied from the text."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# How often a copy is right, by how many tokens before it match. Counted on the planner's training replies.
COPY_CHANCES = (0.0, 0.16, 0.46, 0.61, 0.66, 0.73, 0.75, 0.78, 0.9)
BESIDE_DRAFTER = 1.4  # As a power. The drafter already knows much of what a copy tells.
MOST_GUESSES = 16
Offers = Sequence[Mapping[int, float]]  # For each place of the drafter's block, tokens and their chances.
Phrases = Mapping[tuple[int, ...], Mapping[int, float]]  # What often follows one token, or two.
# How much a phrase favours an offer, and the share that phrases get at the first place and at later ones.
PHRASE_FAVOUR, PHRASE_SHARES = 3, (0.15, 0.4)


class Continuation(NamedTuple):
    path: tuple[int, ...]  # From the last committed token to this one.
    chance: float  # That the whole path is right.
    copied: bool


def guesses(text: Sequence[int], offers: Offers, phrases: Phrases, least: float) -> list[Continuation]:
    """The likeliest paths after `text`, parents first. With no text, only the offers count."""
    tokens = np.array(text, np.int64)

    def matched(runs: NDArray[np.int64], token: int) -> NDArray[np.int64]:
        """For each place in the text, how many tokens just before it are those that a path ends with."""
        longer = np.zeros_like(runs)
        longer[1:] = (runs[:-1] + 1) * (tokens[:-1] == token)
        return longer

    runs = np.zeros(len(tokens), np.int64)
    for token in text[1 - len(COPY_CHANCES) :]:
        runs = matched(runs, token)
    found: list[Continuation] = []
    heap = [(-1.0, Continuation((), 1.0, False), runs)]
    while heap and len(found) <= MOST_GUESSES:
        _, guess, runs = heapq.heappop(heap)
        found.append(guess)
        runs = matched(runs, guess.path[-1]) if guess.path else runs
        offered = offers[len(guess.path)] if len(guess.path) < len(offers) else {}
        last = (*text[-2:], *guess.path)[-2:]
        if text and (usual := phrases.get(last) or phrases.get(last[1:])):
            offered = _after_phrase(offered, usual, PHRASE_SHARES[bool(guess.path)] if offered else 0.8)
        for token, (chance, copied) in _next_tokens(offered, tokens, runs).items():
            if (chance := chance * guess.chance) >= least:
                heapq.heappush(heap, (-chance, Continuation((*guess.path, token), chance, copied), runs))
    return found[1:]


def _after_phrase(offered: Mapping[int, float], usual: Mapping[int, float], share: float) -> dict[int, float]:
    """A place is denoised without knowing which of the offers before it a path has taken. A phrase knows."""
    favoured = {
        token: chance * (1 + PHRASE_FAVOUR * usual.get(token, 0) ** 0.5) for token, chance in offered.items()
    }
    scale = (1 - share * sum(usual.values())) / (1 + sum(favoured.values()) - sum(offered.values()))
    return {
        token: scale * favoured.get(token, 0) + share * usual.get(token, 0) for token in (*favoured, *usual)
    }


def _next_tokens(
    offered: Mapping[int, float], tokens: NDArray[np.int64], runs: NDArray[np.int64]
) -> dict[int, tuple[float, bool]]:
    """Each with its chance, and whether it owes more of that to copying than to the drafter."""
    if not runs.any():
        return {token: (chance, False) for token, chance in offered.items()}
    latest = len(runs) - 1 - int(runs[::-1].argmax())
    copy, sure = int(tokens[latest]), COPY_CHANCES[min(runs[latest], len(COPY_CHANCES) - 1)]
    own, sure = offered.get(copy, 0.0), sure**BESIDE_DRAFTER if offered else sure
    both = 1 - (1 - sure) * (1 - own)
    others = {token: (chance * (1 - sure), False) for token, chance in offered.items()}
    return others | {copy: (both, sure > own)}
