"""Text in its units: passages, sentences, and terms to search by."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import snowballstemmer

MAX_SENTENCE_WORDS = 70

_CLOSERS = "\"'”’)]»"
_OPENERS = "\"'“‘([«"
_NEVER_LAST = re.compile(r"Mrs?|Ms|Mx|Dr|Prof|Rev|Hon|Gen|Col|Capt|Lt|Sgt|Sen|Gov|Mt|vs?|cf|[eE]\.g|[iI]\.e")
_MAYBE_LAST = re.compile(
    r"[A-Z]|(?:[A-Za-z]{1,2}\.)+[A-Za-z]|St|Ave|Rd|Blvd|Jr|Sr|Inc|Ltd|Co|Corp|Bros|Dept|Univ|Ft"
    r"|etc|al|approx|incl|excl"
)
_BEFORE_A_NUMBER = re.compile(
    r"(?i)nos?|figs?|vol|pp?|ch|sec|art|ext|tel|ca?|est|min|max|rm|apt|ste|rs"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|mon|tues?|wed|thu|thurs|fri|sat|sun"
)
_SENTENCE_OPENER = re.compile(
    r"A|An|The|This|That|These|Those|There|It|Its|He|She|His|Her|They|Their|We|Our|You|Your|I|If|In|On|At"
    r"|For|But|After|Before|When|What|How|However|All|Each|Every|No|Please|Q:|A:"
)
_BARE_NUMBER = re.compile(r"(?:\d+\.)+")
_FUNCTION_WORD = re.compile(
    "an?|the|of|in|on|at|to|for|from|by|with|and|or|is|are|was|were|be|been|do|does|did|has|have|had|what"
    "|which|who|whom|whose|when|where|why|how|that|this|these|those|its?|as|s|i|me|my|we|our|your?|can"
    "|could|would|should|will|there|about|many|much|tell|please|any"
)


@dataclass(frozen=True)
class Passage:
    """One paragraph, list or table, with the headings above it."""

    heading: str
    sentences: tuple[str, ...]
    page: int | None = None

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


def split_sentences(text: str) -> list[str]:
    """Split text into sentences of at most MAX_SENTENCE_WORDS, changing nothing but whitespace."""
    words = text.split()
    sentences: list[str] = []
    start = 0
    for end, word in enumerate(words, start=1):
        if end < len(words):
            numbers_the_sentence = end == start + 1 and _BARE_NUMBER.fullmatch(word)
            if numbers_the_sentence or not _breaks_between(word, words[end]):
                continue
        sentences += _cut_at_clauses(words[start:end])
        start = end
    return sentences


def is_finished(text: str) -> bool:
    """Whether text ends with a full stop or the like, perhaps inside quotes or brackets."""
    return text.rstrip(_CLOSERS).endswith((".", "?", "!", "…", "。"))


def with_full_stop(text: str) -> str:
    return text if is_finished(text) else text.rstrip(",;:") + "."


def without_full_stop(text: str) -> str:
    """Drop the final full stop, unless it belongs to an abbreviation."""
    stem = text.removesuffix(".")
    return text if _MAYBE_LAST.fullmatch(stem.rpartition(" ")[2]) else stem


def _breaks_between(word: str, following: str) -> bool:
    following = following.lstrip(_OPENERS)
    # A name such as "iPhone" can open a sentence; a wholly lower-case word does not.
    runs_on = following[:1].islower() and following.islower()
    if not is_finished(word) or runs_on or following.startswith((".", "-", "–", "—", "&")):
        return False
    if not word.endswith("."):
        return True
    stem = re.split(r"[\d(\[\"“‘–-]", word[:-1])[-1]
    if _NEVER_LAST.fullmatch(stem):
        return False
    is_unit_of_a_number = len(stem) == 1 and word[-3:-2].isdigit()
    if _MAYBE_LAST.fullmatch(stem) and not is_unit_of_a_number:
        return bool(_SENTENCE_OPENER.fullmatch(following.rstrip(",")))
    return not (_BEFORE_A_NUMBER.fullmatch(stem) and following[:1].isdigit())


def _cut_at_clauses(words: list[str]) -> list[str]:
    pieces = []
    start = 0
    while len(words) - start > MAX_SENTENCE_WORDS:
        # Neither side of a cut should be a stub.
        ends = range(start + 10, min(start + MAX_SENTENCE_WORDS, len(words) - 5) + 1)
        _, end = max((_pause_after(words[end - 1]), end) for end in ends)
        pieces.append(" ".join(words[start:end]))
        start = end
    return [*pieces, " ".join(words[start:])]


def _pause_after(word: str) -> int:
    return {".": 3, ";": 3, ":": 2, "—": 2, "–": 2, ",": 1}.get(word[-1], 0)


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))


def printable(text: str) -> str:
    """Control characters are spelled out, so that a name cannot steer a terminal or reorder a line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def tidied(text: str) -> str:
    """On one line, as it looks."""
    text = re.sub(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]", "", text)  # Unseen, but no reply would match them.
    return " ".join(unicodedata.normalize("NFC", text).encode(errors="replace").decode().split())


def plain_words(text: str) -> str:
    """Lower-case words, without punctuation and without sounds that Whisper describes in brackets."""
    text = re.sub(r"\[.*?]|\(.*?\)|\*.*?\*", " ", text.replace("’", "'").lower())
    return " ".join(re.findall(r"[^\W_]+(?:'\w+)?", text))


def folded(text: str) -> str:
    """Lower case, with no accents, thousands separators or ordinal endings."""
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return re.sub(r"(\d)(?:,(?=\d{3})|(?:st|nd|rd|th)\b)", r"\1", unaccented)


@lru_cache(maxsize=20_000)  # The same sentences come up for each draft of a question.
def terms(text: str) -> tuple[str, ...]:
    return tuple(
        _stem(word)
        for word in re.findall(r"\d+|[^\W\d_]+", folded(text))
        if not _FUNCTION_WORD.fullmatch(word)
    )
