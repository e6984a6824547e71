"""Sentences with their accepted readings. NOTICE.md describes the files."""

import re
from pathlib import Path
from typing import NamedTuple

from halfbeat.speech.reading.words import LETTER_A

_PART = re.compile(r"\{([^=]+)=([^}]+)\}")
_SYNTAX = {"{": "(?:", "}": ")", "(": "(?:", ")": ")", "[": "(?:", "]": ")?", "|": "|"}
_SAME = {LETTER_A: "a", "am": "a m", "pm": "p m"}
_ALSO = {"zero": "(?:zero|oh) ", "hundred": "hundred (?:and )?", "thousand": "thousand (?:and )?"}


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W_]+|[$£€%#&@/+*~]", text.lower().replace("'", ""))
    return " ".join(_SAME.get(word, word) for word in words).split()


class LabelledSentence(NamedTuple):
    kind: str
    written: str
    accepted: re.Pattern[str]

    def accepts(self, said: str) -> bool:
        return bool(self.accepted.fullmatch("".join(f"{word} " for word in _words(said))))


def _accepted(line: str) -> re.Pattern[str]:
    pieces = re.split(r"([][{}()|])", _PART.sub(r"{\2}", line))
    return re.compile(
        "".join(
            _SYNTAX.get(piece) or "".join(_ALSO.get(word, re.escape(f"{word} ")) for word in _words(piece))
            for piece in pieces
        )
    )


def labelled_sentences(split: str) -> list[LabelledSentence]:
    sentences, kind = [], ""
    for line in Path(__file__).with_name(f"{split}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            kind = line[2:]
        else:
            sentences.append(LabelledSentence(kind, _PART.sub(r"\1", line), _accepted(line)))
    return sentences
