"""The denoising loop: every pass settles, in all gaps at once, the values that it is sure of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from halfbeat.models.worker.canvas import GROWN_WIDTH, Canvas, Gap
from halfbeat.models.worker.guesses import Guesser
from halfbeat.models.worker.picks import Guess, ReadValue, Scores, softmax
from halfbeat.models.worker.sharing import shared_out

SETTLED = 0.8
UNSURE = 0.6  # Another pass seldom changes a value that is surer than this.
MOST_PASSES = 3
LATER_WEIGHT = 0.5


@dataclass(frozen=True)
class PassOutput:
    """What a model makes of the canvas, for each gap."""

    pointers: Sequence[Scores]  # A row for the first and one for the last, a column for each target.
    logits: Sequence[Scores] | None  # A row for each place, a column for each candidate token.
    classes: Scores | None = None  # A row of logits for each gap, if the adapter has a head for them.


class Reader(Protocol):
    """All that a model family gives the loop, for one canvas."""

    def looks(self, candidates: Sequence[int]) -> Iterator[PassOutput]:
        """One pass. A look that comes before the last is from fewer layers, and may be enough."""


def denoise(
    canvas: Canvas,
    reader: Reader,
    read_value: ReadValue,
    most_passes: int = MOST_PASSES,
    enough: float = 1.0,
    absence: float = 1.0,
) -> Iterator[dict[Gap, Guess]]:
    """Fill the canvas in place, giving every gap's guess after each pass.

    A pass ends early at a look that is `enough` certain of every gap. `absence` is for `shared_out`.
    """
    guesser, mask = Guesser(canvas, read_value), canvas.vocabulary.mask
    guesses: dict[Gap, Guess] = {}
    for passes in range(1, most_passes + 1):
        if not (open_gaps := {gap: i for i, gap in enumerate(canvas.gaps) if mask in gap.tokens}):
            return
        earlier, looks = guesses, reader.looks(guesser.candidates.tolist())
        for look in looks if enough < 1 else [*looks][-1:]:
            latest = {
                gap: guesser.guess(gap, blended(earlier[gap], look.pointers[i]), None)
                if gap in earlier
                else guesser.guess(gap, look.pointers[i], look.logits[i] if look.logits else None)
                for gap, i in open_gaps.items()
            }
            guesses = shared_out(canvas.source, earlier | latest, absence)
            if all(guesses[gap].certainty > max(enough, SETTLED) for gap in open_gaps):
                break
        waiting = _worth_another_pass(guesses, list(open_gaps)) if passes < most_passes else []
        for gap in open_gaps:
            guess = guesses[gap]
            if gap in waiting:
                gap.tokens = guess.agreed + [mask] * (GROWN_WIDTH - len(guess.agreed))
            else:
                gap.tokens = canvas.shown([pick.tokens for pick in guess.picks if pick.presence >= 0.5])
        yield guesses


def blended(earlier: Guess, pointers: Scores) -> Scores:
    """Two looks err in different ways, so each counts."""
    if earlier.pointers is None:
        return pointers
    return np.log((1 - LATER_WEIGHT) * softmax(earlier.pointers) + LATER_WEIGHT * softmax(pointers) + 1e-30)


def _worth_another_pass(guesses: dict[Gap, Guess], open_gaps: Sequence[Gap]) -> list[Gap]:
    """The unsure gaps, if the next pass would have a newly settled value to read."""
    unsure = [gap for gap in open_gaps if guesses[gap].certainty < UNSURE and not gap.field.repeated]
    unsure.sort(key=lambda gap: -guesses[gap].certainty)
    news = any(pick.presence >= 0.5 for gap in open_gaps if gap not in unsure for pick in guesses[gap].picks)
    return unsure if news else unsure[1:]
