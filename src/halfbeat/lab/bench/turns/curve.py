"""Delay against cut-ins, for any rule that sets the wait at a pause. The time to think is left out."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from halfbeat.dialogue.turn_taking import silence_needed_ms
from halfbeat.lab.bench.measures import Report, spread
from halfbeat.lab.bench.turns.replay import ENDLESS_MS, HeardPause, HeardTurn
from halfbeat.settings import Turns
from halfbeat.speech.hearing.end_of_turn import Pause

WaitRule = Callable[[HeardPause], float]


def learned(log_odds: Callable[[Pause], float], settings: Turns, shift: float = 0) -> WaitRule:
    return lambda pause: silence_needed_ms(log_odds(pause.known) + shift, settings, pause.verdict)


def fixed(ms: float) -> WaitRule:
    return lambda _: ms


def outcome(turn: HeardTurn, wait: WaitRule) -> tuple[float, bool]:
    """The delay from the last word to the end of the turn, and whether it was also ended before that word."""
    ends = [pause.start_ms + ms for pause in turn.pauses if (ms := wait(pause)) <= pause.length_ms]
    if not ends:  # No speech was found.
        return ENDLESS_MS, False
    delay = next((end - turn.end_ms for end in ends if end >= turn.end_ms), 0)
    return delay, ends[0] < turn.end_ms


def scored(turns: Sequence[HeardTurn], wait: WaitRule) -> Report:
    delays, cut_ins = zip(*(outcome(turn, wait) for turn in turns), strict=True)
    return {"n": len(turns), **spread(delays), "mean_ms": round(fmean(delays)), "cut_ins": sum(cut_ins)}


def frontier(turns: Sequence[HeardTurn], rules: Iterable[WaitRule]) -> list[Report]:
    """The scores that no other betters in both cut-ins and mean delay, from the fewest cut-ins."""
    best: list[Report] = []
    scores = (scored(turns, rule) for rule in rules)
    for score in sorted(scores, key=lambda each: (each["cut_ins"], each["mean_ms"])):
        if not best or score["mean_ms"] < best[-1]["mean_ms"]:
            best.append(score)
    return best
