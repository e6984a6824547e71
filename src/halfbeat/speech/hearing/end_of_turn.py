"""The odds that a pause is the end of the caller's turn, from their words and how they said them."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from halfbeat.runtime import hub
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.speech.hearing.cadence import Cadence
from halfbeat.speech.hearing.completeness import CompletenessModel, words_of
from halfbeat.speech.hearing.ending import EndingChances

KIND = "end-of-turn"
SHIPPED_END_OF_TURN = hub.SHIPPED_WEIGHTS / "end-of-turn.safetensors"
# Whisper's chances count only down to this, since models differ most in how sure they are.
LEAST_CHANCE = 0.01
LONGEST_PAUSE_MS = 800
MOST_OVER_WORDS = 3.5  # However it sounded, "How much is the?" is no whole turn.
BRIEF_WORDS = 2  # So few have no sentence for Whisper to end, so the words themselves count for more.
LEAST_WORDS_ODDS, MOST_WORDS_ODDS = -8, 5  # Beyond these, a misheard word is the likelier cause.


@dataclass(frozen=True)
class Pause:
    """What is known when one begins."""

    text: str
    ending: EndingChances | None
    cadence: Cadence
    spoken_ms: int  # Since the first word.
    agent_said: str = ""
    longest_pause_ms: int = 0  # Of the turn so far.


class EndOfTurn:
    def __init__(self, file: Path = SHIPPED_END_OF_TURN) -> None:
        self.weights = weights = TrainedWeights.load(file, KIND)
        self._words = CompletenessModel(weights.tensors, weights.details["vocabulary"].split())

    def log_odds(self, pause: Pause) -> float:
        """Even, for a sound with no words."""
        if not words_of(pause.text):
            return 0.0
        head, signs = self.weights.details["head"], self.signs(pause)
        # A sign that is missing counts as its average.
        terms = (weight * (signs.get(name, mean) - mean) for name, (mean, weight) in head["signs"].items())
        return float(min(head["bias"] + sum(terms), signs["words"] + MOST_OVER_WORDS))

    def signs(self, pause: Pause) -> dict[str, float]:
        words = min(
            max(self._words.log_odds(pause.agent_said, pause.text), LEAST_WORDS_ODDS), MOST_WORDS_ODDS
        )
        count = len(words_of(pause.text))
        signs = {
            "words": words,
            "brief": float(count <= BRIEF_WORDS),
            "brief_words": words * (count <= BRIEF_WORDS),
            "longest_pause": min(pause.longest_pause_ms, LONGEST_PAUSE_MS) / 1000,
            "slowness": math.log(min(max(pause.spoken_ms / count, 100), 1_500) / 1000),
            **pause.cadence._asdict(),
        }
        if ending := pause.ending:
            signs |= {
                "sentence": _log_odds(ending.full_stop + ending.question_mark),
                "comma": _log_odds(ending.comma),
                "broken_off": _log_odds(ending.broken_off),
                "nothing": _log_odds(ending.nothing),
                "last_word": _log_odds(ending.last_word),
            }
        return signs


@cache
def shipped_end_of_turn() -> EndOfTurn:
    return EndOfTurn()


def _log_odds(chance: float) -> float:
    return math.log((chance + LEAST_CHANCE) / (1 - chance + LEAST_CHANCE))
