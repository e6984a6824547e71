"""What kind of turn the words make: a question and of which form, a remark, or small talk."""

import re

import numpy as np

from halfbeat.documents.embedder import Embedder, similarities
from halfbeat.runtime.graphs import Floats
from halfbeat.runtime.scheduler import Job
from halfbeat.values.text import split_sentences

_OPEN = r"what|which|who|whom|whose|when|where|why|how"
_CLOSED = (
    r"is|are|was|were|am|do|does|did|can|could|may|must|will|would|should|has|have|isn't|aren't|don't|doesn't"
)
_REQUEST = r"tell|name|list|give|describe|explain|define|find|show|remind"
_LEAD_IN = r"(?:(?:so|and|but|well|ok|okay|yes|no|hi|hey|hello|also|oh|um|uh|please)\b\W*)*"
_DANGLING = r"a|an|the|and|or|but|because|my|your|our|their|than|um|uh|er"


# Model-written.
EXAMPLES = """
Hello. | Hi there! | Hey. | Good morning. | Good evening. | Hello, how are you? | How are you doing today?
How's it going? | What's up? | How was your day? | Nice to meet you. | Thank you. | Thanks a lot, that helps.
Great, thanks. | Okay. | Yes. | No. | Sorry. | Never mind. | That's all, I have nothing else.
Goodbye.
Bye, see you later. | Have a nice day. | Who are you? | What's your name? | Are you a robot? | Who made you?
Are you a real person? | What can you do? | Can you help me? | Can you hear me? | Are you still there?
Tell me a joke. | Tell me about yourself. | Tell me a story. | Do you like music?
What's your favorite color?
I'm fine, and you? | I'm having a bad day. | You're very helpful. | My name is Sam. | What is my name?
Can you repeat that? | What did I just say? | What did you say? | I have a question.
"""
# Here "you" is the organisation behind the agent, about which the planner would make things up.
ABOUT_THE_ORGANISATION = """
What is your postal address? | Where are you based? | How do I get to you? | What's your phone number?
What is your email? | Do you have a website? | When are you open? | What are your prices?
What do you charge? | What do you sell? | What services do you offer? | Do you deliver? | Are you hiring?
Who owns your company? | Who is your manager? | How long have you been in business? | What is your policy?
Can I pay you by card? | Do you have one in stock? | Are you closed today? | What's your account number?
"""
LEAST_LIKENESS = 0.6
# Remarks, and questions put to the agent itself, need less: a fact is unlikely to be at stake.
LEAST_PERSONAL_LIKENESS, PERSONAL_MARGIN = 0.42, 0.1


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


class SmallTalk:
    def __init__(self, embedder: Embedder) -> None:
        self._vectors, self._factual = (
            np.array([embedder(each.strip(), Job()) for each in re.split(r"[|\n]", examples.strip())])
            for examples in (EXAMPLES, ABOUT_THE_ORGANISATION)
        )

    def matches(self, text: str, vector: Floats, likeness_to_documents: float) -> bool:
        likeness = float(similarities(self._vectors, vector).max())
        if asks_something(text) and similarities(self._factual, vector).max() > likeness:
            return False
        if not asks_something(text) or re.search(r"(?i)\byou(r|rself)?\b", text):
            return likeness >= max(LEAST_PERSONAL_LIKENESS, likeness_to_documents + PERSONAL_MARGIN)
        return likeness >= max(LEAST_LIKENESS, likeness_to_documents)
