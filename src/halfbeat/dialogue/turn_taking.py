"""How long a silence must last to end the caller's turn."""

from enum import IntEnum

from halfbeat.answers import questions
from halfbeat.dialogue import intents
from halfbeat.settings import Turns

AFTER_QUESTION_MS = 320  # The benchmark's caller pauses this long inside 3% of its questions.
AFTER_STATEMENT_MS = 700
AFTER_UNFINISHED_MS = 1_200
AFTER_MURMUR_MS, AFTER_LEAD_IN_MS = 280, 1_000
# Someone who has paused in this turn will pause again, and for about as long.
PAUSE_HABIT, LONGEST_HABIT_MS = 1.2, 450
PATIENCE = {"low": 2.0, "medium": 1.0, "auto": 1.0, "high": 0.75}


class Verdict(IntEnum):
    """What thinking about the words so far has shown, as the milliseconds of silence that it calls for."""

    AWAITED = AFTER_QUESTION_MS  # They are the yes or no that the agent asked for.
    UNANSWERED = 380  # A question without an answer may be half of one.
    ON_TOPIC = 380  # No question in form, but about the documents: a question's first word is often misheard.
    COURTESY = 380  # A greeting, thanks or goodbye, with no tool to be asked for after it.
    CALLED = 400  # They make a whole tool call, which cannot be taken back once it is sent.
    LACKING = AFTER_STATEMENT_MS  # They make part of one.


def murmur_end_ms(text: str) -> int:
    """The silence after which a reply goes on. A word like "actually" is seldom all that the caller has."""
    return AFTER_MURMUR_MS if intents.only_listens(text) else AFTER_LEAD_IN_MS


def silence_needed_ms(
    text: str, settings: Turns, verdict: Verdict | None = None, longest_pause_ms: int = 0
) -> float:
    # A list of choices in Whisper's prompt makes it end a whole order with a comma.
    if verdict is Verdict.CALLED and not questions.sounds_unfinished(text.removesuffix(",")):
        needed: int = AFTER_STATEMENT_MS if text.endswith(",") else verdict
    elif questions.sounds_unfinished(text):
        needed = AFTER_UNFINISHED_MS
    elif questions.only_opens(text):
        needed = AFTER_STATEMENT_MS
    else:
        needed = verdict or (AFTER_QUESTION_MS if questions.asks_something(text) else AFTER_STATEMENT_MS)
    return PATIENCE[settings.eagerness] * max(needed, min(PAUSE_HABIT * longest_pause_ms, LONGEST_HABIT_MS))
