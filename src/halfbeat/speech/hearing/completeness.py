"""A small recurrent model of whether a caller's words are a whole turn, given what the agent said."""

import re
from collections.abc import Mapping

import numpy as np

from halfbeat.runtime.graphs import Floats

AGENT_WORDS, CALLER_WORDS = 12, 40
AFTER_QUESTION, AFTER_STATEMENT, UNKNOWN = "<asked>", "<told>", "~"
WORD = re.compile(r"\d|[^\W\d_]+(?:'[^\W\d_]+)?")


def words_of(text: str) -> list[str]:
    """Without the punctuation, which a recogniser adds to anything. A digit matters only in being zero."""
    return WORD.findall(re.sub(r"[2-9]", "1", text.lower().replace("’", "'")))


def context_words(agent_said: str) -> list[str]:
    return [
        *words_of(agent_said[-200:])[-AGENT_WORDS:],
        AFTER_QUESTION if agent_said.endswith("?") else AFTER_STATEMENT,
    ]


def ending_of(word: str) -> str:
    """What stands for a rare word: its last letters often give its part of speech."""
    return UNKNOWN + word[-2:]


def word_id(word: str, ids: Mapping[str, int]) -> int:
    return ids.get(word, ids.get(ending_of(word), ids[UNKNOWN]))


class CompletenessModel:
    """One LSTM layer. It takes under a millisecond, and so needs no turn in the scheduler."""

    def __init__(self, tensors: Mapping[str, Floats], vocabulary: list[str]) -> None:
        self._tensors, self._ids = tensors, {word: at for at, word in enumerate(vocabulary)}

    def log_odds(self, agent_said: str, text: str) -> float:
        """That a pause after these words is the end of the turn."""
        words = [*context_words(agent_said), *words_of(text)[-CALLER_WORDS:]]
        return float(
            (self._tensors["whole.weight"][0] * self._state(words)).sum() + self._tensors["whole.bias"][0]
        )

    def _state(self, words: list[str]) -> Floats:
        tensors = self._tensors
        vectors = tensors["words.weight"][[word_id(word, self._ids) for word in words]]
        # Not `@`: BLAS would wake a pool of threads that then spins against the models'.
        inputs = np.einsum("wi,gi->wg", vectors, tensors["lstm.weight_ih_l0"])
        state = cell = np.zeros(tensors["lstm.weight_hh_l0"].shape[1], np.float32)
        for each in inputs + tensors["lstm.bias_ih_l0"] + tensors["lstm.bias_hh_l0"]:
            gates = (each + np.einsum("gi,i->g", tensors["lstm.weight_hh_l0"], state)).reshape(4, -1)
            admit, keep, _, show = 0.5 + 0.5 * np.tanh(gates / 2)
            cell = keep * cell + admit * np.tanh(gates[2])
            state = show * np.tanh(cell)
        return state
