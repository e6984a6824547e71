"""How Whisper expected a transcript to end, which says more than the punctuation that it wrote."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.tokens import Tokens

_MARKS = ((".", "!"), ("?",), (",",), ("...", "..", "-", "--"))


class EndingChances(NamedTuple):
    """The first five are of what follows the last word. What they leave is the chance of another word."""

    full_stop: float
    question_mark: float
    comma: float
    broken_off: float
    nothing: float
    last_word: float  # Low for a word that was cut short.


def ending_chances(tokens: Sequence[int], logits: Sequence[Floats], names: Tokens) -> EndingChances | None:
    """`logits` has a row for each token, and one for the end, which is the last token that can be said."""
    is_word = (any(map(str.isalnum, names.tokenizer.decode([token]))) for token in reversed(tokens))
    last = next((len(tokens) - 1 - back for back, found in enumerate(is_word) if found), None)
    if last is None or len(logits) != len(tokens) + 1:
        return None
    rows = np.stack([logits[last], logits[last + 1]])
    chances = np.exp(rows - rows.max(axis=1, keepdims=True))
    word, after = chances / chances.sum(axis=1, keepdims=True)
    marks = [after[[*map(names.id_of, kind)]].sum() for kind in _MARKS]
    return EndingChances(*map(float, (*marks, after[-1], word[tokens[last]])))
