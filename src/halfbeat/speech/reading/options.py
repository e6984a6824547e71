"""What an operator decides about reading: how names are said, and which way round dates are."""

import re
from dataclasses import dataclass
from functools import lru_cache

from halfbeat.settings import Settings
from halfbeat.speech.reading.rules import Match
from halfbeat.speech.reading.symbols import plain_characters
from halfbeat.speech.reading.words import LETTER_A

Pronunciations = tuple[tuple[str, str], ...]  # Each as written, and as said.
_IN_ADDRESS = re.compile(r"(?:(?<=\w[@./])|(?=[\w.-]{0,64}@|[\w-]{1,64}\.[a-z]{2}))")


@dataclass(frozen=True)
class ReadingOptions:
    pronounce: Pronunciations = ()
    day_first: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "ReadingOptions":
        return cls(tuple(settings.pronounce.items()), settings.day_first)

    def respelled(self, text: str) -> str:
        if not self.pronounce:
            return text
        pattern, said_for = _respellings(self.pronounce)

        def respelling(match: Match) -> str:
            said = said_for.get(match[0]) or said_for.get(match[0].lower(), match[0])
            if _IN_ADDRESS.match(text, match.start()) and match[0].isalnum():
                return re.sub(r"\W", "", said)
            # "Dr." and "St." are read by the capital that follows.
            return said[0].upper() + said[1:] if match[0][0].isupper() else said

        return pattern.sub(respelling, text)


USUAL_READING = ReadingOptions()


@lru_cache(maxsize=16)
def _respellings(pronounce: Pronunciations) -> tuple[re.Pattern[str], dict[str, str]]:
    """Any case matches, except that "US" is not "us". A name given in that very case wins."""
    exact = {plain_characters(written): _as_words(said) for written, said in pronounce}
    exact = {written: said for written, said in exact.items() if written and said}
    names = sorted(exact, key=len, reverse=True)
    either = "|".join(re.escape(name) if name.isupper() else f"(?i:{re.escape(name)})" for name in names)
    any_case = {name.lower(): said for name, said in exact.items() if not name.isupper()}
    return re.compile(rf"(?<!\w)(?:{either or '(?!)'})(?!\w)"), any_case | exact


def _as_words(said: str) -> str:
    """People write "shiv-AWN" for the stress and "A B C" for letters. Neither is an initialism."""
    words = plain_characters(said).split()
    return " ".join(LETTER_A if word == "A" else word if word.isupper() else word.lower() for word in words)
