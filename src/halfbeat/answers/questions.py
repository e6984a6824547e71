"""What the words of a turn show, and how a reply is put into words."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from halfbeat.values.text import split_sentences

DONT_KNOW = "I don't know. I couldn't find that in the documents."
ATTRIBUTION = ", according to "
MOST_TITLE_WORDS = 6
LEAST_CLAUSE_WORDS = 3

_OPEN = r"what|which|who|whom|whose|when|where|why|how"
_CLOSED = (
    r"is|are|was|were|am|do|does|did|can|could|may|must|will|would|should|has|have|isn't|aren't|don't|doesn't"
)
_REQUEST = r"tell|name|list|give|describe|explain|define|find|show|remind"
_LEAD_IN = r"(?:(?:so|and|but|well|ok|okay|yes|no|hi|hey|hello|also|oh|um|uh|please)\b\W*)*"
_DANGLING = r"a|an|the|and|or|but|because|my|your|our|their|than|um|uh|er"


def last_sentence(text: str) -> str:
    return (split_sentences(text) or [""])[-1].lower()


def asks_something(text: str) -> bool:
    opening = rf"{_LEAD_IN}(?:(?:in|on|at|to|for|by|from|of) )?(?:{_OPEN}|{_CLOSED}|{_REQUEST})\b"
    last = last_sentence(text)
    if re.search(r"\bwhat\b", last) and not is_personal(last):  # "The river ends in what sea."
        return True
    wonders = re.search(r"\b(?:(?<!good )(?<!nice )(?<!useful )(?<!great )to know|wondering)\b", last)
    return last.endswith("?") or bool(re.match(opening, last) or wonders)


def asks_yes_or_no(text: str) -> bool:
    last = last_sentence(text)
    return bool(re.match(rf"{_LEAD_IN}(?:{_CLOSED})\b", last)) and not re.search(
        rf"\b(?:{_OPEN}|tell me|or)\b", last
    )


def asks_for_something(text: str) -> bool:
    """A request in the form of a question: "Could you book a room?"."""
    verbs = "get|have|order|book|reserve|cancel|change"
    request = rf"\b(?:(?:can|could|would|will) you (?!tell|explain)|(?:can|could|may) (?:i|we) (?:{verbs})\b)"
    return bool(re.search(request, text, re.IGNORECASE)) and not asks_openly(text)


def asks_openly(text: str) -> bool:
    """A question after a fact. "How about Friday?" is none."""
    return bool(re.match(rf"{_LEAD_IN}(?:{_OPEN})\b(?! about)", last_sentence(text)))


def opens_a_question(text: str) -> bool:
    """By its word order, which the second half of one lacks: "when does it open", not "when it is open"."""
    noun = r"(?: (?!(?:it|he|she|they|i|we|you|there)\b)\w+)?"
    return bool(
        re.match(rf"{_LEAD_IN}(?:what|when|where|why|how){noun}(?:'s| (?:{_CLOSED}))\b", text.lower())
    )


def asks_how_to(text: str) -> bool:
    """A question about doing something, which is no request to do it: "How far ahead can I book?"."""
    return asks_openly(text) and bool(
        re.search(r"\b(?:can|do|should|may|must) (?:i|we)\b", last_sentence(text))
    )


def is_personal(text: str) -> bool:
    return bool(re.search(r"(?i)\b(i|my|we|our|you|your|yourself|thanks)\b", text))


def sounds_unfinished(text: str) -> bool:
    return bool(re.search(rf"(?:\b(?:{_DANGLING})\W*|,|\.\.\.|-)$", text))


def only_opens(text: str) -> bool:
    """Whisper writes "What?" for a caller who hesitates after a question's first word."""
    return bool(re.fullmatch(rf"{_LEAD_IN}(?:{_OPEN})(?:'s| (?:{_CLOSED}))?\W*", text.lower()))


def as_reply(answer: str, sentence: str, file: str, question: str) -> str:
    """The answer first, then where it comes from."""
    if asks_yes_or_no(question):
        # The worker only copies, and a yes or no guessed from a copied phrase could turn its sense around.
        answer = sentence
    elif re.search(r"(?i)\b(when|where|what time)\b", question):
        led = re.search(
            rf"(?i)\b(?:in|on|at|by|from|until|before|after|since) (?:the )?{re.escape(answer)}", sentence
        )
        answer = led[0] if led else answer
    title = re.sub(r"[\W_]+", " ", PurePosixPath(file).stem).strip()
    # A name such as "scan 0042 v3" would only be noise when spoken.
    sayable = re.fullmatch(r"\D+(?: \d{1,4})?", title) if len(title.split()) <= MOST_TITLE_WORDS else None
    if not re.search(r"\.\w\.$", answer):
        answer = answer.rstrip(".!?;:, ")
    opening = answer[:1].upper() + answer[1:] if re.match(r"[a-z]+(?:[ ,]|$)", answer) else answer
    return f"{opening}{ATTRIBUTION}{f'the {title} document' if sayable else 'the documents'}."


def clauses(pieces: Iterable[str]) -> Iterator[str]:
    """Regroup streamed text into sentences, letting the first go as soon as it has a clause."""
    text, first = "", True
    for piece in pieces:
        text += piece
        sentence, *rest = split_sentences(text) or [""]
        clause = (
            re.match(rf"\s*(?:\S+\s+){{{LEAST_CLAUSE_WORDS - 1},}}?\S+[,;:](?=\s)", text) if first else None
        )
        if rest:
            yield sentence
            text, first = " ".join(rest) + text[len(text.rstrip()) :], False
        elif clause:
            yield clause[0].strip()
            text, first = text[clause.end() :], False
    if text.strip():
        yield text.strip()
