"""The denoising loop: every pass settles, in all gaps at once, the values that it is sure of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from halfbeat.models.worker.canvas import GROWN_WIDTH, Canvas, Gap
from halfbeat.models.worker.guesses import Guess, Guesser, Pick, ReadValue, Scores

SETTLED = 0.8
MOST_PASSES = 3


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
    canvas: Canvas, reader: Reader, read_value: ReadValue, most_passes: int = MOST_PASSES, enough: float = 1.0
) -> Iterator[dict[Gap, Guess]]:
    """Fill the canvas in place, giving every gap's guess after each pass.

    A pass ends early at a look that is `enough` certain of every gap.
    """
    guesser, mask = Guesser(canvas, read_value), canvas.vocabulary.mask
    guesses: dict[Gap, Guess] = {}
    for passes in range(1, most_passes + 1):
        if not (open_gaps := {gap: i for i, gap in enumerate(canvas.gaps) if mask in gap.tokens}):
            return
        earlier = dict(guesses)
        for look in reader.looks(guesser.candidates.tolist()):
            scores = {
                gap: (look.pointers[i], look.logits[i] if look.logits else None)
                for gap, i in open_gaps.items()
            }
            guesses |= {gap: guesser.guess(gap, *scores[gap]) for gap in open_gaps}
            if all(guesses[gap].certainty > max(enough, SETTLED) for gap in open_gaps):
                break
        if taken := _sure_picks(guesses):
            unsure = (gap for gap in open_gaps if guesses[gap].certainty < SETTLED)
            guesses |= {gap: guesser.guess(gap, *scores[gap], taken) for gap in unsure}
        # A second look is believed only where it is the surer.
        guesses |= {gap: old for gap, old in earlier.items() if old.certainty > guesses[gap].certainty}
        waiting = _worth_another_pass(guesses, list(open_gaps)) if passes < most_passes else []
        for gap in open_gaps:
            guess = guesses[gap]
            if gap in waiting:
                gap.tokens = guess.agreed + [mask] * (GROWN_WIDTH - len(guess.agreed))
            else:
                gap.tokens = canvas.shown([pick.tokens for pick in guess.picks if pick.presence >= 0.5])
        yield guesses


def _sure_picks(guesses: dict[Gap, Guess]) -> list[Pick]:
    return [
        pick
        for gap, guess in guesses.items()
        if not gap.field.repeated
        for pick in guess.picks
        if pick.confidence >= SETTLED
    ]


def _worth_another_pass(guesses: dict[Gap, Guess], open_gaps: Sequence[Gap]) -> list[Gap]:
    """The unsure gaps, if the next pass would have a newly settled value to read."""
    unsure = [gap for gap in open_gaps if guesses[gap].certainty < SETTLED and not gap.field.repeated]
    unsure.sort(key=lambda gap: -guesses[gap].certainty)
    news = any(pick.presence >= 0.5 for gap in open_gaps if gap not in unsure for pick in guesses[gap].picks)
    return unsure if news else unsure[1:]
