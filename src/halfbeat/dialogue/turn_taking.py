"""What the caller's words mean for turn-taking: whether they are a turn, and what silence ends it."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from rapidfuzz import fuzz

from halfbeat.settings import Turns
from halfbeat.speech.reading import spoken
from halfbeat.values.text import plain_words, split_sentences

# Most pauses within a turn are short, so each step in the odds of an end is worth the same time.
EVEN_ODDS_MS, MS_PER_LOG_ODDS = 800, 260  # Chosen on the tuning split of `bench turns`.
LEAST_WAIT_MS, LONGEST_WAIT_MS = 200, 1_200
LEAST_BEFORE_A_CALL_MS = 400  # A cut-in can be taken back, but half an order cannot.
PATIENCE = {"low": 2.0, "medium": 1.0, "auto": 1.0, "high": 0.75}
AFTER_MURMUR_MS, AFTER_LEAD_IN_MS = 280, 1_000
LEAST_WORD_MS = 130  # More words than a sound has time for are Whisper's invention.
LEAST_ECHO_WORDS, LEAST_ECHO_LIKENESS = 3, 90

_MURMUR = r"m+h*m*|h+m+|u+h*|u+m+|h+u+h*|a+h*|o+h*|e+r+|e+h+|(?:h+a+h*)+|a+h[ae]m*|mh+m*|hum+|ugh|pf+t*|sh+"
_YES = (
    r"yes|yeah|yep|yup|yea|ya|sure|ok|okay|alright|all right|right|correct|exactly|absolutely|definitely"
    r"|certainly|of course|perfect|great|good|fine|confirm|confirmed|i confirm|go ahead|do it|do that|do"
    r"|proceed|(?:that's|that is|it's|it is|sounds|that sounds|looks) (?:all )?"
    r"(?:right|correct|good|great|fine|perfect|it)|that works|mm hmm|mm hm|mhm|uh huh"
)
_POLITE = r"please|thanks|thank you|very much|so much|a lot|well|and|so|then|just|now|sorry"
_LISTENING = r"i see|got it|gotcha|cool|nice|wow|really|true|interesting|go on|makes sense|excuse me"
# What Whisper makes of a cough or a breath.
_NOISE = r"you|bye|the|i|coughs?|coughing|laughs?|sighs?|thanks for watching"
_NO = (
    r"no|nope|nah|not quite|not really|wrong|incorrect"
    r"|(?:that's|that is|it's) (?:wrong|not right|not correct)"
)
_DROP = (
    r"cancel(?: it| that)?|never ?mind|forget (?:it|that|about it)|don't(?: do (?:it|that))?"
    r"|no thanks|no thank you"
)
_HUSH = (
    r"stop(?: it| talking)?|wait|hold on|hang on|one (?:moment|second|sec)"
    r"|be quiet|quiet|shut up|enough|pause"
)
_PERSON = r"human|person|agent|representative|operator|manager|supervisor|someone|somebody|staff"
_DIGIT = r"\d+|zero|one|two|three|four|five|six|seven|eight|nine|ten"
_OPEN = r"what|which|who|whom|whose|when|where|why|how"
_CLOSED = (
    r"is|are|was|were|am|do|does|did|can|could|may|must|will|would|should|has|have|isn't|aren't|don't|doesn't"
)
_REQUEST = r"tell|name|list|give|describe|explain|define|find|show|remind"
_LEAD_IN = r"(?:(?:so|and|but|well|ok|okay|yes|no|hi|hey|hello|also|oh|um|uh|please)\b\W*)*"


class Verdict(Enum):
    """What thinking about the words so far has shown."""

    AWAITED = auto()  # They are the yes, the no or the value that the agent asked for.
    CALLED = auto()  # They make a whole tool call, which cannot be taken back once it is sent.
    LACKING = auto()  # They make part of one.
    MAY_CALL = auto()  # There are tools, and the thinking is not done.


# What it adds to the log odds of an end. Thinking that is not done may yet find a value lacking.
_EVIDENCE = {
    None: 0.0,
    Verdict.AWAITED: 1.5,
    Verdict.CALLED: 0.0,
    Verdict.LACKING: -1.0,
    Verdict.MAY_CALL: -1.0,
}


@dataclass(frozen=True)
class AgentState:
    """The agent's side of the call, as far as turn-taking depends on it."""

    replying: bool = False  # Or about to.
    said: str = ""  # Of the reply in progress.
    last_reply: str = ""  # In full, whether or not it has ended.
    verdict: Verdict | None = None  # On the turn in progress.


