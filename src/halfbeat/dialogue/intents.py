"""The form of a caller's turn, and the few things that they say about the call itself."""

import re

from halfbeat.values.text import plain_words, split_sentences

MOST_COURTESY_WORDS = 7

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
_PARTING = r"good ?bye|bye|see you(?: later| soon)?|that's all|that is all|that'll be all|hang up"
_DIGIT = r"\d+|zero|one|two|three|four|five|six|seven|eight|nine|ten"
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


def agrees(text: str) -> bool:
    """A yes and nothing else: "yes, but for five" is a correction."""
    return _only(
        text, _YES, _POLITE, _MURMUR, r"(?:book|send|order|place|submit|make) (?:it|that)|i do|it is"
    )


def disagrees(text: str) -> bool:
    return _only(text, _NO, _POLITE, _MURMUR, "wait")


def calls_it_off(text: str) -> bool:
    return _only(text, _DROP, _NO, _HUSH, _POLITE, _MURMUR, "actually")


def asks_for_quiet(text: str) -> bool:
    return _only(last_sentence(text), _HUSH, _POLITE, _MURMUR, "ok|okay|no|hey|a (?:moment|second|minute)")


def asks_to_repeat(text: str) -> bool:
    again = (
        r"repeat(?: that| it| yourself)?|say (?:that|it) again|come again"
        r"|pardon(?: me)?|what did you (?:just )?say"
    )
    return plain_words(text) == "sorry" or _only(
        text,
        f"{again}|what was that|i didn't (?:catch|hear) (?:that|you)",
        _POLITE,
        "(?:can|could|would) you",
    )


def says_goodbye(text: str) -> bool:
    return _only(last_sentence(text), _PARTING, _YES, _POLITE, _MURMUR, r"no|for now|have a \w+ day")


def is_courtesy(text: str) -> bool:
    """A few words of greeting, thanks or parting. "Hi, I'm calling about my locker" has more to come."""
    words = plain_words(text)
    greets = _only(text, r"hello|hi|hey|good (?:morning|afternoon|evening)", _MURMUR, "there|again")
    closes = re.search(rf"\b(?:thanks|thank you|{_PARTING})\b", words)
    return greets or (bool(closes) and len(words.split()) <= MOST_COURTESY_WORDS)


def wants_a_person(text: str) -> bool:
    words = plain_words(text)
    reach = r"(?:speak|talk) (?:to|with)|(?:transfer|connect|put) me(?: through)? (?:to|with)|get me|give me"
    one = rf"(?:(?:a|an|the|your|real|live|actual|human) )*(?:{_PERSON})"
    if re.search(r"\b(?:don't|do not|no need|who|when|where)\b", words):
        return False
    asked = re.search(rf"\b(?:{reach}) {one}\b|\bi (?:want|need) {one}(?: please| now)?$", words)
    return bool(asked) or _only(text, one, _POLITE)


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
