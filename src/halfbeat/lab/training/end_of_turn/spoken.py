"""Spoken turns for the head: people reading aloud, and a synthetic caller who pauses."""

import random
import re
from dataclasses import replace
from pathlib import Path

from halfbeat.lab.bench.turns.consultations import TurnScript
from halfbeat.lab.bench.turns.sets import LINES, Line, RecordedTurn, accented_turns, synthetic
from halfbeat.lab.training.end_of_turn.texts import written_calls, written_questions
from halfbeat.lab.training.end_of_turn.words import AFTER_COMMA, AFTER_SENTENCE, AFTER_WORD
from halfbeat.speech.hearing.completeness import words_of
from halfbeat.speech.hearing.end_of_turn import BRIEF_WORDS

VOICE = "en_US-ljspeech-medium"  # Not the benchmarks' caller.
PROMPTED_SHARE, MOST_WORDS = 0.3, 16
_CHOICES = (
    "small",
    "large",
    "morning",
    "evening",
    "single room",
    "by post",
    "vegetarian",
    "next day",
    "cash",
)


def spoken_turns(data: Path, store: Path, count: int) -> list[tuple[RecordedTurn, Line]]:
    """Every fourth is synthetic. A quarter as many again are a word or two, as many turns of a call are."""
    rng = random.Random(0)
    written = [*written_calls(True), *written_questions(data, True)]
    # A voice needs the punctuation, which a turn written as a recogniser's lacks.
    written = [turn for turn in written if re.search(r"[.?!]$", turn.parts[0])]
    written = [turn for turn in written if len(turn.parts[0].split()) <= MOST_WORDS]
    rng.shuffle(written)
    turns = []
    for at, (turn, script) in enumerate(zip(accented_turns(data, "train")[:count], written, strict=False)):
        if at % 4 == 3:
            turn = synthetic(_with_pauses(script, rng), VOICE, store)
        if rng.random() < PROMPTED_SHARE:  # A list in the prompt changes Whisper's punctuation.
            said = sorted({*re.findall(r"[a-z]{5,}", script.parts[0])})[:2]
            turn = replace(turn, choices=tuple(rng.sample([*_CHOICES, *said], 9)))
        turns.append((turn, rng.choice(LINES)))
    brief = [turn for turn in written_calls(True) if 0 < len(words_of(turn.parts[0])) <= BRIEF_WORDS]
    rng = random.Random(0)
    return turns + [
        (synthetic(turn, VOICE, store), rng.choice(LINES)) for turn in rng.choices(brief, k=count // 4)
    ]


def _with_pauses(turn: TurnScript, rng: random.Random) -> TurnScript:
    *words, last = turn.parts[0].split()
    parts, part = [], ""
    for word in words:
        part += f"{word} "
        if rng.random() < (
            AFTER_SENTENCE if word[-1] in ".?!" else AFTER_COMMA if word[-1] == "," else AFTER_WORD
        ):
            # Some hesitations sound like the end of a sentence.
            parts.append(part.strip() + rng.choice(",,.") * word[-1].isalnum())
            part = ""
    pauses = (round(min(rng.lognormvariate(-0.8, 0.5), 1.5), 2) for _ in parts)
    return TurnScript(turn.agent_said, (*parts, part + last), tuple(pauses))
