"""Free text for one slot: a paragraph that is kept within its limits while it is written."""

import itertools
import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from halfbeat.models.generation.branches import Branch, Decoding, logits_after, together
from halfbeat.models.generation.chat_tokens import ChatTokens
from halfbeat.models.generation.sampling import Sampler, chances
from halfbeat.skeleton.limits import sentence_ends, too_long
from halfbeat.skeleton.slots import Limit, Slot

USUAL_WORDS = 40  # With no limit stated, the text ends with the sentence that passes this.
OTHER_OPENINGS = 4  # Tried side by side when the first text finds no good place to end.
_SENTENCE_WORDS, _WORD_CHARACTERS = 25, 5
_LEAST_SENTENCE_WORDS = 8  # No sentence is started with less room than this.
_SPARE_WORDS = 60  # How far a sentence that will not end may run on.
_GOOD_ENDING = 0.1
_REPEATED_TOKENS = 8
_ECHOED_WORDS = 5
_FINISHED = re.compile(r"""(?<!\b[A-Z])(?<!\bM[rs])(?<!\bMrs)(?<!\bDr)[.!?]["”’)]*$""")
_DANGLING = re.compile(r"\b(?:an?|the|and|or|but|of|to|for|with|in|on|at|by|is|your|our)$|[,:;(-]$", re.I)
_UNWANTED = re.compile(rb'[\["\\\n*]')  # Placeholders such as [Your name], quotations and markup.


class TextEnd(NamedTuple):
    """A place where the text could end. The greatest is the best."""

    long_enough: bool
    good: bool
    worth: float
    text: str
    confidence: float  # The geometric mean of its tokens' chances.


def usual_words(slot: Slot) -> int:
    words, sentences = (max(limit.least, limit.most or 0) for limit in (slot.words, slot.sentences))
    return max(USUAL_WORDS, words, sentences * _SENTENCE_WORDS, slot.characters.least // _WORD_CHARACTERS)


class ParagraphWriter:
    def __init__(
        self, tokens: ChatTokens, sampler: Sampler, slot: Slot, cue: Branch, facts: str, start: int | None
    ) -> None:
        """`facts` is all that the model was told. `start` is the slot's place on a joint canvas."""
        self._tokens, self._sampler, self._cue, self._facts, self._start = tokens, sampler, cue, facts, start
        self._usual = usual_words(slot)
        most = self._usual + _SPARE_WORDS if slot.words.most is None else slot.words.most
        self._slot = replace(slot, words=Limit(slot.words.least, most))

    def write(self, show: Callable[[str], None]) -> Decoding[TextEnd]:
        best = yield from self._attempt(0, show)
        if not (best.long_enough and best.good):
            others = [self._attempt(rank + 1, lambda _: None) for rank in range(OTHER_OPENINGS)]
            best = max(best, *(yield from together(others)))
        return best

    def _attempt(self, opening: int, show: Callable[[str], None]) -> Decoding[TextEnd]:
        """`opening` is the rank of the first token. At a limit, it falls back to the best ending so far."""
        pieces, written, text, surprise = self._tokens.pieces, list[int](), "", 0.0
        best = TextEnd(False, False, -math.inf, "", 0.0)
        while len(written) < 4 * (self._usual + _SPARE_WORDS):
            logits = yield from logits_after((*self._cue, *written), True, self._start)
            odds, finished = chances(logits), bool(_FINISHED.search(text))
            closing = 1.0 if finished else float(odds[self._tokens.after_phrase].sum())
            here = self._ending(text, closing, math.exp(-surprise / max(len(written), 1)))
            may_end = here.long_enough and not _DANGLING.search(text)
            usable = (
                token
                for token in self._sampler.ranked(logits)
                if not self._echoes(text + pieces[token].decode(errors="ignore"))
                if (may_end and _is_ending(pieces[token])) or _may_follow(pieces[token], token, written, text)
            )
            token = next(itertools.islice(usable, 0 if written else opening, None))
            if _is_ending(pieces[token]):
                marked = text + pieces[token].decode(errors="ignore").partition('"')[0].rstrip(", \n")
                return here._replace(good=True, text=here.text if too_long(self._slot, marked) else marked)
            # A full stop before a digit is a decimal point.
            best = best if finished and pieces[token][:1].isdigit() else max(best, here)
            if may_end and finished and pieces[token][:1].isspace() and self._is_full(text):
                return here
            written.append(token)
            surprise -= math.log(odds[token] + 1e-30)
            text = b"".join(pieces[each] for each in written).decode(errors="ignore").lstrip()
            # A sentence with an invented number or a placeholder is dropped, if those before it will do.
            new_number = any(number not in self._facts for number in re.findall(r"\d+$", text))
            invents = new_number or b"[" in pieces[logits.argmax()]
            may_drop = best.long_enough and _FINISHED.search(best.text)
            if too_long(self._slot, text.strip()) or (invents and may_drop):
                break
            show(text.strip())
        return best

    def _ending(self, text: str, closing: float, confidence: float) -> TextEnd:
        slot, text = self._slot, text.strip()
        long_enough = (
            len(text) >= max(slot.characters.least, 1)
            and len(text.split()) >= slot.words.least
            and len(sentence_ends(text)) >= slot.sentences.least
        )
        closing *= 1e-6 if _DANGLING.search(text) else 1
        worth = math.log(closing + 1e-30) + 3 * math.log(len(text) + 1e-9)
        return TextEnd(long_enough, closing >= _GOOD_ENDING, worth, text.rstrip(",:;(-"), confidence)

    def _echoes(self, text: str) -> bool:
        """Whether the text is reciting its own hint. A hint with a quotation may ask for just that."""
        hint, words = self._slot.description.lower(), text.lower().split()[-_ECHOED_WORDS:]
        return len(words) == _ECHOED_WORDS and " ".join(words) in hint and not re.search(r"[\"“‘]| '", hint)

    def _is_full(self, text: str) -> bool:
        with_another_sentence = text + " Words" * _LEAST_SENTENCE_WORDS
        return len(text.split()) >= self._usual or too_long(self._slot, with_another_sentence)


def _is_ending(piece: bytes) -> bool:
    return not piece or b"\n" in piece or (b'"' in piece and not piece.startswith(b" "))


def _may_follow(piece: bytes, token: int, written: list[int], text: str) -> bool:
    if not piece or _UNWANTED.search(piece) or (piece[:1].isspace() and text[-1:].isspace()):
        return False
    # A lone space comes before a digit. At a sentence's start, that would be the number of a list's item.
    if piece.isspace() and text[-1:] in ("", *".!?:"):
        return False
    run = [*written[1 - _REPEATED_TOKENS :], token]
    return not any(written[at : at + _REPEATED_TOKENS] == run for at in range(len(written)))