def is_turn(text: str, sound_ms: int, agent: AgentState, whole: bool, goes_on: bool) -> bool:
    """Whether the transcript of a sound over or just after the agent's speech is the caller taking a turn."""
    if len(text.split()) * LEAST_WORD_MS > sound_ms or _is_echo(text, agent.last_reply):
        return False
    if not agent.replying:
        return bool(plain_words(text))
    # A draft of one word may be half of "mm-hm", or a cough.
    sure = whole or " " in plain_words(text) or asks_for_quiet(text)
    return sure and interrupts(text, agent.said.endswith("?"), goes_on)


def murmur_end_ms(text: str) -> int:
    """The silence after which a reply goes on. A word like "actually" is seldom all that the caller has."""
    return AFTER_MURMUR_MS if only_listens(text) else AFTER_LEAD_IN_MS


def silence_needed_ms(log_odds: float, settings: Turns, verdict: Verdict | None = None) -> float:
    """From the odds that the caller has finished, as they stood when the pause began."""
    usual = min(EVEN_ODDS_MS - MS_PER_LOG_ODDS * (log_odds + _EVIDENCE[verdict]), LONGEST_WAIT_MS)
    least = LEAST_BEFORE_A_CALL_MS if verdict in (Verdict.CALLED, Verdict.MAY_CALL) else LEAST_WAIT_MS
    return max(PATIENCE[settings.eagerness] * max(usual, least), LEAST_WAIT_MS)


def _is_echo(text: str, reply: str) -> bool:
    """An echo too changed for the sound to show it still has the agent's words."""
    if len((heard := plain_words(spoken(text))).split()) < LEAST_ECHO_WORDS:
        return False
    said = plain_words(spoken(reply[-1_000:]))
    return len(heard) <= len(said) and fuzz.partial_ratio(heard, said) >= LEAST_ECHO_LIKENESS


def last_sentence(text: str) -> str:
    return (split_sentences(text) or [""])[-1].lower()


def asks_something(text: str) -> bool:
    opening = rf"{_LEAD_IN}(?:(?:in|on|at|to|for|by|from|of) )?(?:{_OPEN}|{_CLOSED}|{_REQUEST})\b"
    last = last_sentence(text)
    if re.search(r"\bwhat\b", last) and not is_personal(last):  # "The river ends in what sea."
        return True
    wonders = re.search(r"\b(?:(?<!good )(?<!nice )(?<!useful )(?<!great )to know|wondering)\b", last)
    return last.endswith("?") or bool(re.match(opening, last) or wonders)


def opens_a_question(text: str) -> bool:
    """By its word order, which the second half of one lacks: "when does it open", not "when it is open"."""
    noun = r"(?: (?!(?:it|he|she|they|i|we|you|there)\b)\w+)?"
    return bool(
        re.match(rf"{_LEAD_IN}(?:what|when|where|why|how){noun}(?:'s| (?:{_CLOSED}))\b", text.lower())
    )


def is_personal(text: str) -> bool:
    return bool(re.search(r"(?i)\b(i|my|we|our|you|your|yourself|thanks)\b", text))


def joined(first: str, rest: str) -> str:
    """Two halves of a turn. A last word that means nothing alone belongs before the question mark."""
    if first.endswith("?") and interrupts(rest, False, True) and not interrupts(rest, False):
        return f"{first[:-1]} {rest.rstrip('.,!?')}?"
    return f"{first} {rest}".strip()


def _only(text: str, meant: str, *beside: str) -> bool:
    """Whether the text says one of `meant`, and otherwise nothing but phrases of `beside`."""
    words = plain_words(text)
    if len(words) > 100 or not re.search(rf"\b(?:{meant})\b", words):
        return False
    return bool(re.fullmatch(rf"(?:(?:{'|'.join([meant, *beside])})(?: |$))+", words))


def asks_for_quiet(text: str) -> bool:
    return _only(last_sentence(text), _HUSH, _POLITE, _MURMUR, "ok|okay|no|hey|a (?:moment|second|minute)")


def only_listens(text: str) -> bool:
    return not plain_words(text) or _only(text, f"{_MURMUR}|{_LISTENING}|{_NOISE}|{_YES}|thanks|thank you")


def interrupts(text: str, answer_awaited: bool, goes_on: bool = False) -> bool:
    """Whether words said over the agent are meant to stop it, as a cough or "mm-hm" is not."""
    if not (words := plain_words(text)):
        return False
    if _only(text, "sorry|pardon", _MURMUR):
        return True
    if _only(text, _YES, _POLITE, _MURMUR):
        # A murmur is no consent to interrupt with, whatever it may mean once the question is over.
        return answer_awaited and not _only(text, _MURMUR)
    if _only(text, f"{_MURMUR}|{_LISTENING}|{_NOISE}|{_POLITE}", _YES):
        return False
    return (
        " " in words
        or answer_awaited
        or goes_on  # The last word of a question whose turn was ended too soon.
        or _only(text, f"{_HUSH}|{_NO}|{_DROP}|{_PERSON}|{_DIGIT}|what|hello|hey")
    )
