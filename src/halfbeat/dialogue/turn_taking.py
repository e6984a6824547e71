"""What the caller's words mean for turn-taking: whether they are a turn, and what silence ends it."""

from dataclasses import dataclass
from enum import Enum, auto

from rapidfuzz import fuzz

from halfbeat.dialogue import intents
from halfbeat.settings import Turns
from halfbeat.speech.reading import spoken
from halfbeat.values.text import plain_words

AFTER_QUESTION_MS = 320  # The benchmark's caller pauses this long inside 3% of its questions.
AFTER_STATEMENT_MS = 700
AFTER_UNFINISHED_MS = 1_200
AFTER_MURMUR_MS, AFTER_LEAD_IN_MS = 280, 1_000
# Someone who has paused in this turn will pause again, and for about as long.
PAUSE_HABIT, LONGEST_HABIT_MS = 1.2, 450
PATIENCE = {"low": 2.0, "medium": 1.0, "auto": 1.0, "high": 0.75}
LEAST_WORD_MS = 130  # More words than a sound has time for are Whisper's invention.
LEAST_ECHO_WORDS, LEAST_ECHO_LIKENESS = 3, 90


class Verdict(Enum):
    """What thinking about the words so far has shown."""

    AWAITED = auto()  # They are the yes or no that the agent asked for.
    UNANSWERED = auto()  # A question without an answer may be half of one.
    ON_TOPIC = auto()  # No question in form, but about the documents: its first word is often misheard.
    COURTESY = auto()  # A greeting, thanks or goodbye, with no tool to be asked for after it.
    CALLED = auto()  # They make a whole tool call, which cannot be taken back once it is sent.
    LACKING = auto()  # They make part of one.
    MAY_CALL = auto()  # There are tools, and the thinking is not done.


_SILENCE_MS: dict[Verdict | None, int] = {
    Verdict.AWAITED: AFTER_QUESTION_MS,
    **dict.fromkeys((Verdict.UNANSWERED, Verdict.ON_TOPIC, Verdict.COURTESY), 380),
    Verdict.CALLED: 400,
    Verdict.LACKING: AFTER_STATEMENT_MS,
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
    sure = whole or " " in plain_words(text) or intents.asks_for_quiet(text)
    return sure and intents.interrupts(text, agent.said.endswith("?"), goes_on)


def murmur_end_ms(text: str) -> int:
    """The silence after which a reply goes on. A word like "actually" is seldom all that the caller has."""
    return AFTER_MURMUR_MS if intents.only_listens(text) else AFTER_LEAD_IN_MS


def silence_needed_ms(
    text: str, settings: Turns, verdict: Verdict | None = None, longest_pause_ms: int = 0
) -> float:
    verdicts = (None, Verdict.CALLED) if verdict is Verdict.MAY_CALL else (verdict,)
    habit = min(PAUSE_HABIT * longest_pause_ms, LONGEST_HABIT_MS)
    return PATIENCE[settings.eagerness] * max(habit, *(_usual_silence_ms(text, each) for each in verdicts))


def _usual_silence_ms(text: str, verdict: Verdict | None) -> int:
    # A list of choices in Whisper's prompt makes it end a whole order with a comma.
    if verdict is Verdict.CALLED and not intents.sounds_unfinished(text.removesuffix(",")):
        return AFTER_STATEMENT_MS if text.endswith(",") else _SILENCE_MS[verdict]
    if intents.sounds_unfinished(text):
        return AFTER_UNFINISHED_MS
    if intents.only_opens(text):
        return AFTER_STATEMENT_MS
    return _SILENCE_MS.get(verdict, AFTER_QUESTION_MS if intents.asks_something(text) else AFTER_STATEMENT_MS)


def _is_echo(text: str, reply: str) -> bool:
    """An echo too changed for the sound to show it still has the agent's words."""
    if len((heard := plain_words(spoken(text))).split()) < LEAST_ECHO_WORDS:
        return False
    said = plain_words(spoken(reply[-1_000:]))
    return len(heard) <= len(said) and fuzz.partial_ratio(heard, said) >= LEAST_ECHO_LIKENESS
