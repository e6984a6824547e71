"""How answers and transcripts are scored."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

RIGHT_WITHIN_WORDS = 12
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_words(text: str) -> list[str]:
    """SQuAD's normal form: lower case, with no punctuation and no articles."""
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def token_f1(answer: str, references: Sequence[str]) -> float:
    words = Counter(answer_words(answer))
    others = [Counter(answer_words(reference)) for reference in references]
    return max(2 * (words & other).total() / max(words.total() + other.total(), 1) for other in others)


def exact_match(answer: str, references: Sequence[str]) -> bool:
    return answer_words(answer) in map(answer_words, references)


def holds_answer(text: str, references: Sequence[str]) -> bool:
    """Whether a reference stands in the text as whole words."""
    normal = f" {' '.join(answer_words(text))} "
    return any(f" {' '.join(words)} " in normal for words in map(answer_words, references) if words)


def is_right(reply: str, references: Sequence[str]) -> bool:
    """Whether a reference stands, as whole words, within the reply's first 12 words."""
    return holds_answer(" ".join(reply.split()[:RIGHT_WITHIN_WORDS]), references)


def percentile(values: Sequence[float], share: float) -> float:
    """The nearest-rank percentile, so that a failure counted as infinite stays in the count."""
    return float(np.percentile(values, share, method="inverted_cdf"))
