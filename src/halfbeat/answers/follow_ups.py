"""A follow-up ("and when does it close?", "what about Saturdays?") made into a question that stands alone."""

import re
from collections.abc import Callable

MOST_OWN_WORDS = 3  # With more content than this, a question's "it" is seldom about the last one.
_DETERMINERS = "the|a|an|my|our|your|any|some"
_PREPOSITIONS = "on|in|at|for|to|from|with|without|by|of|after|before|during|until|per"
_DOES = "do|does|did|can|could|may|must|will|would|should"
_FUNCTION = re.compile(
    rf"{_DETERMINERS}|{_PREPOSITIONS}|{_DOES}|what|which|who|whom|whose|when|where|why|how|much|many|long|often"
    r"|time|is|are|was|were|be|have|has|i|we|you|me|there|it|its|they|them|their|he|she|his|her|him|this|that"
    r"|those|these|one|and|or|so|if|about|tell|please|ok|okay|get|need|allowed|what's|where's|who's|when's",
    re.IGNORECASE,
)
_LEAD_IN = r"(?:(?:and|so|ok|okay|but|also|then|thanks)\b\W*)"
_FRAGMENT = re.compile(rf"{_LEAD_IN}*(?:what|how) about (.+?)\W*|{_LEAD_IN}*and (.+?)\W*", re.IGNORECASE)
_CLAUSE = re.compile(rf"\b(?:{_DOES}|is|are|was|were|what|which|who|when|where|why|how|i)\b", re.IGNORECASE)
_PRONOUN = re.compile(
    r"\b(?:(?P<person>he|she|him|his|her)|it|its|they|them|their"
    r"|(?:that|those|this|one)(?: ones?)?(?=\W*$| cost)"
    r"|(?:that|this) (?P<noun>[a-z]+)(?=\W*$))\b",
    re.IGNORECASE,
)
_PICKS_ONE = re.compile(r"which\b|what(?: is|'s| was) the (?:\w+est|most|least)\b", re.IGNORECASE)
_EMPTY_IT = re.compile(r"\bit (?:\w+ ){1,2}(?:to|that|if)\b|\btime is it\b", re.IGNORECASE)


def standing_alone(question: str, asked: str, answer: str, likeness: Callable[[str, str], float]) -> str:
    """The question itself, unless it leans on the last one, `asked`, or on its `answer`."""
    if not (asked and (phrases := _phrases(asked))):
        return question
    if (match := _FRAGMENT.fullmatch(question)) and not _CLAUSE.search(fragment := match[1] or match[2]):
        return _with_fragment(asked, phrases, fragment, likeness)
    own = [word for word in re.findall(r"[\w']+", question) if not _FUNCTION.fullmatch(word)]
    if len(own) > MOST_OWN_WORDS or _EMPTY_IT.search(question) or not (pronoun := _PRONOUN.search(question)):
        return question
    subject = _subject(asked, answer, phrases, bool(pronoun["person"]), pronoun["noun"])
    if not subject:
        return question
    owns = "'s" if pronoun[0].lower() in ("its", "their", "his") else ""
    whole = f"{question[: pronoun.start()]}{subject}{owns}{question[pronoun.end() :]}"
    whole = re.sub(rf"^{_LEAD_IN}+", "", whole, flags=re.IGNORECASE)
    return whole[:1].upper() + whole[1:]


def _phrases(question: str) -> list[str]:
    """Its runs of content words, each with its determiner, and without the verb that "does" calls for."""
    words = re.findall(r"[\w'$-]+", question)
    runs: list[tuple[int, int]] = []
    for at, word in enumerate(words):
        if not _FUNCTION.fullmatch(word):
            runs.append((runs.pop()[0] if runs and runs[-1][1] == at else at, at + 1))
    phrases = []
    for start, end in runs:
        start -= bool(start and re.fullmatch(_DETERMINERS, words[start - 1], re.IGNORECASE))
        before = words[start - 1].lower() if start else ""
        if re.fullmatch(_DOES, before) and end - start > 1:
            end -= 1  # "does the building open"
        elif before in ("i", "we", "you"):
            start += 1  # "can I bring guests"
        if start < end:
            phrases.append(" ".join(words[start:end]))
    return phrases


def _subject(asked: str, answer: str, phrases: list[str], person: bool, noun: str | None) -> str:
    if noun:  # "that room"
        named = [phrase for phrase in (*phrases, answer) if noun.lower() in phrase.lower().split()]
        return named[0] if named else ""
    if person:
        names = [phrase for phrase in phrases if phrase[0].isupper()]
        return answer if re.match(r"(?i)who\b", asked) and answer else next(iter(names), "")
    if _PICKS_ONE.match(asked) and re.fullmatch(r"(?:[Tt]he )?[A-Z]\D*", answer):
        return answer
    return next((each for each in phrases if re.match(rf"(?i)(?:{_DETERMINERS}) ", each)), phrases[0])


def _with_fragment(
    asked: str, phrases: list[str], fragment: str, likeness: Callable[[str, str], float]
) -> str:
    """The last question, with the fragment in place of its like or, if it opens with a preposition, added."""
    if opening := re.match(rf"(?i)({_PREPOSITIONS}) ", fragment):
        led = [f"{opening[1].lower()} {phrase}" for phrase in phrases]
        if not (phrases := [phrase for phrase in led if phrase in asked]):
            return f"{asked.rstrip('?. ')} {fragment}?"
    replaced = max(phrases, key=lambda phrase: likeness(phrase, fragment)) if phrases[1:] else phrases[0]
    return asked.replace(replaced, fragment, 1)
